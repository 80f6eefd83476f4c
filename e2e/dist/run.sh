#!/bin/sh
# Unpacks this machine's archive from make dist outside the checkout, and uses it as a new user would: it installs std,
# and runs /std:fix over ACP with the mock agent.
set -eu

dist=$(cd "$(dirname "$0")/../../dist" && pwd)
platform=$(go env GOOS)-$(go env GOARCH)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tar -C "$scratch" -xzf "$dist"/awf-*-"$platform".tar.gz
release=$(echo "$scratch"/awf-*)

fail() {
	echo "FAIL $1" >&2
	exit 1
}
awf() { env -i HOME="$scratch/home" PATH=/usr/bin:/bin "$release/awf" "$@"; }

for file in completions/awf.bash completions/_awf completions/awf.fish; do
	grep -q __complete "$release/$file" || fail "$file completes nothing"
done
grep -q 'awf\\-run(1)' "$release/man/man1/awf.1" || fail 'awf.1 does not lead to awf-run.1'
grep -q '\\-\\-global' "$release/man/man1/awf-workflow-install.1" || fail 'awf-workflow-install.1 lacks --global'

mkdir "$scratch/home" "$scratch/project"
cd "$scratch/project"
echo 'echo $(($1 - $2))' >sum.sh
printf 'test:\n\ttest "$$(sh sum.sh 2 3)" = 5\n' >Makefile
printf '%s\n' '@edit sum.sh " - " " + "' '@say The sign was wrong.' >agent.txt
awf init >/dev/null 2>&1
cat >>.awf/config.yaml <<'YAML'
default_agent: scripted
agents:
  scripted: {command: [awf, acp, mock, --script, agent.txt]}
YAML
awf workflow install std
awf acp prompt --permissions allow /std:fix -- "$release/awf" acp serve >reply.txt || fail "/std:fix: $(cat reply.txt)"
grep -q 'The tests pass now' reply.txt || fail "/std:fix said: $(cat reply.txt)"
[ "$(sh sum.sh 2 3)" = 5 ] || fail 'sum.sh is still wrong'
echo "ok   $(basename "$release")"
