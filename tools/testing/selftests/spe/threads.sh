#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each record's own context packet names the thread that ran.
# shellcheck disable=SC2317 # check calls the functions
# shellcheck source=tools/testing/selftests/lib/case.sh
. "$(dirname "$0")/../lib/case.sh"
begin

[[ -d /sys/bus/event_source/devices/arm_spe_0 ]] || unsuited SPE
(($(nproc) > 1)) || unsuited 'two CPUs'

# Alone on its CPU, a thread may run from before the recording until after it.
spin() {
	local expected=()

	mkfifo "ready$1"
	for ((n = 0; n < $1; n++)); do
		taskset -c 1 sh -c "echo >ready$1; while :; do :; done" &
		expected+=("$(printf '%#x' $!)")
		read -r <"ready$1"
	done
	taskset -c 0 perf record -q --no-buildid --no-bpf-event -o perf.data -e arm_spe//u \
		-c 20000 -C 1 sleep 0.3
	same 'the threads' "$(printf '%s\n' "${expected[@]}" | sort)" \
		"$(perf report -D -i perf.data | grep -o 'CONTEXT 0x[0-9a-f]*' | cut -d' ' -f2 | sort -u)"
}

check 'a thread that was already running' spin 1
check 'two threads that share a CPU' spin 2
finish
