package acp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/infrastructure/acp/acptest"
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
