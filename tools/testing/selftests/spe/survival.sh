#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sampling outlasts hotplug, and where the machine has them, deep idle and the board's faults.
# shellcheck disable=SC2317 # check calls the functions
here=$(realpath "$(dirname "$0")")
# shellcheck source=tools/testing/selftests/lib/case.sh
. "$here/../lib/case.sh"
begin

cpu=$(($(nproc) - 1))
[[ -d /sys/bus/event_source/devices/arm_spe_0 && $cpu -gt 0 ]] || unsuited 'SPE on two CPUs'
taskset -pc 0 $$ >/dev/null
export -f online deep_idles await_deep_idle

# The loop has over 300 samples at this period.
LOOP="$here/../coresight/helpers/workload cpu=$cpu a=300000"

# record SCRIPT PERF_OPTION...
record() {
	perf record -q -B --no-bpf-event -e arm_spe//u -c 4096 "${@:2}" -- bash -ec "$1"
}

samples() {
	tracewell report --csv | awk -F, '$2 ~ /^(loop|tick)_a$/ { n += $1 } END { print n + 0 }'
}

expect_sampled() {
	local found

	found=$(samples)
	echo "$found samples"
	((found > 200))
}

expect_whole() {
	record "$@"
	expect_sampled
	expect_no_holes
}

whole_cpu_ends() {
	watch_log
	record "$LOOP; online $cpu 0; online $cpu 1" -C "$cpu"
	expect_sampled
	expect_hole 'CPU offline'
	logged "ends on CPU $cpu, which goes offline"
	expect_whole "$LOOP" -C "$cpu"
}

late_arrival() {
	modprobe -r tracewell-spe
	online "$cpu" 0
	modprobe tracewell-spe
	online "$cpu" 1
	expect_whole "$LOOP" -C "$cpu"
}

buffer_faults() {
	watch_log
	fault "spe-fault:$cpu"
	record "$LOOP; sleep 2; $LOOP" -C "$cpu"
	fault none
	expect_hole 'device failure'
	logged "SPE buffer fault on CPU $cpu"
	expect_sampled
	expect_whole "$LOOP" -C "$cpu"
}

# The perf core would disable a truncated event when its task sleeps.
task_outlasts_fault() {
	fault "spe-fault:$cpu"
	mkfifo fifo
	(: <fifo && sleep 2 && : >fifo) &
	record "exec $LOOP give=fifo take=fifo b=300000"
	fault none
	expect_hole 'device failure'
	tracewell report --csv | grep -E ',(loop|tick)_b,'
}

spurious() {
	local before

	before=$(interrupts)
	fault spurious-irq
	expect_whole "$LOOP" -C "$cpu"
	fault none
	(($(interrupts) > before + 10))
}

check "a whole CPU's recording ends with a mark when it goes offline" whole_cpu_ends
check 'a CPU that was offline when the module loaded is sampled' late_arrival
online "$cpu" 1
if (($(deep_idles "$cpu"))); then
	check 'sampling goes on after deep idle' expect_whole "await_deep_idle $cpu; $LOOP" -C "$cpu"
fi
if command -v fault >/dev/null; then
	check 'a fault of the buffer is a marked hole, and sampling goes on' buffer_faults
	check 'a task that sleeps after a fault is sampled again' task_outlasts_fault
	check 'spurious interrupts lose nothing' spurious
	fault none
fi
finish
