#!/usr/bin/env bash
# record.sh AWF has awf 0.11.0 write the storage directory beside this script: one run that waits for an approval.
set -eu
awf=$1 here=$(cd "$(dirname "$0")" && pwd) root=/tmp/awf-fixture
"$awf" --version | grep -qF 0.11.0
mkdir "$root"
trap 'rm -rf "$root"' EXIT
cp -R "$here/project" "$root/project"
cd "$root/project"
env -i HOME="$root" PATH=/usr/bin:/bin SHELL=/bin/sh "$awf" --storage "$root/storage" run old < /dev/null || test $? = 5
rm -rf "$here/storage"
cp -R "$root/storage" "$here"
