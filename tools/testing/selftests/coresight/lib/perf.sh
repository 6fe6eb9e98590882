# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # the tests use these variables
# Records the workload with stock perf, and counts its loops with both decoders.

here=$(realpath "$(dirname "$0")")
# shellcheck source=tools/testing/selftests/lib/case.sh
. "$here/../lib/case.sh"
begin

PMU=/sys/bus/event_source/devices/cs_etm
NR_IDS=111

# Other users can run this copy.
workload=$scratch/workload
cp "$here/helpers/workload" "$workload"

# Lists of CPUs, with commas, by sink.
declare -A reached_by default_of
declare -a sink_of
"$here/helpers/sinks" >sinks || ktap_exit_fail_msg "$(<sinks)"
while read -r sink reach default; do
	reached_by[$sink]=$reach
	default_of[$sink]=$default
	for cpu in ${default//,/ }; do sink_of[cpu]=$sink; done
done <sinks
cpus=("${!sink_of[@]}")

# Decoding needs none of what these leave out, and they are most of a short recording's time.
RECORD=(perf record --no-buildid --no-bpf-event -o perf.data)

# column NAMES: those columns of the CSV on standard input.
column() {
	tr -d '\r' | awk -F, -v names="$1" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next } {
		n = split(names, name)
		for (i = 1; i <= n; i++) printf "%s%s", $at[name[i]], i < n ? " " : "\n"
	}'
}

# tally: turns lines of "CPU a" and "CPU b" into one line of CPU:LOOP=COUNT words.
tally() {
	local count cpu loop words=()

	while read -r count cpu loop; do
		words+=("$((10#$cpu)):$loop=$count")
	done < <(sort -k1,1n -k2 | uniq -c)
	echo "${words[*]}"
}

# perf_counts FILE [FIELD]: the returns from tick_a and tick_b, as stock perf decodes them.
# These are counted as instructions, since its list of branches lacks each CPU's last in each ring.
perf_counts() {
	perf script -i "$1" --itrace=i1i -S tick_a,tick_b -F "${2:-cpu},ip,sym" >"$1.perf" || return
	tr '[]_' ' ' <"$1.perf" | awk '{ print $1, $4 }' | tally
}

# tracewell_counts FILE [COLUMN]
tracewell_counts() {
	tracewell branches --csv -i "$1" >"$1.csv" || return
	grep -E ',return,[^,]*,[^,]*,tick_[ab],' "$1.csv" | cut -d, -f"${2:-2},10" | tr ,_ '  ' |
		cut -d' ' -f1,3 | tally
}

# Before 5.16, perf decodes no ETE, and finds no thread in the trace of a kernel at EL2.
perf_decodes() {
	[[ $(perf version) != 'perf version 5.1'[0-5].* ]]
}

# expect_counts FILE CPU:LOOP=COUNT...: both decoders find these, in this order, and no others.
expect_counts() {
	{ ! perf_decodes || same "stock perf's counts" "${*:2}" "$(perf_counts "$1")"; } &
	same "tracewell's counts" "${*:2}" "$(tracewell_counts "$1")"
	wait $!
}

# totals: turns CPU:LOOP=COUNT words into LOOP=COUNT words.
totals() {
	awk -v RS=' ' -F '[:=]' '{ n[$2] += $3 } END { print "a=" n["a"] + 0, "b=" n["b"] + 0 }'
}

# The same for --per-thread. Stock perf takes all of a thread's trace from TRBEs for one CPU's.
expect_thread_counts() {
	[[ ${sink_of[cpus[0]]} == trbe* ]] || { expect_counts "$@"; return; }
	{ ! perf_decodes ||
		same "stock perf's counts" "$(totals <<<"${*:2}")" "$(perf_counts "$1" | totals)"; } &
	same "tracewell's counts" "${*:2}" "$(tracewell_counts "$1")"
	wait $!
}

# The last CPU's TRBE stands for all of them.
distinct_sinks() {
	for sink in "${!reached_by[@]}"; do
		[[ $sink == trbe* && $sink != "${sink_of[cpus[-1]]}" ]] || echo "$sink"
	done
}

# ticks: the turns of loop a in perf.data. This is quick even for a long loop.
ticks() {
	tracewell report --csv | awk -F, '$2 == "tick_a" { n = $1 } END { print n + 0 }'
}

expect_no_ids() {
	same 'trace IDs' '' "$(cat /sys/bus/coresight/devices/*/trace_ids)"
}

# expect_exact CPU [SINK]: a new recording there has every turn and no hole, and leaves nothing.
expect_exact() {
	taskset -c "$1" "${RECORD[@]}" -q -e "cs_etm/${2:+@$2}/u" --per-thread "$workload" a=3000
	same turns 3000 "$(ticks)"
	expect_no_holes
	expect_no_ids
}

# interrupt COMMAND... -- PERF_ARGUMENT...: runs COMMAND where the workload has the steps $PAUSE.
PAUSE=(give=fifo take=fifo)
interrupt() {
	local command=() perf

	while [[ $1 != -- ]]; do command+=("$1") && shift; done
	[[ -p fifo ]] || mkfifo fifo
	"${RECORD[@]}" -q "${@:2}" &
	perf=$!
	: <fifo
	"${command[@]}"
	: >fifo
	wait "$perf"
}

# await_reader: until a perf with --control fifo:control,ack has emptied its rings.
# Perf answers a ping between its passes over the rings, so two have a whole pass between them.
await_reader() {
	for _ in 1 2; do
		echo ping >control
		read -r _ <ack
	done
}
