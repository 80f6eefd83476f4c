#!/usr/bin/env bash
# Drives `awf acp serve` from the real acpx, in a network namespace that has only loopback. Linux only.
#
# AWF names a binary to use in place of a fresh build.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
readonly here version=0.19.1
readonly install=${XDG_CACHE_HOME:-$HOME/.cache}/awf-e2e/acpx-$version

# acpx needs Node 22.13 or later.
if [[ ! -x $install/node/bin/node ]]; then
	micromamba create --yes --quiet --prefix "$install/node" --override-channels --channel conda-forge 'nodejs>=22.13,<23' >&2
fi
if [[ ! -e $install/node_modules/.bin/acpx ]]; then
	npm install --prefix "$install" --silent --ignore-scripts --no-audit --no-fund "acpx@$version" >&2
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/bin" "$work/home"
cp -R "$here/project" "$work/project"
if [[ -n ${AWF-} ]]; then
	cp "$AWF" "$work/bin/awf"
else
	go build -C "$here/../.." -o "$work/bin/awf" ./cmd/awf
fi
ln -s "$install/node/bin/node" "$install/node_modules/.bin/acpx" "$work/bin/"
for program in bash cat grep ps rm script sh sleep; do
	ln -s "$(type -P "$program")" "$work/bin/"
done

echo "# acpx $version"
cd "$work/project"
PATH=$PATH:/usr/sbin:/sbin unshare --map-root-user --net --pid --fork --kill-child --mount-proc sh -c 'ip link set lo up && "$@"' sh \
	env -i HOME="$work/home" PATH="$work/bin" SHELL=/bin/sh LANG=C.UTF-8 bash "$here/checks.sh"
