#!/bin/sh
# Runs real agents against a mock model, with nothing but loopback to talk to. Linux only.
#
#   run.sh [AGENT...] [PROMISE...] [-test.run=PATTERN]  tests awf with the agents, and prints the table of promises
#   run.sh exec AGENT -- COMMAND...                     runs a command where awf and AGENT are on PATH
#
# The agents and promises are listed below. A promise leaves out all other tests, and "promises" stands for all seven.
# E2E_JOBS says how many agents are tested at once; by default, one for each processor.
# The command starts in an empty repository, with a HOME of its own and not as root.
# AWF names the binary to use in place of a fresh build. Files listed in E2E_TOOLS are copied onto PATH.
set -eu

all_agents='claude codex gemini opencode opencode2 kilo copilot qwen'
all_promises='edit command deny plan directory reply cancel'

here=$(cd "$(dirname "$0")" && pwd)
agents=$("$here/install.sh")
box=$(mktemp -d)
trap 'rm -rf "$box"' EXIT
chmod 755 "$box"
mkdir "$box/bin" "$box/agents"

for tool in awk basename bash cat chmod cp cut date dirname env find git grep head id ls mkdir mktemp mv ps rm rmdir sed sh sleep \
	sort tail touch tr uname uniq wc; do
	ln -s "$(PATH=/usr/bin:/bin command -v $tool)" "$box/bin/$tool"
done
ln -s "$(go env GOROOT)/bin/go" "$box/bin/go"
for tool in ${E2E_TOOLS:-}; do cp "$tool" "$box/bin/"; done
go build -C "$here" -o "$box/bin/model" ./model
if [ -n "${AWF:-}" ]; then cp "$AWF" "$box/bin/awf"; else go build -C "$here/../.." -o "$box/bin/awf" ./cmd/awf; fi

# sandbox AGENT COMMAND...
sandbox() {
	scratch=$(mktemp -d "$box/run.XXXXXX")
	mkdir "$scratch/home" "$scratch/tmp" "$scratch/work" "$scratch/bin"
	# Both versions of OpenCode go by one name.
	if [ "$1" = opencode2 ]; then ln -s "$box/agents/bin/opencode2" "$scratch/bin/opencode"; fi
	if [ "$(id -u)" = 0 ]; then
		chown -R 65534:65534 "$scratch"
		enter='' drop='setpriv --reuid=65534 --regid=65534 --clear-groups'
	else
		enter=--map-root-user drop='unshare --map-user=1000 --map-group=1000'
	fi
	# shellcheck disable=SC2016,SC2086
	unshare $enter --net --mount sh -ec 'ip link set lo up; mount --bind -o ro "$1" "$2"; cd "$3"; shift 3; exec "$@"' \
		sandbox "$agents" "$box/agents" "$scratch/work" \
		$drop env -i HOME="$scratch/home" TMPDIR="$scratch/tmp" PATH="$scratch/bin:$box/bin:$box/agents/bin" SHELL=/bin/bash LANG=C.UTF-8 \
		OPENSSL_CONF="$box/agents/node/ssl/openssl.cnf" model "$@"
}

if [ "${1:-}" = exec ]; then
	[ $# -ge 4 ] && [ "$3" = -- ] || { echo "usage: run.sh exec AGENT -- COMMAND..." >&2; exit 2; }
	agent=$2
	shift 3
	sandbox "$agent" "$@"
	exit
fi

# listed WORD LIST
listed() { case " $2 " in *" $1 "*) ;; *) return 1 ;; esac }

chosen='' promises=''
while [ $# -gt 0 ] && [ "${1#-}" = "$1" ]; do
	if listed "$1" "$all_agents"; then
		chosen="$chosen $1"
	elif listed "$1" "$all_promises"; then
		promises="$promises $1"
	elif [ "$1" = promises ]; then
		promises=" $all_promises"
	else
		echo "run.sh: $1 is no agent ($all_agents) and no promise ($all_promises)" >&2
		exit 2
	fi
	shift
done
chosen=${chosen:-$all_agents}
if [ -n "$promises" ]; then set -- "-test.run=TestPromise/^($(echo "${promises# }" | tr ' ' '|'))\$" "$@"; fi
go test -C "$here" -tags e2e -c -o "$box/bin/agents.test" .

# Each job tests the agents that no other job has taken.
for _ in $(seq "${E2E_JOBS:-$(nproc)}"); do
	for agent in $chosen; do
		mkdir "$box/taken.$agent" 2>/dev/null || continue
		started=$(date +%s)
		if sandbox "$agent" agents.test -test.v -test.timeout=20m "$@" >"$box/$agent.log" 2>&1; then
			touch "$box/$agent.passed"
			echo "ok   $agent ($(($(date +%s) - started)) s)"
		else
			cat "$box/$agent.log"
			echo "FAIL $agent"
		fi
	done &
done
wait

# cell AGENT PROMISE. A promise's test is skipped only if awf refuses its workflow before the run.
cell() {
	case $(grep -e "--- [A-Z]*: TestPromise/$2 " "$box/$1.log") in
	*PASS:*) echo yes ;;
	*SKIP:*) echo refused ;;
	*FAIL:*) echo NO ;;
	*) echo - ;;
	esac
}

# shellcheck disable=SC2086
row() { printf '| %-9s ' "$1" $2; echo '|'; }

echo
row agent "$all_promises"
status=0
for agent in $chosen; do
	row "$agent" "$(for promise in $all_promises; do cell "$agent" "$promise"; done)"
	[ -e "$box/$agent.passed" ] || status=1
done
exit $status
