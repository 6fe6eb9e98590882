#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A program that sleeps and wakes keeps its trace, though its CPU has lost power meanwhile.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

cpu=${cpus[-1]}
((${#cpus[@]} > 1 && $(deep_idles "$cpu"))) || unsuited 'two CPUs, and a deep idle state'
# Only the workload wakes that CPU.
taskset -pc "${cpus[0]}" $$ >/dev/null
STEPS=("$workload" "cpu=$cpu" a=500 "${PAUSE[@]}" b=700)

keeps() {
	interrupt await_deep_idle "$cpu" -- "$@" "${STEPS[@]}"
	expect_counts perf.data "$cpu:a=500" "$cpu:b=700"
	expect_no_holes
}

# The kernel's trace can outrun perf meanwhile, so the second loop waits for an empty ring.
kernel_has_marks() {
	rest() {
		await_deep_idle "$cpu"
		await_reader
	}

	mkfifo control ack
	interrupt rest -- --control fifo:control,ack -e cs_etm//uk -C "$cpu" -m ,16M "${STEPS[@]}"
	expect_hole 'deep idle'
	tracewell report --csv | grep '^700,tick_b,'
}

capture_goes_on() {
	local sink=${sink_of[cpu]}

	echo 1 >"/sys/bus/coresight/devices/$sink/enable_sink"
	echo user >"$PMU/cpu$cpu/levels"
	echo 1 >"$PMU/cpu$cpu/enable_source"
	await_deep_idle "$cpu"
	"$workload" "cpu=$cpu" a=200000
	echo 0 >"$PMU/cpu$cpu/enable_source"
	echo user kernel >"$PMU/cpu$cpu/levels"
	echo 0 >"/sys/bus/coresight/devices/$sink/enable_sink"
	(($(wc -c <"/dev/$sink") > 400000))
}

# Its sink must not wait for the CPU that has gone to sleep, nor be read from the other afterwards.
moves_away() {
	interrupt await_deep_idle "$cpu" -- -e cs_etm//u "$@" \
		"$workload" "cpu=$cpu" a=500 "cpu=${cpus[0]}" "${PAUSE[@]}" b=700 nap
	expect_counts perf.data "${cpus[0]}:b=700" "$cpu:a=500"
	expect_no_holes
}

check 'a recording of the task' keeps -e cs_etm//u
for sink in $(distinct_sinks); do
	[[ ,${reached_by[$sink]}, != *,$cpu,* ]] ||
		check "a recording of the whole CPU, into $sink" keeps -e "cs_etm/@$sink/u" -C "$cpu" -m ,16M
done
check 'a task that leaves its CPU to sleep' moves_away
check "the kernel's way into idle is a marked hole" kernel_has_marks
if [[ ${sink_of[cpu]} != trbe* && -w $PMU/cpu$cpu/enable_source ]]; then
	check 'capture through sysfs' capture_goes_on
fi
finish
