#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
if ! ls -d /sys/bus/platform/drivers/tracewell-* >/dev/null 2>&1 || [ "$(id -u)" != 0 ]; then
	echo "1..0 # SKIP it needs root, and Tracewell's drivers"
	exit 4
fi
exec "$(dirname "$0")/selftests/run" "$@"
