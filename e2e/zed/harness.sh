# shellcheck shell=bash
# Drives a real Zed, headless and offline, against an ACP agent. Linux only.
# Source it from a script that runs under `set -euo pipefail`; spike/zed.sh is an example.
#
# Zed, its X server and the agent share network and process namespaces of their own. So runs
# can coexist, and ending the namespace's first process ends all that a run started.
#
# zed_setup sets:
#   ZED_PROJECT  the folder that Zed opens
#   ZED_HOME     the temporary HOME
#   ZED_BIN      the agent's whole PATH; zed_provide fills it
#   ZED_OUT      to-agent.jsonl, from-agent.jsonl, logs and screenshots; kept after the run

readonly ZED_VERSION=0.226.4
readonly ZED_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/awf-e2e
readonly ZED_EDITOR=$ZED_CACHE/zed/lib/zed/zed-editor
readonly ZED_PACKAGES=(xvfb mesa-vulkan-drivers openbox xdotool imagemagick fonts-dejavu-core xkb-data iproute2 jq)
: "${ZED_TIMEOUT:=90}" # seconds that any wait may take
: "${ZED_PAUSE:=2}"    # whole seconds after each action, for software rendering to catch up

declare -A _zed_marks=([to-agent]=0 [from-agent]=0)
declare -a _zed_enter=()
declare _zed_dir='' _zed_holder='' _zed_display='' _zed_pid=''

