package store

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// harms are things that may happen to an index.
var harms = map[string]func(string) string{
	"emptied":   func(string) string { return "" },
	"halved":    func(text string) string { return text[:len(text)/2] },
	"torn":      func(text string) string { return text[:len(text)-9] },
	"scribbled": func(text string) string { return text[:80] + strings.Repeat("x", 200) + text[280:] },
}

func TestRunsComeLatestFirstWhateverHappensToTheIndex(t *testing.T) {
	s, ids := newStore(t), make([]string, 150)
	statuses := []run.Status{run.Completed, run.Failed, run.Interrupted}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(ids)) {
		ids[i] = saveRun(t, s, fmt.Sprint("/p", i%2), -i, statuses[i%3])
	}
	chat := started(uuid.NewString(), "/p0", 5)
	chat.Run.Chat = true
	save(t, s, chat)
	assert.Equal(t, ids, listed(t, s, run.Filter{}))
	assert.Equal(t, []string{ids[2], ids[4], ids[8]}, listed(t, s, run.Filter{Project: "/p0", Unfinished: true, Since: at(-8)}))
	sound, err := os.ReadFile(s.journal.index.path())
	require.NoError(t, err)
	for name, harm := range harms {
		require.NoError(t, os.WriteFile(s.journal.index.path(), []byte(harm(string(sound))), 0o600))
		assert.ElementsMatch(t, ids, listed(t, s, run.Filter{}), name)
	}
	require.NoError(t, os.Remove(s.journal.index.path()))
	assert.Equal(t, ids, listed(t, s, run.Filter{}))
	ids = slices.Insert(ids, 0, saveRun(t, s, "/p0", 9, run.Parked))
	assert.Equal(t, ids, listed(t, s, run.Filter{}))
}

func TestACompletedRunThatGoesOnIsUnfinishedAgain(t *testing.T) {
	s := newStore(t)
	id := saveRun(t, s, "/p", 0, run.Completed)
	saveRun(t, s, "/p", 1, run.Completed)
	log, _, err := s.Journal().Open(id)
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Append(run.Event{Kind: run.RunResumed, Resume: &run.Resume{}}))
	assert.Equal(t, []string{id}, listed(t, s, run.Filter{Unfinished: true}))
}

func say(t testing.TB, s *Store, id, dir string, second int) {
	log := s.Threads().Writer(run.ThreadInfo{ID: id, Dir: dir, Title: "Title"})
	defer log.Close()
	require.NoError(t, log.Append(run.ThreadEntry{Time: at(second), User: "hello"}))
}

func pages(t *testing.T, s *Store, dir string) (ids []string) {
	for cursor := ""; ; {
		page, next, err := s.Threads().List(dir, cursor)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page), pageSize)
		for _, thread := range page {
			ids = append(ids, thread.ID)
		}
		cursor = next
		if next == "" {
			return ids
		}
	}
}

func TestThreadsArePagedByLastUse(t *testing.T) {
	s := newStore(t)
	var ids []string
	for i := range 2*pageSize + 20 {
		ids = slices.Insert(ids, 0, uuid.NewString())
		say(t, s, ids[0], "/p", i)
	}
	say(t, s, ids[len(ids)-1], "/p", 1000)
	ids = append(ids[len(ids)-1:], ids[:len(ids)-1]...)
	say(t, s, sharedThread, "/other", 2000)
	assert.Equal(t, ids, pages(t, s, "/p"))
	assert.Equal(t, append([]string{sharedThread}, ids...), pages(t, s, ""))
	sound, err := os.ReadFile(s.threads.index.path())
	require.NoError(t, err)
	for name, harm := range harms {
		require.NoError(t, os.WriteFile(s.threads.index.path(), []byte(harm(string(sound))), 0o600))
		assert.ElementsMatch(t, ids, pages(t, s, "/p"), name)
	}
	_, _, err = s.Threads().List("", "nonsense")
	assert.True(t, isKind(err, domain.BadUsage), err)
}

func TestAnotherProcessListsThreadsInTheOrderOfTheirLastEntries(t *testing.T) {
	s, other := newStore(t), uuid.NewString()
	log := s.Threads().Writer(run.ThreadInfo{ID: sharedThread, Dir: "/p"})
	defer log.Close()
	require.NoError(t, log.Append(run.ThreadEntry{Time: at(0), User: "first"}))
	say(t, s, other, "/p", 1)
	require.NoError(t, log.Append(run.ThreadEntry{Time: at(2), User: "again"}))
	assert.Equal(t, []string{sharedThread, other}, pages(t, New(s.dir), "/p"))
}

