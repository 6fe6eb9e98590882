# SPDX-License-Identifier: GPL-2.0
"""What the text cases cannot say of export: several inputs, long traces, odd names, the output."""

import fcntl
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import differential
from harness import TOOL, Program, binutil, rows, same, tool
from packets import Etm, frames
from perfdata import Recording
from timeline import slices

BASE = 0x400000
FORMATS = "autofdo", "llvm", "bolt", "folded", "chrome", "callgrind", "pprof", "lcov"
LOOP = "main: nop\nb main"
ETM = Etm()
SEVEN_TURNS = "1\n400000-400004:7\n1\n400004->400000:7\n"


def export(form, *more, **options):
    return tool("export", "--format", form, *more, **options)


def folded(*more):
    lines = (line.rsplit(" ", 1) for line in export("folded", *more)[0].splitlines())
    return {stack: int(count) for stack, count in lines}


def record(name, program, turns, path=None, at=BASE, thread="app"):
    recording = Recording()
    recording.etm()
    recording.comm(100, thread)
    recording.map(100, path or str(program.path), at, offset=program.offset)
    recording.build_id(path or str(program.path), program.build_id)
    recording.aux(frames(0x10, ETM.start(at, cid=100) + ETM.atoms("E" * turns)))
    Path(name).write_bytes(recording.as_file())


def test_export_merges_runs_by_build_id():
    app, rebuilt = Program("app", LOOP), Program("rebuilt", f"{LOOP}\nnop")
    record("a", app, 3)
    record("b", app, 4, path="/moved/copy", at=0x7000000)
    record("c", rebuilt, 100, path="/elsewhere/app")
    os.makedirs("root/elsewhere")
    os.link("rebuilt", "root/elsewhere/app")
    runs = "-i", "a", "-i", "b", "-i", "c", "--symfs", "root"
    same(export("llvm", *runs, "--binary", "app")[0], SEVEN_TURNS)
    same(
        export("llvm", *runs, "--binary", f" 0x{rebuilt.build_id.hex().upper()} ")[0][:20],
        "1\n400000-400004:100\n",
    )
    assert "choose one of these 2" in export("llvm", *runs, status=1)[1]
    same(folded("-i", "a", "-i", "a", "-i", "c", "--symfs", "root"), {"app;main": 212})
    assert "one recording" in export("chrome", *runs, status=2)[1]


def test_export_finds_a_moved_binary_by_another_run():
    app = Program("app", LOOP)
    record("here", app, 3)
    record("moved", app, 4, path="/moved/copy", at=0x7000000)
    for first, second in ("here", "moved"), ("moved", "here"):
        output, errors = export("llvm", "-i", first, "-i", second)
        same((output, "not found" in errors), (SEVEN_TURNS, False))
        same(folded("-i", first, "-i", second), {"app;main": 14})


def record_kernel(name, vmlinux, at, turns):
    recording = Recording()
    recording.etm()
    recording.map(-1, "[kernel.kallsyms]_text", at, offset=at, misc=1)
    recording.build_id("[kernel.kallsyms]", vmlinux.build_id, misc=1)
    recording.aux(frames(0x10, ETM.start(at, el=1) + ETM.atoms("E" * turns)))
    Path(name).write_bytes(recording.as_file())


def test_export_merges_boots_of_a_kernel_where_it_was_linked():
    source, linked = ".globl _text\n_text: nop\nb _text", 0xFFFF800080010000
    first, second = linked + 0x12340000, linked + 0x56780000
    vmlinux = Program("vmlinux", source, linked)
    record_kernel("plain", vmlinux, first, 3)
    os.makedirs("copied/kcore_dir")
    Program("copied/kcore_dir/kcore", source, second)
    Path("copied/kcore_dir/kallsyms").write_text(f"{second:x} T _text\n")
    record_kernel("copied/data", vmlinux, second, 4)
    wanted = f"B {linked + 4:x} {linked:x} 7 0\nF {linked:x} {linked + 4:x} 7\n"
    for runs in ("-iplain", "-icopied"), ("-icopied", "-iplain"):
        for option in "--vmlinux", "--binary":
            same(export("bolt", *runs, option, "vmlinux")[0], wanted)
    assert "needs --vmlinux" in export("bolt", "-icopied", status=1)[1]


