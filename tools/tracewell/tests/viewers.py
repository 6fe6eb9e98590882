# SPDX-License-Identifier: GPL-2.0
"""The exports for KCachegrind, pprof and LCOV add up to what report says."""

import gzip
import re
from collections import Counter, defaultdict
from pathlib import Path

import differential
from export import ETM, LOOP, export, folded, record
from harness import Program, binutil, rows, same
from packets import frames, spe
from perfdata import Recording
from records import LOAD
from records import record as record_samples


def varints(data):
    found, value, shift = [], 0, 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            found.append(value)
            value = shift = 0
    return found


def message(data):
    """The values of each field of a protocol buffer."""
    fields, at, pair = defaultdict(list), 0, re.compile(rb"([\x80-\xff]*[\0-\x7f]){2}")
    while at < len(data):
        head = pair.match(data, at)
        (tag, value), at = varints(head[0]), head.end()
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        fields[tag >> 3].append(value)
    return fields


def pprof(*more):
    """Each sample's thread, its (function, file, line) from the root on, and its values."""
    export("pprof", "-o", "profile", *more)
    profile = message(gzip.decompress(Path("profile").read_bytes()))
    texts = [text.decode() for text in profile[6]]
    same(texts[0], "")
    functions = {f[1][0]: (texts[f[2][0]], texts[f[4][0]]) for f in map(message, profile[5])}
    locations = {
        place[1][0]: [(*functions[line[1][0]], line[2][0]) for line in map(message, place[4])]
        for place in map(message, profile[4])
    }
    for sample in map(message, profile[2]):
        thread = "".join(texts[message(label)[2][0]] for label in sample[3])
        lines = [line for place in varints(sample[1][0]) for line in locations[place]]
        yield thread, lines[::-1], sample[2]


def callgrind(*more):
    """The cost of each (function, address, line), and that of the calls from and to each."""
    names, costs, sent, received = {}, Counter(), Counter(), Counter()
    lines = iter(export("callgrind", *more)[0].splitlines())
    current = {}
    for line in lines:
        if named := re.fullmatch(r"(c?fn)=(\(\d+\))(?: (.*))?", line):
            current[named[1]] = names.setdefault(named[2], named[3])
        elif line.startswith("calls="):
            cost = int(next(lines).split()[2])
            sent[current["fn"]] += cost
            received[current["cfn"]] += cost
        elif cost := re.fullmatch(r"(0x\w+) (\d+) (\d+)", line):
            costs[current["fn"], cost[1], cost[2]] += int(cost[3])
    same(line, f"totals: {costs.total()}")
    return costs, sent, received


def lcov(*more):
    found = re.findall(r"^DA:(\d+),(\d+)", export("lcov", *more)[0], re.M)
    return Counter({line: int(count) for line, count in found})


def test_viewers_get_the_counts_of_report_for_random_programs():
    for seed in 1, 2:
        differential.record_random(seed, 3000, raw=seed % 2, return_stack=seed > 1)
        wanted, by_line = Counter(), Counter()
        for row in rows("report", "--sort=address,line"):
            line = row["line"].split(":")[1]
            wanted[row["symbol"], row["address"], line] = int(row["count"])
            by_line[line] += int(row["count"])
        costs, sent, received = callgrind()
        same(costs, wanted)
        for name, cost in received.items():
            own = sum(count for key, count in costs.items() if key[0] == name)
            assert cost <= own + sent[name], name
        stacks, leaves = Counter(), Counter()
        for thread, lines, (count,) in pprof():
            stacks[";".join([thread or "[unknown]", *(line[0] for line in lines)])] += count
            leaves[str(lines[-1][2])] += count
        same((dict(stacks), leaves), (folded(), by_line))
        same(+lcov("--allow-holes"), by_line)
        for form in "callgrind", "lcov":
            more = ["--allow-holes"] * (form == "lcov")
            same(export(form, "-j1", *more), export(form, "-j3", *more))
        same(list(pprof("-j1")), list(pprof("-j3")))


def test_viewers_pprof_shares_the_lines_of_a_function_among_its_callers():
    app = Program("app", "main: bl leaf\nbl leaf\nb main\nleaf: subs x0, x0, 1\nb.ne leaf\nret")
    recording = Recording()
    recording.etm()
    recording.map(100, str(app.path), app.base, offset=app.offset)
    trace = ETM.start(app.base, cid=100)
    for turns, back in (300_000, 4), (100_000, 8):
        trace += ETM.atoms("E" * turns + "NE") + ETM.address(app.base + back)
    recording.aux(frames(0x10, trace))
    Path("perf.data").write_bytes(recording.as_file())
    found = Counter()
    for _, lines, (count,) in pprof():
        found[tuple(line[2] for line in lines)] += count
    for site, turns in (1, 300_000), (2, 100_000):
        same(sum(found[site, line] for line in (4, 5, 6)), 2 * turns + 1)
        assert abs(found[site, 4] - turns) <= 2, found
    same([found[1, line] + found[2, line] for line in (4, 5, 6)], [400_000, 400_000, 2])


def test_viewers_merge_runs():
    app = Program("app", LOOP)
    record("a", app, 3)
    record("b", app, 4, path="/moved/copy", at=0x7000000)
    same(lcov("-ia", "-ib"), {"1": 7, "2": 7})
    same(list(callgrind("-ia", "-ib")[0].values()), [7, 7])
    same(sum(values[0] for *_, values in pprof("-ia", "-ib")), 14)
    export("pprof", "-ia", "--allow-holes", status=2)


def test_viewers_keep_names_as_text():
    app = Program("a\npp", '.file 1 "x\\nSF:y.c"\n.loc 1 5\n' + LOOP)
    binutil("objcopy", "--redefine-sym", "main=(2) a\nfn=b\udcff", "a\npp")
    record("perf.data", app, 1, thread="x\ny")
    name = "(2) a\\x0afn=b\\xff"
    same({key[0] for key in callgrind()[0]}, {name})
    same(list(pprof()), [("x\\x0ay", [(name, f"{Path.cwd()}/x\\x0aSF:y.c", 5)], [2])])
    lines = export("lcov")[0].splitlines()
    same(lines[1:3], [f"SF:{Path.cwd()}/x\\x0aSF:y.c", f"FN:5,{name}"])


def test_viewers_pprof_has_samples_and_their_latency():
    app = Program("app", "first: ldr x0, [x0]\nsecond: ldr x0, [x0]")
    places = [(app.base, 10), (app.base + 4, 7), (app.base, 20), (0x1000, 1)]
    record_samples(b"".join(spe(pc, op=LOAD, total=total) for pc, total in places), program=app)
    found = {lines[0][::2]: values for _, lines, values in pprof()}
    same(found, {("first", 1): [2, 30], ("second", 2): [1, 7], ("[unknown]", 0): [1, 1]})
    same(len(list(pprof("--binary", "app"))), 2)
    record("trace", app, 1)
    assert "no sum" in export("pprof", "-itrace", "-iperf.data", status=1)[1]


def test_viewers_lcov_needs_lines():
    app = Program("app", LOOP)
    record("perf.data", app, 1)
    binutil("strip", "-g", "app")
    assert "build it with -g" in export("lcov", status=1)[1]
