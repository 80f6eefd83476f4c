package store

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

// The files under testdata/v1 never change: every later version must read these values from them.
const (
	v1Run         = "3f2a9c1e-5b7d-4e80-9a41-0c6d2b8e7f15"
	v1Interrupted = "b81c0d44-92ea-4f37-8c55-6e1a7d3b2f90"
	v1Thread      = "7d04e6b2-1c9f-4a58-b3e7-58f2a0c41d6b"
)

func v1Events() []domain.Event {
	source := domain.Source{Ref: "ship", Path: "/project/.awf/workflows/ship.yaml", Text: "name: Ship\n", Dir: "/project"}
	question := &domain.Question{Kind: domain.ApprovalQuestion, Path: "each[0]/review:approve", State: "review", Title: "Review?", Digest: "d1",
		Options: []domain.Option{{ID: "yes", Label: "Yes", Kind: domain.AllowOnce}}}
	events := []domain.Event{
		{Kind: domain.RunStarted, Run: &domain.RunInfo{ID: v1Run, Name: "Ship", Project: "/project", Source: source, Plan: []string{"build", "each"},
			Inputs: domain.Values{"count": 9007199254740993, "key": "***{key}"}}},
		{Kind: domain.StepStarted, Path: "build", Step: &domain.StepInfo{State: "build", Type: "step", Detail: "make", Attempt: 1, MaxAttempts: 2}},
		{Kind: domain.StepOutput, Path: "build", Output: &domain.Chunk{Stderr: true, Text: "é <ok>\n", Skipped: 4}},
		{Kind: domain.StepFinished, Path: "build", Result: &domain.Result{Status: domain.Completed,
			Output: domain.Stream{Text: "log\n", Log: "1.log", Size: 10}, Stderr: domain.Stream{Text: "\xff\x00"}}},
		{Kind: domain.Decided, Path: "each:items", Decision: &domain.Decision{Values: domain.Values{"items": []domain.Value{"caf\xe9", 1.5, true, nil}}}},
		{Kind: domain.Progressed, Path: "each", Progress: &domain.Progress{Total: 4, Item: "café"}},
		{Kind: domain.Asked, Path: question.Path, Question: question},
		{Kind: domain.RunFinished, Outcome: &domain.Outcome{Status: domain.Parked, ExitStatus: 5, Question: question, State: "each", Steps: 1, Duration: time.Second}},
		{Kind: domain.RunResumed, Resume: &domain.Resume{RunID: v1Run, Ref: "ship", Done: []string{"build"}, Rewind: []domain.Path{"each[0]/review"}, Source: &source}},
		{Kind: domain.Answered, Path: question.Path, Answer: &domain.Answer{Text: "yes", By: "user", Allowed: true, Shown: "d1"}},
		{Kind: domain.AgentUpdated, Path: "each[0]/review", Update: &domain.AgentUpdate{Kind: domain.MessageChunk, Text: "No",
			Raw: []byte(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"No"}}`)}},
		{Kind: domain.StepFinished, Path: "each[0]/review", Result: &domain.Result{Status: domain.Failed, ExitCode: 1, JSON: `{"pass":false}`,
			Tokens: domain.Tokens{Input: 12, Output: 3}, Session: &domain.AgentSession{Provider: "claude", ID: "s1"},
			Exchanges: []domain.Exchange{{Prompt: "Fine?", Reply: "No"}}, Error: domain.Errorf(domain.Refused, "refused")}},
		{Kind: domain.Noticed, Notice: &domain.Notice{Warning: true, Text: "giving up"}},
		{Kind: domain.RunFinished, Outcome: &domain.Outcome{Status: domain.Failed, ExitStatus: 3, Retry: []domain.Path{"each[0]/review"}, State: "each", Steps: 2,
			Culprit: &domain.Culprit{Path: "each[0]/review", State: "review", Reason: "refused"}, Duration: 2 * time.Second}},
	}
	for i := range events {
		events[i].Time = at(i)
	}
	return events
}

func v1Entries() []domain.ThreadEntry {
	return []domain.ThreadEntry{
		{Time: at(0), User: "/ship"},
		{Time: at(1), Run: &domain.RunMark{ID: v1Run, From: 8}},
		{Time: at(2), Reply: "**Done**"},
		{Time: at(3), Mode: domain.StepMode},
		{Time: at(4), Released: true},
		{Time: at(5), Trusted: "d2"},
	}
}

func TestAStoreOfVersion1Opens(t *testing.T) {
	s := newStore(t)
	require.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata/v1")))
	assert.Equal(t, []string{v1Interrupted, v1Run}, listed(t, s, domain.RunFilter{Project: "/project", Unfinished: true}))
	assert.Equal(t, []string{v1Interrupted}, listed(t, s, domain.RunFilter{Status: domain.Interrupted}))

	events, err := s.Journal().Read(v1Run)
	require.NoError(t, err)
	assert.Equal(t, v1Events(), events)

	log, replayed, err := s.Journal().Open(v1Run)
	require.NoError(t, err)
	require.NoError(t, log.Close())
	for i, event := range events {
		if event.Output != nil || event.Update != nil {
			events[i] = domain.Event{Kind: event.Kind, Time: event.Time}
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
	assert.Equal(t, domain.ThreadInfo{ID: v1Thread, Dir: "/project", Title: "/ship", Updated: at(5)}, info)
	assert.Equal(t, v1Entries(), entries)
	assert.Equal(t, []string{v1Thread}, pages(t, s, "/project"))
}
