package main

import (
	"bytes"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"regexp"
)

// rule stands for a marker in a prompt that a test cannot change. The model answers a message that holds When with
// Say, or else writes Content to the file Write.
type rule struct{ When, Say, Write, Content string }

// readRules returns the list in ~/model-rules.json, which a test may replace at any time.
func readRules() []rule {
	text, err := os.ReadFile(filepath.Join(os.Getenv("HOME"), "model-rules.json"))
	if err != nil {
		return nil
	}
	var rules []rule
	if err := json.Unmarshal(text, &rules); err != nil {
		log.Print(err)
	}
	return rules
}

// matchRule returns the directive of the first rule that applies to a message, or nil.
func matchRule(rules []rule, message []byte) *directive {
	// An agent sends the model's own answers back with each request.
	var sender struct{ Role string }
	if json.Unmarshal(message, &sender) != nil || sender.Role != "user" {
		return nil
	}
	for _, r := range rules {
		if !bytes.Contains(message, []byte(r.When)) {
			continue
		}
		if r.Write != "" {
			return &directive{verb: "write", argument: r.Write, content: r.Content}
		}
		return &directive{verb: "say", argument: r.Say}
	}
	return nil
}

var worktreeDir = regexp.MustCompile(`/[\w./-]+/worktrees/[0-9a-f-]{36}/awf-[\w-]+`)

// inWorktree makes a relative path absolute, as Qwen's tools require, if the agent's request says that it works in a worktree.
// A test cannot know that directory in advance.
func inWorktree(path string, request []byte) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(string(worktreeDir.Find(request)), path)
}
