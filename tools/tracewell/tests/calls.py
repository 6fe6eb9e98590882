# SPDX-License-Identifier: GPL-2.0
"""report --view calls on more calls than a text case can tell."""

import random
from collections import Counter
from math import ceil
from pathlib import Path

import differential
from export import ETM, folded
from harness import Program, rows, same, tool
from packets import frames
from perfdata import Recording
from timeline import slices


def record_calls(name, durations):
    """Two threads take turns to call work()."""
    app = Program("app", "main: bl work\n1: b main\nwork: ret")
    recording, trace, now = Recording(), b"", 2000
    recording.etm(config="cid+ts")
    recording.comm(100, "app")
    recording.comm(100, "helper", tid=101)
    recording.map(100, str(app.path), app.base, offset=app.offset)
    for number, duration in enumerate(durations):
        trace += ETM.start(app.base, cid=100 + number % 2) + ETM.timestamp(now)
        trace += ETM.atoms("E") + ETM.timestamp(now + 5)
        now += 5 + duration
        trace += ETM.atoms("E") + ETM.address(app.base + 4) + ETM.timestamp(now) + ETM.atoms("E")
    recording.time(now)
    recording.aux(frames(0x10, trace))
    Path(name).write_bytes(recording.as_file())


def test_calls_have_their_percentiles_and_the_longest_their_spans():
    rng = random.Random(1)
    durations = [int(rng.lognormvariate(9, 2)) + 1 for _ in range(4500)]
    record_calls("perf.data", durations)
    (work,) = (row for row in rows("report", "--view=calls") if row["symbol"] == "work")
    same((int(work["calls"]), int(work["max_ns"])), (len(durations), max(durations)))
    for percent in 50, 99:
        wanted = sorted(durations)[ceil(len(durations) * percent / 100) - 1]
        assert abs(int(work[f"p{percent}_ns"]) - wanted) <= wanted / 100, (work, wanted)
    longest = rows("report", "--view=calls", "--function", " work ")
    same([int(row["duration_ns"]) for row in longest], sorted(durations, reverse=True)[:1000])
    first = longest[0]
    same(first["thread"], ("app", "helper")[durations.index(max(durations)) % 2])
    timeline = tool("export", "--format=chrome", "--tid", first["tid"], "--time", first["span"])[0]
    found = [round(end - start) for _, names, start, end in slices(timeline) if "work" in names]
    same(found, [max(durations)])


def test_calls_of_several_runs_add_up():
    record_calls("a", [10, 20])
    record_calls("b", [90])
    work = rows("report", "--view=calls", "-ia", "-ib")[1]
    same(
        [work[each] for each in ("symbol", "calls", "p50_ns", "max_ns")], ["work", "3", "20", "90"]
    )
    tool("report", "--view=calls", "--function=work", "-ia", "-ib", status=2)
    tool("report", "--view=latency", "--function=work", "-ia", status=2)


def test_calls_of_random_programs_agree_with_the_stacks():
    for seed in 1, 2:
        differential.record_random(seed, 20_000, raw=seed % 2, return_stack=False)
        found = rows("report", "--view=calls", "-j1")
        same(found, rows("report", "--view=calls", "-j2"))
        own = {row["symbol"]: row["own"] for row in found if row["own"] != "0"}
        same(own, {row["symbol"]: row["count"] for row in rows("report")})
        on_stack = Counter()
        for stack, count in folded().items():
            on_stack.update(dict.fromkeys(stack.split(";"), count))
        for row in found:
            assert on_stack[row["symbol"]] <= int(row["inclusive"]) <= on_stack.most_common()[0][1]
