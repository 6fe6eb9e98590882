#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With no option, a plain user's program waits for perf or for its turn, and so loses no trace.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

PARANOID=/proc/sys/kernel/perf_event_paranoid
USERS=(60001 60002 60003)
chmod 777 .
mkdir -m 777 "${USERS[@]}"

# as USER COMMAND...: in a folder of that user's own.
as() {
	(cd "$1" && exec setpriv --reuid "$1" --regid "$1" --clear-groups env HOME="$PWD" "${@:2}")
}

record() { as "$1" "${RECORD[@]}" -q -e cs_etm//u "${@:2}"; }

# expect_whole USER TURNS
expect_whole() (
	cd "$1"
	expect_no_holes
	if grep '^lost records,' info.csv; then false; fi
	same turns "$2" "$(ticks)"
)

tight_loop() {
	record 60001 "$workload" a=2000000
	expect_whole 60001 2000000
}

# at_once TURNS STEP: none starts before all are being recorded.
at_once() {
	local user

	for user in "${USERS[@]}"; do
		rm -f "ready-$user" "go-$user"
		mkfifo -m 666 "ready-$user" "go-$user"
		record "$user" "$workload" "give=../ready-$user" "take=../go-$user" "$2" &
	done
	for user in "${USERS[@]}"; do : <"ready-$user"; done
	for user in "${USERS[@]}"; do : >"go-$user"; done
	for user in "${USERS[@]}"; do wait -n; done
	for user in "${USERS[@]}"; do expect_whole "$user" "$1"; done
}

crowd() {
	local four=("${cpus[@]:0:4}")

	taskset -pc "$(IFS=, && echo "${four[*]}")" $BASHPID
	record 60001 "$workload" crowd=16 a=200000
	expect_whole 60001 3200000
}

slow_reader() {
	record 60001 -o - "$workload" a=1000000 | "$workload" slow-copy >60001/perf.data
	expect_whole 60001 1000000
	grep '^waited for perf,.*-m,SIZE' 60001/info.csv
}

# On one CPU, perf runs only while a real-time task waits.
waits_show() {
	taskset -c "${cpus[0]}" "${RECORD[@]}" -q -e cs_etm//u -m ,32K chrt -f 1 "$workload" a=30000
	expect_no_holes
	tracewell export --format chrome | grep -cF '[waiting for perf]'
	perf_decodes || return 0
	# A turn has four instructions, so an odd period samples them all.
	perf report --stdio --itrace=i1001i --sort symbol 2>&1 | tee shown
	grep loop_a shown
	if grep -E 'AUX data|chunks|Lost Samples: [1-9]|CS ETM: ' shown; then false; fi
}

# last_burst PERF_ARGUMENT...: the whole run fits in the sink's buffer, but a moment of it fills the ring.
last_burst() {
	local turns

	for turns in 13000 16000 19000; do
		taskset -c "${cpus[0]}" "${RECORD[@]}" -q -e cs_etm//u -m ,8K "$@" "$workload" a=$turns
		expect_whole . $turns
	done
}

# The threads share two CPUs, so that they often follow each other with no word to the driver.
container() {
	taskset -pc "${cpus[0]},${cpus[-1]}" $BASHPID
	cd 60001
	unshare --pid --fork --mount-proc setpriv --reuid 60001 --regid 60001 --clear-groups \
		env HOME="$PWD" "${RECORD[@]}" -q -e cs_etm//u "$workload" threads=6 | sort >ran
	expect_no_holes
	grep "^threads from,perf's switch records" info.csv
	same 'turns of each thread' "$(<ran)" \
		"$(tracewell report --csv --sort thread,symbol | column count,tid,symbol |
			awk '$3 == "tick_a" { print $2, $1 }' | sort)"
}

paranoid=$(<$PARANOID)
echo 2 >$PARANOID
check 'a tight loop' tight_loop
check 'three users who are busy at once' at_once 2000000 a=2000000
check 'three users who mostly sleep' at_once 200000 naps=200
check '16 busy processes on four CPUs' crowd
check 'a reader that writes to a slow disk' slow_reader
check 'the timeline draws the waits, and stock perf reports no loss' waits_show
# A TRBE writes to the ring itself, and interrupts in time.
if [[ ${sink_of[cpus[0]]} != trbe* ]]; then
	check 'a burst that runs into the exit' last_burst
	check 'the same with --per-thread' last_burst --per-thread
fi
check 'each thread in a PID namespace, under its ID there' container
echo "$paranoid" >$PARANOID
finish
