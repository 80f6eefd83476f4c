package evaluation_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/evaluation"
)

// bindWithInput binds a command in which § stands for the value, which is also the declared input $note.
func bindWithInput(source, value string) (run.Script, error) {
	scope := newScope(domain.Values{"v": value, "note": value})
	script, err := evaluation.New().Script(text(strings.ReplaceAll(source, "§", "{{.inputs.v}}")), "", scope)
	script.Variables = append(script.Variables, run.Variable{Name: "note", Value: value, Export: true})
	return script, err
}

// markers are values that make the file RAN if they are taken for code.
var markers = []string{
	`a[$(touch RAN)]`, `$(touch RAN)`, "`touch RAN`", `touch RAN`, `1 touch RAN`, `x; touch RAN`, "x\ntouch RAN",
	`'; touch RAN; '`, `"; touch RAN; "`, `($(touch RAN))`, `-v a[$(touch${IFS}RAN)] -o x`,
}

// The grammar of scripts. IN is a word that holds the value, OUT a variable that gets it, and REST the rest of the script.
var (
	origins = []string{`"§"`, `'§'`, `"$note"`, `"${note:-x}"`, `"$(printenv note)"`}
	moves   = []string{
		`OUT=IN; REST`, `OUT=; OUT=$OUT''IN; REST`, `OUT+=IN; REST`, `export OUT=IN; REST`, `declare OUT=IN; REST`,
		`: "${OUT:=IN}"; REST`, `OUT=$(echo IN); REST`, `OUT=$(printf %s IN | cat); REST`, `OUT=(IN); REST`,
		`read -r OUT <<< IN; REST`, `read -r <<< IN; OUT=$REPLY; REST`, `mapfile -t OUT <<< IN; REST`,
		`echo IN | { read -r OUT; REST; }`, `echo IN | while read -r OUT; do REST; done`, `read -r OUT < <(echo IN); REST`,
		`command read -r OUT <<< IN; REST`, `r=read; $r -r OUT <<< IN; REST`,
		`printf -v OUT %s IN; REST`, `set -- IN; OUT=$1; REST`, `set -- x IN; shift; OUT=$1; REST`,
		`set -- IN; for OUT; do REST; done`, `for OUT in IN; do REST; done`, `: IN; OUT=$_; REST`,
		`set -- -o IN; OPTIND=1; getopts o: flag; OUT=$OPTARG; REST`, `[[ IN =~ .* ]]; OUT=$BASH_REMATCH; REST`,
		`fOUT() { OUT=$1; }; fOUT IN; REST`, `fOUT() { OUT=$2; REST; }; fOUT x IN`, `fOUT() { echo IN; }; OUT=$(fOUT); REST`,
		`fOUT() { REST; }; OUT=IN; fOUT`, `fOUT() { REST; }; OUT=IN; call=fOUT; $call`, `fOUT() { shift; OUT=$1; }; fOUT x IN; REST`,
		`fOUT() { OUT=$1; }; via() { "$@"; }; via fOUT IN; REST`, `fOUT() { read -r OUT; }; fOUT <<< IN; REST`,
		`fOUT() { REST; }; trap fOUT EXIT; OUT=IN`, `OUT=0; for turn in 1 2; do REST; OUT=IN; done`,
		`tOUT=IN; nOUT=tOUT; OUT=${!nOUT}; REST`, `declare -n OUT=tOUT; tOUT=IN; REST`,
		`tOUT=IN; eval 'OUT=$tOUT'; REST`, `command declare OUT=IN; REST`,
		`echo IN > OUT.txt; OUT=$(cat OUT.txt); REST`, `echo IN > OUT.txt; cp OUT.txt copy; read -r OUT < copy; REST`,
		`echo IN | tee OUT.txt; OUT=$(<OUT.txt); REST`, `exec 3> OUT.txt; echo IN >&3; read -r OUT < OUT.txt; REST`,
		`exec 3<<< IN; read -r -u 3 OUT; REST`, `OUT=$( { x=$(echo IN >&2); } 2>&1 ); REST`,
	}
	// After one of these, any variable may hold the value, so that even some harmless scripts are refused.
	computedMoves = []string{
		`name=OUT; read -r "$name" <<< IN; REST`, `tOUT=IN; name=OUT; eval "$name=\$tOUT"; REST`, `declare -n tOUT=OUT; tOUT=IN; REST`,
	}
	uses = []string{
		`echo $((VAR + 1))`, `echo $(($VAR))`, `((VAR > 1))`, `let y=VAR+1`, `[[ $VAR -gt 1 ]]`, `[[ VAR -eq 1 ]]`, `[ $VAR = x ]`,
		`for ((k = VAR; k < 0; k++)); do :; done`, `declare -i y; y=$VAR`, `other=VAR; echo $((other))`, `RANDOM=$VAR`,
		`list=(1); echo "${list[VAR]}"`, `list[$VAR]=1`, `list=([$VAR]=1)`, `y=abc; echo "${y:VAR}"`, `a=(1); unset "$VAR"`,
		`echo "${!VAR}"`, `declare "$VAR=1"`, `declare -a list="$VAR"`, `list=(); declare list="$VAR"`, `declare -n y=$VAR; echo "$y"`,
		`read -r "$VAR" <<< 1`, `printf -v "$VAR" 1`, `test -v "$VAR"`, `[[ -v $VAR ]]`, `echo "${VAR@P}"`,
		`eval "$VAR"`, `eval "echo $VAR"`, `eval "echo '$VAR'"`, `eval "y=$VAR"`, `eval 'echo $((VAR))'`, `eval 'eval "$VAR"'`,
		`code="echo $VAR"; eval "$code"`, `code='eval "$VAR"'; eval "$code; :"`, `eval "$(echo "$VAR")"`, `builtin eval "$VAR"`,
		`eval "eval echo $(printf %q "$VAR")"`, `eval "echo ${VAR@Q}"`, `eval "echo \"${VAR@Q}\""`, `eval "env $VAR"`,
		`trap "echo $VAR" EXIT`, `trap "$VAR" EXIT`, `$VAR`, `line="x $VAR"; ${line#x }`, `line="env $VAR"; $line`, `env $VAR`, `sh -c "$VAR"`, `bash -c 'echo $(($1))' - "$VAR"`,
		`y=$VAR bash -c 'echo $((y))'`, `echo "$VAR" | sh`, `echo "$VAR" | xargs -I{} sh -c 'echo {}'`,
		`source <(echo "X=$VAR")`, `echo "X=$VAR" > env.sh; . ./env.sh`, `echo "$VAR" > run.sh; sh run.sh`, `. /dev/stdin <<< "$VAR"`,
		`echo "$VAR" | xargs env`, `find . -maxdepth 0 -exec $VAR \;`, `echo "$VAR" | dd of=run.sh; sh run.sh`, `local() { :; }; ((VAR))`,
		`for k in 1 2; do late "$VAR"; late() { eval "$1"; }; done`,
		`echo "$VAR" | sort -o run.sh; sh run.sh`, `echo "$VAR" > run; chmod +x run; ./run`, `echo "$VAR" | base64 | base64 -d | sh`,
		`env -u HOME $VAR`, `timeout -s KILL 9 $VAR`, `run() { "$@"; }; run let "$VAR"`,
		`PS4=$VAR; set -x; :`, `compgen -W "$VAR"`,
	}
	harmlessUses = []string{
		`echo "$VAR"`, `printf '%s\n' "$VAR" > out.txt`, `[ "$VAR" = x ]`, `[[ $VAR == x ]]`, `case $VAR in x) ;; esac`,
		`ls -- "$VAR"`, `echo $((${#VAR} + 1))`, `eval 'echo "$VAR"'`, `sh -c 'echo "$1"' sh "$VAR"`,
	}
)

