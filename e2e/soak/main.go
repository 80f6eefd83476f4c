// Command soak wears out awf, built with the race detector, as careless editors would: over stdio, HTTP and WebSocket.
// It fails on a request without exactly one response, an invalid frame, a race or a leak.
// Start it in the repository's root, on Linux.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// patience is how long anything that must happen may take.
const patience = 90 * time.Second

var (
	prompts    = flag.Int("prompts", 10_000, "how many prompts to send, shared among the transports")
	sessions   = flag.Int("sessions", 50, "how many sessions each transport has")
	transports = flag.String("transports", "stdio,http,ws", "which transports to use")
	seed       = flag.Uint64("seed", 1, "what the random choices follow from")
	limit      = flag.Duration("limit", 20*time.Minute, "when to give up")
	binary     = flag.String("awf", "", "the `path` of a binary to use in place of a new build")
)

// scratch holds the binary, and each server's project, home and logs. It is kept after a failure.
var scratch string

func main() {
	flag.Parse()
	var err error
	scratch, err = os.MkdirTemp("", "awf-soak-")
	must(err)
	if *binary == "" {
		*binary = filepath.Join(scratch, "awf")
		build := exec.Command("go", "build", "-race", "-o", *binary, "./cmd/awf")
		build.Stderr = os.Stderr
		must(build.Run())
	}
	time.AfterFunc(*limit, func() { fail("the soak has not ended within %v", *limit) })
	names := strings.Split(*transports, ",")
	for _, name := range names {
		soak(name, (*prompts+len(names)-1)/len(names))
	}
	must(os.RemoveAll(scratch))
}

// soak compares a server that has done each thing once with one that has also been through everything.
func soak(transport string, prompts int) {
	begun := time.Now()
	fresh := newSite(transport, "fresh").start()
	tour(fresh)
	time.Sleep(2 * time.Second) // for closed connections to end
	before := fresh.end(nil)

	place := newSite(transport, "worn")
	worn := place.start()
	var editors sync.WaitGroup
	for i, left := uint64(0), *sessions; left > 0; i++ {
		e := &editor{site: place, server: worn, random: rand.New(rand.NewPCG(*seed, i)), drops: true}
		count := min(left, 5)
		// On stdio a connection is a process, so one editor keeps the measured server and another keeps starting its own.
		if transport == "stdio" && i == 0 {
			count, e.drops = max(left-5, 1), false
		} else if transport == "stdio" {
			e.server = nil
		}
		left -= count
		editors.Go(func() { e.work(count, (prompts+*sessions-1) / *sessions) })
	}
	editors.Wait()
	tour(worn)
	after := worn.end(&before)
	fmt.Printf("%s, %v: %v\n  fresh: %v\n  worn:  %v\n", transport, time.Since(begun).Round(time.Second), &place.tally, before, after)
	if !after.within(before) {
		fail("the %s server has leaked; its goroutines are in %s", transport, worn.log)
	}
	place.checkLogs()
}

// failing is never unlocked, so that only the first fault is told.
var failing sync.Mutex

// fail ends the soak, and has each server dump its goroutines into its log.
func fail(format string, args ...any) {
	failing.Lock()
	fmt.Fprintf(os.Stderr, "soak: %.2000s\nThe logs are in %s\n", fmt.Sprintf(format, args...), scratch)
	quitServers()
	os.Exit(1)
}

func must(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		fail("%v", err)
	}
}
