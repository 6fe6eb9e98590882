#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tracewell catch, as a plain user. TRIES and REQUESTS lengthen the hunt for the slow call.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

PARANOID=/proc/sys/kernel/perf_event_paranoid
AS_USER=(setpriv --reuid 60001 --regid 60001 --clear-groups env HOME="$scratch")
CATCH=("${AS_USER[@]}" ./tracewell catch -o caught)
chmod 777 .
cp "$here/helpers/mishaps" "$(command -v tracewell)" .
mkfifo -m 666 input answers said

# status_of COMMAND...: what it says is left in "errors".
status_of() {
	rm -rf caught
	"$@" 2>errors >&2 && echo 0 || echo $?
}

# expect_said STATUS PATTERN ARGUMENT...
expect_said() {
	local status

	status=$(status_of "${CATCH[@]}" "${@:3}")
	cat errors
	same status "$1" "$status"
	grep -qE "$2" errors
}

# instructions FUNCTION [OPTION...]
instructions() {
	tracewell report --csv -i caught "${@:2}" | awk -F, -v f="$1" '$2 == f { n += $1 } END { print n + 0 }'
}

# last PART COLUMNS: of the thread that was caught.
last() {
	local tid

	tid=$(sed -n 's/.*caught .*thread \([0-9]*\).*/\1/p' errors)
	tracewell report --view last --csv -i caught --tid "$tid" | column "part,$2" | sed -n "s/^$1 //p"
}

# attach PROGRAM_ARGUMENTS CATCH_OPTION...: leaves $server and $catcher, with the server's input on 3.
attach() {
	rm -rf caught
	# A FIFO that stays open keeps what the last server said.
	exec 3>&- 4<&- 5<&-
	# shellcheck disable=SC2086 # the words are arguments
	"${AS_USER[@]}" ./mishaps $1 <input >answers &
	server=$!
	exec 3>input 4<answers
	read -r _ <&4
	"${CATCH[@]}" "${@:2}" -p $server 2>said 3>&- &
	catcher=$!
	exec 5<said
	read -r line <&5
	same 'its first line' "tracewell: tracing process $server; Ctrl-C saves the trace" "$line"
}

slow_call() {
	local try tid

	for ((try = 0; try < ${TRIES:-1}; try++)); do
		attach "server ${REQUESTS:-1000}" --function handle_request --longer-than 900ms
		echo >&3
		read -r _ tid <&4
		cat <&5 | tee errors
		wait $catcher $server
		grep -q "caught a call of handle_request that took [0-9]\{4,\}\.[0-9]* ms, in thread $tid$" errors
		same 'the longest call' "$tid" \
			"$(tracewell report -i caught --view calls --function handle_request --csv |
				column duration_ns,tid | awk '$1 > 1e9 { print $2 }')"
	done
}

# A turn takes as much trace before the trigger as after it.
entry() {
	local bytes

	expect_said 0 'as it entered rare_event' --function rare_event -m 64K -- \
		taskset -c "${cpus[0]}" ./mishaps events 1
	same 'its instructions' '1 0' "$(instructions rare_event) $(instructions after_event)"
	bytes=$(tracewell info --csv -i caught | awk -F, '$1 == "trace bytes" { print $2 + 0 }')
	((bytes >= 56 * 1024))
	same 'the last call' 'main rare_event' "$(last calls symbol,target | tail -n1)"
}

several() {
	expect_said 0 'entered rare_event' --function rare_event --count 3 -m 64K ./mishaps events 5
	same catches '3 3' "$(grep -c 'as it entered' errors) $(tracewell branches --csv -i caught |
		column kind,to_symbol | grep -c '^call rare_event')"
}

# Each call sleeps for a quarter of a second.
recursion() {
	expect_said 0 'descend that took [0-9]{4}' --function descend --longer-than 0.9s ./mishaps recurse
}

abandoned_call() {
	expect_said 0 'caught the exit' --function leave_early --longer-than 900ms ./mishaps escape
}

hang() {
	rm -rf caught
	"${CATCH[@]}" --function block --longer-than 1ms ./mishaps block <input 2>said &
	exec 3>input
	tee errors <said | { grep -q 'next:' && echo >&3 && cat; }
	wait $!
	grep 'block that had not returned after' errors
	last stack symbol | grep -x block
}

# crash HOW TARGET STACK
crash() {
	expect_said 139 'caught SIGSEGV' -m 64K ./mishaps "$1"
	grep -qE "frame +${3%% *} +mishaps.c:[0-9]+" errors
	same 'the stack' "$2 $3" "$(last stack symbol | head -n3 | xargs)"
}

own_input_and_status() {
	rm -rf caught
	same 'output and status' 'hello 7' "$(echo hello | { "${CATCH[@]}" sh -c 'cat; exit 7' || echo $?; } | xargs)"
	expect_said 127 'cannot run ./none: No such file' ./none
}

ctrl_c() {
	attach 'server 0'
	kill -INT $catcher
	cat <&5 | tee errors
	wait $catcher || true
	grep -q "no trace" errors
	echo >&3
	wait $server
}

killed() {
	attach 'server 20' --function handle_request --count 100
	kill -STOP $catcher
	echo >&3
	until grep -q tw_caller_wait /proc/$server/task/*/wchan; do :; done
	kill -KILL $catcher
	same 'its last line' served "$(tail -n1 <&4)"
	wait $server
}

refusals() {
	expect_said 1 '  handle_request@mishaps' --function handle_reqest ./mishaps server
	grep -q "there is no function 'handle_reqest'; the nearest are" errors
	if grep ready errors; then false; fi
	expect_said 1 'only picks an implementation' --function memset ./mishaps server
	expect_said 1 "process 1 is another user's" -p 1
	expect_said 1 'more than you may lock' -m 1G true
	echo 3 >$PARANOID
	[[ $(status_of "${CATCH[@]}" true) == 0 ]] || grep 'needs CAP_PERFMON, or kernel.perf' errors
	echo 2 >$PARANOID
}

paranoid=$(<$PARANOID)
echo 2 >$PARANOID
check 'the one slow call of a threaded server that runs already' slow_call
check 'the entry of a function, with a full ring before it and nothing after' entry
check 'three entries in a row' several
check 'of recursive calls, the outermost is timed' recursion
check 'a call that longjmp() leaves is not slow' abandoned_call
check 'a call that hangs' hang
check 'a null call' crash null 0x0 'dispatch crash'
check 'a smashed return address' crash smash 0x44444444444444 'parse_header crash'
check "a launched program's input and status are its own" own_input_and_status
check 'Ctrl-C ends it, and not the program' ctrl_c
check 'if it is killed, even while it holds a thread, the program runs on' killed
check 'refusals name their cause' refusals
echo "$paranoid" >$PARANOID
finish
