#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: run [--suited] [TARGET | TARGET/TEST]...
#
# Runs the tests as root, and prints one TAP stream. A test that does not suit the machine's
# topology is left out, unless it was named without --suited: then it fails, as any other skip does.
# Unlike the kernel's run_kselftest.sh, it lists each case, and its status tells of a failure.

cd "$(dirname "$0")" || exit
count=0 failed=0 insist=true
[[ $1 != --suited ]] || { insist=false && shift; }

result() {
	echo "$1 $((++count)) $2"
	[[ $1 == ok ]] || ((++failed))
}

run_test() {
	local test=$1 named=$2 first=$count failed_before=$failed began=$SECONDS line plan='' status

	while IFS= read -r line; do
		case $line in
		'1..0 # SKIP '*) plan=${line#*SKIP } ;;
		'TAP version '* | '# Totals: '*) ;;
		1..*) plan=${line#1..} ;;
		'not ok '* | 'ok '*'# SKIP'*) result 'not ok' "$test: ${line#*ok * }" ;;
		'ok '*) result ok "$test: ${line#ok * }" ;;
		*) echo "# ${line#\# }" ;;
		esac
	done < <("./$test" 2>&1 </dev/null)
	wait $!
	status=$?

	if ((status == 4 && count == first)) && ! $named; then
		echo "# $test is left out: $plan"
	elif ((count == first)) || [[ $plan != "$((count - first))" ]] ||
		((status && failed == failed_before)); then
		result 'not ok' "$test: ended with status $status and plan '$plan'"
	else
		echo "# $test took $((SECONDS - began)) s"
	fi
}

echo 'TAP version 13'
mapfile -t tests < <(tr : / <kselftest-list.txt)
(($#)) || set -- .
for name; do
	if [[ -d $name ]]; then
		for test in "${tests[@]}"; do
			[[ $name == . || $test == "${name%/}"/* ]] && run_test "$test" false
		done
	else
		run_test "$name" $insist
	fi
done
echo "1..$count"
((!failed)) && { ((count)) || ! $insist; }