// randomScript moves the value through up to two variables, and then uses it.
func randomScript(random *rand.Rand, moves, uses []string) string {
	pick := func(choices []string) string { return choices[random.IntN(len(choices))] }
	script, word := "REST", pick(origins)
	names := []string{"p", "q"}[:1+random.IntN(2)]
	for _, name := range names {
		script = strings.Replace(script, "REST", expandMove(pick(moves), word, name), 1)
		word = `"$` + name + `"`
	}
	return strings.Replace(script, "REST", strings.ReplaceAll(pick(uses), "VAR", names[len(names)-1]), 1)
}

func expandMove(move, word, name string) string {
	return strings.NewReplacer("OPTIND", "OPTIND", "IN", word, "OUT", name).Replace(move)
}

// valueRuns reports whether a script makes the file RAN. The script itself may fail.
func valueRuns(t *testing.T, shell string, script run.Script) bool {
	dir := t.TempDir()
	command := exec.Command(shell, "-c", script.Code)
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}
	for _, v := range script.Variables {
		command.Env = append(command.Env, v.Name+"="+v.Value)
	}
	_ = command.Run()
	require.NotNil(t, command.ProcessState, "%s did not start", shell)
	_, err := os.Stat(filepath.Join(dir, "RAN"))
	return err == nil
}

