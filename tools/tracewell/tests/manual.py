# SPDX-License-Identifier: GPL-2.0
"""The manual and the completion keep in step with the tool, and any machine gets an answer."""

import platform
import re
import subprocess
from pathlib import Path

from harness import TOOL, rows, same, tool

FOLDER = Path(__file__).resolve().parents[1]
MANUAL = FOLDER.parents[1] / "Documentation"
COMPLETE = """. "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
_tracewell "$2" "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}"
"""


def commands():
    return re.findall(r"^  (\w+) ", tool("--help")[0], re.MULTILINE)


def options(command):
    """Each long option, with its short form or with nothing."""
    found = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", tool(command, "--help")[0], re.MULTILINE)
    return {long: short for short, long in found if long != "--help"}


def complete(*words):
    command = ["bash", "-c", COMPLETE, "-", FOLDER / "tracewell.bash", TOOL, *words]
    return set(subprocess.check_output(command, text=True).split())


def sections():
    """The commands that each section of the page describes, and their options."""
    for part in re.split(r"^\.S[hs] ", (FOLDER / "tracewell.1").read_text(), flags=re.MULTILINE):
        items = "\n".join(re.findall(r"^\.It .*", part, re.MULTILINE))
        names = re.findall(r"\A[a-z]+$|(?<=^\.It Cm )\w+", part, re.MULTILINE)
        found = re.findall(r"Fl (?:(\w) , )?(-[\w-]+)", items)
        yield names, {f"-{long}": short and f"-{short}" for short, long in found}


def test_the_manual_page_is_well_formed():
    subprocess.run(["mandoc", "-Tlint", "-Wwarning", FOLDER / "tracewell.1"], check=True)


def test_the_manual_page_has_each_command_and_option():
    same({name for names, _ in sections() for name in names}, set(commands()))
    for names, documented in sections():
        same((names, documented), (names, dict(x for n in names for x in options(n).items())))


def test_the_version_is_the_packages():
    top = MANUAL.parent
    name, version = tool("--version")[0].split()
    assert (top / "debian/changelog").read_text().startswith(f"{name} ({version})")
    assert f'PACKAGE_VERSION="{version}"' in (top / "dkms.conf").read_text()


def test_the_manual_has_each_reason():
    page = (MANUAL / "user/tool.rst").read_text()
    table = page.split("Why trace may not decode")[1].split("\n\n")[2]
    reasons = re.findall(r'\] = { "(.*?)"', (FOLDER / "lib/base/reason.c").read_text())
    assert reasons
    same(re.findall(r"^``(.*?)``", table, re.MULTILINE), reasons)


def test_completion_has_each_command_and_option():
    same(complete(""), {*commands(), "--help", "--version"})
    for command in commands():
        same(complete(command, "--"), {*options(command), "--help"})


def test_completion_offers_no_option_as_a_value():
    for command in commands():
        for option in re.findall(r"(--[\w-]+) [A-Z]", tool(command, "--help")[0]):
            same((option, complete(command, option, "--")), (option, set()))


def test_completion_has_the_values_that_the_tool_takes():
    for command, option in map(
        str.split, ("report --sort", "report --view", "export --format", "info --clock")
    ):
        refusal = tool(command, option, "?", status=2)[1]
        taken = set(re.search(r"takes (.*), not", refusal)[1].replace(",", "").split())
        same(complete(command, option, ""), taken - {"and", "or"})
    same(complete("report", "--sort", "dso,th"), {"dso,thread"})
    same(complete("report", "--view", "=", "l"), {"last", "latency"})


def test_doctor_and_topology_away_from_a_board():
    """The toolbox has no /sys, so on an Arm host too there is nothing to see."""
    first, *_, last = rows("doctor", status=1)
    same(first["cause"], "" if platform.machine() == "aarch64" else "no such hardware")
    same((last["check"], last["status"]), ("result", "FAIL"))
    assert "tracewell doctor" in tool("topology", status=1)[1]


def test_wrong_usage_of_doctor_and_topology():
    for words in "doctor x", "doctor --dot", "topology x", "topology --dot --csv":
        same(tool(*words.split(), status=2)[0], "")
