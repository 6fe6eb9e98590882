#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The caps keep their form, an administrator can replace the encoding, and perf records it.
# shellcheck disable=SC2317 # check calls the functions

# shellcheck source=tools/testing/selftests/lib/case.sh
. "$(dirname "$0")/../lib/case.sh"
begin

pmu=/sys/bus/event_source/devices/arm_spe_0
[[ -d $pmu ]] || unsuited SPE

origin=$(<$pmu/caps/encoding)
original=$(<$pmu/data_source)

longest() {
	for ((code = 0xff00; code < 0xff40; code++)); do
		printf '%#x=local-cluster+modified\n' "$code"
	done
}

caps_fit_perf() {
	longest >"$pmu"/data_source
	for cap in "$pmu"/caps/*; do
		mapfile lines <"$cap"
		same "lines of $cap" 1 ${#lines[@]}
		((${#lines[0]} <= 127))
	done
	same entries "$(longest)" "$(cat "$pmu"/caps/data_source_* | tr , '\n' | sort)"
}

perf_records_the_caps() {
	longest >"$pmu"/data_source
	perf record -q -B --no-bpf-event -m,64K -e arm_spe_0//u --per-thread -o perf.data true
	header=$(perf report --header-only -i perf.data | grep 'arm_spe_0 pmu capabilities')
	for cap in "$pmu"/caps/*; do
		read -r value <"$cap"
		[[ $header == *"${cap##*/}=$value"* ]]
	done
}

spelling_is_free() {
	printf '# mine\n 33 = L1D\n0X22=l2 + Modified ; 40=dram\n' >"$pmu"/data_source
	same description 0x21=l1d,0x22=l2+modified,0x28=dram "$(cat "$pmu"/caps/data_source_*)"
	same origin administrator "$(<"$pmu"/caps/encoding)"
}

refusal_is_whole() {
	echo 7=io >"$pmu"/data_source
	if printf '1=l1d\n2=l3-%s\n3=dram\n' $$ >"$pmu"/data_source; then false; fi
	dmesg | grep "arm_spe_0: .*'2=l3-$$'"
	{
		echo 1=l4 || true
		echo 2=l2 || true
	} >"$pmu"/data_source
	if head -c 5000 /dev/zero | tr '\0' , >"$pmu"/data_source; then false; fi
	same description 0x7=io "$(cat "$pmu"/caps/data_source_*)"
}

only_root_writes() {
	same mode 644 "$(stat -c %a "$pmu"/data_source)"
}

empty_line_restores() {
	echo 7=io >"$pmu"/data_source
	echo >"$pmu"/data_source
	[[ $(<"$pmu"/caps/encoding) != administrator ]]
	[[ $origin == administrator ]] || same description "$original" "$(<"$pmu"/data_source)"
}

check 'every cap is one line that perf keeps whole' caps_fit_perf
check 'perf copies the caps into its recording' perf_records_the_caps
check 'a description may be spelt freely' spelling_is_free
check 'a malformed description is refused whole, by its entry' refusal_is_whole
check 'only root can write one' only_root_writes
check "an empty line brings the table's encoding back" empty_line_restores
[[ $origin != administrator ]] || echo "$original" >$pmu/data_source
finish
