package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPathsNameNestingIterationVisitAndAttempt(t *testing.T) {
	loop := Path("").Child("each", 1)
	review := loop.Iteration(2).Child("fan", 1).Child("re/view[1]", 2)
	assert.Equal(t, Path("each[2]/fan/re%2Fview%5B1]#2~3:pre.1"), review.Attempt(3).Part("pre.1"))
	assert.Equal(t, review, review.Attempt(3).Part("pre.1").Visit())
	assert.Equal(t, loop, review.Parent().Parent())
	assert.True(t, loop.Holds(review))
	assert.False(t, loop.Holds("each#2"))
	assert.False(t, loop.Holds("eachother"))
}

func TestAPathComesApartIntoWhatItWasBuiltFrom(t *testing.T) {
	iteration := Path("").Child("each/100%", 2).Attempt(3).Iteration(4)
	hook := iteration.Child("a:b", 1).Part("pre").Detail("1")
	assert.Equal(t, []Segment{
		{State: "each/100%", Visit: 2, Iteration: 4},
		{State: "a:b", Visit: 1, Iteration: NoIteration, Part: "pre.1"},
	}, hook.Segments())
	assert.Equal(t, "pre.1", hook.Last().Part)
	assert.Equal(t, iteration.Child("a:b", 1), hook.Owner())
	assert.Equal(t, iteration, hook.Frame())
	assert.Empty(t, Path("").Segments())
}
