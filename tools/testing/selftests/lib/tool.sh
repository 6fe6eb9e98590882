# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tool says of the holes in perf.data. Its silence counts only if it ran to a good end.

# even_if_unusable COMMAND...: the tool's status is 1 if nothing decoded. A crash has another.
even_if_unusable() { "$@" || [ $? = 1 ]; }

expect_no_holes() {
	tracewell info --csv >info.csv && grep -q '^trace bytes,' info.csv && ! grep ^hole, info.csv
}

# expect_hole PATTERN: the hole may have taken all the trace.
expect_hole() {
	even_if_unusable tracewell info --csv >info.csv && grep "^hole,.*$1" info.csv
}
