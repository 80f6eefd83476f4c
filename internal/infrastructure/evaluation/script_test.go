package evaluation_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/evaluation"
)

// bind binds a command in which § stands for the value.
func bind(source, value, dir string) (run.Script, error) {
	return evaluation.New().Script(text(strings.ReplaceAll(source, "§", "{{.inputs.v}}")), dir, newScope(domain.Values{"v": value}))
}

type context struct {
	// source prints prefix, the value and a newline.
	source, prefix string
	// bare contexts drop trailing newlines; small ones pass the value as a program's argument.
	bare, bash, small bool
}

// fakeSSH makes an ssh that runs the command here, without the environment.
const fakeSSH = `echo 'shift 3; env -i sh -c "$*"' > ssh; chmod +x ssh; `

func contexts() []context {
	return []context{
		// This one is first, as xargs may paste into its code what the others hand over.
		{source: `echo a | xargs -I{} sh -c "printf '%s\n' '§'"`},
		{source: `printf '%s\n' "§"`},
		{source: `printf '%s\n' 'a§'`, prefix: "a"},
		{source: `printf '%s\n' a§`, prefix: "a", bare: true},
		{source: `x=§; printf '%s\n' "$x" # §`, bare: true},
		{source: `printf '%s\n' {{escape .inputs.v}}`},
		{source: `printf '%s\n' "{{escape .inputs.v}}"`},
		{source: `printf '%s\n' "$§"`, prefix: "$"},
		{source: `printf '%s\n' "C:\§"`, prefix: `C:\`},
		{source: `printf '%s\n' a\§`, prefix: "a", bare: true},
		{source: `a=b; printf '%s\n' "$a§"`, prefix: "b"},
		{source: `printf '%s\n' "${no:-§}"`},
		{source: `x="a§"; printf '%s\n' "${x%"§"}§"`, prefix: "a"},
		{source: `case "§" in "§") printf '%s\n' "§";; esac`},
		{source: `x=$(printf %s '§.'); printf '%s\n' "${x%.}"`},
		{source: "x=\"`printf %s \\\"§.\\\"`\"; printf '%s\\n' \"${x%.}\""},
		{source: "x=`sh -c \"printf %s '§.'\"`; printf '%s\\n' \"${x%.}\""},
		{source: "cat <<EOF\n§\nEOF"},
		{source: "cat <<'EOF'\n$a `b` \\§\nEOF", prefix: "$a `b` \\"},
		{source: "cat <<-\"E F\" | cat\n\t\\\n\t§\n\tE F\n", prefix: "\\\n"},
		{source: `{{range 1}}{{if true}}printf '%s\n' '{{$.inputs.v}}'{{end}}{{end}}`},
		{source: `eval "printf '%s\n' '§'"`},
		{source: `eval printf "'%s\n'" a§`, prefix: "a", bare: true},
		{source: `c="printf '%s\n' '§'"; eval "$c"`},
		{source: `trap 'printf "%s\n" "§"' EXIT`},
		{source: `sh -ec 'printf "%s\n" "§"'`},
		{source: `env -i sh -c "printf '%s\n' \"§\""`, small: true},
		{source: fakeSSH + `./ssh -p 22 host "printf '%s\n'" a§`, prefix: "a", bare: true, small: true},
		{source: `sh -c "eval \"printf '%s\n' '§'\""`},
		{source: fakeSSH + "./ssh host -p 22 'cd . && sh -s' <<EOF\nprintf '%s\\n' '§'\nEOF"},
		{source: "sh <<EOF\nprintf '%s\\n' '§'\nEOF"},
		{source: "cat <<'EOF' | env -i sh -s\nprintf '%s\\n' \"§\"\nEOF"},
		{source: `retry() { "$@"; }; retry sh -c "printf '%s\n' '§'"`, small: true},
		{source: `R="sh -c"; $R "printf '%s\n' '§'"`},
		{source: "echo 'env -i sh' > su; chmod +x su; ./su - app <<EOF\nprintf '%s\\n' '§'\nEOF"},
		{source: `printf '%s\n' {{printf "a%s" (escape .inputs.v)}}`, prefix: "a"},
		{source: `printf '%s\n' $'\t§'`, prefix: "\t", bash: true},
		{source: `cat <<< "§"`, bash: true},
		{source: `[[ "§" == "§" ]] && a=("§") && printf '%s\n' "${a[0]}"`, bash: true},
	}
}