func TestAThreadMendsATornLineAndNamesDamage(t *testing.T) {
	s := newStore(t)
	mode := run.ThreadEntry{Time: at(0), Mode: run.StepMode}
	log := s.Threads().Writer(run.ThreadInfo{ID: sharedThread, Dir: "/p", Title: "Title"})
	defer log.Close()
	require.NoError(t, log.Append(mode))
	path := s.threads.path(sharedThread, fileEnding)
	editFile(t, path, func(text string) string { return text + `{"time":"20` })
	require.NoError(t, log.Append(run.ThreadEntry{Time: at(1), User: "hello"}))
	info, entries, err := s.Threads().Read(sharedThread)
	require.NoError(t, err)
	assert.Equal(t, run.ThreadInfo{ID: sharedThread, Dir: "/p", Title: "Title", Updated: at(1)}, info)
	assert.Equal(t, []run.ThreadEntry{mode, {Time: at(1), User: "hello"}}, entries)

	editFile(t, path, func(text string) string { return strings.Replace(text, `"step"`, "step", 1) })
	_, _, err = s.Threads().Read(sharedThread)
	assert.ErrorContains(t, err, path+":2:")
	editFile(t, path, func(text string) string { return strings.Replace(text, `"format":1`, `"format":2`, 1) })
	assert.ErrorContains(t, log.Append(mode), "upgrade awf")
}

func TestAThreadThatIsPrunedWhileOpenBeginsAgain(t *testing.T) {
	s := newStore(t)
	log := s.Threads().Writer(run.ThreadInfo{ID: sharedThread, Dir: "/p", Title: "Title"})
	defer log.Close()
	require.NoError(t, log.Append(run.ThreadEntry{Time: at(0), User: "old"}))
	pruned, err := s.Prune(at(1), false)
	require.NoError(t, err)
	require.Equal(t, 1, pruned.Threads)
	later := run.ThreadEntry{Time: at(2), User: "new"}
	require.NoError(t, log.Append(later))
	info, entries, err := s.Threads().Read(sharedThread)
	require.NoError(t, err)
	assert.Equal(t, "Title", info.Title)
	assert.Equal(t, []run.ThreadEntry{later}, entries)
}

func TestPruneSparesWhatCanGoOn(t *testing.T) {
	s := newStore(t)
	old, live := saveRun(t, s, "/p", 0, run.Completed), uuid.NewString()
	logs := s.journal.path(old, logsEnding)
	require.NoError(t, os.CopyFS(logs, os.DirFS("testdata/v1")))
	defer begin(t, s, started(live, "/p", 0)).Close()
	kept := []string{saveRun(t, s, "/p", 50, run.Completed), saveRun(t, s, "/p", 3, run.Parked), saveRun(t, s, "/p", 2, run.Interrupted), live}
	saveRun(t, s, "/p", 0, run.Failed)
	say(t, s, "stale", "/p", 0)
	say(t, s, "fresh", "/p", 0)
	say(t, s, "fresh", "/p", 50)
	want := ports.Pruned{Runs: 1, Threads: 1, Spared: 4,
		Bytes: treeSize(logs) + treeSize(s.journal.path(old, fileEnding)) + treeSize(s.threads.path("stale", fileEnding))}
	for _, dryRun := range []bool{true, false} {
		pruned, err := s.Prune(at(10), dryRun)
		require.NoError(t, err)
		require.Len(t, pruned.Deleted, 1)
		assert.Equal(t, old, pruned.Deleted[0].ID)
		pruned.Deleted = nil
		assert.Equal(t, want, pruned)
	}
	assert.NoDirExists(t, logs)
	_, err := s.Prune(at(10), false, run.Failed, run.Running)
	require.NoError(t, err)
	assert.Equal(t, kept, listed(t, s, run.Filter{}))
	assert.Equal(t, []string{"fresh"}, pages(t, s, ""))
}

