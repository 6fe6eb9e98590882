#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Recordings outlast a suspend in which every device loses power.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

# A real machine would wait for somebody to wake it.
if ! command -v fault >/dev/null || ! grep -qsF '[deep]' /sys/power/mem_sleep; then
	unsuited 'a virtual board that can suspend'
fi
boot_cpu=${cpus[0]} other=${cpus[-1]}

suspend() {
	local before

	before=$(</sys/power/suspend_stats/success)
	echo mem >/sys/power/state
	same suspends $((before + 1)) "$(</sys/power/suspend_stats/success)"
}

# keeps CPU PERF_ARGUMENT...
keeps() {
	interrupt suspend -- "${@:2}" "$workload" "cpu=$1" a=500 "${PAUSE[@]}" "cpu=$1" b=700
	expect_counts perf.data "$1:a=500" "$1:b=700"
	expect_no_holes
}

# The loop is frozen in mid-run, or while it waits for perf, which is frozen too.
busy_task() {
	mkfifo started
	"${RECORD[@]}" -q -e cs_etm//u --per-thread -m ,32K "$workload" give=started a=10000000 &
	: <started
	suspend
	wait $!
	same turns 10000000 "$(ticks)"
}

kernel_has_a_mark() {
	taskset -c "$boot_cpu" "${RECORD[@]}" -q -e cs_etm//k --per-thread -m ,64M \
		sh -c 'echo mem >/sys/power/state'
	expect_hole 'deep idle'
}

# The perf core ends a whole CPU's event when the suspend takes that CPU offline.
other_cpu_ends() {
	interrupt suspend -- -e cs_etm//u -C "$other" -m ,16M "$workload" "cpu=$other" a=500 \
		"${PAUSE[@]}"
	same turns 500 "$(ticks)"
	expect_hole "CPU offline.*CPU $other"
}

capture_goes_on() {
	local sink=/sys/bus/coresight/devices/${sink_of[other]}

	echo 1 >"$sink/enable_sink"
	echo user >"$PMU/cpu$other/levels"
	echo 1 >"$PMU/cpu$other/enable_source"
	suspend
	"$workload" "cpu=$other" a=200000
	echo 0 >"$PMU/cpu$other/enable_source"
	echo user kernel >"$PMU/cpu$other/levels"
	echo 0 >"$sink/enable_sink"
	(($(wc -c <"/dev/${sink_of[other]}") > 400000))
}

spe_goes_on() {
	interrupt suspend -- -e arm_spe//u -c 4096 -C "$boot_cpu" \
		"$workload" "cpu=$boot_cpu" "${PAUSE[@]}" b=300000
	tracewell report --csv | grep -E '^[0-9]{2,},(loop|tick)_b,'
}

check "a task's recording" keeps "$other" -e cs_etm//u
for sink in "${!reached_by[@]}"; do
	[[ ,${reached_by[$sink]}, != *,$boot_cpu,* ]] ||
		check "the boot CPU's, into $sink" \
			keeps "$boot_cpu" -e "cs_etm/@$sink/u" -C "$boot_cpu" -m ,16M
done
check 'a task that is busy loses no trace' busy_task
check "the kernel's way into the suspend is a marked hole" kernel_has_a_mark
check "another CPU's recording ends with a mark" other_cpu_ends
[[ ${sink_of[other]} == trbe* ]] || check 'capture through sysfs' capture_goes_on
[[ ! -d /sys/bus/event_source/devices/arm_spe_0 ]] || check SPE spe_goes_on
check 'the next recording is exact' expect_exact "$other"
finish
