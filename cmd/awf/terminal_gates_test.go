package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuestionsAndReviewsAreAnsweredOnTheTerminal(t *testing.T) {
	c := onTerminal(t, `steps:
  - {id: where, ask: 'Where to?', choices: [staging, production]}
  - {id: plan, agent: mock, prompt: '@say first plan', review: true}
  - run: echo {{.steps.where.Output}} {{.steps.plan.Output}} > out
`)
	const prompt = "\r\n  [y]es, [n]o, or a comment for the agent: "
	c.answer("? Where to?\r\n  1) staging\r\n  2) production\r\n> ", "yes\n")
	c.answer("the answer must be one of", "2\n")
	c.answer("│ first plan"+prompt, "\n")
	c.answer("That is not one of the choices.", "@say second plan\n")
	c.answer("│ second plan"+prompt, "y\n")
	require.Equal(t, 0, c.exitStatus(), c.text())
	out, err := os.ReadFile(filepath.Join(c.dir, "out"))
	require.NoError(t, err)
	assert.Equal(t, "production second plan\n", string(out))
}

func TestAStepsTimeoutStandsStillDuringItsReview(t *testing.T) {
	// The other branch outlasts the timeout, and only then is the review answered.
	c := onTerminal(t, `steps:
  - parallel:
      - {id: plan, agent: mock, prompt: '@say the plan', review: true, timeout: 3}
      - run: sleep 3.5; touch late
`)
	c.answer("a comment for the agent: ", "")
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(c.dir, "late"))
		return err == nil
	}, waitLimit, waitLimit/1000)
	c.answer("", "yes\n")
	assert.Equal(t, 0, c.exitStatus(), c.text())
}
