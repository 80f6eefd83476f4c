package engine_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

func editRequest() run.ToolRequest {
	return run.ToolRequest{ID: "t1", Kind: "edit", Title: "Edit main.go", Options: []run.Option{
		{ID: "always", Kind: run.AllowAlways}, {ID: "once", Kind: run.AllowOnce}, {ID: "no", Kind: run.RejectOnce},
	}}
}

func TestPermissionRequestsFollowThePolicy(t *testing.T) {
	tests := []struct {
		name, keys string
		options    engine.Options
		answers    []string
		want       string
		status     run.Status
	}{
		{name: "a person is asked by default", answers: []string{"always"}, want: "always", status: run.Completed},
		{name: "an answer that was not offered denies", answers: []string{"sure"}, want: "no", status: run.Completed},
		{name: "with nobody to ask the step fails", want: "no", status: run.Failed},
		{name: "--yes answers no agent", options: engine.Options{Yes: true}, want: "no", status: run.Failed},
		{name: "allow-edits allows once", keys: "permissions: allow-edits,", want: "once", status: run.Completed},
		{name: "allow-reads still asks", keys: "permissions: allow-reads,", want: "no", status: run.Failed},
		{name: "skipping permissions allows", keys: "options: {dangerously_skip_permissions: true},", want: "once", status: run.Completed},
		{name: "the command line wins", keys: "permissions: allow,", options: engine.Options{Permissions: workflow.DenyAll}, want: "no", status: run.Completed},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			b := newBench(t)
			b.Workflow("main", "", "fix: {type: agent, provider: mock, prompt: go, "+test.keys+" on_success: done}")
			var got string
			b.Agent.Answer = func(ctx context.Context, _ run.AgentRequest, listener ports.AgentListener) (string, error) {
				got = listener.Permission(ctx, editRequest())
				return "finished", nil
			}
			test.options.Frontend = answering(test.answers...)
			report, err := b.Run(t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "main", Options: test.options})
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
			assert.Equal(t, test.status, report.Status)
			assert.Contains(t, b.Stored(), `"answer":{"text":"`)
			if test.status == run.Failed {
				assert.Regexp(t, `Edit main.go.*permissions:.*--permissions`, report.Error.Message)
			}
		})
	}
}

func TestNoPolicyAnswersAnApproval(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "", "ship: {type: step, approve: true, command: touch out, on_success: done}")
	report, err := b.Run(t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "main", Options: engine.Options{Frontend: answering(), Permissions: workflow.AllowAll}})
	require.NoError(t, err)
	assert.Equal(t, domain.ExitParked, report.ExitStatus)
}

func TestAReplyThatMissesItsSchemaIsAskedForAgainInTheSameSession(t *testing.T) {
	for replies, status := range map[string]run.Status{
		"fine|{\"verdict\":\"maybe\"}|So:\n```json\n{\"verdict\":\"pass\"}\n```": run.Completed,
		`{}|{}|{}`: run.Failed,
	} {
		b := newBench(t)
		b.Workflow("main", "", `review: {type: agent, provider: mock, prompt: judge, on_success: failed, transitions: [{when: "states.review.JSON.verdict == 'pass'", goto: done}],
      output_schema: {type: object, required: [verdict], properties: {verdict: {enum: [pass, fail]}}}}`)
		b.Agent.Answer = func(context.Context, run.AgentRequest, ports.AgentListener) (string, error) {
			return strings.Split(replies, "|")[len(b.Agent.Requests())-1], nil
		}
		assert.Equal(t, status, b.run(answering(), nil).Status)
		require.Len(t, b.Agent.Requests(), 3)
		assert.Equal(t, "s1", b.Agent.Requests()[2].Session.ID)
	}
}

func TestAReplyThatNeverMatchesItsSchemaLeavesNoJSONToRouteOn(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "", `review: {type: agent, provider: mock, prompt: judge, on_success: failed, on_failure: failed,
      transitions: [{when: "states.review.JSON.verdict == 'pass'", goto: done}], output_schema: {required: [verdict, reason]}}`)
	b.Agent.Answer = func(context.Context, run.AgentRequest, ports.AgentListener) (string, error) {
		return `{"verdict":"pass"}`, nil
	}
	assert.Equal(t, run.Failed, b.run(answering(), nil).Status)
}

func TestAConversationSurvivesParkingAndEndsOnExit(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "",
		"talk: {type: agent, provider: mock, prompt: hello, mode: conversation, on_success: more}",
		"more: {type: agent, provider: mock, prompt: 'after {{.states.talk.Output}}', conversation: {continue_from: talk}, on_success: done}")
	report := b.run(answering(), nil)
	for _, message := range []string{"second", "Exit"} {
		assert.Equal(t, run.MessageQuestion, report.Question.Kind)
		b.Restart()
		report = b.resume(answering(), engine.ResumeRequest{ID: report.ID, Answer: &message})
	}
	assert.Equal(t, run.Completed, report.Status)
	assert.Equal(t, []string{"hello", "second", "after re: second"}, b.Agent.Prompts())
	assert.Equal(t, "s1", b.Agent.Requests()[2].Session.ID)
}

func TestASecretSplitAcrossAnAgentsChunksIsMasked(t *testing.T) {
	b := newBench(t, "DEPLOY_TOKEN=s3cr3t-value")
	b.Workflow("main", "",
		"ask: {type: agent, provider: mock, prompt: go, on_success: use}",
		"use: {type: step, command: 'echo {{.states.ask.Output}} > out', on_success: done}")
	b.Agent.Answer = func(_ context.Context, _ run.AgentRequest, listener ports.AgentListener) (string, error) {
		for _, piece := range []string{"it is s3c", "r3t", "-value, s3c"} {
			raw, _ := json.Marshal(map[string]domain.Value{"sessionUpdate": run.MessageChunk, "content": map[string]string{"type": "text", "text": piece}})
			listener.Update(run.AgentUpdate{Kind: run.MessageChunk, Text: piece, Raw: raw})
		}
		return "s3cr3t-value", nil
	}
	front := answering()
	b.run(front, nil)
	assert.Equal(t, "it is ***{DEPLOY_TOKEN}, s3c", front.said())
	assert.Equal(t, "s3cr3t-value\n", b.out())
	assert.NotContains(t, b.Stored(), "r3t")
}

func TestRoleSkillsAndSystemPromptReachTheAgent(t *testing.T) {
	b := newBench(t)
	b.Write(".awf/roles/critic/AGENTS.md", "---\nname: critic\n---\nBe harsh.\n")
	b.Write(".awf/skills/lint/SKILL.md", "Run {{lint}}.\n")
	b.Write(".awf/skills/lint/rules/a.txt", "")
	b.Workflow("main", "", `ask: {type: agent, provider: mock, role: critic, system_prompt: 'Use {{.inputs.lang}}.', skills: [lint], prompt: go, options: {model: '{{.inputs.lang}}-1'}, on_success: done}`)
	b.run(answering(), domain.Values{"lang": "French"})
	request := b.Agent.Requests()[0]
	assert.Equal(t, "Be harsh.\n\nUse French.", request.SystemPrompt)
	assert.Equal(t, domain.Values{"model": "French-1"}, request.Options)
	assert.Regexp(t, `(?s)^<skill_content name="lint">\nRun \{\{lint}}.\n.*skills/lint.*<file>rules/a.txt</file>.*</skill_content>\n\ngo$`, request.Prompt)
}
