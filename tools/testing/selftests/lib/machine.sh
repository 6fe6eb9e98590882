# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernel's log, interrupts and CPUs, for tests in bash.

watch_log() {
	echo "selftest: a case of ${0##*/}" >/dev/kmsg
	log_mark=$(dmesg | tail -n 1)
}

# logged PATTERN: the kernel's log has, or soon gets, such a line that is newer than watch_log.
logged() {
	for _ in {1..50}; do
		dmesg | tac | awk -v mark="$log_mark" '$0 == mark { old = 1 } !old' | grep -E "$1" && return
		sleep 0.1
	done
	echo "the log lacks: $1"
	return 1
}

interrupts() {
	awk '/tracewell/ { for (i = 2; $i ~ /^[0-9]+$/; i++) n += $i } END { print n }' /proc/interrupts
}

# online CPU 0|1
online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }

# deep_idles CPU: how often it has tried a state that is deeper than WFI.
deep_idles() {
	cat "/sys/devices/system/cpu/cpu$1"/cpuidle/state[1-9]/{usage,rejected} 2>/dev/null |
		awk '{ n += $1 } END { print n + 0 }'
}

await_deep_idle() {
	local before

	before=$(deep_idles "$1")
	for _ in {1..100}; do
		sleep 0.2
		(($(deep_idles "$1") > before + 1)) && return
		taskset -c "$1" true
	done
	echo "CPU $1 never slept deeply"
	return 1
}
