#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Guests loop at the addresses of the host's own loop and of its vectors. Each branch must come back
# on its own thread, level and machine, or not at all.
# shellcheck disable=SC2317 # check calls the functions
here=$(realpath "$(dirname "$0")")
# shellcheck source=tools/testing/selftests/lib/case.sh
. "$here/../lib/case.sh"
begin

PMU=/sys/bus/event_source/devices/cs_etm
[[ -e /dev/kvm && -e $PMU/cpu0 ]] || unsuited 'KVM and a trace unit'
read -r vectors _ < <(grep -m1 ' vectors$' /proc/kallsyms)
cp "$here/helpers/monitor" .
mkfifo control ack
export LC_ALL=C

# record GUESTS MODIFIERS [OPTION...]
record() {
	rm -rf perf.data
	perf record -q --no-buildid --no-bpf-event --delay=-1 --control=fifo:control,ack \
		-e "cs_etm//$2" "${@:3}" ./monitor "$1" "$vectors" guest.elf >ran
}

# decode [OPTION...]: counts the rows that leave or reach a loop's page, or are not the host's.
decode() {
	local pages

	pages=$(cut -d, -f4 ran | sed 's/...$//' | sort -u | paste -sd'|')
	tracewell branches --csv "$@" 2>errors | grep -E ",(guest|),[01],|,($pages)...," |
		cut -d, -f4-9,12 | sort | uniq -c >rows
	cat errors
	if grep -E 'unknown machine|bad packet|overflow|wrapped' errors; then false; fi
}

# expect_loops PATTERN: of the loops that ran, these are exact, and the others are absent.
expect_loops() {
	same 'taken branches' "$(grep -E "$1" ran | sort)" "$(
		sed -n 's/ *\([0-9]*\) \(.*\),cond,\(.*\),$/\2,\3 \1/p' rows |
			grep -F "$(cut -d, -f4,5 ran | cut -d' ' -f1)" | sort
	)"
}

exact() {
	record "${@:2}"
	decode --guestvmlinux guest.elf
	expect_loops "$1"
}

# Of the recording before.
gaps_without_an_image() {
	decode
	expect_loops host
	same "the guests' rows" "$(grep guest ran | cut -d, -f1-3 | sed 's/$/,gap/' | sort)" \
		"$(grep -E 'guest,.,(gap|cond|jump|call|return|eret)' rows | awk '{ print $2 }' |
			cut -d, -f1-4 | sort -u)"
}

only_the_host() {
	exact host "$@"
	same 'rows of a guest, or of its context ID' '' "$(sed -nE '/,guest,| 1,/p' rows)"
}

# perf drops a branch that an interrupt follows.
perf_agrees() {
	local from to taken found

	only_the_host 2 uH
	IFS=', ' read -r _ _ _ from to taken < <(grep host ran)
	found=$(perf script --itrace=b -F ip,addr | grep -c " ${from#0x} => *${to#0x}$")
	echo "stock perf found $found of twice $taken"
	((found <= 2 * taken && found * 100 >= 2 * taken * 98))
}

# The pack of a capture of every CPU. The monitor's requests to perf are answered here.
captured() {
	local devices=/sys/bus/coresight/devices source

	echo 1 >$devices/tmc_etr0/enable_sink
	taskset -c 0 ./monitor 1 "$vectors" guest.elf >ran &
	source=$PMU/cpu0
	echo "$1" >$source/levels
	for on in 1 0; do
		read -r _ <&3
		echo $on >$source/enable_source
		((on)) || tracewell pack tmc_etr0 --program monitor
		echo ack >&4
	done 3<>control 4<>ack
	wait $!
	echo user kernel >$source/levels
	echo 0 >$devices/tmc_etr0/enable_sink
}

capture_has_only_the_host() {
	rm -rf perf.data
	captured user
	decode
	expect_loops host
	same 'rows of a guest' '' "$(sed -n /,guest,/p rows)"
}

capture_has_guests_if_asked() {
	rm -rf perf.data
	captured 'user kernel guest'
	tracewell info --csv | grep '^guest on thread,'
}

check "the host's user space alone, by both decoders" perf_agrees
if [[ $(<$PMU/format/contextid) == config:15 ]]; then
	check 'the host with its kernel, and no guest' only_the_host 2 H
	check 'two guests and their host' exact . 2 GH --kcore
	check 'with no image, guests are gaps' gaps_without_an_image
	check 'a guest and its host, with no context IDs' exact . 1 GH --per-thread
	check "both machines' user space, as perf 7 asks, is the host's alone" only_the_host 2 uGH -a
	check 'the same with the kernel and a filter' only_the_host 1 GH --filter 'filter host_loop @ monitor'
	check 'guests alone' exact guest 2 G
	check "guests' user space alone" exact guest,0 2 uG
else
	check 'the host with its kernel, and no guest' only_the_host 2 H --kcore
	check 'without VHE, asking for guests gives the host alone' only_the_host 1 GH --per-thread
fi
if [[ -e /dev/tmc_etr0 ]]; then
	check 'a capture leaves guests out' capture_has_only_the_host
	[[ $(<$PMU/format/contextid) != config:15 ]] ||
		check 'a capture has guests if it is asked' capture_has_guests_if_asked
fi
finish
