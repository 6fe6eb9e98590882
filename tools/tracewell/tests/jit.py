# SPDX-License-Identifier: GPL-2.0
"""Generated code: from a jitdump, from the files of perf inject --jit, or with names alone."""

import os
import random
from collections import Counter
from pathlib import Path
from struct import pack

from export import ETM, folded
from harness import Program, binutil, rows, same, tool
from packets import frames, spe
from perfdata import Recording, words
from records import N1

AT, ELSEWHERE = 0x7000000, 0x7001000
NOP, RET, BACK = 0xD503201F, 0xD65F03C0, 0x54FFFFE1
SHORT = pack("<3I", NOP, BACK, RET)  # a loop of two instructions
LONG = pack("<5I", NOP, NOP, NOP, 0x54FFFFA1, RET)  # and one of four
MS = 1_000_000
BEHIND = 240 * MS  # CLOCK_MONOTONIC starts later than perf's clock


def entry(kind, time, body):
    return pack("<IIQ", kind, 16 + len(body), time) + body


def load(time, name, code, at=AT, index=0):
    return entry(0, time, pack("<II4Q", 100, 100, at, at, len(code), index) + name + b"\0" + code)


def move(time, index, at):
    return entry(1, time, pack("<II5Q", 100, 100, at, AT, at, 0, index))


def dump(*entries, ticks=False, pid=100, begun=0):
    data = pack("<6IQQ", 0x4A695444, 1, 40, 183, 0, pid, begun, ticks) + b"".join(entries)
    Path("jit-100.dump").write_bytes(data)
    return data


def runtime(sampled=False, marker=True):
    recording = Recording()
    recording.spe(N1) if sampled else recording.etm(config="cid+ts")
    recording.comm(100, "vm")
    if marker:
        recording.map(100, "/gone/jit-100.dump", 0x9000000)
    recording.map(100, "//anon", AT)
    return recording


def loop(time, turns, at=AT, pid=100):
    return ETM.start(at, cid=pid) + ETM.timestamp(time) + ETM.atoms("E" * turns)


def finish(recording, data, sampled=False):
    recording.time(1000 * MS)
    recording.aux(data if sampled else frames(0x10, data))
    Path("perf.data").write_bytes(recording.as_file())


def counts(*more):
    return {row["symbol"]: int(row["count"]) for row in rows("report", *more)}


def bundle_with_clock():
    """Only a traced machine can measure the offset, so this writes what one would."""
    tool("bundle", "-o", "kept")
    with open("kept/tracewell-bundle", "a") as index:
        index.write(f"monotonic {1000 * MS} {1000 * MS - BEHIND} 0 1000\n")
    return "-ikept"


def test_jit_code_that_is_loaded_once_needs_no_clock():
    dump(load(1, b"first", SHORT), entry(2, 2, bytes(16)), load(3, b"second", LONG, ELSEWHERE))
    finish(runtime(), loop(2000, 5) + loop(3000, 7, ELSEWHERE))
    same(counts(), {"first": 10, "second": 28})
    same(counts("--opencsd"), counts())
    same({stack.split(";")[-1]: count for stack, count in folded().items()}, counts())
    assert "totals: 38" in tool("export", "--format=callgrind")[0]
    same(rows("report", "--sort=dso")[0]["dso"], "/gone/jit-100.dump")
    finish(runtime(True), spe(AT + 4, el2=100) + spe(ELSEWHERE, el2=100) * 2, True)
    same(counts(), {"first": 1, "second": 2})


def test_jit_code_that_is_replaced_is_chosen_by_time():
    """The second is loaded at 500 ms of perf's clock. Just before then, either may have run."""
    loads = [(300, b"old", SHORT, AT), (500, b"new", LONG, AT), (300, b"other", SHORT, ELSEWHERE)]
    trace = loop(400 * MS, 5) + loop(500 * MS - 900, 1) + loop(600 * MS, 7)
    finish(runtime(), trace + loop(700 * MS, 3, ELSEWHERE))
    dump(*(load(time * MS, *rest) for time, *rest in loads), ticks=True)
    same(counts(), {"old": 10, "new": 28, "other": 6})
    assert "ambiguous code (1)" in tool("report")[1]
    dump(*(load(time * MS - BEHIND, *rest) for time, *rest in loads))
    same(counts(), {"other": 6})
    assert "ambiguous code" in tool("report")[1]
    same(counts(bundle_with_clock()), {"old": 10, "new": 28, "other": 6})