// comeBack runs all contexts as one script on each shell.
func comeBack(t require.TestingT, shell, dir, value string, contexts ...context) {
	var source, want strings.Builder
	for _, c := range contexts {
		if c.bash && shell != "bash" {
			continue
		}
		source.WriteString("(\n" + c.source + "\n)\n")
		want.WriteString(c.prefix)
		if c.bare {
			want.WriteString(strings.TrimRight(value, "\n") + "\n")
		} else {
			want.WriteString(value + "\n")
		}
	}
	script, err := bind(source.String(), value, dir)
	require.NoError(t, err, source.String())
	if got := runScript(t, shell, dir, script); got != want.String() {
		require.Failf(t, "the value changed", "%s ran %s\nwant %.300q\ngot  %.300q", shell, script.Code, want.String(), got)
	}
}

const awkward = "it's \"$(echo run)\" `echo run` $HOME \\ \\n * ~ {} é\nEOF\nAWF_END\n\t; # \\\n"

func TestAnAwkwardValueComesBackFromEachContext(t *testing.T) {
	for _, shell := range shells(t) {
		for _, c := range contexts() {
			t.Run(shell, func(t *testing.T) { comeBack(t, shell, t.TempDir(), awkward, c) })
		}
	}
}

func TestAnyValueComesBackFromEveryContext(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.checks", "30"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	dir, all := t.TempDir(), shells(t)
	fragment := rapid.OneOf(rapid.SampledFrom(strings.Split(awkward, "")), rapid.StringMatching(`[^\x00]{0,3}`), rapid.Just("\xff"))
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOf(fragment).Draw(t, "fragments"), "")
		for _, shell := range all {
			comeBack(t, shell, dir, value, contexts()...)
		}
	})
}

func TestALargeValueComesBackFromEachContext(t *testing.T) {
	value := strings.Repeat(awkward+strings.Repeat("é", 1000), 150)
	for _, shell := range shells(t) {
		for _, c := range contexts() {
			if !c.small && !strings.Contains(c.source, `%"§"`) { // Shells match long patterns slowly.
				comeBack(t, shell, t.TempDir(), value, c)
			}
		}
	}
}