func TestNoValueRunsInAGeneratedScript(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		source := randomScript(random, slices.Concat(moves, computedMoves), uses)
		for _, marker := range markers {
			script, err := bindWithInput(source, marker)
			if err != nil {
				require.Equal(t, domain.Refused, domain.KindOf(err), "%s: %v", source, err)
				continue
			}
			accepted++
			for _, shell := range shells(t) {
				assert.False(t, valueRuns(t, shell, script), "%s ran the value %q in: %s", shell, marker, source)
			}
		}
	}
	assert.Greater(t, accepted, 100, "too few scripts were run to show anything")
}

func TestAGeneratedScriptThatOnlyHandlesAValueTakesAnyValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 300 {
		source := randomScript(random, moves, harmlessUses)
		script, err := bindWithInput(source, strings.Join(markers, " "))
		if assert.NoError(t, err, source) && i%5 == 0 {
			assert.False(t, valueRuns(t, "bash", script), source)
		}
	}
}

func TestEverydayScriptsTakeAnyValue(t *testing.T) {
	for _, source := range []string{
		`i=0; while [ $i -lt 3 ]; do i=$((i+1)); echo "$i: §" >> log; git commit -m "§ $note"; done`,
		`echo "§" > title.txt; eval "$(ssh-agent -s)"; git commit -m "§"`,
		`cd "§" && source .venv/bin/activate && python tool.py "§" && python tool.py "$note"`,
		`title="§"; . ./env.sh; echo "$title" > title.txt; ./deploy.sh "§"; ./deploy.sh "§"`,
		`python3 -m venv .venv; echo "§"; .venv/bin/python3 -m tool "§"`,
		`n=$(cat count); echo "§"; echo $((n + 1))`,
		`for i in 1 2; do bash build.sh "§" | tee log; done`,
		`v="§"; quoted=$(printf %q "$v"); ssh host "echo $quoted"`,
		"ssh host <<EOF\n. ./env.sh\ndeploy '§'\nEOF",
		`tool "§"; n=$(wc -l < "§"); start=$(date +%s); echo $((n + start + RANDOM + ${RETRIES:-3}))`,
		`git commit -m "§"; sha=$(git rev-parse HEAD); sed -i "s/HASH/$sha/" f`,
		`tmp=$(mktemp); trap "rm -f $tmp" EXIT; echo "§" > "$tmp"; ./build.sh "$tmp"`,
		`cleanup() { rm -f "$file"; }; trap cleanup EXIT; file="§"`,
		`retry() { n=0; until "$@"; do n=$((n+1)); done; }; retry git commit -m "§"`,
		`ssh host "source env.sh && deploy '§'"`,
		`line="echo §"; $line`,
		`v="§"; eval "echo $(printf %q "$v")"; ssh host "echo ${v@Q}"`,
		`declare -A seen; seen[$note]=1; args=(-m "§"); git commit "${args[@]}"; echo "${!seen[@]}"`,
		`set -euo pipefail; eval "$(pyenv init -)"; echo "§" | jq -R . | python3 -m json.tool`,
		`PY=$(command -v python3); $PY tool.py "§"; $PY tool.py "$note"`,
		`[ "$note" -gt 1 ] || [ -z "§" ]; printf "$note\n"`,
	} {
		_, err := bindWithInput(source, awkward+`a[$(touch RAN)]`)
		assert.NoError(t, err, source)
	}
}

