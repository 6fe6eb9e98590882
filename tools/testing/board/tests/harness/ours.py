# SPDX-License-Identifier: GPL-2.0
"""Boots the board with our drivers, for a script that must succeed."""

import shlex
import subprocess

from . import tap
from .tools import BOARD

RECORD = "perf record -q -B --no-bpf-event -e cs_etm//u --per-thread"
WORKLOAD = "/board/selftests/coresight/helpers/workload"
EXACT = "/board/selftests/coresight/helpers/exact"

# A crash, or a command that is missing, is no refusal.
PRELUDE = """
set -o pipefail
. /board/selftests/lib/tool.sh
devices=/sys/bus/coresight/devices
logged() { timeout 60 sh -c 'until dmesg | grep -E "$0"; do sleep 0.2; done' "$1"; }
counted() { tracewell report --csv | grep "^$1,tick_a,"; }
refused() { "$@" && return 1; [[ $? != @(126|127|134|135|139) ]]; }
"""


def passes(name: str, options: str, script: str, runner: str = "run") -> None:
    """On two CPUs, and the lean kernel unless the runner or the options choose another."""
    defaults = ["--cpus", "2", *["--kernel", "lean"] * (runner == "run")]
    done = subprocess.run(
        [BOARD / runner, *defaults, *shlex.split(options), "--", "bash", "-exc", PRELUDE + script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    tap.check(name, done.returncode == 0, done.stdout)
