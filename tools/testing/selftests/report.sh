#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: report
#
# Runs doctor, and the tests that are safe on a machine in use. It leaves one text file in the
# working directory, which Documentation/user/first-run.rst describes.
# shellcheck disable=SC2317 # section calls the functions

here=$(realpath "$(dirname "$0")")
PMUS=/sys/bus/event_source/devices
PATH=$PATH:$here/../bin

# The simplest come first, and deep idle, which has the most ways to hang, comes last.
CORESIGHT=(coresight/{ids,refusals,options,counts,threads,every-cpu,across-sinks})
CORESIGHT+=(coresight/{holes,whole,bursts,idle})
SPE=(spe/{options,buffers,threads,sources,tool})

SECONDS_FOR_TEST=1800
KIB_FOR_FILE=$((256 * 1024))

refuse() {
	echo "report: $1" >&2
	exit 2
}

# Each result is on the disk before the next, so the file shows where a machine hung.
keep() {
	while IFS= read -r line; do
		printf '%s\n' "$line" >>"$file"
		[[ $line != @(==\ *|ok\ *|not\ ok*) ]] || sync "$file"
		[[ $line != @(==\ *|not\ ok*|FAIL*) ]] || printf '%s\n' "$line"
	done
}

# section TITLE COMMAND...
section() {
	printf '\n== %s\n' "$1" | keep
	"${@:2}" 2>&1 </dev/null | keep
	return "${PIPESTATUS[0]}"
}

# The rest of the command line, like the host's name, is nobody's business.
versions() {
	echo "Tracewell ${TRACEWELL_VERSION:-of an unknown commit}"
	uname -srvm
	grep -s ^PRETTY_NAME= /etc/os-release
	perf version
	echo "pages of $(getconf PAGESIZE) bytes"
	tr ' ' '\n' </proc/cmdline |
		grep -E '^(arm64|cma|cpuidle|iommu|irqchip|kpti|kvm-arm|mitigations|nohlt|tracewell)'
	grep -oE '^(tracewell|coresight|arm_spe)\w*' /proc/modules | xargs
}

id_registers() {
	cd $PMUS && grep -s . cs_etm/cpu*/{trcidr,mgmt}/* arm_spe_*/{cpumask,caps/*}
}

# Whatever a test tries, it cannot change a setting, unload a module or take a CPU offline.
confined() {
	ulimit -f $KIB_FOR_FILE
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --mount sh -ec '
		for folder in /sys /proc/sys; do
			mount --bind $folder $folder
			mount -o remount,bind,ro $folder
		done
		exec setpriv --bounding-set -sys_module "$@"' - \
		timeout --foreground --verbose $SECONDS_FOR_TEST "$here/run" --suited "$1"
}

# The drivers' lines, and any warning or oops whole.
kernel_log() {
	dmesg | awk '/[Cc]ommand line/ { next }
		/cut here|Internal error|Unable to handle|SError/ { whole = 1 }
		whole || tolower($0) ~ /tracewell|coresight|arm.spe|trbe/
		/end trace/ { whole = 0 }'
}

(($# == 0)) || refuse 'it takes no arguments'
((EUID == 0)) || refuse 'it needs root; use sudo'
command -v tracewell >/dev/null || refuse "tracewell is not on the PATH; run 'make tool'"
if grep -qs '^[1-9]' /sys/module/tracewell_{etm4,spe}/refcnt; then
	refuse 'a recording is running, which the tests would disturb; end it first'
fi

file=$PWD/tracewell-report-$(date +%Y%m%d-%H%M%S).txt
(set -o noclobber && echo "Tracewell report of $(date -u '+%F %R UTC')" >"$file") ||
	refuse 'it cannot make its file; start it in a folder that root can write to'
[[ ! $SUDO_UID ]] || chown "$SUDO_UID:${SUDO_GID-}" "$file"
echo "Writing $file"

tests=() failed=()
if [[ -d /sys/bus/platform/drivers/tracewell-etm4 ]] && compgen -G "$PMUS/cs_etm/sinks/*"; then
	tests+=("${CORESIGHT[@]}")
fi >/dev/null
if [[ -d /sys/bus/platform/drivers/tracewell-spe && -d $PMUS/arm_spe_0 ]]; then
	tests=("${SPE[@]}" "${tests[@]}")
fi

section versions versions
section topology tracewell topology --all
section 'ID registers' id_registers
section doctor tracewell doctor || failed+=(doctor)
for test in "${tests[@]}"; do
	section "$test" confined "$test" || failed+=("$test")
done
section 'kernel log' kernel_log

if ((${#tests[@]} == 0)); then
	result="no test ran, since Tracewell's drivers have no device; doctor says why"
elif ((${#failed[@]})); then
	result="these failed: ${failed[*]}"
else
	result='everything passed'
fi
section "result: $result" true
echo "Read $file, and attach it to your report."
((${#tests[@]} && ${#failed[@]} == 0))
