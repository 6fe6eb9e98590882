# SPDX-License-Identifier: GPL-2.0
"""Crashes the board with the flight recorder on, and reads what the next boot packed."""

import csv
from pathlib import Path

from . import tap
from .ours import passes
from .tools import tracewell

RECORDER = "--append tracewell_coresight.flight_recorder=1"
RESERVED = f"{RECORDER} --append reserve_mem=2M:64K:tracewell"

PRELUDE = """
files=/sys/class/misc/tracewell_recorder
parameters=/sys/module/tracewell_coresight/parameters
is() { [ "$(cat $files/state) $(cat $files/crash)" = "$*" ]; }
crash() { sync; taskset -c 0 modprobe tracewell-crasher how=$1; }
oops() { echo 0 >/proc/sys/kernel/panic_on_oops; crash oops || true; }
pack() { tracewell pack --crash -o "$1.data" "${@:2}" 2>&1 | tee "$1.said"; is recording none; }
says() { refused tracewell pack --crash -o /tmp/no.data 2>/tmp/said; grep "$1" /tmp/said; }
"""


def boots(name: str, options: str, *scripts: str, runner: str = "run") -> None:
    """Each script has a boot of its own. One that ends the machine has passed up to there."""
    for old in Path().glob("*.data"):
        old.unlink()
    cases = "".join(f"{number}) {script}\n;;\n" for number, script in enumerate(scripts))
    reboots = f"--reboots {len(scripts) - 1}"
    passes(name, f"{options} {reboots}", f"{PRELUDE}case $BOOT in\n{cases}esac", runner)


def rows(name: str, *command: str) -> list[dict[str, str]]:
    done = tracewell(*command, "--csv", "-i", f"{name}.data")
    return list(csv.DictReader(done.splitlines()))


def stack(name: str, cpu: int) -> list[str]:
    """Of the last thread on that CPU, outermost first."""
    found = rows(name, "report", "--view", "last", "--cpu", str(cpu))
    last = [row for row in found if row["tid"] == found[0]["tid"] and row["part"] == "stack"]
    return [row["symbol"].partition(".")[0] for row in reversed(last)]


def check_stack(title: str, name: str, cpu: int, *wanted: str) -> None:
    found = stack(name, cpu)
    rest = iter(found)
    tap.check(title, all(function in rest for function in wanted), " ".join(found))


def said(name: str) -> str:
    return Path(f"{name}.said").read_text()
