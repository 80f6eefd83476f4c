// Command bench times bin/awf beside its peers, and prints a Markdown table. docs/contributing/performance.md gives the method.
// Start it in the repository's root, on Linux.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

// group is a set of rows that share their files.
type group struct {
	name string
	run  func(*lab)
}

var groups = []group{
	{"run", timeRuns},
	{"peers", timePeers},
	{"list", timeLists},
	{"output", timeOutput},
	{"prompt", timePrompts},
	{"cancel", timeCancel},
	{"agent", timeAgentSteps},
	{"real", timeRealAgent},
	{"loops", timeLoops},
	{"snapshots", timeSnapshots},
	{"worktrees", timeWorktrees},
	{"detach", timeDetached},
	{"test", timeTests},
	{"replay", timeReplay},
	{"store", timeStore},
	{"connections", timeConnections},
	{"growth", timeGrowth},
}

var (
	quick = flag.Bool("quick", false, "take fewer turns, and jobs a fifth of the size")
	jobs  = flag.String("jobs", "", "run only the jobs of the group growth whose names match this `pattern`, and print a row for each")
)

func main() {
	only := flag.String("only", "", "run only the groups whose names match this `pattern`")
	awf := flag.String("awf", "bin/awf", "the `program` to time")
	flag.Parse()
	switch flag.Arg(0) {
	case "agent":
		serveAgent()
		return
	case "sandboxed":
		if !measure(group{"real", func(l *lab) { timeInSandbox(l, flag.Arg(1)) }}, "") {
			os.Exit(1)
		}
		return
	}

	var chosen []group
	var names []string
	pattern, err := regexp.Compile(*only)
	for _, g := range groups {
		if names = append(names, g.name); err == nil && pattern.MatchString(g.name) {
			chosen = append(chosen, g)
		}
	}
	if len(chosen) == 0 {
		fmt.Fprintf(os.Stderr, "bench: -only %q matches none of %v\n", *only, names)
		os.Exit(2)
	}
	printHeader()
	status := 0
	var durations []string
	for _, g := range chosen {
		start := time.Now()
		if !measure(g, *awf) {
			status = 1
		}
		durations = append(durations, g.name+" "+format(time.Since(start)))
	}
	fmt.Fprintln(os.Stderr, "\nbench: the groups took:", strings.Join(durations, ", "))
	os.Exit(status)
}

// failure ends a group: a run that went wrong is no timing.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		check(fmt.Errorf(format, args...))
	}
}

// measure runs a group in a lab of its own, and reports whether all its runs were right.
func measure(g group, awf string) (ok bool) {
	l := &lab{}
	defer l.close()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			printRow(g.name, "", "", "", "", "", "**failed**")
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", g.name, cause)
		default:
			panic(cause)
		}
	}()
	l.open(awf)
	g.run(l)
	return true
}

// large returns the size of the largest jobs.
func large() int {
	if *quick {
		return 2000
	}
	return 10_000
}
