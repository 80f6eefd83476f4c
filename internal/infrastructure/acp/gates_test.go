package acp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
)

const typeAnswer = "awf:later"

func gatesServer(t *testing.T) *server {
	s := newServer(t)
	s.fixture.Write(".awf/workflows/plan.yaml", "steps: [{id: plan, agent: mock, prompt: Plan, check: echo fine, review: true}]")
	s.fixture.Write(".awf/workflows/ask.yaml", `steps:
  - {id: where, ask: 'Where to?', choices: [staging, production]}
  - {id: why, ask: 'Why?'}
  - run: echo {{.steps.where.Output}} {{.steps.why.Output}} > out`)
	return s
}

func (s *server) out() string {
	text, err := os.ReadFile(filepath.Join(s.fixture.Dir, "out"))
	require.NoError(s.t, err)
	return string(text)
}

func TestAReviewHasButtonsAndTakesACommentFromTheChat(t *testing.T) {
	s := gatesServer(t)
	e := s.open(zed)
	e.Choices = []string{acptest.Selected(typeAnswer), acptest.Selected("approve")}
	turn := e.Prompt("/plan")
	require.Equal(t, "parked", turn.Status())
	assert.Equal(t, []string{`["Approve","Reject","Comment"]`}, turn.All("params.options.#.name"))
	assert.Contains(t, turn.Titles(), "plan check: echo fine")
	assert.Contains(t, turn.Text(), "Say what the agent should change.")
	assert.NotContains(t, turn.Text(), "Approve this result?", "the card has asked that")

	require.Equal(t, "completed", e.Prompt("looks good").Status())
	assert.Empty(t, e.Choices, "the comment alone must not approve")
	assert.Contains(t, s.lastRequest().Prompt, "looks good")
	assert.Equal(t, "s1", s.lastRequest().Session.ID)
}

func TestAnAnsweredReviewNoLongerReadsAsWaiting(t *testing.T) {
	e := gatesServer(t).open(zed)
	e.Choices = []string{acptest.Selected(typeAnswer), acptest.Selected("approve")}
	parked := e.Prompt("/plan")
	assert.Contains(t, parked.Titles(), "Approve this result? (waiting)")

	titles := slices.Concat(parked, e.Prompt("Make it shorter")).Titles()
	assert.NotContains(t, strings.Join(titles, "\n"), "(waiting)")
	assert.Contains(t, titles, "Approve this result? (approved)")
}

func TestALoopAsksByTheNameOfItsStep(t *testing.T) {
	s := newServer(t)
	s.fixture.Write(".awf/workflows/loops.yaml", `steps:
  - {id: poll, run: echo, until: steps.poll.ExitCode == 0, approve: true}
  - {id: greet, run: echo, for_each: [Ada], approve: true}`)
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("approve"), acptest.Selected("approve")}
	assert.Equal(t, []string{"Run poll?", "Run greet?"}, e.Prompt("/loops").All("params.toolCall.title"))
}

func TestAReviewTakesACommentFromAForm(t *testing.T) {
	s := gatesServer(t)
	e := s.open(withForms)
	e.Choices = []string{acptest.Selected(typeAnswer), acptest.Selected(typeAnswer)}
	e.Send(e.PromptFrame("/plan"))
	e.fill(accepted(`{"text":"yes"}`))
	e.fill(`"result":{"action":"cancel"}`)
	require.Equal(t, "parked", e.Response().Status())
	assert.Contains(t, s.lastRequest().Prompt, "comments:\n\nyes\n")
	assert.Equal(t, "completed", e.Prompt("Yes.").Status())
}

func TestAClientWithFixedButtonsReviewsInTheChat(t *testing.T) {
	s := gatesServer(t)
	e := s.openAs(neovim)
	require.Equal(t, "parked", e.Prompt("/plan").Status())
	require.Equal(t, "parked", e.Prompt("yes, but shorter").Status())
	assert.Contains(t, s.lastRequest().Prompt, "yes, but shorter")
	turn := e.Prompt("no")
	assert.Equal(t, "failed", turn.Status())
	assert.Contains(t, turn.Text(), "its result was rejected")
}

func TestAReviewDoesNotRepeatTheReplyThatTheChatHasShown(t *testing.T) {
	const plan = "Rename the parser."
	streaming := func(t *testing.T, streamed string) *server {
		s := gatesServer(t)
		s.fixture.Agent.Answer = func(_ context.Context, _ run.AgentRequest, listener ports.AgentListener) (string, error) {
			listener.Update(run.AgentUpdate{Kind: run.MessageChunk, Text: streamed, Raw: []byte(acptest.AgentChunk(streamed))})
			return plan, nil
		}
		return s
	}
	times := func(turn acptest.Exchange) int { return strings.Count(strings.Join(turn.All("params"), ""), plan) }

	t.Run("with buttons", func(t *testing.T) {
		s := streaming(t, "Let me see. "+plan+"\n")
		e := s.open(zed)
		e.Choices = []string{acptest.Selected(typeAnswer), acptest.Selected(typeAnswer)}
		assert.Equal(t, 1, times(e.Prompt("/plan")))

		reopened, replayed := s.load(zed, e.Session)
		assert.Equal(t, 1, times(replayed))

		reopened.Choices = e.Choices
		assert.Contains(t, strings.Join(reopened.Prompt("/resume").All("params.toolCall"), ""), plan, "no agent has spoken in this turn")
	})
	t.Run("in the chat", func(t *testing.T) {
		assert.Equal(t, 1, times(streaming(t, plan).openAs(neovim).Prompt("/plan")))
	})
	t.Run("after other words", func(t *testing.T) {
		assert.Contains(t, streaming(t, "Something else.").openAs(neovim).Prompt("/plan").Text(), plan)
	})
}

func TestAskTakesAButtonAndAForm(t *testing.T) {
	s := gatesServer(t)
	e := s.open(withForms)
	e.Choices = []string{acptest.Selected("production")}
	e.Send(e.PromptFrame("/ask"))
	assert.Equal(t, "Why?", e.fill(accepted(`{"text":"due"}`)).Get("message").Str)
	require.Equal(t, "completed", e.Response().Status())
	assert.Equal(t, "production due\n", s.out())
}

func TestAskInTheChatRefusesWhatIsNoChoice(t *testing.T) {
	s := gatesServer(t)
	e := s.openAs(acpx)
	assert.Contains(t, e.Prompt("/ask").Text(), "Reply with one of `staging`, `production`.")
	assert.Contains(t, e.Prompt("yes").Text(), "the answer must be one of staging, production")
	assert.Contains(t, e.Prompt("Staging").Text(), "Why?")
	require.Equal(t, "completed", e.Prompt("no").Status())
	assert.Equal(t, "staging no\n", s.out())
}
