#!/bin/sh
# Drives `awf acp serve` through the ship workflow as an editor would, in a copy of this directory.
# On a terminal you answer the questions; elsewhere they are allowed.
# usage: run.sh PATH_OF_AWF
set -eu
awf=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")" "$scratch/demo"
cd "$scratch/demo"
export XDG_DATA_HOME="$scratch/data"

policy=allow
if [ -t 0 ]; then policy=ask; fi
set -x
"$awf" acp prompt --permissions "$policy" "/ship version=1.2" -- "$awf" acp serve
test -s greet-1.2.tar.gz
