// Command model runs a command beside a mock language model, with one real agent set up to use it:
//
//	model AGENT COMMAND...
//
// The newest marker in a conversation says what the model does:
//
//	[[say TEXT]]      answers TEXT
//	[[write FILE]]    calls the tool that creates FILE, then answers "finished"
//	[[run COMMAND]]   calls the shell tool, then answers "finished"
//	[[delegate TASK]] gives TASK to a subagent of OpenCode or Kilo; a marker in TASK is written ((so))
//	[[dump FILE]]     saves the request that it got in FILE and its path in FILE.path, and answers "dumped"
//	[[hang FILE]]     creates FILE, and never answers
//	[[fail]]          answers with status 400
//	[[limit KIND]]    refuses as the vendor does; KIND is rate, quota or overload, or reset for a rate limit of three hours
//	[[drop TEXT]]     drops the connection after "HALF AN ANS", once for each TEXT, and answers TEXT when asked again
//	[[block]]         ends the answer for safety, without text
//	[[cut TEXT]]      answers TEXT, and stops at the token limit, each time that it is asked
//	[[comment TEXT]]  comments and then answers TEXT; but for Codex, it runs the command true between the two
//
// Some agents have the model continue a dropped answer. Give them a TEXT that starts with "HALF AN ANS".
// The rules in ~/model-rules.json stand for markers in prompts that a test cannot change; see rules.go.
// Without a marker it answers "ok". It writes to HOME, so start it through run.sh.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: model AGENT COMMAND...")
	}
	err := run(os.Args[1], os.Args[2:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal(err)
	}
}

func run(agent string, argv []string) error {
	setup, known := setups[agent]
	if !known {
		return fmt.Errorf("unknown agent %q", agent)
	}
	address := strings.NewReplacer("$URL", httptest.NewServer(model{setup.tools}).URL)
	if setup.file != "" {
		path := filepath.Join(os.Getenv("HOME"), setup.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if _, err := address.WriteString(file, setup.config); errors.Join(err, file.Close()) != nil {
			return fmt.Errorf("cannot write %s", path)
		}
	}
	if err := exec.Command("git", "init", "--quiet").Run(); err != nil {
		return fmt.Errorf("git init: %w", err)
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env = append(os.Environ(), "E2E_AGENT="+agent, "E2E_PROVIDER="+setup.provider)
	for _, entry := range setup.env {
		command.Env = append(command.Env, address.Replace(entry))
	}
	return command.Run()
}
