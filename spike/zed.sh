#!/usr/bin/env bash
# Drives the spike agent from a real Zed. Writes ZED.md if every check passes.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=e2e/zed/harness.sh
source ../e2e/zed/harness.sh

declare rows=''

# observe WHAT DIRECTION CONDITION VALUE waits for a frame and reports the part that the jq expression VALUE picks.
observe() {
	local seen
	seen=$(zed_wait_frame "$2" "$3" | jq -cn "input | $4")
	rows+="| $1 | \`$seen\` |"$'\n'
	echo "ok: $1"
}

observe_prompt() {
	zed_send "$1"
	observe "Zed sends the prompt" to-agent ".params.prompt[0].text | startswith(\"$1\")" .params.prompt
}

observe_stop() { observe "$1" from-agent ".result.stopReason == \"$2\"" .result; }

zed_setup spike
go build -o "$ZED_BIN/spike" .
zed_start spike agent

zed_open_thread
observe "Zed initializes" to-agent '.params.clientInfo.name == "zed"' '.params | {protocolVersion, client: .clientInfo.name}'
observe "It offers" to-agent '.method == "initialize"' .params.clientCapabilities
observe "It opens a session in the project" to-agent ".params.cwd == \"$ZED_PROJECT\"" '{method, params: .params | keys}'
observe "The agent lists its commands" from-agent '.params.update.availableCommands' '[.params.update.availableCommands[].name]'
zed_type /
zed_screenshot commands
zed_key BackSpace

observe_prompt /greet
observe "The agent asks" from-agent '.params.update.content.text == "What is your name?"' .params.update.content.text
observe_stop "The turn ends" end_turn

observe_prompt Ada
observe "The agent resumes" from-agent '.params.update.content.text | startswith("Hello Ada,")' '.params.update.content.text | split(",")[0]'
observe_stop "The turn ends" end_turn

observe_prompt /wait
observe "The agent waits" from-agent '.params.update.content.text == "Waiting for a cancel."' .params.update.content.text
if zed_frames from-agent .result.stopReason; then
	zed_fail "/wait ended before the cancel"
fi
zed_key Escape
observe "Escape cancels" to-agent '.method == "session/cancel"' '{method, params}'
observe_stop "The prompt is interrupted" cancelled
zed_screenshot conversation
zed_quit

cat >ZED.md <<REPORT
# The spike agent in Zed

\`spike/zed.sh\` drives the agent from Zed $ZED_VERSION by key presses, and writes this file from the recorded frames.
Zed refuses a slash command that it does not know, so a prompt with one shows that it took the list.

| Step | In the frame |
|---|---|
${rows%$'\n'}
REPORT
