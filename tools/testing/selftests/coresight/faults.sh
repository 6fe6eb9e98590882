#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# After each fault of the hardware the user is told, and the next recording is exact.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

command -v fault >/dev/null || unsuited "the virtual board's faults"
cpu=${cpus[-1]}
sink=${sink_of[cpu]}

# The log names a device as the firmware does.
node() { basename "$(realpath "$1/..")"; }
node_of() { node "/sys/bus/coresight/devices/$1"; }

# survives FAULT HOLE LINE [SINK]
survives() {
	watch_log
	fault "$1"
	"${RECORD[@]}" -q -e "cs_etm/${4:+@$4}/u" --per-thread "$workload" "cpu=$cpu" a=20000
	fault none
	expect_hole "$2"
	[[ ! $3 ]] || logged "$3"
	expect_exact "$cpu" "$4"
}

# The device is tried again by itself, and other recordings can have the path meanwhile.
recovers() {
	mend() {
		fault none
		sleep 1.5
		"${RECORD[@]}" -q -o other.data -e cs_etm//u --per-thread "$workload" "cpu=$cpu" a=3000
		tracewell report --csv -i other.data | grep '^3000,tick_a,'
	}

	fault "$1"
	interrupt mend -- -e cs_etm//u --per-thread "$workload" "cpu=$cpu" a=20000 "${PAUSE[@]}" b=700
	expect_hole 'device failure'
	tracewell report --csv | grep '^700,tick_b,'
}

loses_debug_midway() {
	# The log drops a line that repeats the last within 5 s, and the case before has this one.
	sleep 5
	watch_log
	interrupt fault "no-debug:$cpu" -- -e cs_etm//u --per-thread "$workload" "cpu=$cpu" a=700 \
		"${PAUSE[@]}" b=700
	expect_hole 'device failure'
	logged "CPU $cpu: firmware has withdrawn"
}

# Else each of these switches would keep interrupts off until the wait times out.
is_left_alone() {
	local naps trace=/sys/kernel/tracing tries

	read -ra naps <<<"$(printf 'nap %.0s' {1..100})"
	: >"$trace/trace"
	echo 1 >"$trace/events/tracewell/tracewell_path_enable/enable"
	fault "$1"
	"${RECORD[@]}" -q -e cs_etm//u --per-thread "$workload" "cpu=$cpu" "${naps[@]}"
	fault none
	echo 0 >"$trace/events/tracewell/tracewell_path_enable/enable"
	tries=$(grep -c tracewell_path_enable "$trace/trace")
	echo "$tries tries"
	((tries > 0 && tries < 50))
}

# The event is for a whole CPU, so that the sink runs when the fault comes.
stops_late() {
	"${RECORD[@]}" -q -e cs_etm//u -C "$cpu" fault "stuck-ready:$sink"
	expect_hole 'device failure'
	grep " $cpu 1\$" "/sys/bus/coresight/devices/$sink/trace_ids"
	fault none
	expect_exact "$cpu"
}

spurious() {
	local before

	before=$(interrupts)
	fault spurious-irq
	expect_exact "$cpu"
	fault none
	(($(interrupts) > before + 10))
}

capture_fails() {
	local devices=/sys/bus/coresight/devices

	echo 1 >"$devices/$sink/enable_sink"
	echo 1 >"$PMU/cpu$cpu/enable_source"
	fault stuck-flush
	echo 0 >"$PMU/cpu$cpu/enable_source"
	fault none
	same whole 0 "$(cat "$devices/$sink/capture_whole")"
	fault "debugger:$cpu"
	if echo 1 >"$PMU/cpu$cpu/enable_source"; then false; fi
	fault none
	echo 0 >"$devices/$sink/enable_sink"
	expect_exact "$cpu"
}

# fault_case NAME COMMAND...
fault_case() {
	check "$@"
	fault none
}

fault_case 'an ETM that never goes idle' survives "stuck-idle:$cpu" 'device failure' \
	"$(node "$PMU/cpu$cpu") timed out with TRCSTATR"
fault_case 'a debugger holds the ETM' survives "debugger:$cpu" 'device failure' \
	'claimed by an external debugger'
fault_case 'firmware withdraws debug' survives "no-debug:$cpu" 'device failure' \
	"CPU $cpu: firmware has withdrawn non-invasive debug"
fault_case 'it does so during a recording' loses_debug_midway
fault_case 'an ETM overflows' survives etm-overflow overflow ''
fault_case 'a recording goes on when its ETM does' recovers "stuck-idle:$cpu"
if [[ $sink == trbe* ]]; then
	fault_case 'a TRBE faults' survives "trbe-fault:$cpu" 'device failure' "$sink could not write"
	fault_case 'a recording goes on after that' recovers "trbe-fault:$cpu"
	fault_case 'spurious interrupts lose nothing' spurious
else
	fault_case 'a flush never ends' survives stuck-flush 'device failure' \
		"$(node_of "$sink") timed out with TMC_FFCR"
	fault_case 'a TMC is never ready' survives stuck-ready 'device failure' \
		"$(node_of "$sink") timed out with TMC_STS"
	fault_case 'a debugger holds the sink' survives "debugger:$sink" 'device failure' \
		'claimed by an external debugger'
	fault_case "an ETR's write fails" survives etr-write-error 'device failure' 'could not write'
	for etf in "${!reached_by[@]}"; do
		[[ $etf == tmc_etf* ]] || continue
		fault_case "$etf never flushes, as the sink" survives "stuck-flush:$etf" \
			'device failure' "$(node_of "$etf") timed out with TMC_FFCR" "$etf"
		fault_case "$etf is never ready, as a link" survives "stuck-ready:$etf" \
			'device failure' "$(node_of "$etf") timed out with TMC_STS"
	done
	fault_case 'an ETR that does not stop keeps its path until it does' stops_late
	fault_case 'a recording goes on when its sink does' recovers stuck-flush
	fault_case 'a sink that has failed is not tried at each switch' is_left_alone stuck-flush
	fault_case 'capture through sysfs tells of faults too' capture_fails
fi
finish
