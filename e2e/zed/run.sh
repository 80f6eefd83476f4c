#!/usr/bin/env bash
# Drives bin/awf from a real Zed by keys and clicks, and checks the recorded frames and the project's files.
# The project is examples/demo with ./project laid over it.
#
# usage: run.sh [PNG]
# With PNG, the picture of the ship workflow is copied there: `e2e/zed/run.sh docs/zed.png` makes the README's.
# ZED_ONLY=background or ZED_ONLY=implement runs only that scenario, which needs none of the others.
# shellcheck disable=SC2016 # jq and inner shells expand their own variables
set -euo pipefail
readonly picture=${1:+$(realpath -m "$1")}
cd "$(dirname "$0")/../.."
# shellcheck source=e2e/zed/harness.sh
source e2e/zed/harness.sh

# Where Zed sees the project. Terminal cards show this path.
readonly project=/srv/greet
# A thread grows from the bottom, so the last button of a question is in one of two places, with the others above it.
declare -ri button_x=556 button_height=24 y_above_plan=752 y_without_plan=784
declare -i last_button_y
readonly question='.method == "session/request_permission"'

# same WHAT GOT WANTED
same() { [[ $2 == "$3" ]] || zed_fail "$1: got '$2', wanted '$3'"; }

# holds FILE TEXT checks a file of the project.
holds() { same "$1" "$(cat "$ZED_PROJECT/$1")" "$2"; }

# lacks FILE checks that the project has no such file.
lacks() { [[ ! -e $ZED_PROJECT/$1 ]] || zed_fail "$1 exists"; }

# seen DIRECTION CONDITION VALUE waits for a frame and prints the part of it that the jq expression VALUE picks.
# jq reads all the frames, since a broken pipe would make the wait try again.
seen() { zed_wait_frame "$1" "$2" | jq -rcs ".[0] // error | $3"; }

# ends STOP_REASON [STATUS] waits for the prompt's response.
ends() {
	same "the turn's end" "$(seen from-agent .result.stopReason '[.result.stopReason, .result._meta.awf.status // empty] | join(" ")')" "$*"
	zed_wait "Zed to draw the turn's end" stop_button_is_gone
}

stop_button_is_gone() { ! shows_colour '#D36151' 1261 949; }

# says TEXT checks awf's messages since the mark.
says() {
	local said
	said=$(zed_frames from-agent '.params.update.sessionUpdate == "agent_message_chunk"' | jq -j .params.update.content.text)
	[[ $said == *"$1"* ]] || zed_fail "awf did not say '$1', but: $said"
}

# asks TITLE LABEL... waits for a question with these buttons, until Zed has drawn them.
asks() {
	same "the question" "$(seen from-agent "$question" '[.params.toolCall.title, .params.options[].name] | join(" ")')" "$*"
	sleep "$ZED_PAUSE"
	zed_wait "the buttons to be drawn" last_button_is_drawn
}

# shows_colour COLOUR X Y checks the screen within 6 pixels above and below a point.
shows_colour() { [[ $(zed_run import -window root -crop "1x12+$2+$(($3 - 6))" -depth 8 txt:-) == *"$1"* ]]; }

# last_button_is_drawn looks for that button's red cross, and sets last_button_y.
last_button_is_drawn() {
	for last_button_y in "$y_above_plan" "$y_without_plan"; do
		shows_colour '#D77062' "$button_x" "$last_button_y" && return
	done
	return 1
}

# press LABEL marks, clicks a button of the open question, and checks that Zed answers with it.
press() {
	local id above
	read -r id above < <(zed_frames from-agent "$question" |
		jq -r --arg name "$1" '.params.options | reverse | (map(.name) | index($name)) as $i | "\(.[$i].optionId) \($i)"')
	zed_mark
	zed_click "$((button_x + 60))" "$((last_button_y - above * button_height))"
	same "the answer" "$(seen to-agent .result.outcome .result.outcome.optionId)" "$id"
	zed_run xdotool mousemove 400 500 # Under the pointer, the next question's cross would have another colour.
}

# pick_mode ID Y picks a mode from the drop-down under the input.
pick_mode() {
	zed_mark
	zed_click 1215 949
	sleep "$ZED_PAUSE"
	zed_click 980 "$2"
	same "the mode" "$(seen from-agent .result.configOptions '.result.configOptions[0].currentValue')" "$1"
}

