#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs_etm/autofdo/ traces a share of the time that its preset sets, and its pauses are no loss.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

cpu=${cpus[-1]}
TURNS=300000

# share PRESET: records the loop, and prints how many of its turns are in the file.
share() {
	"${RECORD[@]}" -q -e "cs_etm/autofdo,preset=$1/u" --per-thread "$workload" "cpu=$cpu" "a=$TURNS"
	ticks
}

presets() {
	local third rare

	third=$(share 1)
	expect_no_holes
	rare=$(share 4)
	expect_no_holes
	echo "of $TURNS turns, $third with preset 1 and $rare with preset 4"
	((third > TURNS / 10 && third < TURNS * 3 / 4))
	((rare > 0 && rare < third / 2))
}

stock_perf() {
	"${RECORD[@]}" -e cs_etm/autofdo,preset=3/u --per-thread "$workload" "cpu=$cpu" a=50000
	perf script --itrace=i1000il16 -F ip,sym,brstack >stacks
	grep -qE '(loop|tick)_a +0x' stacks
}

no_such_preset() {
	if "${RECORD[@]}" -e cs_etm/autofdo,preset=10/u true; then false; fi
	dmesg | tail | grep 'use 1 to 9'
}

check 'a higher preset keeps less, and none has holes' presets
check 'stock perf makes branch stacks of the bursts' stock_perf
check 'preset 10 is refused' no_such_preset
finish
