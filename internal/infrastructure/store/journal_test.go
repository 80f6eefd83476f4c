package store

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

const sharedThread = "11111111-1111-4111-8111-111111111111"

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

func started(id, project string, second int) run.Event {
	return run.Event{Kind: run.RunStarted, Time: at(second), Run: &run.Info{
		ID: id, Name: "Build", Project: project, Source: workflow.Source{Ref: "build", Text: strings.Repeat("# padding\n", 100)},
	}}
}

func stepDone(name string) run.Event {
	return run.Event{Kind: run.StepFinished, Time: at(1), Path: run.Path(name),
		Result: &run.Result{Status: run.Completed, Output: run.Stream{Text: "ok\n"}}}
}

func finished(status run.Status, second int) run.Event {
	return run.Event{Kind: run.RunFinished, Time: at(second), Outcome: &run.Outcome{Status: status, Steps: 1}}
}

func begin(t testing.TB, s *Store, events ...run.Event) ports.RunLog {
	log, err := s.Journal().Create(events[0])
	require.NoError(t, err)
	for _, event := range events[1:] {
		require.NoError(t, log.Append(event))
	}
	return log
}

func save(t testing.TB, s *Store, events ...run.Event) string {
	require.NoError(t, begin(t, s, events...).Close())
	return events[0].Run.ID
}

func saveRun(t testing.TB, s *Store, project string, second int, status run.Status) string {
	if status == run.Interrupted {
		return save(t, s, started(uuid.NewString(), project, second))
	}
	return save(t, s, started(uuid.NewString(), project, second), finished(status, second))
}

func listed(t *testing.T, s *Store, filter run.Filter) (ids []string) {
	for run, err := range s.Journal().Runs(filter) {
		require.NoError(t, err)
		ids = append(ids, run.ID)
	}
	return ids
}

func editFile(t *testing.T, path string, change func(string) string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(change(string(text))), 0o600))
}

func newStore(t testing.TB) *Store {
	s := New(filepath.Join(t.TempDir(), "storage"))
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// TestMain lets the test binary be another awf, which records steps and prints each one that is stored.
func TestMain(m *testing.M) {
	if os.Getenv("STORE_TEST_DIR") == "" {
		os.Exit(m.Run())
	}
	s, id, mode := New(os.Getenv("STORE_TEST_DIR")), os.Args[1], os.Args[2]
	if mode == "full" {
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2000, Max: 2000})
	}
	thread := s.Threads().Writer(run.ThreadInfo{ID: sharedThread, Dir: "/p"})
	log, err := s.Journal().Create(started(id, "/p", 0))
	for i := 0; err == nil && (mode != "shared" || i < 10); i++ {
		err = log.Append(stepDone(fmt.Sprint("s", i)))
		if err == nil {
			fmt.Println(i)
		}
		if mode == "shared" && err == nil {
			err = thread.Append(run.ThreadEntry{Time: at(i), User: id})
		}
	}
	if err != nil {
		fmt.Println(domain.KindOf(err), domain.KindOf(log.Append(run.Event{Kind: run.Noticed})))
	}
}

func otherProcess(s *Store, id, mode string) *exec.Cmd {
	command := exec.Command(os.Args[0], id, mode)
	command.Env = append(os.Environ(), "STORE_TEST_DIR="+s.dir)
	return command
}

func TestReadingCreatesNothing(t *testing.T) {
	s := newStore(t)
	for _, id := range []string{uuid.NewString(), "", "..", "../../etc/passwd", "a\x00b"} {
		_, readErr := s.Journal().Read(id)
		_, _, openErr := s.Journal().Open(id)
		_, resolveErr := s.Journal().Resolve(id)
		_, logErr := s.Journal().OpenLog(id, "../x")
		_, _, threadErr := s.Threads().Read(id)
		for _, err := range []error{readErr, openErr, resolveErr, logErr, threadErr, s.Journal().RequestCancel(t.Context(), id)} {
			assert.True(t, isKind(err, domain.NotFound), "%q: %v", id, err)
		}
	}
	assert.Empty(t, listed(t, s, run.Filter{}))
	_, err := s.Prune(time.Now(), false)
	require.NoError(t, err)
	require.NoError(t, s.Check())
	left, _ := os.ReadDir(filepath.Dir(s.dir))
	assert.Empty(t, left)
}

