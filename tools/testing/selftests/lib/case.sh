# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs each case of a test in a subshell, in a scratch folder that other users may enter. The
# kernel's ktap_helpers.sh, which the build puts beside this file, reports the results.

# shellcheck source=/dev/null
. "${BASH_SOURCE%/*}/ktap_helpers.sh"
# shellcheck source=tools/testing/selftests/lib/machine.sh
. "${BASH_SOURCE%/*}/machine.sh"
# shellcheck source=tools/testing/selftests/lib/tool.sh
. "${BASH_SOURCE%/*}/tool.sh"

scratch=$(mktemp -d) && chmod 755 "$scratch" && cd "$scratch" || exit
trap 'rm -rf "$scratch"' EXIT

# unsuited NEED: skips a test for which this machine has the wrong shape.
unsuited() {
	ktap_skip_all "it needs $1"
	exit "$KSFT_SKIP"
}

begin() {
	ktap_print_header
	((EUID == 0)) || unsuited root
	compgen -G '/sys/bus/platform/drivers/tracewell-*' >/dev/null || unsuited "Tracewell's drivers"
}

end_jobs() {
	local job

	for job in $(jobs -pr); do kill "$job"; done
	wait
}

# check NAME COMMAND...: a case. It fails at the first command that does, even in a pipeline. Bash
# drops the status of a $(...) among a command's arguments, so the trap notes each failure in a file.
check() {
	local name=$1 line

	shift
	rm -f "$scratch/failed"
	(
		set -eE -o pipefail
		shopt -s inherit_errexit
		trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2; : >"$scratch/failed"' ERR
		trap end_jobs EXIT
		"$@"
	) >"$scratch/output" 2>&1
	# shellcheck disable=SC2181 # as the condition of an "if", the subshell would ignore set -e
	if (($? == 0)) && [[ ! -e $scratch/failed ]]; then
		ktap_test_pass "$name"
	else
		while IFS= read -r line; do echo "# $line"; done <"$scratch/output"
		ktap_test_fail "$name"
	fi
}

# same WHAT EXPECTED ACTUAL
same() {
	[[ $2 == "$3" ]] && return
	printf '%s: expected\n%s\nbut got\n%s\n' "$@"
	return 1
}

# The plan comes last, since the machine's devices decide which cases there are.
finish() {
	local cases=$((KTAP_CNT_PASS + KTAP_CNT_FAIL))

	((cases)) || ktap_exit_fail_msg 'no case ran'
	ktap_set_plan "$cases"
	ktap_finished
}
