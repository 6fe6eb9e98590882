#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tracewell ids shows who holds which ID, and tracewell pack makes a recording of a sysfs capture.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/coresight/lib/perf.sh
. "$(dirname "$0")/lib/perf.sh"

((${#cpus[@]} > 2 && ${#cpus[@]} <= NR_IDS)) || unsuited '3 to 111 CPUs'
bus=/sys/bus/coresight/devices
one=${cpus[1]} other=${cpus[2]} sink=${sink_of[one]}
[[ ${sink_of[other]} == "$sink" ]] || unsuited 'a sink that two CPUs share'
taskset -pc "${cpus[0]}" $$ >/dev/null
cp "$(command -v tracewell)" tracewell
mkfifo fifo

as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
csv() { "$@" --csv | tr -d '\r' | tail -n +2; }
id_of() { printf '%#x' "$(awk -v cpu="$1" '$2 == cpu { print $1 }' "$bus/$sink/trace_ids")"; }

# refused WORDS COMMAND...
refused() {
	local status=0

	"${@:2}" 2>errors || status=$?
	cat errors
	((status == 1 || status == 2))
	grep -F -- "$1" errors
}

start() {
	echo 1 >"$bus/$sink/enable_sink"
	for cpu in "$one" "$other"; do
		echo user >"$PMU/cpu$cpu/levels"
		echo 1 >"$PMU/cpu$cpu/enable_source"
	done
}

stop() {
	for cpu in "$one" "$other"; do
		echo 0 >"$PMU/cpu$cpu/enable_source"
		echo user kernel >"$PMU/cpu$cpu/levels"
	done
	echo 0 >"$bus/$sink/enable_sink"
}

lists_a_capture() {
	same 'at rest' '' "$(csv tracewell ids)"
	start
	same rows "$(printf "$sink,%s,1,sysfs\n" "$(id_of "$one"),$one" "$(id_of "$other"),$other")" \
		"$(csv tracewell ids)"
	same 'for a user' "$sink,$(id_of "$one"),$one,1," "$(csv as_nobody ./tracewell ids | sed -n 1p)"
}

packs_an_exited_program() {
	start
	"$workload" "cpu=$one" a=1003 "cpu=$other" b=504 a=5
	stop
	tracewell pack "$sink" --program "$workload"
	expect_counts perf.data "$one:a=1003" "$other:a=5" "$other:b=504"
	same mode 600 "$(stat -c %a perf.data)"
	expect_no_holes
}

# Reading the device ends the capture, and the dump is of that one.
packs_a_running_program() {
	start
	"$workload" "cpu=$other" b=321 give=fifo take=fifo &
	local pid=$!
	: <fifo
	cat "/dev/$sink" >dump
	cp perf.data earlier
	chmod 644 perf.data
	tracewell pack "/dev/$sink" -i dump
	same mode 600 "$(stat -c %a perf.data)"
	: >fifo
	cmp earlier perf.data.old
	expect_counts perf.data "$other:b=321"
	same thread "321,$pid,workload" \
		"$(csv tracewell report -s sym,thread | awk -F, '$2 == "tick_b"' | cut -d, -f1,6,8)"
}

names_the_kernel() {
	start
	echo 0 >"$PMU/cpu$one/enable_source"
	echo kernel >"$PMU/cpu$one/levels"
	echo 1 >"$PMU/cpu$one/enable_source"
	stop
	tracewell pack "$sink"
	perf script --show-mmap-events --itrace=i1000000000i -F event >maps
	grep -F "[0x$(awk '$3 == "_stext" { print $1; exit }' /proc/kallsyms)(" maps |
		grep -F "<$(perf buildid-list -k)>"
	grep -F '[tracewell_coresight]' maps
}

marks_a_hole() {
	local size

	size=$(<"$bus/$sink/buffer_size")
	getconf PAGESIZE >"$bus/$sink/buffer_size"
	start
	"$workload" "cpu=$one" a=100000
	stop
	echo "$size" >"$bus/$sink/buffer_size"
	tracewell pack "$sink" --program "$workload" 2>errors
	grep 'lost trace' errors
	even_if_unusable tracewell info | grep '^wrapped buffer'
	perf script --itrace=i1000000000i -F event 2>&1 | grep 'AUX data lost'
}

refuses_bad_input() {
	cp perf.data earlier
	head -c 100 dump >short
	refused "no sink 'etm0'" tracewell pack etm0
	refused 'cut short' tracewell pack "$sink" -i short
	refused 'perf.data file already' tracewell pack "$sink" -i earlier
	refused 'is the input' tracewell pack "$sink" -i dump -o dump
	refused 'no fixed address' tracewell pack "$sink" --program /bin/sh
	refused 'not an Arm program' tracewell pack "$sink" --program dump
	cmp earlier perf.data
}

start_watch() {
	: >watched
	tracewell ids --watch --csv -n 0.2 >watched &
	watcher=$!
	until [[ -s watched ]]; do
		kill -0 "$watcher"
		sleep 0.1
	done
}

# watched PID: its IDs in its first row; then its sums of taken, released, holes and bytes.
watched() {
	tr -d '\r' <watched | awk -F, -v pid="$1" -v sink="$sink" '$2 == sink && $3 == pid {
		if (!rows++) first = $4 " " $5
		taken += $6; released += $7; holes += $9; bytes += $11
		if (($8 > 0) != ($11 > 0)) print "a wrong rate"
	} END { print first, taken + 0, released + 0, holes + 0, bytes + 0 }'
}

# await PID PATTERN
await() {
	for ((tries = 300; tries--; )); do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $(watched "$1") == $2 ]] && return
		sleep 0.1
	done
	same "the rows of '$1'" "$2" "$(watched "$1")"
}

watches_a_recording() {
	local perf bytes

	"${RECORD[@]}" -e cs_etm//u -C "$one,$other" \
		"$workload" give=fifo take=fifo "cpu=$one" a=1000 &
	perf=$!
	: <fifo
	same holders "$(printf '1,perf[%d]\n' "$perf" "$perf")" "$(csv tracewell ids | cut -d, -f4-)"
	start_watch
	await "$perf" 'perf 2 0 0 *'
	: >fifo
	wait "$perf"
	bytes=$(csv tracewell info | awk -F, '$1 == "trace bytes" { print $2 }')
	await "$perf" "perf 2 0 2 0 $bytes"
}

watches_a_loss() {
	start_watch
	marks_a_hole
	await '' "sysfs [0-2] 2 2 1 $(wc -c <"/dev/$sink")"
}

check 'ids lists a capture, and its holder for root alone' lists_a_capture
stop
check 'a packed capture has the exact counts of a program that has exited' packs_an_exited_program
check 'a packed dump names a program that still runs' packs_a_running_program
stop
check "a packed capture has the kernel's address, build ID and modules" names_the_kernel
check 'pack refuses bad input, and leaves the output alone' refuses_bad_input
if [[ -e /sys/kernel/btf/vmlinux ]]; then
	check 'ids --watch has the earlier IDs of a recording, and its bytes' watches_a_recording
	check 'a capture that wrapped has a hole, in ids --watch and when packed' watches_a_loss
	check 'ids --watch names the rights' refused CAP_BPF as_nobody ./tracewell ids -w -c 1
else
	check 'a capture that wrapped is packed with a hole' marks_a_hole
	check 'ids --watch names what the kernel lacks' refused 'use one with CONFIG_' \
		tracewell ids -w -c 1
fi
stop
finish
