package workflow

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
)

func TestInputsTakeTheirDeclaredType(t *testing.T) {
	one, five := 1, 5
	tests := []struct {
		input   Input
		given   domain.Value
		want    domain.Value
		problem string
	}{
		{input: Input{Type: BooleanInput}, given: "No", want: false},
		{input: Input{Type: IntegerInput}, given: "007", want: 7},
		{input: Input{Type: StringInput}, given: 7, want: "7"},
		{input: Input{}, given: []domain.Value{"a"}, want: []domain.Value{"a"}},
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
