package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// noteServed adds a line to $HOME/served for an answer that reports its 107 tokens. The line says "side" for the
// JSON that an agent asks for beside its task, such as a title, and else "task".
func noteServed(a answer) {
	if a.ending == connectionLost {
		return
	}
	kind := "task"
	if strings.HasPrefix(a.text, `{"title"`) || strings.HasPrefix(a.text, `{"complexity_score"`) {
		kind = "side"
	}
	file, err := os.OpenFile(filepath.Join(os.Getenv("HOME"), "served"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		log.Print(err)
		return
	}
	defer file.Close()
	fmt.Fprintln(file, kind)
}
