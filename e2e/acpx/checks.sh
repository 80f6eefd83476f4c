# shellcheck shell=bash
# What a user of acpx does and must get. run.sh runs this in a copy of ./project.
set -euo pipefail

readonly transcript=$HOME/transcript.txt

fail() {
	echo "FAIL: $1" >&2
	cat "$transcript" >&2
	exit 1
}

# client STATUS ARG... runs acpx without a terminal, and checks its exit status. It is 5 after a denied request.
client() {
	local -i status=0
	acpx --agent 'awf acp serve' "${@:2}" >"$transcript" 2>&1 </dev/null || status=$?
	((status == $1)) || fail "acpx exited with $status, and not with $1"
}

# at_a_terminal PROMPT ANSWER sends a prompt from a terminal, and types the answer once acpx asks.
at_a_terminal() {
	: >"$transcript"
	{
		until grep -qF '(y/N)' "$transcript" || ((++tries > 600)); do sleep 0.1; done
		echo "$2"
	} | script --quiet --command "acpx --agent 'awf acp serve' exec $1" /dev/null >"$transcript"
}
declare -i tries=0

shows() { grep -qF -- "$1" "$transcript" || fail "acpx did not show '$1'"; }
holds() { [[ -e $1 && $(<"$1") == "$2" ]] || fail "$1 does not hold '$2'"; }
lacks() { [[ ! -e $1 ]] || fail "$1 exists"; }

an_approval_that_reads_like_a_search_is_not_given_unasked() {
	client 5 exec /clean
	lacks cleaned.txt
	shows 'was rejected, and did not run'
}

the_user_sees_the_command_and_gets_their_answer() {
	at_a_terminal /clean n
	shows 'Allow Find and delete old backups? `echo gone > cleaned.txt`'
	lacks cleaned.txt
	at_a_terminal /clean y
	holds cleaned.txt gone
}

approving_all_picks_no_value_for_an_input() {
	client 0 --approve-all exec /deploy
	shows 'one of staging, production'
	lacks deployed.txt
}

an_input_is_answered_by_the_next_prompt() {
	client 0 sessions new
	client 0 --approve-all --ttl 1 prompt /deploy
	client 0 --approve-all --ttl 1 prompt production
	holds deployed.txt production
}

an_agent_edits_only_when_allowed() {
	client 5 exec /fix
	shows '+right'
	holds notes.txt wrong
	client 0 --approve-all exec /fix
	holds notes.txt right
}

messages_have_no_escapes() {
	client 0 exec '/resume a b'
	shows '--from STATE'
}

for check in \
	an_approval_that_reads_like_a_search_is_not_given_unasked \
	the_user_sees_the_command_and_gets_their_answer \
	approving_all_picks_no_value_for_an_input \
	an_input_is_answered_by_the_next_prompt \
	an_agent_edits_only_when_allowed \
	messages_have_no_escapes; do
	"$check"
	echo "ok: ${check//_/ }"
done
