#!/usr/bin/env bash
# Tests awf against the official TypeScript SDK, in a network namespace that has only loopback. Linux only.
#
#   run.sh [VERSION...]       test against these versions (default: 1.4.0 and latest); AWF names a binary to use
#   run.sh install VERSION    only install, and print the path of agent.mjs, which benchmarks use too
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
readonly here cache=${XDG_CACHE_HOME:-$HOME/.cache}/awf-e2e

# install VERSION puts the scripts beside that version of the SDK, where Node looks for it.
install() {
	local -r dir=$cache/typescript-$1
	mkdir -p "$dir"
	npm install --prefix "$dir" --silent --ignore-scripts --no-audit --no-fund "@agentclientprotocol/sdk@$1" zod ws >&2
	cp "$here"/*.mjs "$dir"
}

if [[ ${1-} == install ]]; then
	install "$2"
	echo "$cache/typescript-$2/agent.mjs"
	exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin"
if [[ -n ${AWF-} ]]; then
	cp "$AWF" "$work/bin/awf"
else
	go build -C "$here/../.." -o "$work/bin/awf" ./cmd/awf
fi
for program in sh sleep node; do
	ln -s "$(type -P "$program")" "$work/bin/"
done

(($#)) || set -- 1.4.0 latest
for version; do
	install "$version"
	echo "# @agentclientprotocol/sdk $(node -p "require('$cache/typescript-$version/node_modules/@agentclientprotocol/sdk/package.json').version")"
	mkdir -p "$work/$version/project"
	cd "$work/$version/project"
	PATH=$PATH:/usr/sbin:/sbin unshare --map-root-user --net --pid --fork --kill-child --mount-proc sh -c 'ip link set lo up && "$@"' sh \
		env -i HOME="$work/$version" PATH="$work/bin" SHELL=/bin/sh AWF_TOKEN=made-up-token FAR_TOKEN=made-up-token \
		node --test-reporter=spec --test-force-exit "$cache/typescript-$version/interop.mjs"
done
