#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A loop whose trace is larger than the sink and the ring comes back whole.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

((${#cpus[@]} > 1 && ${#cpus[@]} <= NR_IDS)) || unsuited '2 to 111 CPUs'
cpu=${cpus[-1]}

expect_whole() {
	same turns "$1" "$(ticks)"
	expect_no_holes
}

counter() { cat "/sys/bus/coresight/devices/$1/$2"; }

# An ETF holds milliseconds of a free-running loop, and the manual promises no more. So there the loop
# is paced, and the filter keeps the waits of the pacing out of the trace.
one_thread() {
	local before how=("$workload" a=600000)

	before=$(counter "$1" bytes_delivered)
	taskset -pc "${reached_by[$1]##*,}" $BASHPID
	[[ $1 != tmc_et[bf]* ]] ||
		how=(--filter "filter loop_a / tick_a @ $workload" "$workload" paced=600000)
	"${RECORD[@]}" -e "cs_etm/@$1/u" --per-thread -m ,512K "${how[@]}"
	expect_whole 600000
	(($(counter "$1" bytes_delivered) - before > 600000))
}

busy_cpus() {
	local four=("${cpus[@]:0:4}")

	taskset -pc "$(IFS=, && echo "${four[*]}")" $BASHPID
	"${RECORD[@]}" -e cs_etm//u "$workload" together=500000
	expect_whole $((${#four[@]} * 500000))
}

# Stock perf starts afresh at each piece, so it counts right only if each has its sync points.
# The rings are small enough to cut the loops. A shared sink takes twice the trace of a TRBE.
pieces() {
	local one=${cpus[0]} ring=64K

	[[ ${sink_of[cpu]} != trbe* ]] || ring=32K
	taskset -c "$one,$cpu" "${RECORD[@]}" -e cs_etm//u -m ",$ring" "$workload" together=8000
	expect_no_holes
	expect_counts perf.data "$one:a=8000" "$cpu:a=8000"
}

# The loop after the pause runs on a ring that the reader has emptied.
stopped_reader() {
	local perf

	[[ -p fifo ]] || mkfifo fifo
	"${RECORD[@]}" -e cs_etm//u --per-thread -m ,128K "$workload" "cpu=$cpu" \
		give=fifo take=fifo a=200000 give=fifo take=fifo b=700 &
	perf=$!
	: <fifo
	kill -STOP "$perf"
	: >fifo
	: <fifo
	kill -CONT "$perf"
	until (($(stat -c %s perf.data) > 100000)); do sleep 0.1; done
	sleep 0.5
	: >fifo
	wait "$perf"
	(($(ticks) < 200000))
	expect_hole 'slow reader'
	tracewell report --csv | grep '^700,tick_b,'
}

for sink in $(distinct_sinks); do
	check "one busy thread, into $sink" one_thread "$sink"
done
check 'busy CPUs, all at once' busy_cpus
check 'stock perf decodes every piece' pieces
check 'a stopped reader leaves a hole, and the recording goes on' stopped_reader
finish
