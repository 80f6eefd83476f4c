package engine

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

const (
	// maxHeldOutput is how much of its iterations' output a loop keeps in memory and in its result. The rest goes to logs.
	maxHeldOutput = 2 << 20
	// shortOutput is the size up to which an output is never worth a log.
	shortOutput = 256
)

// itemResults gathers the Results of a for_each. Iterations that run at once may each set their own.
type itemResults struct {
	exec *execution
	list []run.ItemResult
	held atomic.Int64
}

func newItemResults(exec *execution, items []domain.Value) *itemResults {
	results := &itemResults{exec: exec, list: make([]run.ItemResult, len(items))}
	for index, item := range items {
		results.list[index] = run.ItemResult{Item: item, Status: run.Skipped}
	}
	return results
}

// set notes how an iteration ended. end is what runBody returned for it.
func (r *itemResults) set(ctx context.Context, it *iteration, end *run.Result) {
	item := &r.list[it.index]
	if it.lastRun != nil {
		item.Status = run.Completed
		item.Output = r.keep(ctx, it.lastRun.Output)
		item.JSON = r.keep(ctx, run.Stream{Text: run.Bytes(it.lastRun.JSON)})
	}
	work := it.worktree
	if r.exec.effects.test != nil {
		work = it.lastRun // A test has no worktrees, so the iteration's stub says what it changed.
	}
	if work != nil {
		item.Branch = work.Branch
		item.Diff = r.keep(ctx, work.Diff())
		item.Files = work.ChangedFiles()
	}
	if end != nil && !end.Succeeded() {
		item.Status = run.Failed
		item.Error = end.ErrorMessage()
		item.ErrorKind = end.FailureWord()
	}
}

// keep returns a stream in the form in which the loop holds it: as it is, or as the name of a log.
func (r *itemResults) keep(ctx context.Context, stream run.Stream) run.Stream {
	size := int64(len(stream.Text))
	switch {
	case stream.Log != "":
		stream.Text = ""
		return stream
	case size <= shortOutput, r.held.Add(size) <= maxHeldOutput:
		return stream
	case ctx.Err() != nil: // The iteration was looked up, so the history holds its text anyway.
		return stream
	}
	masker := r.exec.secrets.current().Masker()
	name, log, err := r.exec.recorder.log.CreateLog()
	if err == nil {
		err = writeMasked(log, masker, []byte(stream.Text))
	}
	if err != nil {
		r.exec.recorder.abort(err)
		return stream
	}
	return run.Stream{Log: name, Size: size, Secrets: masker.Found}
}

func writeMasked(log io.WriteCloser, masker *secret.Masker, text []byte) error {
	_, err := log.Write(masker.Next(text))
	if err == nil {
		_, err = log.Write(masker.Flush())
	}
	return errors.Join(err, log.Close())
}
