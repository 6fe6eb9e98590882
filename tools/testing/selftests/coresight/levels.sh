#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A recording has the levels that it asks for, and only what its user may see.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

PARANOID=/proc/sys/kernel/perf_event_paranoid
cpu=${cpus[-1]}
kernel_el=1
cmp -s "$PMU"/format/contextid{,2} && kernel_el=2
chmod 777 .

as_user() { setpriv --reuid 60001 --regid 60001 --clear-groups env HOME="$PWD" "$@"; }

known_loop() {
	local pid

	# shellcheck disable=SC2016 # the inner shell expands these
	"${RECORD[@]}" -e cs_etm//u sh -c 'echo $$ >pid && exec "$@"' sh "$workload" "cpu=$cpu" a=1234
	pid=$(<pid)
	expect_counts perf.data "$cpu:a=1234"
	same 'thread, level and machine' "$pid 0 host" \
		"$(sed -n '1p; /,tick_a,/p' perf.data.csv | column tid,el,machine | sort -u)"
}

# levels MODIFIERS LEVEL...: the trace has just these.
levels() {
	taskset -c "$cpu" "${RECORD[@]}" -e "cs_etm//$1" --per-thread "$workload" a=10
	# The kernel's code is not at hand, so of its trace only the gaps decode.
	even_if_unusable tracewell branches --csv >rows
	same levels "${*:2}" "$(cut -d, -f6 rows | grep -x '[0-3]' | sort -u | xargs)"
}

unprivileged() {
	rm -f perf.data*
	as_user taskset -c "$cpu" "${RECORD[@]}" -e cs_etm// "$workload" a=300 nap a=21
	chown 0 perf.data
	expect_counts perf.data "$cpu:a=321"
	perf report -D >packets
	grep -q Addr=0x0000 packets
	if grep -m3 -E 'Addr=0xFF|AArch64,EL[12]' packets; then false; fi
}

guests_alone() {
	if as_user "${RECORD[@]}" -e cs_etm//uG --per-thread -o refused true; then false; fi
	dmesg | tail | grep 'tracing guests needs'
}

container() {
	unshare --pid --fork --mount-proc "${RECORD[@]}" -e cs_etm//u "$workload" "cpu=$cpu" a=432
	same "tracewell's counts" "$cpu:a=432" "$(tracewell_counts perf.data)"
	perf report -D >packets
	grep -q I_ATOM packets
	if grep -m3 -E 'CID=|VMID=' packets; then false; fi
}

paranoid=$(<$PARANOID)
echo 2 >$PARANOID
check 'a loop has its count, on its thread, at EL0, on the host' known_loop
check 'u is EL0 alone' levels u 0
check "k is EL$kernel_el alone" levels k "$kernel_el"
check 'uk is both' levels uk 0 "$kernel_el"
check 'an unprivileged user gets no kernel address' unprivileged
check 'an unprivileged user cannot record guests' guests_alone
check 'in a PID namespace, perf records with no context packets' container
echo "$paranoid" >$PARANOID
finish
