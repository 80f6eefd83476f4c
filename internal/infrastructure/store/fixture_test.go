package store

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// The files under testdata/v1 never change: every later version must read these values from them.
const (
	v1Run         = "3f2a9c1e-5b7d-4e80-9a41-0c6d2b8e7f15"
	v1Interrupted = "b81c0d44-92ea-4f37-8c55-6e1a7d3b2f90"
	v1Thread      = "7d04e6b2-1c9f-4a58-b3e7-58f2a0c41d6b"
)

func v1Events() []run.Event {
	source := workflow.Source{Ref: "ship", Path: "/project/.awf/workflows/ship.yaml", Text: "name: Ship\n", Dir: "/project"}
	question := &run.Question{Kind: run.ApprovalQuestion, Path: "each[0]/review:approve", State: "review", Title: "Review?", Digest: "d1",
		Options: []run.Option{{ID: "yes", Label: "Yes", Kind: run.AllowOnce}}}
	events := []run.Event{
		{Kind: run.RunStarted, Run: &run.Info{ID: v1Run, Name: "Ship", Project: "/project", Source: source, Plan: []string{"build", "each"},
			Inputs: domain.Values{"count": 9007199254740993, "key": "***{key}"}}},
		{Kind: run.StepStarted, Path: "build", Step: &run.StepInfo{State: "build", Type: "step", Detail: "make", Attempt: 1, MaxAttempts: 2}},
		{Kind: run.StepOutput, Path: "build", Output: &run.Chunk{Stderr: true, Text: "é <ok>\n", Skipped: 4}},
		{Kind: run.StepFinished, Path: "build", Result: &run.Result{Status: run.Completed,
			Output: run.Stream{Text: "log\n", Log: "1.log", Size: 10}, Stderr: run.Stream{Text: "\xff\x00"}}},
		{Kind: run.Decided, Path: "each:items", Decision: &run.Decision{Values: domain.Values{"items": []domain.Value{"caf\xe9", 1.5, true, nil}}}},
		{Kind: run.Progressed, Path: "each", Progress: &run.Progress{Total: 4, Item: "café"}},
		{Kind: run.Asked, Path: question.Path, Question: question},
		{Kind: run.RunFinished, Outcome: &run.Outcome{Status: run.Parked, ExitStatus: 5, Question: question, State: "each", Steps: 1, Duration: time.Second}},
		{Kind: run.RunResumed, Resume: &run.Resume{RunID: v1Run, Ref: "ship", Done: []string{"build"}, Rewind: []run.Path{"each[0]/review"}, Source: &source}},
		{Kind: run.Answered, Path: question.Path, Answer: &run.Answer{Text: "yes", By: "user", Allowed: true, Shown: "d1"}},
		{Kind: run.AgentUpdated, Path: "each[0]/review", Update: &run.AgentUpdate{Kind: run.MessageChunk, Text: "No",
			Raw: []byte(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"No"}}`)}},
		{Kind: run.StepFinished, Path: "each[0]/review", Result: &run.Result{Status: run.Failed, ExitCode: 1, JSON: `{"pass":false}`,
			Tokens: run.Tokens{Input: 12, Output: 3}, Session: &run.AgentSession{Provider: "claude", ID: "s1"},
			Exchanges: []run.Exchange{{Prompt: "Fine?", Reply: "No"}}, Error: domain.Errorf(domain.Refused, "refused")}},
		{Kind: run.Noticed, Notice: &run.Notice{Warning: true, Text: "giving up"}},
		{Kind: run.RunFinished, Outcome: &run.Outcome{Status: run.Failed, ExitStatus: 3, Retry: []run.Path{"each[0]/review"}, State: "each", Steps: 2,
			Culprit: &run.Culprit{Path: "each[0]/review", State: "review", Reason: "refused"}, Duration: 2 * time.Second}},
	}
	for i := range events {
		events[i].Time = at(i)
	}
	return events
}

func v1Entries() []run.ThreadEntry {
	return []run.ThreadEntry{
		{Time: at(0), User: "/ship"},
		{Time: at(1), Run: &run.Mark{ID: v1Run, From: 8}},
		{Time: at(2), Reply: "**Done**"},
		{Time: at(3), Mode: run.StepMode},
		{Time: at(4), Released: true},
		{Time: at(5), Trusted: "d2"},
	}
}

func TestAStoreOfVersion1Opens(t *testing.T) {
	s := newStore(t)
	require.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata/v1")))
	assert.Equal(t, []string{v1Interrupted, v1Run}, listed(t, s, run.Filter{Project: "/project", Unfinished: true}))
	assert.Equal(t, []string{v1Interrupted}, listed(t, s, run.Filter{Status: run.Interrupted}))

	events, err := s.Journal().Read(v1Run)
	require.NoError(t, err)
	assert.Equal(t, v1Events(), events)

	log, replayed, err := s.Journal().Open(v1Run)
	require.NoError(t, err)
	require.NoError(t, log.Close())
	for i, event := range events {
		if event.Output != nil || event.Update != nil {
			events[i] = run.Event{Kind: event.Kind, Time: event.Time}
		}
	}
	assert.Equal(t, events, replayed)
	reader, err := s.Journal().OpenLog(v1Run, "1.log")
	require.NoError(t, err)
	defer reader.Close()
	text, _ := io.ReadAll(reader)
	assert.Equal(t, "whole log\n", string(text))

	info, entries, err := s.Threads().Read(v1Thread)
	require.NoError(t, err)
	assert.Equal(t, run.ThreadInfo{ID: v1Thread, Dir: "/project", Title: "/ship", Updated: at(5)}, info)
	assert.Equal(t, v1Entries(), entries)
	assert.Equal(t, []string{v1Thread}, pages(t, s, "/project"))
}
