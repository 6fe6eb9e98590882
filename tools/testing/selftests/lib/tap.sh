# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP for tests in bash. They run in a scratch folder, which other users may enter.

scratch=$(mktemp -d) && chmod 755 "$scratch" && cd "$scratch" || exit
cases=0 failures=0

# unsuited NEED: ends a test for which this machine has the wrong shape.
unsuited() {
	echo "1..0 # SKIP it needs $1"
	rm -rf "$scratch"
	exit 4
}

end_jobs() {
	local job

	for job in $(jobs -pr); do kill "$job"; done
	wait
}

# check NAME COMMAND...: a case, which fails at the first command that does.
check() {
	local name=$1 status

	shift
	(
		set -eE -o pipefail
		trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
		trap end_jobs EXIT
		"$@"
	) >"$scratch/output" 2>&1
	status=$?
	if ((status)); then
		while IFS= read -r line; do echo "# $line"; done <"$scratch/output"
		echo "not ok $((++cases)) $name"
		((++failures))
	else
		echo "ok $((++cases)) $name"
	fi
}

# same WHAT EXPECTED ACTUAL
same() {
	[[ $2 == "$3" ]] && return
	printf '%s: expected\n%s\nbut got\n%s\n' "$@"
	return 1
}

finish() {
	echo "1..$cases"
	rm -rf "$scratch"
	exit $((failures > 0))
}

watch_log() {
	echo "selftest: case $((cases + 1)) of ${0##*/}" >/dev/kmsg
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