def test_export_names_a_run_that_adds_nothing():
    record("a", Program("app", LOOP), 3)
    record("b", Program("other", f"{LOOP}\nnop"), 4)
    for form in "bolt", "folded":
        output, errors = export(form, "-i", "b", "-i", "a", "-i", "b", "--binary", "app")
        same((output, ""), export(form, "-i", "a"))
        same(errors, "tracewell: b adds nothing to the profile\n" * 2)


def test_export_names_the_library_that_it_takes_for_want_of_a_program():
    library = Program("lib.so", LOOP)
    binutil(
        "ld",
        "-shared",
        "--no-warn-rwx-segments",
        "--build-id",
        "-Tscript.ld",
        "lib.so.o",
        "-o",
        "lib.so",
    )
    library.build_id = bytes.fromhex(binutil("readelf", "-n", "lib.so").split()[-1])
    record("perf.data", library, 3)
    assert f"this is the profile of {library.path}" in export("bolt")[1]
    same(export("bolt", "--binary", "lib.so")[1], "")


def test_export_refuses_a_binary_that_was_built_again():
    record("perf.data", Program("app", LOOP), 3)
    os.mkdir("new")
    Program("new/app", f"{LOOP}\nnop")
    assert "new/app is not the" in export("bolt", "--binary", "new/app", status=1)[1]
    binutil("objcopy", "--remove-section=.note", "new/app")
    assert "new/app is not the" in export("bolt", "--binary", "new/app", status=1)[1]


def test_export_takes_a_name_with_stray_spaces():
    record("perf.data", Program("my app", LOOP), 3)
    same(export("bolt", "--binary", " my app\t"), export("bolt"))
    assert "no code of 'myapp'" in export("bolt", "--binary", "myapp", status=1)[1]


def test_export_that_fails_leaves_the_output_and_its_inputs():
    app = Program("app", LOOP)
    record("a", app, 3)
    record("b", app, 3)
    Path("out").write_text("old")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    for form in FORMATS:
        export(form, "-i", "a", "--tid", "5", "-o", "out", status=1)
        same(export(form, "-i", "a", "--binary", "absent", status=1)[0], "")
    export("bolt", "-i", "a", "-i", "absent", "-o", "out", status=1)
    export("bolt", "-i", "a", "-i", "b", "-o", "a", status=1)
    export("bolt", "-i", "a", "--binary", "app", "-o", "app", status=1)
    assert "app is a binary" in export("bolt", "-i", "a", "-o", "app", status=1)[1]
    same({name: Path(name).read_bytes() for name in os.listdir()}, before)


def test_export_that_is_interrupted_leaves_the_output():
    record("perf.data", Program("app", "main: bl main"), 20_000)
    Path("out").write_text("old")
    before = sorted(os.listdir())
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
        same(sorted(os.listdir()), before)
        # Its complaint of a deep stack meets a full pipe, so it stays in mid-timeline.
        unread, full = os.pipe()
        os.write(full, bytes(fcntl.fcntl(full, fcntl.F_GETPIPE_SZ)))
        command = ["env", "--default-signal", TOOL, "export", "--format=chrome", "-o", "out"]
        child = subprocess.Popen(command, stderr=full)
        while child.poll() is None and not any(x.stat().st_size for x in Path().glob("out.*")):
            time.sleep(0.001)
        child.send_signal(number)
        same((child.wait(), Path("out").read_text()), (-number, "old"))
        os.close(unread)
        os.close(full)


