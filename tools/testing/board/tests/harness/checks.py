# SPDX-License-Identifier: GPL-2.0
"""Runs many checks in one boot."""

import re
import subprocess
import sys
from collections.abc import Callable
from typing import NoReturn

from . import tap
from .tools import BOARD

# For the scripts. "check NAME COMMAND..." is one result. Hiding kallsyms spares perf seconds.
PRELUDE = """
shared=$PWD
touch /tmp/empty && mount --bind /tmp/empty /proc/kallsyms
. /board/selftests/lib/case.sh
workload=/board/selftests/coresight/helpers/workload
selftests() { ktap_test_result "$* as a whole" /board/selftests/run "$@"; }
record() { perf record -q --no-buildid --no-bpf-event -o perf.data "$@"; }
traces() {
    record -e cs_etm//u -- taskset -c "${1:-0}" $workload a=500
    tracewell report --csv | grep '^500,tick_a,'
}
unload() { grep -Eo "^($1)[^ ]*" /proc/modules | xargs -r rmmod; }
diagnoses() {
    even_if_unusable tracewell doctor --csv >found && cat found >&2 && grep "^$1" found
}
"""


def relay(title: str, *command: str) -> None:
    """Passes on the results that a command prints."""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as child:
        for line in child.stdout:
            if result := re.match(r"(not )?ok \d+ (?:- )?(.*)", line):
                tap.check(f"{title}: {result[2]}", not result[1])
            elif line.startswith("#"):
                print(line, end="", flush=True)
    tap.equal(f"{title}: it ends well", child.returncode, 0)


def boot(title: str, options: str, script: str, *selftests: str) -> None:
    """Runs the kselftests, and then the script's checks."""
    first = f"selftests {' '.join(selftests)}" if selftests else ""
    run = [f"{BOARD}/run", "--cpus", "2", "--timeout", "3600", *options.split()]
    relay(title, *run, "--", "bash", "-c", f"{PRELUDE}\n{first}\n{script}\nfinish")


def main(*tests: Callable[[], None]) -> NoReturn:
    """Runs the tests that the command line names, or else all."""
    by_name = {test.__name__: test for test in tests}
    tap.main(*(by_name[name] for name in sys.argv[1:] or by_name))
