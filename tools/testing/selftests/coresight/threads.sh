#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In the trace of a whole CPU, each branch belongs to the thread that took it.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

((${#cpus[@]} > 1)) || unsuited 'two CPUs'

# Both run the same file at the same addresses, so only the context packets tell them apart.
take_turns() {
	local cpu=${cpus[1]} first second expected

	mkfifo ready go ping pong end
	"$workload" "cpu=$cpu" give=ready take=go a=100 give=ping take=pong a=200 give=ping &
	first=$!
	"$workload" take=ready
	"$workload" "cpu=$cpu" give=ready take=ping b=1000 give=pong take=ping b=2000 give=end &
	second=$!
	"$workload" take=ready
	taskset -c "${cpus[0]}" "${RECORD[@]}" -e cs_etm//u -C "$cpu" "$workload" give=go take=end

	expected=$(printf '%s\n' "$first:a=300" "$second:b=3000" | sort -n | xargs)
	! perf_decodes || same "stock perf's counts" "$expected" "$(perf_counts perf.data tid)"
	same "tracewell's counts" "$expected" "$(tracewell_counts perf.data 4)"
}

check 'two threads that take turns on a CPU' take_turns
finish