func BenchmarkStore(b *testing.B) {
	for _, size := range []int{100, 10_000} {
		s := newStore(b)
		saveRun(b, s, "/p", -1, run.Failed)
		var id string
		for i := range size {
			id = saveRun(b, s, "/p", i, run.Completed)
			say(b, s, id, "/p", i)
		}
		newest := func(filter run.Filter, count int) {
			for _, err := range s.Journal().Runs(filter) {
				require.NoError(b, err)
				if count--; count == 0 {
					break
				}
			}
		}
		for _, job := range []struct {
			name string
			do   func()
		}{
			{"history", func() { newest(run.Filter{Project: "/p"}, 20) }},
			{"oldest unfinished", func() { newest(run.Filter{Unfinished: true}, 1) }},
			{"no match", func() { newest(run.Filter{Project: "/other"}, 20) }},
			{"status", func() { found, _ := s.Journal().Resolve(id[:8]); _, _ = s.Journal().Summary(found) }},
			{"threads", func() { _, _, _ = s.Threads().List("/p", "") }},
			{"create", func() { saveRun(b, s, "/p", size, run.Completed) }},
		} {
			b.Run(fmt.Sprint(job.name, "/", size), func(b *testing.B) {
				for b.Loop() {
					job.do()
				}
			})
		}
	}
}

func BenchmarkEvents(b *testing.B) {
	step := []run.Event{
		{Kind: run.StepStarted, Time: time.Now(), Path: "a", Step: &run.StepInfo{State: "a", Type: "step", Detail: "echo ok"}},
		{Kind: run.StepOutput, Time: time.Now(), Path: "a", Output: &run.Chunk{Text: "ok\n"}},
		stepDone("a"),
	}
	update := run.Event{Kind: run.AgentUpdated, Time: time.Now(), Path: "a", Update: &run.AgentUpdate{
		Kind: run.MessageChunk, Text: "some words", Raw: []byte(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"some words"}}`),
	}}
	s := newStore(b)
	for name, events := range map[string][]run.Event{"step": step, "update": {update}} {
		b.Run(name, func(b *testing.B) {
			log := begin(b, s, started(uuid.NewString(), "/p", 0))
			defer log.Close()
			for b.Loop() {
				for _, event := range events {
					_ = log.Append(event)
				}
			}
		})
	}
	id := save(b, s, append([]run.Event{started(uuid.NewString(), "/p", 0)}, slices.Repeat(step, 10_000)...)...)
	b.Run("read 10000 steps", func(b *testing.B) {
		for b.Loop() {
			_, _ = s.Journal().Read(id)
		}
	})
	b.Run("50 MB log", func(b *testing.B) {
		for chunk := make([]byte, 50_000); b.Loop(); {
			log := begin(b, s, started(uuid.NewString(), "/p", 0))
			_, writer, _ := log.CreateLog()
			for range 1000 {
				_, _ = writer.Write(chunk)
			}
			_, _ = writer.Close(), log.Close()
		}
	})
}

func TestTheLatestUnfinishedRunComesFirstThoughTheIndexLacksIt(t *testing.T) {
	s := newStore(t)
	older := saveRun(t, s, "/p", 0, run.Failed)
	before, err := os.ReadFile(s.journal.index.path())
	require.NoError(t, err)
	latest := saveRun(t, s, "/p", 1, run.Failed)
	require.NoError(t, os.WriteFile(s.journal.index.path(), before, 0o600))
	assert.Equal(t, []string{latest, older}, listed(t, s, run.Filter{Project: "/p", Unfinished: true}))
}

func TestTheLatestRunIsFoundWithoutALookAtOldShards(t *testing.T) {
	s := newStore(t)
	latest := func() string {
		for summary, err := range s.Journal().Runs(run.Filter{ExactOrder: true}) {
			require.NoError(t, err)
			return summary.ID
		}
		return ""
	}
	save(t, s, started("aa01", "/p", 0))
	save(t, s, started("bb01", "/p", 20))
	before, err := os.ReadFile(s.journal.index.path())
	require.NoError(t, err)
	save(t, s, started("aa02", "/p", 30))
	require.NoError(t, os.WriteFile(s.journal.index.path(), before, 0o600))
	shard := filepath.Join(s.journal.dir, "aa")

	require.NoError(t, os.Chtimes(shard, at(30), at(30)))
	require.NoError(t, os.Chtimes(s.journal.path("aa02", fileEnding), at(30), at(30)))
	assert.Equal(t, "aa02", latest(), "the index lacks it, but its shard has changed")

	require.NoError(t, os.Chtimes(shard, at(0), at(0)))
	assert.Equal(t, "bb01", latest(), "a shard that is older than the latest indexed run is not listed")
	assert.ElementsMatch(t, []string{"aa01", "aa02", "bb01"}, listed(t, s, run.Filter{ExactOrder: true}))
}
