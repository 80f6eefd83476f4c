package evaluation_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/evaluation"
)

func TestTemplatesGiveTheirValues(t *testing.T) {
	for source, want := range map[string]string{
		`{{.inputs.name}} {{inputs.n}} {{ .inputs.ratio }} {{.inputs.list}}`:                                   `Ann 3 1.5 ["a b","c"]`,
		`[{{.inputs.note}}]{{if .inputs.note}}a{{else}}b{{end}}{{with .inputs.note}}c{{end}}`:                  "[]b",
		`{{eq .inputs.note ""}} {{gt .inputs.note 1}} {{or .inputs.note "none"}}`:                              "true false none",
		`{{eq .inputs.n "3"}} {{eq .inputs.n 3}} {{eq .inputs.n 3.0}} {{eq .inputs.dry "false"}}`:              "true true true true",
		`{{eq .inputs.id "7"}} {{lt .inputs.n 3.5}} {{ge .inputs.five 5}} {{eq .inputs.n 1 2 3}}`:              "false true true true",
		`{{if .inputs.dry}}a{{end}}{{if .inputs.off}}b{{end}}{{trimSpace .inputs.n}}`:                          "3",
		`{{.loop.Item}} {{.loop.Item.id}} {{.loop.Parent.Item}} {{loop.index1}} {{.loop.Last}}`:                `{"id":1,"size":5} 1 row 2 true`,
		`{{.workflow.id}} {{.workflow.name}} {{.error.message}} {{error.exit_code}}`:                           "run-1 demo boom 4",
		`{{.awf.cache_dir}} {{context.working_dir}} {{.context.User}} {{.env.USER}}`:                           "/cache /project ann ann",
		`{{.states.up.Response.headers.X-Id}} {{.states.my-step.ExitCode}} a-b {{"x.a-b - c"}}`:                "7 4 a-b x.a-b - c",
		`{{(index .states "my-step").Status}} {{.states.skip.Status}} [{{index .env "NO"}}]`:                   "failed skipped []",
		`{{.inputs.n * .inputs.five}} {{1 + .inputs.n * 2 - 3}} {{(1 + .inputs.n) / 2}}`:                       "15 4 2",
		`{{.states.up.Output}}{{.states.up.JSON.big}} {{.states.up.TokensUsed}}`:                               "up\n12345678901234567890 5",
		`{{.states.huge.Status}} {{.states.huge.OutputPath}}`:                                                  "completed /logs/huge.log",
		`{{range $i, $x := split "a, b,c" ","}}{{if eq $i 2}}{{break}}{{end}}{{$i}}{{$x}}{{end}}`:              "0a1b",
		`{{range $k, $v := .loop.Item}}{{$k}}={{$v}} {{end}}{{range .inputs.note}}a{{else}}b{{end}}`:           "id=1 size=5 b",
		`{{$n := 0}}{{range 3}}{{$n = .}}{{end}}{{$n}} {{- /* c */ -}} !`:                                      "2!",
		`{{range $name, $s := .states}}{{if $s.ExitCode}}{{$name}}{{end}}{{end}}`:                              "my-step",
		`{{(.workflow.StartedAt.AddDate 0 0 -1).YearDay}} {{index .inputs.name 0}} {{len .states}}`:            "151 65 5",
		`ʰ {{$s := .states}}{{$s.my-step.ExitCode}} {{(.states).my-step.Status}} {{states.my-step.exit_code}}`: "ʰ 4 failed 4",
		`{{printf "-m %s" (escape "a b")}} {{9223372036854775807 * 2}} {{7.0 / 2}} {{7 % 4}}`:                  "-m 'a b' 18446744073709552000 3.5 3",
		`{{define "t"}}<{{.}}>{{end}}{{template "t" .inputs.n}}`:                                               "<3>",
		`{{printf "%s %03d %.2f %q %v" .inputs.n .inputs.five .inputs.n "a" .inputs.list}}`:                    `3 005 3.00 "a" ["a b","c"]`,
		`{{join .inputs.list "+"}} {{len .inputs.list}} {{slice .inputs.name 1}} {{json "<"}}`:                 `a b+c 2 nn "\u003c"`,
		`{{readFile "f" | trimSpace}} {{escape "#1"}} {{escape ""}} {{escape "a"}} {{"{{"}}`:                   "text of f '#1' '' a {{",
		`{{.workflow.StartedAt.Format "2006-01"}} {{urlquery "a b"}} {{and false .inputs.no}}`:                 "2026-06 a+b false",
	} {
		got, err := evaluation.New().Text(text(source), newScope(nil))
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestTemplateErrorsSayWhereAndWhy(t *testing.T) {
	for source, want := range map[string]string{
		"a\n  {{.inputs.nane}}":                                        `w.yaml:11:9: there is no input "nane"; did you mean "name"?`,
		"{{.states.my-step.Status}} {{.env.NO}}":                       "w.yaml:10:34: the environment variable NO is not set",
		"{{.states.up.Ouptut}}":                                        `a state has no field "Ouptut"; did you mean "Output"?`,
		"{{if ne .states.later.ExitCode 0}}{{end}}":                    `state "later" has not run`,
		`{{(index .states "later").Output}}`:                           `state "later" has not run`,
		"{{.states.huge.Output}}":                                      "too large",
		"{{.inputs.name.first}}":                                       `text has no field "first"`,
		"{{trimspace 1}}":                                              `did you mean "trimSpace"?`,
		"a\nb {{if 1}}":                                                "w.yaml:11:7: template syntax: an {{end}} is missing",
		"{{1 / 0}}":                                                    "division by zero",
		`{{printf "%999999999d" 1}}`:                                   "above 1000000",
		"{{range 999999999999}}x{{end}}":                               "more than 1000000 steps",
		`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`:        "more than 100 deep",
		`{{$a := printf "%999999d" 1}}{{range 99}}{{$a}}{{end}}`:       "more than 40 MiB",
		`{{$a := "x"}}{{range 99}}{{$a = printf "%s%s" $a $a}}{{end}}`: "more than 24 MiB",
	} {
		_, err := evaluation.New().Text(text(source), newScope(nil))
		assert.ErrorContains(t, err, want, source)
	}
}

func TestPreviewKeepsWhatOnlyARunKnows(t *testing.T) {
	got := evaluation.New().Preview(text("{{.inputs.n}} {{ .states.later.Output }}, {{if .env.NO}}a{{end}}{{.inputs.name}}"), newScope(nil))
	assert.Equal(t, "3 {{ .states.later.Output }}, {{if .env.NO}}a{{end}}Ann", got)
	source := "{{$x := .states.later.Output}}{{$x}}"
	assert.Equal(t, source, evaluation.New().Preview(text(source), newScope(nil)))
}

func TestValueInterpolatesAtAnyDepth(t *testing.T) {
	got, err := evaluation.New().Value(workflow.Arguments{"a": []domain.Value{text("{{.inputs.n}}"), 1, "{{"}}, newScope(nil))
	require.NoError(t, err)
	assert.Equal(t, object{"a": []domain.Value{"3", 1, "{{"}}, got)
}

func TestScriptsDirectoryIsResolvedForEachPath(t *testing.T) {
	local := filepath.Join(t.TempDir(), "my scripts")
	require.NoError(t, os.Mkdir(local, 0o700))
	for _, name := range []string{"a.sh", "b c.sh", "Ann.sh"} {
		require.NoError(t, os.WriteFile(filepath.Join(local, name), []byte("printf ran"), 0o700))
	}
	scope := newScope(nil)
	scope.Resolve = func(_, rest string) string {
		if _, err := os.Stat(filepath.Join(local, rest)); err != nil {
			return filepath.Join("/config", rest)
		}
		return filepath.Join(local, rest)
	}
	got, err := evaluation.New().Text(text("See {{.awf.scripts_dir}}/a.sh. Or {{.awf.scripts_dir}}/no.sh, {{.awf.scripts_dir}}/b c.sh"), scope)
	require.NoError(t, err)
	assert.Equal(t, "See "+local+"/a.sh. Or /config/no.sh, "+local+"/b c.sh", got)
	for _, source := range []string{
		"{{.awf.scripts_dir}}/a.sh; true", "{{.awf.scripts_dir}}/a.sh\n", `"{{.awf.scripts_dir}}/b c.sh" x`, `"{{.awf.scripts_dir}}"/a.sh`,
		`{{.awf.scripts_dir}}/b\ c.sh`, "({{.awf.scripts_dir}}/{{.inputs.name}}.sh)", "n=a; {{.awf.scripts_dir}}/$n.sh", "cd {{.awf.scripts_dir}} && ./a.sh",
	} {
		script, err := evaluation.New().Script(text(source), local, scope)
		require.NoError(t, err)
		assert.Equal(t, "ran", runScript(t, "sh", t.TempDir(), script), source)
	}
}