func TestLogsComeBackAndAllIsPrivate(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	log := begin(t, s, started(id, "/p", 0))
	name, writer, err := log.CreateLog()
	require.NoError(t, err)
	_, err = io.WriteString(writer, "output")
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, log.Close())
	reader, err := s.Journal().OpenLog(id, name)
	require.NoError(t, err)
	defer reader.Close()
	text, _ := io.ReadAll(reader)
	assert.Equal(t, "output", string(text))
	assert.FileExists(t, s.Journal().LogPath(id, name))
	require.NoError(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
}

func TestACutAtAnyByteKeepsTheWholeRecords(t *testing.T) {
	s, first := newStore(t), started(uuid.NewString(), "/p", 0)
	first.Run.Source.Text = ""
	events := []run.Event{first, stepDone("a"), finished(run.Failed, 2)}
	id := save(t, s, events...)
	path := s.journal.path(id, fileEnding)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for length := range len(whole) {
		require.NoError(t, os.WriteFile(path, whole[:length], 0o600))
		kept := strings.Count(string(whole[:length]), "\n")
		summary, err := s.Journal().Summary(id)
		if kept == 0 {
			require.True(t, isKind(err, domain.NotFound), err)
			continue
		}
		require.Equal(t, run.Interrupted, summary.Status)
		if length%16 == 0 {
			log, got, err := s.Journal().Open(id)
			require.NoError(t, err)
			require.Equal(t, events[:kept], got)
			require.NoError(t, log.Append(stepDone("b")))
			require.NoError(t, log.Close())
			got, err = s.Journal().Read(id)
			require.NoError(t, err)
			require.Equal(t, append(events[:kept:kept], stepDone("b")), got)
		}
	}
}

func TestDamageIsNamedAndHidesNoOtherRun(t *testing.T) {
	for want, change := range map[string][2]string{
		":2: the record is damaged: invalid character": {`"path":"a"`, `"path":a`},
		":2: the record is damaged: an event of kind":  {`"result"`, `"resolt"`},
		":1: the record is damaged: it has no format":  {`"format":1,`, ``},
		" has format 12, and this awf reads up to 1":   {`"format":1,"kind":"run_started"`, `"format":12,"kind":7`},
	} {
		s := newStore(t)
		sound, id := saveRun(t, s, "/p", 0, run.Completed), save(t, s, started(uuid.NewString(), "/p", 1), stepDone("a"), stepDone("b"))
		path := s.journal.path(id, fileEnding)
		editFile(t, path, func(text string) string { return strings.Replace(text, change[0], change[1], 1) })
		_, _, err := s.Journal().Open(id)
		assert.ErrorContains(t, err, path+want)
		assert.Equal(t, domain.SystemFault, domain.KindOf(err))
		failed := map[string]bool{}
		for run, err := range s.Journal().Runs(run.Filter{}) {
			failed[run.ID] = err != nil
		}
		assert.Equal(t, map[string]bool{id: true, sound: false}, failed)
	}
}

func TestLongRecordsAndAnyBytesSurvive(t *testing.T) {
	s := newStore(t)
	for _, text := range []string{"caf\xe9", "\xff\uFFFDff \uFFFD", `\ufffd`, "\uFFFD41", strings.Repeat("long", 50_000)} {
		first, step, last := started(uuid.NewString(), "/p", 0), stepDone("a"), finished(run.Completed, 2)
		first.Run.Inputs = domain.Values{"v": []domain.Value{text, 1, map[string]domain.Value{text: nil}}}
		step.Result.Output.Text, step.Result.Response = run.Bytes(text), domain.Values{"body": text}
		last.Outcome.Message = text
		id := save(t, s, first, step, last)
		got, err := s.Journal().Read(id)
		require.NoError(t, err)
		assert.Equal(t, []run.Event{first, step, last}, got)
		summary, err := s.Journal().Summary(id)
		require.NoError(t, err)
		assert.Equal(t, run.Summarize(got), summary)
	}
}

func TestOnlyAWriterMakesARunBusy(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	log := begin(t, s, started(id, "/p", 0))
	_, _, err := s.Journal().Open(id)
	assert.True(t, isKind(err, domain.Busy), err)
	assert.Equal(t, []string{id}, listed(t, s, run.Filter{Status: run.Running}))
	forked, err := syscall.Dup(int(log.(*runLog).file.Fd()))
	require.NoError(t, err)
	defer syscall.Close(forked)
	require.NoError(t, log.Close())

	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() {
		for ctx.Err() == nil {
			_, _ = s.Journal().Summary(id)
		}
	})
	for range 500 {
		file, err := s.journal.openAsWriter(id)
		require.NoError(t, err)
		require.NoError(t, unlockAndClose(file))
	}
}