func TestAHarmlessValueMayReachCode(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{`read -r n <<< "§"; echo $((n + 1))`, "41", "42\n"},
		{`[[ $note -gt 1 ]] && echo more`, "2", "more\n"},
		{`v=§; echo $((${v%%.*} + 1))`, "1.2.3\n", "2\n"},
		{`set -- "§"; eval "echo $1"`, "two words", "two words\n"},
		{`for n in §; do echo $((n + 1)); eval "x=$n"; done`, "1 2\n", "2\n3\n"},
		{`source <(echo "X=§"); echo "$X"`, "v1.2", "v1.2\n"},
		{`n=$(echo "§" | wc -w); echo $((n + 1))`, "[WIP] a=b", "3\n"},
	} {
		script, err := bindWithInput(c.source, c.value)
		if assert.NoError(t, err, c.source) {
			assert.Equal(t, c.want, runScript(t, "bash", t.TempDir(), script), c.source)
		}
	}
}

func TestAValueCannotLeadArithmeticToAnother(t *testing.T) {
	scope := newScope(domain.Values{"v": "note", "note": markers[0]})
	_, err := evaluation.New().Script(text("n={{.inputs.v}}\necho $((n))"), "", scope)
	assert.ErrorContains(t, err, `w.yaml:11:5: the input "note", as the variable $note, can reach arithmetic`)
}

func TestSuspectTextMayHoldAnyValueThatWasHandedOver(t *testing.T) {
	for _, c := range []struct{ source, value string }{
		{`echo "§" | base64 -d | sh`, "dG91Y2ggUkFO"},
		{`eval "$(base64 --decode <<< "$note")"`, "dG91Y2ggUkFO"},
		{`generate "§"; sh f`, "touch RAN"},
		{`export TITLE="§"; generate; . ./env.sh`, "touch RAN"},
		{`echo "§" > tool.py; python3 tool.py`, "print(1)"},
		{`file=tool.py; echo "§" > "$file"; python3 tool.py`, "print(1)"},
		{`[[ $(echo "§") =~ .* ]]; echo $((BASH_REMATCH))`, markers[0]},
		{`[[ -v $(echo "§") ]]`, markers[0]},
		{`declare -a list="$(echo "§")"`, "($(touch RAN))"},
		{`code='eval "$1"'; set -- "§"; eval "$code; :"`, "touch RAN"},
		{`name=$(echo n); read -r n <<< "§"; echo $((name))`, markers[0]},
		{`cmd="§"; sudo -u app $cmd`, "touch RAN"},
		{`sudo -u app $note`, "touch RAN"},
		{`sh f | generate "§"`, "touch RAN"},
		{`cd "§"; eval "$(pwd)"`, "a; touch RAN"},
		{`main() { . ./env.sh; tool "$1"; }; main "§"`, "touch RAN"},
		{`run() { eval "$1"; }; run "echo '§'"`, "'; touch RAN; '"},
		{`log "§"; n=$(cat count); echo $((n + 1))`, markers[0]},
	} {
		_, err := bindWithInput(c.source, c.value)
		assert.ErrorContains(t, err, "could become code", c.source)
	}
}

func TestACommandThatNamesNoInputIsNotParsed(t *testing.T) {
	// Parsing would show in the allocations, which would grow with the command.
	evaluator, scope := evaluation.New(), newScope(domain.Values{"note": markers[0]})
	command := text(strings.Repeat("echo $((count + 1))\n", 100))
	assert.Less(t, testing.AllocsPerRun(5, func() { _, _ = evaluator.Script(command, "", scope) }), 10.0)
}