def test_jit_samples_in_replaced_code_are_named_by_time():
    dump(load(300 * MS - BEHIND, b"old", SHORT), load(500 * MS - BEHIND, b"new", LONG))
    times = 400 * MS, 500 * MS, 600 * MS, None
    finish(runtime(True), b"".join(spe(AT, el2=100, time=time) for time in times), True)
    same([row["symbol"] for row in rows("samples", bundle_with_clock())], ["old", "", "new", ""])


def test_jit_code_that_moves_keeps_its_name_and_its_callees():
    callee, call = AT + 0x100, pack("<2I", 0x94000040, RET)
    moved = move(400 * MS, 7, ELSEWHERE), load(500 * MS, b"heir", LONG)
    dump(load(1, b"mover", call, index=7), load(2, b"callee", SHORT, callee), *moved, ticks=True)
    trace = loop(300 * MS, 3) + loop(450 * MS, 3, ELSEWHERE) + loop(600 * MS, 1)
    finish(runtime(), trace)
    same(counts(), {"mover": 2, "callee": 8, "heir": 4})


def test_jit_names_the_code_of_a_file_only_if_that_is_the_same_and_has_no_name():
    body = "nop; b.ne . - 4; ret"
    app = Program("app", f"named: {body}; .size named, 12; {body}; {body}")
    others = (b"builtin", SHORT, app.base + 12), (b"stale", LONG, app.base + 24)
    dump(load(1, b"alias", SHORT, app.base), *(load(1, *each) for each in others))
    recording = runtime()
    recording.map(100, str(app.path), app.base, offset=app.offset)
    finish(recording, b"".join(loop(2000, n + 1, app.base + 12 * n) for n in range(3)))
    same(counts(), {"named": 2, "builtin": 4, "": 6})


def test_jit_a_child_keeps_the_code_that_it_inherited():
    dump(load(1, b"old", SHORT), load(500 * MS, b"new", LONG), ticks=True)
    recording = runtime()
    recording.fork(100, 200)
    recording.time(550 * MS)
    recording.map(100, "/gone/jit-100.dump", 0x9100000)
    finish(recording, loop(600 * MS, 5, pid=200) + loop(700 * MS, 1))
    same(counts(), {"old": 10, "new": 4})


def test_jit_a_damaged_file_is_named_and_what_precedes_the_damage_is_used():
    first = load(1, b"=first,\n\xff", SHORT)
    whole = dump(first, load(2, b"second", LONG, ELSEWHERE), move(3, 0, AT + 0x100))
    finish(runtime(), loop(2000, 5) + loop(3000, 7, ELSEWHERE))
    second = 40 + len(first)
    for data, message in (
        (whole[: second + 30], f"only up to byte {second}: it ends inside a record"),
        (whole[:second] + bytes(16), "shorter than its header"),
        (whole[:second] + entry(0, 2, words(0, AT, AT, 99, 1) + b"f\0"), "does not fit"),
        (whole[:second] + move(2, 9, AT), "was not loaded"),
    ):
        Path("jit-100.dump").write_bytes(data)
        same(counts(), {"'=first,\\x0a\\xff": 10})
        assert message in tool("report")[1] and message in tool("info")[0]
    for data, message in (
        (b"", "no whole header"),
        (whole[::-1], "not a little-endian jitdump"),
        (whole[:4] + b"\x09" + whole[5:], "unknown version 9"),
        (whole[:12] + b"\x3e" + whole[13:], "not of Arm code"),
    ):
        Path("jit-100.dump").write_bytes(data)
        assert message in tool("report", status=1)[1]
    rng = random.Random(1)
    for _ in range(40):
        data = bytearray(whole)
        data[rng.randrange(24, len(data))] = rng.choice((0, 1, 0x7F, 0xFF))
        Path("jit-100.dump").write_bytes(data)
        tool("export", "--format=folded", status=(0, 1))
    os.remove("jit-100.dump")
    assert "jitdump at /gone/jit-100.dump was not found" in tool("report", status=1)[1]


def record_run(exits=True, other=None):
    """The runtime maps an empty jit-100.dump at 400 ms, and is sampled. It exits at 600 ms."""
    path, recording = Path("jit-100.dump").resolve(), runtime(True, marker=False)
    path.write_bytes(b"")
    device, number = path.stat().st_dev, path.stat().st_ino
    recording.time(400 * MS)
    recording.map(100, str(path), 0x9000000, inode=(device, number, 0))
    recording.time(600 * MS)
    if exits:
        recording.add(4, pack("<iiiiQ", 100, 1, 100, 1, 0))
    if other is not None:
        recording.map(200, str(path), 0x9000000, inode=(device, number + other, 0))
        recording.map(200, "//anon", AT)
    finish(recording, spe(AT, el2=100) + spe(AT, el2=200) * 2 * (other is not None), True)


