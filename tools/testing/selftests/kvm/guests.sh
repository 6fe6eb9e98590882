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

check "the host's user space alone, by both decoders" perf_agrees
if [[ $(<$PMU/format/contextid) == config:15 ]]; then
	check 'the host with its kernel, and no guest' only_the_host 2 H
	check 'two guests and their host' exact . 2 GH --kcore
	check 'with no image, guests are gaps' gaps_without_an_image
	check 'a guest and its host, with no context IDs' exact . 1 GH --per-thread
	check 'guests alone' exact guest 2 G
	check "guests' user space alone" exact guest,0 2 uG
else
	check 'the host with its kernel, and no guest' only_the_host 2 H --kcore
	check 'without VHE, asking for guests gives the host alone' only_the_host 1 GH --per-thread
fi
finish
