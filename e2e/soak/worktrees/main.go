// Command worktrees kills isolated loops at random moments and resumes them, while a user edits the same tree.
// It fails unless every item's change has arrived exactly once and nothing of the user's is touched.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

var (
	kills  = flag.Int("kills", 200, "how often to kill awf")
	seed   = flag.Uint64("seed", uint64(time.Now().UnixNano()), "the seed of the moments")
	binary = flag.String("awf", "bin/awf", "the `program` to test")
)

// killsPerRun bounds the kills of one run, so that the kills spread over all the kinds of repository.
const killsPerRun = 4

func main() {
	flag.Parse()
	log.SetFlags(0)
	log.Printf("seed %d", *seed)
	awf, err := filepath.Abs(*binary)
	if err != nil {
		log.Fatal(err)
	}
	// The first round is not killed. It measures how long a run takes.
	span, done := time.Duration(0), 0
	for number := 0; done < *kills; number++ {
		dir, err := os.MkdirTemp("", "awf-soak-")
		if err != nil {
			log.Fatal(err)
		}
		r := &round{awf: awf, dir: dir, kind: kinds[number%len(kinds)], number: uint64(number), span: span}
		if err := r.play(); err != nil {
			log.Fatalf("%s, kept in %s: %v", r.kind.name, dir, err)
		}
		if span == 0 {
			span = r.took
		}
		done += r.kills
		log.Printf("ok  %-22s %d kills, %d in all", r.kind.name, r.kills, done)
		if err := os.RemoveAll(dir); err != nil {
			log.Fatal(err)
		}
	}
}

// round is one repository, with the runs in it.
type round struct {
	awf, dir string
	kind     kind
	number   uint64
	// span is the time within which a kill comes, or 0 for no kills. took is how long the runs have taken.
	span, took time.Duration

	mu    sync.Mutex
	kills int
}

func (r *round) path(name string) string { return filepath.Join(r.dir, "repo", name) }

func (r *round) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = r.path("")
	command.Env = []string{"HOME=" + filepath.Join(r.dir, "home"), "TMPDIR=" + r.dir, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh"}
	return command
}

func (r *round) shell(script string) (string, error) {
	output, err := r.command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return string(output), nil
}

func (r *round) play() error {
	if err := r.createRepository(); err != nil {
		return err
	}
	before, err := r.shell(describeGit)
	if err != nil {
		return err
	}
	stop := make(chan struct{})
	failures := make([]error, r.kind.runs+1)
	var user, runs sync.WaitGroup
	var typed int
	user.Go(func() { typed, failures[r.kind.runs] = r.edit(stop) })
	start := time.Now()
	for run := range r.kind.runs {
		runs.Go(func() { failures[run] = r.runToEnd(run) })
	}
	runs.Wait()
	r.took = time.Since(start)
	close(stop)
	user.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return r.verify(before, typed)
}

// edit adds lines to a file as a user would, and returns how many.
func (r *round) edit(stop <-chan struct{}) (int, error) {
	for typed := 0; ; typed++ {
		select {
		case <-stop:
			return typed, nil
		case <-time.After(20 * time.Millisecond):
		}
		file, err := os.OpenFile(r.path("user.txt"), os.O_APPEND|os.O_WRONLY, 0)
		if err != nil {
			return typed, err
		}
		_, err = file.WriteString(userLine(typed))
		if err := errors.Join(err, file.Close()); err != nil {
			return typed, err
		}
	}
}

func userLine(n int) string { return fmt.Sprintf("typed %d\n", n) }

// runToEnd starts a run, and resumes it after each kill until it has completed. Each run has a storage of its own.
func (r *round) runToEnd(run int) error {
	random := rand.New(rand.NewPCG(*seed, r.number*2+uint64(run)))
	storage := "--storage=" + filepath.Join(r.dir, fmt.Sprint("storage", run))
	for killed := 0; ; killed++ {
		history, err := r.command(r.awf, "history", storage, "-f", "json").Output()
		if err != nil || strings.Contains(string(history), `"completed"`) {
			return err
		}
		command := r.command(r.awf, "run", storage, fmt.Sprintf("../flow%d.yaml", run))
		if strings.Contains(string(history), `"id"`) {
			command = r.command(r.awf, "resume", storage)
		}
		var output strings.Builder
		command.Stdout, command.Stderr = &output, &output
		if err := command.Start(); err != nil {
			return err
		}
		if r.span > 0 && killed < killsPerRun {
			delay := time.Duration(random.Int64N(int64(r.span) / 2))
			time.AfterFunc(delay, func() { _ = command.Process.Kill() }) // It fails if awf has ended by then.
		}
		if err := command.Wait(); command.ProcessState.Exited() {
			if err != nil {
				return fmt.Errorf("%w:\n%s", err, &output)
			}
			return nil
		}
		r.mu.Lock()
		r.kills++
		r.mu.Unlock()
	}
}
