# SPDX-License-Identifier: GPL-2.0
"""Runs the commands that look at the machine many times in one boot, and keeps each answer."""

import csv
from pathlib import Path

from . import tap
from .board import output_of

LEAN = ("--kernel", "lean", "--cpus", "2")

# With no perf on its PATH, doctor makes no test recording, which is most of its time.
PRELUDE = r"""
cp /board/bin/tracewell /tmp
keep() {
    local status=0
    "${@:2}" >"$1.out" 2>"$1.err" || status=$?
    echo $status >"$1.status"
    ((status < 128)) || { echo "${*:2} died with status $status"; false; }
}
doctor() { keep "$1" "${@:2}" /tmp/tracewell doctor --csv; }
glance() { doctor "$@" env PATH=/none; }
nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
# mend ANSWER CHECK: runs the command that doctor gave, where we are root already.
mend() { eval "$(grep "^$2," "$1.out" | tr -d '\r' | sed 's/.*,//; s/sudo //g')" >/dev/null; }
"""


def play(script: str, *options: str) -> None:
    output_of(PRELUDE + script, *options)


def output(answer: str) -> str:
    return Path(f"{answer}.out").read_text()


def status(answer: str) -> int:
    return int(Path(f"{answer}.status").read_text())


def rows(answer: str) -> list[dict[str, str]]:
    return list(csv.DictReader(output(answer).splitlines()))


def finds(name: str, answer: str, finding: str, *words: str, exits: int | None = None) -> None:
    """A row is CHECK,STATUS,CAUSE as in finding, and has all the words in its other columns."""
    found = any(
        ",".join(cells[:3]) == finding and all(word in "\n".join(cells[3:]) for word in words)
        for cells in (list(row.values()) for row in rows(answer))
    )
    detail = f"wanted {finding} with {words}; status {status(answer)}\n{output(answer)}"
    tap.check(name, found and exits in (None, status(answer)), detail)
