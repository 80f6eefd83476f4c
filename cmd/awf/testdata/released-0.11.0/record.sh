#!/usr/bin/env bash
# record.sh AWF has awf 0.11.0 write the storage directory and the ids beside this script.
# They stand for what users have on disk, so they are never edited by hand or written by a later version.
set -eu
awf=$1 here=$(cd "$(dirname "$0")" && pwd) root=/tmp/awf-fixture
"$awf" --version | grep -qF 0.11.0
mkdir "$root"
trap 'rm -rf "$root"' EXIT
mkdir "$root/bin"
cp "$awf" "$root/bin/awf"
cp -R "$here/project" "$root/project"
cd "$root/project"
awf=(env -i HOME="$root" PATH="$root/bin:/usr/bin:/bin" SHELL=/bin/sh API_TOKEN=made-up-s3cret-value awf --storage "$root/storage")
remember() { echo "$1 $("${awf[@]}" history -q -n 1)" >> "$root/ids"; }

"${awf[@]}" run release --yes
remember completed
"${awf[@]}" run release -i stop=fail || test $? = 3
remember failed
"${awf[@]}" run release < /dev/null || test $? = 5
remember parked
"${awf[@]}" run release -i stop=hang &
until test -e hanging; do sleep 0.1; done
kill -KILL $!
wait $! || true
remember interrupted

# An editor's thread, whose run waits for the input that its command left out.
coproc server { "${awf[@]}" acp serve; }
call() {
  echo "{\"jsonrpc\":\"2.0\",\"id\":\"call\",\"method\":\"$1\",\"params\":$2}" >&"${server[1]}"
  while read -r frame <&"${server[0]}" && [[ $frame != *'"id":"call"'* ]]; do :; done
}
call initialize '{"protocolVersion":1}'
call session/new "{\"cwd\":\"$PWD\",\"mcpServers\":[]}"
thread=$(sed 's/.*"sessionId":"\([^"]*\)".*/\1/' <<< "$frame")
for text in '/greet who=Ada' /greet; do
  call session/prompt "{\"sessionId\":\"$thread\",\"prompt\":[{\"type\":\"text\",\"text\":\"$text\"}]}"
done
input=${server[1]}
exec {input}>&-
wait
echo "thread $thread" >> "$root/ids"

rm -rf "$here/storage"
cp -R "$root/storage" "$root/ids" "$here"