menu() { seen from-agent .params.update.availableCommands '[.params.update.availableCommands[].name] | join(" ")'; }

# shot NAME takes a screenshot once Zed has caught up.
shot() {
	sleep "$ZED_PAUSE"
	zed_screenshot "$1"
}

# start_slow leaves the slow workflow in its second step, with a shell and its child running.
start_slow() {
	rm -f "$ZED_PROJECT"/{pids,steps}.txt
	zed_send /slow
	zed_wait_frame from-agent '.params.update._meta.terminal_output.data == "waiting\n"' >/dev/null
	same "the step's processes" "$(step_processes)" 2
	if zed_frames from-agent .result.stopReason; then
		zed_fail "/slow ended by itself"
	fi
}

step_processes() { zed_run sh -c 'for pid in $(cat pids.txt); do grep -s "^State:.[^Z]" "/proc/$pid/status"; done | wc -l'; }

step_has_ended() { [[ $(step_processes) == 0 ]]; }

# awf is not on the agent's PATH, as an editor's often lacks it.
start_zed() { ZED_PROJECT=$project zed_start "$ZED_HOME/bin/awf" acp serve; }

# The entry that `awf acp setup zed` writes replaces the harness's. To record the frames, the program that it names
# then becomes a script that notes its arguments and starts the harness's launcher.
sets_up_zed() {
	local settings=$ZED_HOME/.config/zed/settings.json installed=$ZED_HOME/awf launcher others
	launcher=$(jq -r .agent_servers.awf.command "$settings")
	others=$(jq 'del(.agent_servers)' "$settings")
	printf '// My settings\n%s\n' "$others" >"$settings"
	cp bin/awf "$installed"
	zed_run "$installed" acp setup zed >/dev/null
	same "the settings' comment" "$(head -n 1 "$settings")" '// My settings'
	same "the other settings" "$(tail -n +2 "$settings" | jq 'del(.agent_servers)')" "$others"
	printf '#!/bin/sh\necho "$@" >arguments.txt\nexec %q\n' "$launcher" >"$installed"
	sleep "$ZED_PAUSE"
}

# Zed logs what it refuses under the names of its protocol code, where awf's standard error goes too.
quit_zed() {
	zed_quit
	sed 's/\x1b\[[0-9;]*m//g' "$ZED_OUT/zed.log" >>"$ZED_OUT/all-zed.log"
	if grep -E '(ERROR|WARN) +\[[^]]*(acp|agent_client_protocol|agent_servers)' "$ZED_OUT/all-zed.log"; then
		zed_fail "Zed refused a frame"
	fi
	if jq -c 'select(.error)' "$ZED_OUT"/{to,from}-agent.jsonl | grep .; then
		zed_fail "a request was answered with an error"
	fi
}

connects_and_lists_commands() {
	zed_open_thread
	holds arguments.txt 'acp serve'
	same "the client" "$(seen to-agent '.method == "initialize"' .params.clientInfo.name)" zed
	same "the session's directory" "$(seen to-agent '.method == "session/new"' .params.cwd)" "$project"
	same "the menu" "$(menu)" 'count deploy night ship slow team:greet help resume history status diff undo'
}

runs_a_pack_workflow_from_the_menu() {
	zed_mark
	zed_type /tea
	shot menu
	zed_key Return
	zed_type "it's \$(me)"
	zed_key Return
	ends end_turn completed
	holds greeting.txt "Hello, it's \$(me)!"
	says '**team:greet completed:**'
	if zed_frames from-agent '.params.update.sessionUpdate == "plan" or (.params.update.content.text | contains("Hello"))'; then
		zed_fail "a single step got a plan, or its output was repeated"
	fi
}

parks_on_a_missing_input() {
	zed_send /team:greet
	ends end_turn parked
	says 'Whom to greet'
	zed_send Ada
	ends end_turn completed
	holds greeting.txt 'Hello, Ada!'
	shot parking
}

offers_an_enum_as_buttons_and_runs_once_approved() {
	zed_send /deploy
	asks 'Where to deploy' staging production 'Answer in the chat'
	shot enum
	press staging
	asks 'Deploy to staging?' Approve Reject
	lacks deployed.txt
	press Approve
	ends end_turn completed
	holds deployed.txt staging
}