func TestCommandsDoWhatTheirAuthorsMean(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{`printf '<%s>' a § b`, "", "<a><b>"},
		{`printf '<%s>' § {{escape ""}}`, "* ~/x\n", "<* ~/x><>"},
		{`printf '<%s>' {{words .inputs.v}} {{words .inputs.list}}`, " -a\n* ", "<-a><*><a b><c>"},
		{`for x in § {{.inputs.list}}; do printf '<%s>' "$x"; done`, "1 *\n", "<1><*><a b><c>"},
		{`a=(§); echo ${#a[@]}`, "1 2 *", "3\n"},
		{`x={{words .inputs.v}}; echo "$x"`, "a b", "a b\n"},
		{`if §; then echo yes; fi`, "true", "yes\n"},
		{`§ echo hi`, "", "hi\n"},
		{`{{raw .inputs.v}}`, "echo a; echo b", "a\nb\n"},
		{`{{raw (printf "echo %s" (escape .inputs.v))}}`, "a; b", "a; b\n"},
		{`echo a > §; cat "a b"`, "a b\n", "a\n"},
		{`echo $((§ + 1)) $(($(echo "{{.inputs.name}}" | wc -c)))`, "41\n", "42 4\n"},
		{`echo {1..§}; let x=§+1; [[ § -lt $x ]] && echo "${x:0:§}"`, "2", "1 2\n3\n"},
		{`case abc in §) echo glob;; *) echo inert;; esac`, "a*", "inert\n"},
		{`[[ abc =~ § ]] && echo match`, "^a.c$", "match\n"},
		{`declare -A m; m[§]=1; echo "${!m[@]}"`, "key", "key\n"},
		{`A_§=1; export §=2; echo $A_B $B`, "B", "1 2\n"},
		{`export X=§; f() { local y=§; echo "$X$y"; }; f`, "(a b)", "(a b)(a b)\n"},
		{`awk -v x="§" 'BEGIN { print x }'`, "it's (so)", "it's (so)\n"},
		{`awk 'BEGIN { print "§" }'`, "a b\n", "a b\n"},
		{`echo x | sed -e s/a/b/i -e "1s|x|§|"`, "a/b; c", "a/b; c\n"},
		{`echo x | sed "/x/a §"`, "a/b; c", "x\na/b; c\n"},
		{`n=1; v="§"; echo x | sed "${n}s|x|$v|"`, "a/b", "a/b\n"},
		{`sudo() { cat; }; echo "§" | sudo -S -v`, "a;b", "a;b\n"},
		{`SHELL=sh; $SHELL -c "echo '§'"; $BASH -c "echo '§'"`, "it's", "it's\nit's\n"},
		{`sh -c "echo "{{escape (escape .inputs.v)}}`, "it's", "it's\n"},
		{`seq 3 | sed -n "§p"`, "2,3", "2\n3\n"},
		{`v="§"; echo x | sed "s|x|$v|"`, "a/b", "a/b\n"},
		{`ln -s /usr/bin/env wrap; ./wrap sh -c "echo '§'"`, "it's $(a)", "it's $(a)\n"},
		{`c=(sh -c "echo '§'"); "${c[@]}"`, "it's $(a)", "it's $(a)\n"},
		{`echo sh -c "§"; echo ssh host "§"`, "it's", "sh -c it's\nssh host it's\n"},
		{`echo x | sed "s|x|§|"`, "a/(b)", "a/(b)\n"},
		{"env -i sh -c 'cat <<END\n§\nEND'", "it's $(a)\nb\n", "it's $(a)\nb\n\n"},
		{"sh -c \"cat <<'END'\n§\nEND\"", "it's $(a)\nb", "it's $(a)\nb\n"},
		{`sh -c 'echo "$1"' sh §`, "a;b", "a;b\n"},
		{`python3() { echo "$3"; }; python3 -c 'import sys' "§"`, "a;b", "a;b\n"},
		{"python3() { cat; }; python3 tool.py <<EOF\n§\nEOF", "a;b", "a;b\n"},
		{"#!/usr/bin/env -S bash -e\necho '§'", "it's", "it's\n"},
	} {
		dir := t.TempDir()
		script, err := bind(c.source, c.value, dir)
		if assert.NoError(t, err, c.source) {
			assert.Equal(t, c.want, runScript(t, "bash", dir, script), c.source)
		}
	}
}

func TestAValueIsFollowedIntoShellsOnlySoDeep(t *testing.T) {
	_, err := bind(strings.Repeat("eval ", 20)+"echo §", "a;b", t.TempDir())
	assert.ErrorContains(t, err, "nested too deep")
}

