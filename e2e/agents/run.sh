#!/bin/sh
# Runs real agents against a mock model, with nothing but loopback to talk to. Linux only.
#
#   run.sh [AGENT...] [-test.run=PATTERN]  tests awf with claude, codex, gemini and opencode
#   run.sh exec AGENT -- COMMAND...        runs a command where awf and AGENT are on PATH
#
# The command starts in an empty repository, with a HOME of its own and not as root.
# AWF names the binary to use in place of a fresh build. Files listed in E2E_TOOLS are copied onto PATH.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
agents=$("$here/install.sh")
box=$(mktemp -d)
trap 'rm -rf "$box"' EXIT
chmod 755 "$box"
mkdir "$box/bin" "$box/agents"

for tool in bash cat chmod cp cut date dirname env find git grep head id ls mkdir mv ps rm sed sh sleep sort tail touch tr uname wc; do
	ln -s "$(PATH=/usr/bin:/bin command -v $tool)" "$box/bin/$tool"
done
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

chosen=
while [ $# -gt 0 ] && [ "${1#-}" = "$1" ]; do
	chosen="$chosen $1"
	shift
done
go test -C "$here" -tags e2e -c -o "$box/bin/agents.test" .
status=0
for agent in ${chosen:-claude codex gemini opencode}; do
	echo "== $agent"
	sandbox "$agent" agents.test -test.v -test.timeout=15m "$@" || status=1
done
exit $status
