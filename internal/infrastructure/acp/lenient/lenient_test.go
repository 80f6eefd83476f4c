package lenient

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMemberOfTheWrongTypeLosesNothingElse(t *testing.T) {
	type message struct {
		Title, Text   string
		Modes, Models Object[struct{ ID string }]
		One, Many     List[string]
		Counts        []Int
		Flags         []Bool
	}
	decoded := Decode[message]([]byte(`{"title":{"a":1},"modes":[],"models":{"id":"m"},"one":"a","many":["a",2,"c"],
		"counts":[1,2.0,"3",{}],"flags":[true,"true",1,null,[]],"text":"kept"}`))
	assert.Equal(t, message{
		Text: "kept", Models: Object[struct{ ID string }]{Value: struct{ ID string }{"m"}, Present: true},
		One: []string{"a"}, Many: []string{"a", "", "c"}, Counts: []Int{1, 2, 3, 0}, Flags: []Bool{true, true, true, false, false},
	}, decoded)
}
