# SPDX-License-Identifier: GPL-2.0
"""catch's command line, away from a board. The kselftest of that name has the rest."""

from pathlib import Path

from harness import same, tool


def test_wrong_usage_of_catch_names_the_cause():
    for words, cause in (
        ("", "either a command"),
        ("-p 1 true", "either a command"),
        ("-p 1,2", "one process"),
        ("--longer-than 5ms true", "needs a --function"),
        ("--function f --longer-than 5 true", "with a unit"),
        ("--function f --longer-than 0ms true", "with a unit"),
        ("--function f --longer-than 72min true", "up to 71min"),
        ("--count 0 true", "from 1 to 1000"),
        ("-m 128 true", "with a unit"),
        ("-m 2G true", "up to 1G"),
    ):
        errors = tool("catch", *words.split(), status=2)[1]
        assert cause in errors, (words, errors)


def test_catch_takes_values_as_people_type_them_and_runs_nothing_untraced():
    """The toolbox has no /sys."""
    for time, size in ("5ms", "1M"), (" 1.5 S", ",256k"), ("250µs", "0.5 MiB"), ("1ns", "1GB"):
        words = "--function", "f", "--longer-than", time, "-m", size, "touch", "-m", "ran"
        assert "no CoreSight bus" in tool("catch", *words, status=1)[1]
    same(list(Path().iterdir()), [])