func TestALockThatOutlivesItsWriterForAMomentIsWaitedOut(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	log, err := s.Journal().Create(started(id, "/p", 0))
	require.NoError(t, err)
	time.AfterFunc(pollInterval, func() { _ = log.Close() })
	again, _, err := s.Journal().Open(id)
	require.NoError(t, err)
	assert.NoError(t, again.Close())
}

func TestAFollowerSeesBufferedEventsAndEndsWithTheWriter(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	log := begin(t, s, started(id, "/p", 0), run.Event{Kind: run.StepOutput, Output: &run.Chunk{Text: "live"}})
	var kinds []run.EventKind
	for event, err := range s.Journal().Follow(t.Context(), id, 0) {
		require.NoError(t, err)
		kinds = append(kinds, event.Kind)
		if event.Kind == run.StepOutput {
			require.NoError(t, log.Append(finished(run.Completed, 1)))
			require.NoError(t, log.Close())
		}
	}
	assert.Equal(t, []run.EventKind{run.RunStarted, run.StepOutput, run.RunFinished}, kinds)
}

func TestCancelReachesOneRun(t *testing.T) {
	s, id, otherID := newStore(t), uuid.NewString(), uuid.NewString()
	log, other := begin(t, s, started(id, "/p", 0)), begin(t, s, started(otherID, "/p", 0))
	defer other.Close()
	log.OnCancel(func() { _ = log.Close() })
	other.OnCancel(func() { _ = other.Close() })
	require.NoError(t, s.Journal().RequestCancel(t.Context(), id))
	assert.Equal(t, []string{otherID}, listed(t, s, run.Filter{Status: run.Running}))
	assert.NoFileExists(t, s.journal.path(id, cancelEnding))
}

func TestAKillLosesNoFinishedStep(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	writer := otherProcess(s, id, "endless")
	stdout, err := writer.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, writer.Start())
	stored := 0
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		stored++
		if stored == 100 {
			require.NoError(t, writer.Process.Kill())
		}
	}
	require.Error(t, writer.Wait())
	summary, err := s.Journal().Summary(id)
	require.NoError(t, err)
	assert.Equal(t, run.Interrupted, summary.Status)
	assert.GreaterOrEqual(t, summary.Steps, max(stored, 100))
}

func TestAFullDiskIsALastingSystemFault(t *testing.T) {
	s, id := newStore(t), uuid.NewString()
	output, err := otherProcess(s, id, "full").Output()
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(string(output), "\nsystem system\n"), string(output))
	events, err := s.Journal().Read(id)
	require.NoError(t, err)
	assert.Len(t, events, strings.Count(string(output), "\n"))
}

func TestAStoreThatCannotBeWrittenIsASystemFault(t *testing.T) {
	s := newStore(t)
	require.NoError(t, os.WriteFile(s.dir, nil, 0o600))
	_, err := s.Journal().Create(started(uuid.NewString(), "/p", 0))
	for _, err := range []error{err, s.Check()} {
		assert.ErrorContains(t, err, s.dir)
		assert.Equal(t, domain.ExitSystem, domain.KindOf(err).ExitStatus())
	}
}

func TestTwentyProcessesShareAStoreAndAThread(t *testing.T) {
	s := newStore(t)
	var ids []string
	var writers sync.WaitGroup
	for range 20 {
		id := uuid.NewString()
		ids = append(ids, id)
		writers.Go(func() { assert.NoError(t, otherProcess(s, id, "shared").Run()) })
	}
	writers.Wait()
	assert.ElementsMatch(t, ids, listed(t, s, run.Filter{Project: "/p"}))
	_, entries, err := s.Threads().Read(sharedThread)
	require.NoError(t, err)
	assert.Len(t, entries, 200)
}

func TestAPrefixNamesOneRun(t *testing.T) {
	s := newStore(t)
	for _, id := range []string{"abc1", "abc2", "b000"} {
		save(t, s, started(id, "/p", 0))
	}
	for prefix, want := range map[string]string{"b": "b000", "ABC2": "abc2"} {
		id, err := s.Journal().Resolve(prefix)
		require.NoError(t, err)
		assert.Equal(t, want, id)
	}
	_, err := s.Journal().Resolve("ab")
	assert.True(t, isKind(err, domain.BadUsage), err)
}
