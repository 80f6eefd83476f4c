package slash

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// typed reads blocks of text, of which those that start with @ are mentions.
func typed(parts ...string) Message {
	blocks := make([]run.Block, len(parts))
	for i, part := range parts {
		blocks[i].Text = part
		if path, ok := strings.CutPrefix(part, "@"); ok {
			blocks[i] = run.Block{Mention: path, Raw: json.RawMessage(`{}`)}
		}
	}
	return Read(blocks, func(name string) bool { return name == "go" })
}

var (
	release = []workflow.Input{{Name: "version", Required: true}, {Name: "notes", Default: ""}, {Name: "dry", Type: workflow.BooleanInput, Default: false}}
	single  = []workflow.Input{{Name: "file", Default: "x"}}
	options = []workflow.Input{{Name: "title"}, {Name: "body"}, {Name: "count", Type: workflow.IntegerInput}}
)

func TestReadings(t *testing.T) {
	type values = domain.Values
	tests := []struct {
		name    string
		inputs  []workflow.Input
		message Message
		want    []values
	}{
		{"bindings", release, typed(`/go version=1.2 notes="two words" dry='no' `), []values{{"version": "1.2", "notes": "two words", "dry": "no"}}},
		{"values are not code", release, typed(`/go version=$(id) notes=it's`), []values{{"version": "$(id)", "notes": "it's"}}},
		{"escaped quotes", release, typed(`/go notes="say \"hi\" in C:\dir"`), []values{{"notes": `say "hi" in C:\dir`}}},
		{"--input takes any key", release, typed(`/go --input a=1 --input=b="x y" -i 'c=p q'`), []values{{"a": "1", "b": "x y", "c": "p q"}}},
		{"free text stays as typed", release, typed("/go it's  a=b \"so\"\n  urgent "), []values{{"version": "it's  a=b \"so\"\n  urgent"}}},
		{"bindings around free text", release, typed("/go dry=true the big one notes=x"), []values{{"version": "the big one", "dry": "true", "notes": "x"}}},
		{"free text fills the only input", single, typed("/go grep -i x"), []values{{"file": "grep -i x"}}},
		{"a mention is its path", single, typed("/go ", "@/my dir/a=b.go", " "), []values{{"file": "/my dir/a=b.go"}}},
		{"a mention after key= binds", release, typed("/go notes= ", "@/my dir/a.md", " version=2"), []values{{"notes": "/my dir/a.md", "version": "2"}}},
		{"a mention amid text", single, typed("/go look at ", "@/a.go", " now"), []values{{"file": "look at /a.go now"}}},
		{"context before the command", release, typed("@/open.go", "The user has a file open.", "/go version=1"), []values{{"version": "1"}}},
		{"context after the command", release, typed("/go version=1", "@/open.go"), []values{{"version": "1"}}},
		{"context fills no unrelated input", release, typed("/go", "@/open.go"), []values{{}}},
		{"a mention that no input takes is context", nil, typed("/go ", "@/open.go"), []values{{}}},
		{"a misspelt key is a question", release, typed("/go verson=1.2"), []values{{"version": "1.2"}, {"version": "verson=1.2"}}},
		{"a binding amid text is a question", release, typed("/go set dry=true here"), []values{{"version": "set here", "dry": "true"}, {"version": "set dry=true here"}}},
		{"several open inputs are a question", options, typed("/go hello"), []values{{"title": "hello"}, {"body": "hello"}}},
		{"missing quotes are a question", single, typed("/go file=a b"), []values{{"file": "a b"}, {"file": "a"}}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, "go", test.message.Command())
			got, err := test.message.Readings(test.inputs, nil)
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}

func TestFreeTextSkipsSecretsAndInputsThatTheConfigGives(t *testing.T) {
	inputs := []workflow.Input{{Name: "api_token", Required: true}, {Name: "team", Required: true}, {Name: "task", Required: true}}
	got, err := typed("/go do it").Readings(inputs, domain.Values{"team": "core"})
	require.NoError(t, err)
	assert.Equal(t, []domain.Values{{"task": "do it"}}, got)
}

func TestFaultyArgumentsAreExplained(t *testing.T) {
	_, err := typed(`/go notes="open`).Readings(release, nil)
	assert.ErrorContains(t, err, "value of notes is never closed")
	_, err = typed("/go now").Readings(nil, nil)
	assert.ErrorContains(t, err, "takes no inputs")
	_, err = typed("/go --input").Readings(release, nil)
	assert.ErrorContains(t, err, "key=value")
}

func TestAnAnswerMayRepeatItsKeyOrBeAMention(t *testing.T) {
	assert.Equal(t, "1 2", typed(`version="1 2"`).Answer("version"))
	assert.Equal(t, "other=1", typed(" other=1\n").Answer("version"))
	assert.Equal(t, "/srv/app", typed("/srv/app").Answer("dir"))
	assert.Equal(t, "/a b.go", typed("@/a b.go").Answer("file"))
	assert.Empty(t, typed("@/go", " is broken").Command())
}

func TestSecretValuesAreRedactedEvenInAFaultyMessage(t *testing.T) {
	inputs := []workflow.Input{{Name: "pin", Secret: true}}
	assert.Equal(t, `/go pin=***{inputs.pin} token_limit=5 --input db_password=***{inputs.db_password}`,
		typed(`/go pin=12 token_limit=5 --input db_password="hunter two`).Redacted(inputs))
}

func FuzzReadings(f *testing.F) {
	for _, seed := range []string{`version="a b" -i x=1`, `--input 'a=b`, "free notes= text", `notes="\"`} {
		f.Add(seed, "/some path")
	}
	f.Fuzz(func(t *testing.T, text, path string) {
		message := typed("/go "+text, "@"+path, " "+text)
		if readings, err := message.Readings(release, nil); err == nil {
			assert.NotEmpty(t, readings)
		}
		message.Redacted([]workflow.Input{{Name: "notes", Secret: true}})
		message.Answer("notes")

		readings, err := typed("/go notes="+Quote(text)).Readings(release, nil)
		require.NoError(t, err)
		assert.Equal(t, []domain.Values{{"notes": text}}, readings)
	})
}