def is_refused(why, *more):
    assert why in tool("report", *more)[1]
    same(counts(*more), {"": 1})


def test_jit_a_file_of_another_run_is_refused_by_its_times():
    for exits, last in (True, 600), (False, 1000):
        record_run(exits)
        for first, why in (200, "an earlier run"), (last + 200, "a later run"):
            dump(load(first * MS, b"stale", SHORT), ticks=True)
            is_refused(why)
        dump(load(last * MS, b"own", SHORT), load(9000 * MS, b"later", SHORT, AT + 64), ticks=True)
        same(counts(), {"own": 1})
    dump(load(1200 * MS - BEHIND, b"stale", SHORT))
    is_refused("a later run", bundle_with_clock())
    dump(load(500 * MS, b"foreign", SHORT), pid=101)
    is_refused("is of process 101")


def test_jit_a_file_that_a_later_run_overwrote_is_refused_with_no_clock():
    then = 1_700_000_000
    for exits, begun, why in (
        (True, 0, "has been rewritten"),
        (False, (then + 50) * 1_000_000, "a later run"),
        (False, (then - 50) * 1_000_000, None),  # a server that runs on
    ):
        record_run(exits)
        dump(load(1, b"logged", SHORT), begun=begun)
        os.utime("perf.data", (then, then))
        is_refused(why) if why else same(counts(), {"logged": 1})
        tool("bundle", "-o", f"kept{begun}")
        same(counts(f"-ikept{begun}"), counts())
    record_run()
    os.rename("jit-100.dump", "original")
    dump(load(1, b"copied", SHORT))
    os.utime("perf.data", (then, then))
    same(counts(), {"copied": 1})


def test_jit_the_search_goes_on_past_a_file_of_another_run():
    record_run()
    os.mkdir("old")
    dump(load(5000 * MS, b"stale", SHORT), ticks=True)
    Path("old/jit-100.dump").write_bytes(Path("jit-100.dump").read_bytes())
    os.rename("perf.data", "old/perf.data")
    dump(load(500 * MS, b"own", SHORT), ticks=True)
    same(counts("-iold/perf.data"), {"own": 1})


def test_jit_one_file_is_not_given_to_two_containers_with_the_same_pid():
    for other, wanted in (1, {"own": 1, "": 2}), (0, {"": 3}):
        record_run(False, other)
        dump(load(1, b"own", SHORT))
        found = Counter()
        for row in rows("report"):
            found[row["symbol"]] += int(row["count"])
        same(dict(found), wanted)


def test_jit_files_of_perf_inject_decode_with_or_without_program_headers():
    program = Program("jitted-100-1.so", "compiled: nop\nb.ne compiled\nret", 0x80)
    binutil("strip", "-g", program.path)
    recording = runtime(marker=False)
    recording.map(100, str(program.path), AT + 0x20, 12, program.offset)
    finish(recording, loop(2000, 5, AT + 0x20))
    same(counts(), {"compiled": 10})
    elf = program.path.read_bytes()
    program.path.write_bytes(elf[:32] + bytes(8) + elf[40:56] + bytes(2) + elf[58:])
    same(counts(), {"compiled": 10})


def test_jit_with_names_alone_the_entries_are_counted():
    app, recording = Program("app", "main: blr x0\nb main"), runtime(marker=False)
    recording.map(100, str(app.path), app.base, offset=app.offset)
    Path("perf-100.map").write_text(f"{AT:x} 20 hot\n{ELSEWHERE:x} 20 inner\n")
    trace = ETM.start(app.base, cid=100)
    for target in ELSEWHERE, ELSEWHERE, AT + 8:
        trace += b"".join(ETM.atoms("E") + ETM.address(at) for at in (AT, target, app.base + 4))
        trace += ETM.atoms("E")
    finish(recording, trace)
    found = [(row["symbol"], row["count"], row["entries"]) for row in rows("report")]
    same(found, [("main", "6", ""), ("hot", "0", "3"), ("inner", "0", "2")])
    table, errors = tool("report")
    same([line.split()[-2] for line in table.splitlines()[2:]], ["hot", "inner", "main"])
    assert "node --perf-prof" in errors, errors
