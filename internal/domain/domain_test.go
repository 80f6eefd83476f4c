package domain

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func TestInputsTakeTheirDeclaredType(t *testing.T) {
	one, five := 1, 5
	tests := []struct {
		input   Input
		given   Value
		want    Value
		problem string
	}{
		{input: Input{Type: BooleanInput}, given: "No", want: false},
		{input: Input{Type: IntegerInput}, given: "007", want: 7},
		{input: Input{Type: StringInput}, given: 7, want: "7"},
		{input: Input{}, given: []Value{"a"}, want: []Value{"a"}},
		{input: Input{Default: "", Pattern: "^v"}, given: "", want: ""},
		{input: Input{Required: true}, given: "", problem: "it must not be empty"},
		{input: Input{Type: IntegerInput}, given: "1.0", problem: `"1.0" is not an integer`},
		{input: Input{Type: IntegerInput}, given: json.Number("1e3"), want: 1000},
		{input: Input{Max: &five}, given: "6", problem: `"6" is above the maximum, 5`},
		{input: Input{Max: &five}, given: "many", problem: `"many" is not a number`},
		{input: Input{Max: &five}, given: "04", want: "04"},
		{input: Input{Type: IntegerInput, Enum: []string{"1", "2"}}, given: "5", problem: `"5" is not one of 1, 2`},
		{input: Input{Type: IntegerInput, Min: &one, Max: &five}, given: 6, problem: `"6" is above the maximum, 5`},
		{input: Input{FileExists: true}, given: "gone", problem: `"gone" names no file`},
		{input: Input{Name: "token", Pattern: "^ghp_"}, given: "oops", problem: "the value does not match ^ghp_"},
	}
	for _, test := range tests {
		got, err := test.input.Accept(test.given, func(string) bool { return false })
		if test.problem != "" {
			assert.EqualError(t, err, test.problem)
		}
		assert.Equal(t, test.want, got)
	}
}

func TestRetryDelaysGrowAndAreCapped(t *testing.T) {
	retry := Retry{InitialDelay: time.Second, MaxDelay: 10 * time.Second, Backoff: Exponential, Multiplier: 3}
	assert.Equal(t, 9*time.Second, retry.Delay(3, 0.9))
	assert.Equal(t, 10*time.Second, retry.Delay(5000, 0.9))
	retry.Backoff, retry.Jitter = Linear, 0.5
	assert.Equal(t, 2*time.Second, retry.Delay(4, 0))
}

func TestValuesAndBytesSurviveJSON(t *testing.T) {
	value, err := ParseJSON(`{"big": 123456789012345678901, "id": 9007199254740993, "f": 2.50, "s": "<a>"}`)
	require.NoError(t, err)
	assert.Equal(t, `{"big":123456789012345678901,"f":2.50,"id":9007199254740993,"s":"<a>"}`, Format(value))

	encoded, err := json.Marshal(Stream{Text: "\xff\x00é"})
	require.NoError(t, err)
	var decoded Stream
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, Bytes("\xff\x00é"), decoded.Text)
}

func TestTextCannotDriveATerminalOrHideACommand(t *testing.T) {
	assert.Equal(t, "red\nnext\nlink", Plain("\x1b[31mred\x1b[0m\r\nnext\r\x1b]8;;http://x\x07link\x07"))
	assert.Equal(t, `rm -rf x\r\x1b[2Kls\u202e`, Literal("rm -rf x\r\x1b[2Kls\u202e"))
	assert.Equal(t, "c\nd", Tail("a\nb\nc\nd\n", 2, 100))
	assert.Equal(t, "é…", Head("éé", 3))
}

func TestNearestOffersOnlyLikelyNames(t *testing.T) {
	names := []string{"on_success", "on_failure", "release"}
	assert.Equal(t, "on_success", Nearest("on_succes", names))
	assert.Equal(t, "release", Nearest("Relaese", names))
	assert.Empty(t, Nearest("deploy", names))
}