runs_nothing_that_is_rejected() {
	zed_send '/deploy target=production'
	asks 'Deploy to production?' Approve Reject
	press Reject
	ends end_turn failed
	says 'was rejected, and did not run'
	holds deployed.txt staging
	shot rejected
}

cancels_a_running_step() {
	start_slow
	zed_key Escape
	ends cancelled cancelled
	step_has_ended || zed_fail "the step outlived the cancel"
	holds steps.txt prepare
	shot cancelled
}

takes_a_mention_as_its_path() {
	zed_mark
	zed_type '/count @release'
	sleep "$ZED_PAUSE"
	zed_key Return
	sleep "$ZED_PAUSE" # Zed reads the file before it can send the message.
	zed_key Return
	same "the mention" "$(seen to-agent .params.prompt '.params.prompt[1].resource.uri')" "file://$project/release%20notes.txt"
	ends end_turn completed
	holds count.txt "3 $project/release notes.txt"
	shot mention
}

# Zed sends only commands that it has in its menu.
lists_a_workflow_that_was_just_saved() {
	zed_mark
	cp "$ZED_PROJECT"/.awf/{workflow-packs/team/workflows/greet.yaml,workflows/welcome.yaml}
	same "the menu" "$(menu)" 'count deploy night ship slow team:greet welcome help resume history status diff undo'
	sleep "$ZED_PAUSE"
	zed_send '/welcome who=Grace'
	ends end_turn completed
	holds greeting.txt 'Hello, Grace!'
}

runs_nothing_in_a_dry_run() {
	pick_mode dry-run 884
	zed_send '/team:greet who=nobody'
	ends end_turn
	says 'echo "Hello, nobody!"'
	holds greeting.txt 'Hello, Grace!'
	shot dry-run
}

asks_with_the_diff_of_an_agent() {
	zed_open_thread
	zed_send '/ship version=1.2'
	asks 'Edit greet.sh' Allow Reject
	same "the diff" "$(seen from-agent '.params.update.content[0].type == "diff"' '.params.update.content[0] | [.path, (.newText | contains("Hello"))]')" \
		"[\"$project/greet.sh\",true]"
	holds greet.sh "$(cat examples/demo/greet.sh)"
	zed_wait "the diff's added line to be drawn" shows_colour '#D8EDE0' 1000 682
	shot diff
	press Allow
	asks 'Release 1.2?' Approve Reject
	holds greet.sh "$(sed s/Helo/Hello/ examples/demo/greet.sh)"
	photograph_panel
	press Approve
	ends end_turn completed
	same "the archive" "$(tar -tzf "$ZED_PROJECT/greet-1.2.tar.gz")" greet.sh
}

set_panel_width() { sed -i "s/\"default_width\": [0-9]*/\"default_width\": $1/" "$ZED_HOME/.config/zed/settings.json"; }

# The whole run fits once the window is taller than the screen, with its title bar and its input outside.
photograph_panel() {
	set_panel_width 520
	zed_key F11
	zed_run xdotool mousemove 0 500 getactivewindow windowsize 1280 1122 windowmove -- -1 -54
	sleep "$((3 * ZED_PAUSE))"
	zed_run import -window root -crop 518x930+762+1 +repage -strip "$ZED_OUT/ship.png"
	zed_key F11
	set_panel_width 760
	zed_wait "the buttons to be drawn" last_button_is_drawn
}

resumes_after_quitting_in_mid_run() {
	local session
	start_slow
	session=$(seen to-agent .params.prompt .params.sessionId)
	quit_zed
	zed_wait "the step to end with Zed" step_has_ended

	start_zed
	zed_open_thread
	zed_key ctrl+shift+h
	shot history
	zed_mark
	zed_key Return
	same "the reopened thread" "$(seen to-agent '.method == "session/load"' .params.sessionId)" "$session"
	menu >/dev/null
	says 'Released 1.2.'
	says '**interrupted**'
	shot reopened

	touch "$ZED_PROJECT/ready"
	zed_send /resume
	ends end_turn completed
	holds steps.txt $'prepare\nfinish'
	shot resumed
}

# prints TEXT waits until a step's card has got this line.
prints() { zed_wait_frame from-agent ".params.update._meta.terminal_output.data == \"$1\\n\"" >/dev/null; }

