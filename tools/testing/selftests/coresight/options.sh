#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each option shows in the packets, and leaves a loop's count exact.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

cpu=${cpus[-1]}
COUNT=1000

# The packets are dumped beside the decoding, as perf is slow to start.
record() {
	taskset -c "$cpu" "${RECORD[@]}" -e "$1" --per-thread "${@:2}" "$workload" "a=$COUNT"
	perf report -i perf.data -D >packets &
	dump=$!
}

# The filter leaves only the loop, whose packets can be counted.
record_loop() {
	record "cs_etm/$1/u" --filter "filter loop_a / tick_a @ $workload"
	expect_counts perf.data "$cpu:a=$COUNT"
	wait "$dump"
}

# expect_packets PATTERN LEAST [MOST]
expect_packets() {
	local found

	found=$(grep -cE "$1" packets || (($? == 1)))
	echo "$found packets match $1"
	((found >= $2 && found <= ${3-found}))
}

plain() {
	record_loop ''
	expect_packets 'I_TIMESTAMP|I_CCNT|CID=|VMID=' 0 0
	# One for each return, and some for interrupts.
	expect_packets I_ADDR "$COUNT" $((2 * COUNT - 1))
}

# option OPTIONS PATTERN LEAST [MOST]
option() {
	record_loop "$1"
	expect_packets "${@:2}"
}

kernel() {
	record cs_etm//k
	wait "$dump"
	expect_packets I_ATOM 1000
	expect_packets 'Addr=0xFFFF' 100
	expect_packets 'I_ADDR_CTXT.*EL0' 0 0
}

check 'no option' plain
check timestamp option timestamp I_TIMESTAMP 1
check contextid option contextid 'CID=|VMID=' 1
check cycacc option cycacc I_CCNT 1
[[ ! -e $PMU/format/cc_threshold ]] ||
	check cc_threshold option cycacc,cc_threshold=0x123 'CC_THRESHOLD=0x123' 1
check retstack option retstack I_ADDR 1 $((COUNT / 2))
check branch_broadcast option branch_broadcast I_ADDR $((3 * COUNT - 1))
check 'the kernel alone' kernel
finish
