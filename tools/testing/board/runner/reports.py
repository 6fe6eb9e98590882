# SPDX-License-Identifier: GPL-2.0
"""The rules that Linux is known to break; see Documentation/developer/board-rules.rst."""

import argparse
import re

IN_TREE = {
    "reading ID registers under the OS lock": r"etm\d+: os-locked: access to 0x1[89ef].",
    "saving or restoring an ETM under the OS lock": r"etm\d+: os-locked: access to 0x(00c|fa0)",
    "excluding an EL2 that is absent": r"et[em]\d+: reserved-value: bits 0x40+ of TRC(VICTL|ACAT)R",
    "starting SPE's buffer with no ISB": r"spe\d+: unsynchronized: no ISB between placing .*",
}
KVM = {
    "clearing TRFCR.TS for a guest": r"ete\d+: reserved-value: .* EL2 leaves TRFCR.TS at 0",
}


def sift(options: argparse.Namespace, reports: list[str]) -> tuple[list[str], list[str]]:
    """Returns the names of the known breaches among the reports, and all other reports."""
    known = {} if options.drivers == "tracewell" else IN_TREE.copy()
    known |= KVM if options.el == "nvhe" else {}
    names = {
        report: name
        for report in reports
        for name, pattern in known.items()
        if re.fullmatch(pattern, report)
    }
    return sorted(set(names.values())), [report for report in reports if report not in names]