# Zed kills awf when it quits. A run in the background goes on, and the reopened thread catches up and follows it.
background() {
	local session
	zed_open_thread
	pick_mode background 909
	zed_send /night
	session=$(seen to-agent .params.prompt .params.sessionId)
	prints working
	shot background
	quit_zed
	touch "$ZED_PROJECT/morning"
	zed_wait "the run to go on without Zed" test -s "$ZED_PROJECT/night.txt"

	start_zed
	zed_open_thread
	zed_key ctrl+shift+h
	sleep "$ZED_PAUSE"
	zed_mark
	zed_key Return
	same "the reopened thread" "$(seen to-agent '.method == "session/load"' .params.sessionId)" "$session"
	prints reviewing
	shot background-reopened
	touch "$ZED_PROJECT/reviewed"
	asks 'Publish it?' Approve Reject
	shot background-question
	press Approve
	zed_wait_frame from-agent '.params.update.content.text | contains("night completed")' >/dev/null
	holds night.txt $'work\npublish'
	shot background-completed
}

# The standard pack's workflow, from its plan to its commit. It changes the menu, so it comes last.
implement() {
	local commit
	mkdir -p "$ZED_HOME/.config/awf"
	cat >"$ZED_HOME/.config/awf/config.yaml" <<-CONFIG
		default_agent: builder
		agents: {builder: {command: [$ZED_HOME/bin/awf, acp, mock, --script, $project/.awf/builder.txt]}}
		inputs: {test_command: sh test-bye.sh}
	CONFIG
	zed_run "$ZED_HOME/bin/awf" workflow install std >/dev/null
	zed_run sh -ec 'git init -q -b main; git config user.name Ada; git config user.email ada@example.com; git add .; git commit -qm Start'

	zed_open_thread
	zed_send '/std:implement Add a farewell script'
	asks 'Build it this way?' Approve Reject Comment
	shot implement-plan
	press Comment
	ends end_turn parked
	shot implement-comment
	zed_send 'Say Goodbye instead'
	asks 'Build it this way?' Approve Reject Comment
	says 'Goodbye, NAME!'
	lacks bye.sh
	shot implement-revised-plan
	press Approve

	asks 'Commit this change?' Approve Reject Comment
	same "the diff under review" "$(seen from-agent "$question" '.params.toolCall.content[] | select(.type == "diff") | .path, .newText')" \
		"$project/bye.sh"$'\n#!/bin/sh\necho "Goodbye, ${1:-world}!"'
	same "the last commit" "$(zed_run git log -1 --format=%s)" Start
	shot implement-diff
	press Approve
	ends end_turn completed
	same "the commit" "$(zed_run git show --format=%s --name-status)" $'Add a farewell\n\nA\tbye.sh'
	same "what is uncommitted" "$(zed_run git status --porcelain)" ''
	commit=$(zed_run git rev-parse --short=7 HEAD)
	says "Committed $commit"
	shot implement-committed
}

zed_setup awf
cp -R examples/demo/. e2e/zed/project/. "$ZED_PROJECT"
install -D bin/awf "$ZED_HOME/bin/awf"
zed_provide sh git gzip sleep tar tee wc
# These mounts exist only in the run's own namespace.
zed_run sh -c 'mount -t tmpfs tmpfs "${2%/*}" && mkdir "$2" && mount --bind "$1" "$2"' mount "$ZED_PROJECT" "$project"
start_zed
for check in \
	sets_up_zed \
	connects_and_lists_commands \
	runs_a_pack_workflow_from_the_menu \
	parks_on_a_missing_input \
	offers_an_enum_as_buttons_and_runs_once_approved \
	runs_nothing_that_is_rejected \
	cancels_a_running_step \
	takes_a_mention_as_its_path \
	lists_a_workflow_that_was_just_saved \
	runs_nothing_in_a_dry_run \
	asks_with_the_diff_of_an_agent \
	resumes_after_quitting_in_mid_run \
	background \
	implement; do
	[[ $check == "${ZED_ONLY:-$check}" ]] || continue
	"$check"
	echo "ok: ${check//_/ }"
done
quit_zed
echo "ok: Zed refused no frame"
[[ -z $picture ]] || cp "$ZED_OUT/ship.png" "$picture"
