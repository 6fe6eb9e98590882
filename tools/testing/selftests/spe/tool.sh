#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tracewell finds planted false sharing, by the encoding that the driver put in the recording.
# shellcheck disable=SC2317 # check calls the functions

here=$(realpath "$(dirname "$0")")
# shellcheck source=tools/testing/selftests/lib/case.sh
. "$here/../lib/case.sh"
begin

[[ -d /sys/bus/event_source/devices/arm_spe_0 ]] || unsuited SPE
(($(nproc) > 1)) || unsuited 'two CPUs'

rows() { tracewell "$@" --csv | tr -d '\r' | tail -n +2; }

heads_the_report() {
	local line

	line=$(perf record -q --no-buildid --no-bpf-event -o perf.data \
		-e "arm_spe/load_filter=1,store_filter=1,jitter=1,$1/u" "$here/helpers/false-sharing")
	rows report --view cacheline >lines
	same 'the first line' "false,$line,2,2,0x0 0x8,crowded,count_crowded" \
		"$(head -1 lines | cut -d, -f7,8,11-15)"
	same 'its fields' $'stats.hits\nstats.misses' "$(head -1 lines | grep -o 'stats\.[a-z]*')"
	same 'the padded lines' $',1\n,1' "$(grep ,spacious, lines | cut -d, -f7,11)"
	rows report --view address >addresses
	same 'its addresses' $'crowded\ncrowded+0x8' "$(head -2 addresses | cut -d, -f13)"
}

uses_the_caps() {
	rows info | grep "^data-source encoding,.*,by the file's caps for arm_spe_"
}

check 'false sharing heads the report' heads_the_report pa_enable=0
check 'and by physical address too' heads_the_report pa_enable=1
check "the encoding is the caps'" uses_the_caps
finish
