package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	taskVersion = "3.54.0"
	acpxVersion = "0.19.1"
	sdkVersion  = "1.4.0"
	// acpxMain is acpx's program, inside its install.
	acpxMain = "node_modules/acpx/dist/cli.js"
)

// install fills a directory of the cache by a script, unless that has been done. It returns "", and prints a row, if it cannot.
func install(name, script string) string {
	dir := filepath.Join(must(os.UserCacheDir()), "awf-e2e", name)
	if _, err := os.Stat(dir + "/installed"); err == nil {
		return dir
	}
	check(os.MkdirAll(dir, 0o755))
	fmt.Fprintln(os.Stderr, "bench: installing", dir)
	command := exec.Command(shell, "-ec", script+"\n: > installed")
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%s%v\n", output, err)
		printRow("All rows of this peer", "", name, "", "", "", "cannot be installed")
		return ""
	}
	return dir
}

func installTask() string {
	return install("task-"+taskVersion, "CGO_ENABLED=0 GOBIN=$PWD go install -ldflags '-s -w' github.com/go-task/task/v3/cmd/task@v"+taskVersion)
}

// installWithNode installs npm packages, and links the Node of the agents' install beside them.
func installWithNode(name, packages string) string {
	return install(name, fmt.Sprintf(`agents=$(%q); ln -sf "$agents/node/bin/node" node
PATH=$agents/node/bin:$PATH npm install --prefix . --ignore-scripts --no-audit --no-fund %s`, must(filepath.Abs("e2e/agents/install.sh")), packages))
}

func installAcpx() string { return installWithNode("acpx-"+acpxVersion, "acpx@"+acpxVersion) }

func installSDK() string {
	return installWithNode("bench-sdk-"+sdkVersion, "@agentclientprotocol/sdk@"+sdkVersion+" ws@8.23.4 zod@4.6.7")
}

// flow writes an acpx flow of n nodes in a row.
func (l *lab) flow(name string, n int, node func(i int) string) string {
	l.write(name+".flow.ts", fmt.Sprintf("import { acp, defineFlow, shell } from \"acpx/flows\";\nexport default defineFlow({name: %q, startAt: \"s1\", nodes: {\n%s}, edges: [\n%s]});\n",
		name, lines(n, func(i int) string { return fmt.Sprintf("s%d: %s,", i, node(i)) }),
		lines(n-1, func(i int) string { return fmt.Sprintf(`{from: "s%d", to: "s%d"},`, i, i+1) })))
	return name + ".flow.ts"
}

func timePeers(l *lab) {
	task, acpx := installTask(), installAcpx()
	for _, n := range []int{1, 200} {
		name, job := fmt.Sprint("steps", n), "`awf run`, "+count(n, "step")
		l.workflow(name, chain(n, echoStep))
		ours := l.runs(lastStep(n), "awf", "run", name)
		if task != "" {
			l.write(name+".yml", "version: '3'\nsilent: true\ntasks:\n  default:\n    cmds:\n"+
				lines(n, func(i int) string { return fmt.Sprintf("      - %s -c '%s'", shell, echo(i)) }))
			times := takeTurns(11, ours, l.runs(fmt.Sprint("step ", n), task+"/task", "-t", name+".yml"))
			ratioRow(job, times[0], "go-task", times[1], 0.5)
		}
		if acpx != "" {
			flow := l.flow(name, n, func(i int) string {
				return fmt.Sprintf(`shell({exec: () => ({command: %q, args: ["-c", %q]})})`, shell, echo(i))
			})
			times := takeTurns(1, ours, l.runs(fmt.Sprint("step ", n), acpx+"/node", acpx+"/"+acpxMain, "flow", "run", flow))
			ratioRow(job, times[0], "acpx", times[1], 0.5)
		}
	}
	if task != "" {
		l.workflows(500)
		l.write("Taskfile.yml", "version: '3'\ntasks:\n"+lines(500, func(i int) string {
			return fmt.Sprintf("  w%d:\n    desc: The workflow w%[1]d\n    cmds:\n%s", i, lines(10, func(i int) string { return "      - " + echo(i) }))
		}))
		times := takeTurns(7, l.runs("The workflow w500", "awf", "list"), l.runs("The workflow w500", task+"/task", "--list"))
		ratioRow("`awf list`, 500 workflows", times[0], "go-task", times[1], 0.5)
	}
}

// timeRealAgent starts this program again in the sandbox, where it prints the rows of timeInSandbox.
func timeRealAgent(l *lab) {
	acpx := installAcpx()
	if acpx == "" {
		return
	}
	check(os.Chmod(l.dir, 0o755)) // The sandbox has another user, who may not be able to read the cache.
	check(os.CopyFS(l.path("acpx/node_modules"), os.DirFS(acpx+"/node_modules")))
	self := must(os.Executable())
	command := exec.Command("e2e/agents/run.sh", "exec", "claude", "--", filepath.Base(self), fmt.Sprint("-quick=", *quick), "sandboxed", l.path("acpx"))
	command.Env = append(os.Environ(), "AWF="+l.path("bin/awf"), "E2E_TOOLS="+self)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	check(command.Run())
}

func timeInSandbox(l *lab, acpx string) {
	ask := func(i int) string { return fmt.Sprintf("type: agent\nprovider: claude\nprompt: '[[say step %d]]'", i) }
	l.workflow("one", chain(1, ask))
	l.workflow("fresh", chain(10, ask))
	l.workflow("shared", chain(10, func(i int) string {
		if i == 1 {
			return ask(i) + "\nconversation: {}"
		}
		return fmt.Sprintf("%s\nconversation: {continue_from: s%d}", ask(i), i-1)
	}))
	inAcpx := func(name string, isolated bool) side {
		flow := l.flow(name, 10, func(i int) string {
			return fmt.Sprintf(`acp({session: {isolated: %t}, prompt: () => "[[say step %d]]"})`, isolated, i)
		})
		return l.runs("step 10", "node", acpx+"/"+acpxMain, "--agent", "claude-agent-acp", "flow", "run", flow)
	}
	cold := l.runs(lastStep(1), "awf", "run", "one")
	cold() // It brings the agent's files into memory. The jobs below are too long to repeat.
	fresh, tenCold := l.runs(lastStep(10), "awf", "run", "fresh")(), time.Duration(0)
	for range 10 {
		tenCold += cold()
	}
	ratioRow("Claude, 10 steps, a session each", fresh, "10 cold starts", tenCold, 0.5)
	ratioRow("Claude, 10 steps, a session each", fresh, "acpx", inAcpx("fresh", true)(), 0.5)
	ratioRow("Claude, 10 steps, one session", l.runs(lastStep(10), "awf", "run", "shared")(), "acpx", inAcpx("shared", false)(), 0.5)
}
