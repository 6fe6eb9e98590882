#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A loop comes back with exactly its count, in each mode of recording and on each sink.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

((${#cpus[@]} > 1 && ${#cpus[@]} <= NR_IDS)) || unsuited '2 to 111 CPUs'
one=${cpus[0]} other=${cpus[-1]}

per_thread() {
	local cpu=${reached_by[$1]##*,}

	taskset -c "$cpu" "${RECORD[@]}" -e "cs_etm/@$1/u" --per-thread "$workload" a=1000 nap b=501
	expect_counts perf.data "$cpu:a=1000" "$cpu:b=501"
}

# perf keeps off the traced CPU, so that there is little to decode.
one_cpu() {
	local cpu=${reached_by[$1]##*,} elsewhere=$one start

	((cpu != one)) || elsewhere=$other
	# An old perf sees only the mappings that are made on the traced CPU.
	[[ $(perf version) == *' '@(5.|6.[0-6].)* ]] && start=$cpu || start=$elsewhere
	taskset -c "$start" "${RECORD[@]}" -e "cs_etm/@$1/u" -C "$cpu" \
		"$workload" "cpu=$elsewhere" b=99 "cpu=$cpu" a=1002
	expect_counts perf.data "$cpu:a=1002"
}

two_cpus() {
	"${RECORD[@]}" -e cs_etm//u "$@" "$workload" "cpu=$one" a=1003 "cpu=$other" b=504 a=5
	expect_counts perf.data "$one:a=1003" "$other:a=5" "$other:b=504"
}

children() {
	"${RECORD[@]}" -e cs_etm//u "$workload" "cpu=$one" fork a=300 "cpu=$other" fork b=200
	expect_counts perf.data "$one:a=600" "$other:b=800"
}

snapshot() {
	"${RECORD[@]}" -e cs_etm//u --per-thread --snapshot=e "$workload" "cpu=$other" a=700 nap a=7
	expect_thread_counts perf.data "$other:a=707"
}

snapshot_keeps_the_newest() {
	local decoder counts

	"${RECORD[@]}" -e cs_etm//u --per-thread --snapshot=e -m ,64K \
		"$workload" "cpu=$other" b=300000 nap a=800
	for decoder in $(perf_decodes && echo perf) tracewell; do
		counts=$("${decoder}_counts" perf.data)
		same "$decoder's count" a=800 "$(grep -o 'a=[0-9]*' <<<"$counts")"
		[[ $counts != *b=300000 ]]
	done
}

range_filter() {
	"${RECORD[@]}" -e cs_etm//u --per-thread \
		--filter "filter loop_b / tick_b @ $workload" \
		"$workload" "cpu=$other" a=100 b=600 nap a=100 b=9
	expect_thread_counts perf.data "$other:b=609"
}

# The state must outlast a sleep and a move, both when started and when stopped.
start_and_stop() {
	"${RECORD[@]}" -e cs_etm//u \
		--filter "start start_mark @ $workload, stop stop_mark @ $workload" "$@" \
		"$workload" "cpu=$one" b=1 nap b=1 start a=10 nap a=200 "cpu=$other" a=3000 \
		stop b=1 nap b=1 start a=4
	expect_thread_counts perf.data "$one:a=210" "$other:a=3004"
}

for sink in $(distinct_sinks); do
	check "per thread, into $sink" per_thread "$sink"
	check "one CPU, into $sink" one_cpu "$sink"
done
check 'per CPU, following a task' two_cpus
check 'system-wide' two_cpus -a
check 'inherited by children and grandchildren' children
check 'a snapshot' snapshot
check 'a snapshot of a ring that wrapped has the newest trace' snapshot_keeps_the_newest
check 'a range filter' range_filter
check 'start and stop filters' start_and_stop --per-thread
check 'start and stop filters, with an event for each CPU' start_and_stop
finish