def test_export_usage():
    record("perf.data", Program("app", LOOP), 3)
    same(export(" BOLT ")[0], export("bolt")[0])
    for wrong in ([], ["--format=gprof"], ["--format=bolt", "--csv"], ["--format=bolt", "--tid=x"]):
        tool("export", *wrong, status=2)
    tool("report", "--format=bolt", status=2)
    assert "--binary takes one" in export("autofdo", "--binary=lib", "--binary=app", status=2)[1]


def test_export_keeps_names_as_text():
    app = Program("a\npp", LOOP)
    binutil("objcopy", "--redefine-sym", 'main=a;"b\\\x1b', "a\npp")
    record("perf.data", app, 1, thread="x;\ny\udcff")
    same(folded(), {'x\\x3b\\x0ay\\xff;a\\x3b"b\\\\x1b': 2})
    events = json.loads(export("chrome")[0])["traceEvents"]
    same((events[0]["args"]["name"], events[-1]["name"]), ("x;\\x0ay\\xff", 'a;"b\\\\x1b'))
    assert export("autofdo")[0].endswith("/a\\x0app\n\n")


def test_export_restarts_a_stack_that_is_too_deep():
    record("perf.data", Program("app", "main: bl main"), 20_000)
    timeline, errors = export("chrome")
    assert "deep stack (1)" in errors, errors
    same(timeline.count('"ph":"B'), 20_001 + 1)


def test_export_of_random_programs_loses_no_instruction():
    for seed, steps in ((1, 5000), (2, 5000), (3, 300_000)):
        *_, listed = differential.record_random(seed, steps, raw=seed % 2, return_stack=seed > 1)
        report = {row["symbol"]: int(row["count"]) for row in rows("report")}
        leaves, ranged, taken = Counter(), 0, Counter()
        for stack, count in folded().items():
            leaves[stack.rsplit(";", 1)[1]] += count
        same(dict(leaves), report)
        for line in export("bolt")[0].splitlines():
            if line[0] == "B":
                taken[f"0x{line.split()[1]}", f"0x{line.split()[2]}"] += int(line.split()[3])
        assert taken and not taken - Counter(branch[1:] for branch in listed)
        for line in export("llvm", "-j3")[0].splitlines():
            if "-" in line and ">" not in line:
                first, last, count = line.replace(":", "-").split("-")
                ranged += ((int(last, 16) - int(first, 16)) // 4 + 1) * int(count)
        same(ranged, sum(report.values()))
        same(export("autofdo", "-j3"), export("autofdo", "-j1"))
        if steps < 10_000:
            same(folded("--opencsd"), folded())
            assert slices(export("chrome")[0])


def test_export_follows_a_thread_between_long_buffers():
    """Each CPU's buffer has every other part of the story, and more steps than are held back."""
    source = """main: bl down
        down: bl leaf; test: cbz x0, down; svc 0; resume: bl down; .size down, . - down
        leaf: ret"""
    app, rng = Program("app", source), random.Random(1)
    at, visits, traces, calls = app.labels, 40, [b"", b""], Counter()
    for visit in range(visits):
        turns = calls[visit] = rng.randrange(4000, 6000)
        turn = ETM.atoms("EE") + ETM.address(at["test"])
        traces[visit % 2] += (
            ETM.start(at["resume" if visit else "main"], cid=100)
            + ETM.timestamp(10_000 * (visit + 1))
            + ETM.atoms("E")
            + (turn + ETM.atoms("E")) * (turns - 1)
            + turn
            + ETM.atoms("N")
            + ETM.exception("call", at["resume"])
            + ETM.timestamp(10_000 * (visit + 1) + 5000)
        )
    recording = Recording()
    recording.etm("ete", "cid+ts")
    recording.comm(100, "app")
    recording.map(100, str(app.path), BASE, offset=app.offset)
    for cpu in (1, 0):
        recording.aux(traces[cpu], cpu=cpu, flag="raw")
    Path("perf.data").write_bytes(recording.as_file())
    got = {stack: count for stack, count in folded().items() if stack.endswith("leaf")}
    same(got, {f"app;main;{'down;' * n}down;leaf": calls[n] for n in range(visits)})
