package main

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/store"
)

// fill makes a storage directory with n copies of a real run and n threads.
func (l *lab) fill(storage string, n int) {
	l.runs(lastStep(1), "awf", "--storage", storage, "run", "one")()
	records := store.New(l.path(storage))
	var events []run.Event
	for run, err := range records.Journal().Runs(run.Filter{}) {
		check(err)
		events = must(records.Journal().Read(run.ID))
	}
	var copying errgroup.Group
	copying.SetLimit(32) // Each copy waits for the disk.
	for range n {
		thread := records.Threads().Writer(run.ThreadInfo{ID: uuid.NewString(), Dir: l.dir, Title: "/one"})
		check(thread.Append(run.ThreadEntry{Time: time.Now(), User: "/one"}))
		thread.Close()
		copying.Go(func() error {
			first, info := events[0], *events[0].Run
			info.ID, first.Time, first.Run = uuid.NewString(), time.Now(), &info
			log, err := records.Journal().Create(first)
			if err != nil {
				return err
			}
			for _, event := range events[1:] {
				_ = log.Append(event) // Close reports it.
			}
			return log.Close()
		})
	}
	check(copying.Wait())
	check(records.Close())
}

func timeStore(l *lab) {
	l.workflow("one", stepList(1, echoStep))
	l.fill("few", 100)
	l.fill("many", large())
	compare := func(job string, goal float64, in func(storage string) side) {
		times := takeTurns(51, in("many"), in("few"))
		ratioRow(fmt.Sprintf("%s, %s", job, count(large(), "stored run")), times[0], "with 100", times[1], goal)
	}
	compare("`awf history`", 2, func(storage string) side { return l.runs("completed", "awf", "--storage", storage, "history") })
	// The goal is "no longer", and a tenth is allowed for noise.
	compare("`awf run`", 1.1, func(storage string) side { return l.runs(lastStep(1), "awf", "--storage", storage, "run", "one") })
}