# zed_install installs Zed from conda-forge and the rest from Debian, where missing.
zed_install() {
	local package
	local -a missing=() sudo=()
	for package in "${ZED_PACKAGES[@]}"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	if ((${#missing[@]})); then
		((EUID == 0)) || sudo=(sudo)
		"${sudo[@]}" apt-get update -qq
		"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
	fi
	if [[ ! -x $ZED_EDITOR ]]; then
		command -v micromamba >/dev/null || zed_fail "micromamba is needed to install Zed $ZED_VERSION from conda-forge"
		micromamba create -y -q -p "$ZED_CACHE/zed" -c conda-forge "zed=$ZED_VERSION"
	fi
}

# zed_setup NAME prepares a run and takes over the EXIT trap. Its output goes to a new folder, NAME.*, in the cache.
zed_setup() {
	zed_install
	trap zed_cleanup EXIT
	_zed_dir=$(mktemp -d)
	ZED_OUT=$(mktemp -d "$ZED_CACHE/$1.XXXXXX")
	ZED_PROJECT=$_zed_dir/project ZED_HOME=$_zed_dir/home ZED_BIN=$_zed_dir/bin
	mkdir -p "$ZED_PROJECT" "$ZED_HOME/.config/zed" "$ZED_BIN"
	mkdir -m 700 "$_zed_dir/run"
	touch "$ZED_OUT"/{to,from}-agent.jsonl
	_zed_start_namespaces
	_zed_start_display
}

# zed_provide PROGRAM... puts programs on the agent's PATH, which otherwise is empty.
zed_provide() {
	local program path
	for program; do
		path=$(type -P "$program") || zed_fail "no program named $program"
		ln -sf "$(realpath -s "$path")" "$ZED_BIN/"
	done
}

# zed_start [KEY=VALUE...] COMMAND [ARG...] starts Zed with COMMAND as its agent "awf". It may follow zed_quit.
zed_start() {
	_zed_configure "$@"
	: >"$ZED_OUT/zed.log"
	zed_run ZED_ALLOW_EMULATED_GPU=1 ZED_ALLOW_ROOT=true LP_NUM_THREADS=2 \
		"VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/lvp_icd.$(uname -m).json" \
		"$ZED_EDITOR" "$ZED_PROJECT" >>"$ZED_OUT/zed.log" 2>&1 &
	_zed_pid=$!
	zed_wait "Zed's first frame" grep -q 'Rendered first frame' "$ZED_OUT/zed.log"
	sleep "$ZED_PAUSE"
	zed_settle
	zed_click 640 500
	zed_key F11
}

# zed_open_thread opens a thread, which starts a new agent process, and waits for its commands.
zed_open_thread() {
	zed_settle
	zed_mark
	zed_key ctrl+alt+4
	zed_wait_frame from-agent '.params.update.sessionUpdate == "available_commands_update"' >/dev/null
	zed_settle
}

# zed_settle waits until Zed has caught up, which a pause cannot ensure on a busy machine.
# A turn's spinner keeps Zed at work, so use it only between turns.
zed_settle() { zed_wait "Zed to be idle" _zed_is_idle; }

# zed_type TEXT types without sending.
zed_type() {
	zed_run xdotool type --delay 40 -- "$1"
	zed_settle
}

# zed_key KEY... presses keys by their xdotool names. Escape cancels a turn.
zed_key() { _zed_input key "$@"; }

# zed_click X Y clicks a point of the 1280x1000 screen.
zed_click() { _zed_input mousemove "$1" "$2" click 1; }

# zed_send TEXT marks, sends a prompt and waits until the agent has it.
zed_send() {
	zed_mark
	zed_type "$1 " # the space closes the command menu, which would take the Return
	zed_key Return
	zed_wait_frame to-agent '.method == "session/prompt"' >/dev/null
}

# zed_mark hides the frames so far from zed_frames and zed_wait_frame.
zed_mark() {
	local direction
	for direction in to-agent from-agent; do
		_zed_marks[$direction]=$(wc -l <"$ZED_OUT/$direction.jsonl")
	done
}

# zed_frames to-agent|from-agent CONDITION prints the frames since the mark that meet a jq condition, and fails if none does.
zed_frames() {
	tail -n "+$((_zed_marks[$1] + 1))" "$ZED_OUT/$1.jsonl" | jq -cR "fromjson? | select(($2)?)" | grep .
}

# zed_wait_frame to-agent|from-agent CONDITION is zed_frames, once there is such a frame.
zed_wait_frame() { zed_wait "a frame in $1.jsonl with $2" zed_frames "$1" "$2"; }

# zed_wait DESCRIPTION COMMAND... repeats a command until it succeeds.
zed_wait() {
	local -i deadline=$((SECONDS + ZED_TIMEOUT))
	until "${@:2}"; do
		((SECONDS < deadline)) || zed_fail "waited $ZED_TIMEOUT s for $1"
		sleep 0.2
	done
}

# zed_screenshot NAME writes $ZED_OUT/NAME.png.
zed_screenshot() { zed_run import -window root "$ZED_OUT/$1.png"; }

# zed_run [KEY=VALUE...] COMMAND... runs beside Zed, where the agent's process ids and loopback ports hold.
zed_run() {
	nsenter "${_zed_enter[@]}" env -i -C "$ZED_PROJECT" HOME="$ZED_HOME" XDG_RUNTIME_DIR="$_zed_dir/run" \
		PATH=/usr/bin:/bin SHELL=/bin/sh LANG=C.UTF-8 DISPLAY="$_zed_display" "$@"
}

# zed_quit quits as a user does. Whatever outlives Zed stays visible to zed_run.
zed_quit() {
	zed_key ctrl+q
	zed_wait "Zed to quit" _zed_ended "$_zed_pid"
}

# zed_fail MESSAGE ends the script, leaving failure.png.
zed_fail() {
	echo "FAIL: $1" >&2
	[[ -z $_zed_display ]] || zed_screenshot failure
	exit 1
}

# zed_cleanup ends the run's processes and removes all but ZED_OUT.
zed_cleanup() {
	if [[ -n $_zed_holder ]]; then
		kill -KILL "$_zed_holder" 2>/dev/null || true
		wait "$_zed_holder" 2>/dev/null || true
		[[ -z $_zed_pid ]] || wait "$_zed_pid" 2>/dev/null || true
	fi
	[[ -z $_zed_dir ]] || rm -rf "$_zed_dir"
	[[ -z ${ZED_OUT-} ]] || echo "Frames, logs and screenshots: $ZED_OUT" >&2
	_zed_holder='' _zed_display='' _zed_pid='' _zed_dir=''
}

_zed_ended() { ! kill -0 "$1" 2>/dev/null; }

# Zed is idle if, five times in a row, no thread in the namespace runs or waits for a processor or a disk.
_zed_is_idle() {
	local threads
	for _ in {1..5}; do
		sleep 0.2
		threads=$(zed_run sh -c 'exec cat /proc/[0-9]*/task/*/stat' 2>/dev/null) || true # A thread may end meanwhile.
		! grep -v '(cat)' <<<"$threads" | grep ') [RD] ' >/dev/null || return 1
	done
}

_zed_input() {
	zed_run xdotool "$@"
	sleep "$ZED_PAUSE"
}

# The holder dies with this script, even on SIGKILL, and takes the namespaces with it.
_zed_start_namespaces() {
	local -a as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	# shellcheck disable=SC2016 # expanded by the inner shell
	setpriv --pdeathsig KILL unshare "${as_root[@]}" --net --pid --mount-proc --kill-child \
		env -i PATH=/usr/bin:/bin:/usr/sbin:/sbin bash -c 'ip link set lo up && touch "$1" && { sleep infinity & wait; }' holder "$_zed_dir/ready" &
	_zed_holder=$!
	zed_wait "the namespaces" test -e "$_zed_dir/ready"
	local ns=/proc/$_zed_holder/ns
	_zed_enter=("--net=$ns/net" "--mount=$ns/mnt" "--pid=$ns/pid_for_children")
	((EUID == 0)) || _zed_enter+=("--user=$ns/user" --preserve-credentials)
}

# Xvfb picks a free display and listens only on an abstract socket, which belongs to the network namespace.
# With the Composite extension, Zed's window stays black.
_zed_start_display() {
	zed_run Xvfb -displayfd 1 -screen 0 1280x1000x24 -nolisten tcp -nolisten unix -noreset -extension Composite \
		>"$_zed_dir/display" 2>"$ZED_OUT/xvfb.log" &
	zed_wait "Xvfb" test -s "$_zed_dir/display"
	_zed_display=:$(<"$_zed_dir/display")
	zed_run openbox --startup "touch '$_zed_dir/managed'" >"$ZED_OUT/openbox.log" 2>&1 &
	zed_wait "openbox" test -e "$_zed_dir/managed"
}

# The agent replaces its launcher, so Zed sees its exit and signals it directly.
# PATH is set here because Zed passes on a login shell's.
_zed_configure() {
	local launcher=$_zed_dir/agent
	cat >"$launcher" <<-LAUNCHER
		#!/bin/bash
		exec env PATH=${ZED_BIN@Q} ${*@Q} < <(tee -a ${ZED_OUT@Q}/to-agent.jsonl) > >(tee -a ${ZED_OUT@Q}/from-agent.jsonl)
	LAUNCHER
	chmod +x "$launcher"
	jq -n --arg launcher "$launcher" '{
		agent_servers: {awf: {type: "custom", command: $launcher, args: [], env: {}}},
		agent: {default_width: 760},
		auto_install_extensions: {html: false},
		auto_update: false,
		cursor_blink: false,
		enable_language_server: false,
		restore_on_startup: "none",
		session: {trust_all_worktrees: true},
		telemetry: {diagnostics: false, metrics: false},
		theme: "One Light",
		use_system_prompts: false
	}' >"$ZED_HOME/.config/zed/settings.json"
	jq -n '[{bindings: {"ctrl-alt-4": ["agent::NewExternalAgentThread", {agent: {custom: {name: "awf"}}}]}}]' \
		>"$ZED_HOME/.config/zed/keymap.json"
}