func TestAValueThatCouldBecomeCodeIsRefused(t *testing.T) {
	for _, source := range []string{
		`echo $((§))`, `((x = "§"))`, `let x=§`, `[[ § -eq 1 ]]`, `declare -i x=§`, `a[§]=1`, `echo ${a[§]}`, `echo ${a:§}`,
		`n="§"; echo $((n + 1))`, `declare -i n; n=§`, `[[ -v § ]]`, `read §`, `printf -v § a`, `declare §`,
		`python3 -c "print('§')"`, `sudo -u a python3.12 -uc '§'`, `node -e '§'`, `perl -ne 'print "§"'`, `awk -F, '{print "§"}'`,
		"python3 - <<'EOF'\nprint('§')\nEOF", "cat <<EOF | node\n§\nEOF", `echo "§" | sh`, `jq '.a = "§"'`, `sed -n '§p'`,
		`P=perl; $P -e '§'`, `${PYTHON:-python3} -c '§'`, `"$NODE" -e '§'`, `$SHELL -c §`, `bundle exec ruby -e '§'`, `flock f python3 -c '§'`, `deno eval '§'`,
		`a="§"; b="echo $a"; eval "$b"`, `f() { echo $(($1)); }; f "§"`, `f() { python3 -c "$1"; }; f "print('§')"`,
		"x=\"§\"; python3 <<EOF\nprint('$x')\nEOF",
		`x="§"; eval "echo $x"`, `sh -c 'echo $((§))'`, `docker exec c sh -c "python -c '§'"`,
		"#!/usr/bin/env python3\nprint('§')", `echo "§`, `§`, `eval "§"`, `bash -c §`,
	} {
		_, err := bind(source, `a[$(echo "run")]; b`, t.TempDir())
		assert.ErrorContains(t, err, "raw", source)
		assert.ErrorContains(t, err, "w.yaml:1", source)
	}
	for source, value := range map[string]string{
		`sed 's/a/§/'`: "b/e", `sed '1s|a|§|'`: "b|e #", `sed 's/a/b/; s,a,§,'`: "b,e", `sed ':a;N;$!ba;s/x/§/'`: "b/e", `sed -e '1i x' -e 's/a/§/'`: "b/e",
		`sed '1i §'`: "a\ne b", `v="§"; sed "s,a,$v,"; sed "s/a/$v/"`: "b/e",
	} {
		_, err := bind(source, value, "")
		assert.ErrorContains(t, err, "code for sed", source)
	}
	_, err := bind("ssh host 'cat <<END\n§\nEND'", "END\necho run", "")
	assert.ErrorContains(t, err, "no line like END")
	_, err = bind(`echo "§"`, "a\x00b", "")
	assert.ErrorContains(t, err, "w.yaml:10:13: the text has a NUL byte")
}

func TestAScriptForAnotherInterpreterGetsHarmlessValuesPasted(t *testing.T) {
	script, err := bind("#!/usr/bin/python3\nprint('§')", "Zoé 1.2\n", "")
	require.NoError(t, err)
	assert.Equal(t, "#!/usr/bin/python3\nprint('Zoé 1.2')", script.Code)
	assert.Empty(t, script.Variables)
}

func TestABareValueWithSpaces(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "my tool"), []byte("echo ran"), 0o700))
	script, err := bind("§", "./my tool", dir)
	require.NoError(t, err)
	assert.Equal(t, "ran\n", runScript(t, "sh", dir, script))

	script, err = bind("ls §", "-l -a", dir)
	require.NoError(t, err)
	assert.Equal(t, "ls '-l -a'", script.Shown)
	assert.Contains(t, script.FailureHint, "words")
}

func TestTheShownCommandWouldDoWhatTheBoundOneDoes(t *testing.T) {
	dir := t.TempDir()
	for _, value := range []string{"plain", "two words\n", `it's "$(id)"; \ *`, ""} {
		script, err := bind(`printf '<%s>' § "a§" 'b§'`, value, dir)
		require.NoError(t, err)
		assert.Equal(t, runScript(t, "sh", dir, script), runScript(t, "sh", dir, run.Script{Code: script.Shown}))
	}
}

func BenchmarkScript(b *testing.B) {
	evaluator, scope := evaluation.New(), newScope(nil)
	command := text(`echo "{{.loop.Index}} {{.inputs.name}}" {{.states.up.Output}} >> out.txt`)
	for b.Loop() {
		_, _ = evaluator.Script(command, "", scope)
	}
}
