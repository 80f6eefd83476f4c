package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// peer is a workflow tool that comes from npm.
type peer struct{ name, npmPackage, version, program string }

var (
	acpx    = peer{"acpx", "acpx", "0.19.1", "node_modules/acpx/dist/cli.js"}
	lobster = peer{"lobster", "@clawdbot/lobster", "2026.9.16", "node_modules/@clawdbot/lobster/bin/lobster.js"}
)

// install puts the peer into the cache, with a link to the Node of the agents' install, and returns its directory.
func (p peer) install() string {
	dir := filepath.Join(must(os.UserCacheDir()), "awf-e2e", "bench-"+p.name+"-"+p.version)
	if _, err := os.Stat(dir + "/installed"); err == nil {
		return dir
	}
	check(os.MkdirAll(dir, 0o755))
	fmt.Fprintln(os.Stderr, "bench: installing", dir)
	const script = `agents=$("$1")
ln -sf "$agents/node/bin/node" node
PATH=$agents/node/bin:$PATH npm install --prefix . --ignore-scripts --no-audit --no-fund "$2"
: > installed`
	command := exec.Command(shell, "-ec", script, shell, must(filepath.Abs("e2e/agents/install.sh")), p.npmPackage+"@"+p.version)
	command.Dir = dir
	output, err := command.CombinedOutput()
	expect(err == nil, "%s cannot be installed: %v\n%s", p.name, err, output)
	return dir
}

// argv returns the command that starts the peer.
func (p peer) argv(args ...string) []string {
	dir := p.install()
	return append([]string{dir + "/node", dir + "/" + p.program}, args...)
}

// flow writes an acpx flow of n nodes in a row.
func (l *lab) flow(name string, n int, node func(i int) string) string {
	l.write(name+".flow.ts", fmt.Sprintf("import { acp, defineFlow, shell } from \"acpx/flows\";\nexport default defineFlow({name: %q, startAt: \"s1\", nodes: {\n%s}, edges: [\n%s]});\n",
		name, lines(n, func(i int) string { return fmt.Sprintf("s%d: %s,", i, node(i)) }),
		lines(n-1, func(i int) string { return fmt.Sprintf(`{from: "s%d", to: "s%d"},`, i, i+1) })))
	return name + ".flow.ts"
}

func timePeers(l *lab) {
	for _, n := range []int{1, 200} {
		name, job, want := fmt.Sprint("steps", n), "`awf run`, "+count(n, "step"), fmt.Sprint("step ", n)
		l.workflow(name, stepList(n, echoStep))
		l.write(name+".lobster", "steps:\n"+lines(n, func(i int) string { return fmt.Sprintf("  - id: s%d\n    run: %s", i, echo(i)) }))
		flow := l.flow(name, n, func(i int) string {
			return fmt.Sprintf(`shell({exec: () => ({command: %q, args: ["-c", %q]})})`, shell, echo(i))
		})
		ours := l.runs(lastStep(n), "awf", "run", name)
		times := takeTurns(3, ours, l.runs(want, lobster.argv("run", "--file", name+".lobster")...))
		ratioRow(job, times[0], "lobster", times[1], 0.2)
		inAcpx := l.runs(want, acpx.argv("flow", "run", flow)...)
		if n == 1 {
			inAcpx() // It brings acpx's files into memory. The long job takes too long to repeat.
		}
		ratioRow(job, times[0], "acpx", inAcpx(), 0.2)
	}
}

// timeRealAgent starts this program again in the sandbox, where it prints the rows of timeInSandbox.
func timeRealAgent(l *lab) {
	check(os.Chmod(l.dir, 0o755)) // The sandbox has another user, who may not be able to read the cache.
	check(os.CopyFS(l.path("acpx/node_modules"), os.DirFS(acpx.install()+"/node_modules")))
	self := must(os.Executable())
	command := exec.Command("e2e/agents/run.sh", "exec", "claude", "--", filepath.Base(self), fmt.Sprint("-quick=", *quick), "sandboxed", l.path("acpx"))
	command.Env = append(os.Environ(), "AWF="+l.path("bin/awf"), "E2E_TOOLS="+self)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	check(command.Run())
}

func timeInSandbox(l *lab, acpxDir string) {
	ask := func(i int) string { return fmt.Sprintf("agent: claude\nprompt: '[[say step %d]]'", i) }
	l.workflow("one", stepList(1, ask))
	l.workflow("fresh", stepList(10, ask))
	l.workflow("shared", stepList(10, func(i int) string {
		if i == 1 {
			return ask(i)
		}
		return ask(i) + "\ncontinue: true"
	}))
	inAcpx := func(name string, isolated bool) side {
		flow := l.flow(name, 10, func(i int) string {
			return fmt.Sprintf(`acp({session: {isolated: %t}, prompt: () => "[[say step %d]]"})`, isolated, i)
		})
		return l.runs("step 10", "node", acpxDir+"/"+acpx.program, "--agent", "claude-agent-acp", "flow", "run", flow)
	}
	l.runs(lastStep(1), "awf", "run", "one")() // It brings the agent's files into memory. The jobs below are too long to repeat.
	ratioRow("Claude, 10 steps, a session each", l.runs(lastStep(10), "awf", "run", "fresh")(), "acpx", inAcpx("fresh", true)(), 0.5)
	if !*quick {
		ratioRow("Claude, 10 steps, one session", l.runs(lastStep(10), "awf", "run", "shared")(), "acpx", inAcpx("shared", false)(), 0.5)
	}
}
