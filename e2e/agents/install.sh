#!/bin/sh
# Installs the real agents at pinned versions, and the Node that they need, into a cache of their own.
# What is there already is kept. Prints the directory; the commands are in its bin.
set -eu

root=${XDG_CACHE_HOME:-$HOME/.cache}/awf-e2e/agents
mkdir -p "$root/bin"

if [ ! -x "$root/node/bin/node" ]; then
	micromamba create --yes --quiet --prefix "$root/node" --override-channels --channel conda-forge nodejs=22 >&2
fi
ln -sf ../node/bin/node "$root/bin/node"

# install COMMAND PACKAGE VERSION FILE
install() {
	dir=$root/$1-$3
	if [ ! -e "$dir/installed" ]; then
		mkdir -p "$dir"
		PATH=$root/node/bin:$PATH npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel error "$2@$3" >&2
		touch "$dir/installed"
	fi
	ln -sf "../$1-$3/node_modules/$4" "$root/bin/$1"
}

case $(uname -m) in
aarch64 | arm64) arch=arm64 ;;
*) arch=x64 ;;
esac

install claude-agent-acp @agentclientprotocol/claude-agent-acp 0.117.1 .bin/claude-agent-acp
install codex-acp @agentclientprotocol/codex-acp 2.14.1 .bin/codex-acp
install gemini @google/gemini-cli 0.72.0 .bin/gemini
install opencode "opencode-linux-$arch" 1.19.5 "opencode-linux-$arch/bin/opencode"
install opencode2 "@opencode/cli-linux-$arch" 2.2.5 "@opencode/cli-linux-$arch/bin/opencode"
install kilo "@kilocode/cli-linux-$arch" 7.7.9 "@kilocode/cli-linux-$arch/bin/kilo"
install copilot "@github/copilot-linux-$arch" 1.0.102 "@github/copilot-linux-$arch/copilot"
install qwen @qwen-code/qwen-code 0.24.4 .bin/qwen

echo "$root"
