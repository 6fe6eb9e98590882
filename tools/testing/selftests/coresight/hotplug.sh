#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# CPUs come and go around and during recordings.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

first=${cpus[0]} cpu=${cpus[-1]}
[[ $cpu != "$first" && -e /sys/devices/system/cpu/cpu$cpu/online ]] || unsuited 'CPU hotplug'

cycle() {
	online "$cpu" 0
	online "$cpu" 1
}

task_returns() {
	interrupt cycle -- -e cs_etm//u "$workload" "cpu=$cpu" a=500 "${PAUSE[@]}" "cpu=$cpu" b=700
	expect_counts perf.data "$cpu:a=500" "$cpu:b=700"
	expect_no_holes
}

# The loop is pushed off its CPU in mid-run.
task_is_evicted() {
	mkfifo started
	"${RECORD[@]}" -q -e cs_etm//u --per-thread "$workload" "cpu=$cpu" give=started \
		a=2000000 &
	: <started
	cycle
	wait $!
	same turns 2000000 "$(ticks)"
}

whole_cpu_ends() {
	watch_log
	interrupt cycle -- -e cs_etm//u -C "$first,$cpu" -m ,16M \
		"$workload" "cpu=$cpu" a=500 "${PAUSE[@]}" "cpu=$first" b=700
	logged "ends on CPU $cpu, which goes offline"
	expect_hole "CPU offline.*CPU $cpu"
	tracewell report --csv | grep -c -e '^500,tick_a,' -e '^700,tick_b,' | grep -x 2
	expect_exact "$cpu"
}

late_arrival() {
	local modules

	mapfile -t modules < <(grep -oE '^tracewell_(etm4|trbe)' /proc/modules)
	modprobe -r "${modules[@]}"
	online "$cpu" 0
	modprobe -a "${modules[@]}"
	[[ ! -e $PMU/cpu$cpu ]]
	# Twice, since a unit that still waits must also let its module go.
	modprobe -r "${modules[@]}"
	modprobe -a "${modules[@]}"
	online "$cpu" 1
	expect_exact "$cpu" "${sink_of[cpu]}"
}

check "a task's recording goes on when its CPU is back" task_returns
check 'a task that loses its CPU loses no trace' task_is_evicted
check "a whole CPU's recording ends with a mark, and the others go on" whole_cpu_ends
check 'a CPU that was offline when the modules loaded is traced' late_arrival
online "$cpu" 1
finish
