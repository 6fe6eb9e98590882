# SPDX-License-Identifier: GPL-2.0
"""tracewell bundle, and the clocks that a bundle or a recording gives."""

import json
import os
import shutil
import zipfile
from pathlib import Path
from struct import pack

import cases
import jit
from calls import record_calls
from export import BASE, LOOP, record, record_kernel
from harness import Program, binutil, rows, same, tool
from jit import BEHIND, MS
from packets import spe
from perfdata import Recording
from records import N1

KERNEL = 0xFFFF800080010000


def move_away(*options, commands=("report --sort=line", "branches")):
    """Bundles, deletes all else, and compares. Returns what bundle said."""
    before = [rows(*command.split(), *options) for command in commands]
    said = tool("bundle", "-o", "kept", *options)[1]
    for name in set(os.listdir()) - {"kept"}:
        shutil.rmtree(name) if os.path.isdir(name) else os.remove(name)
    os.rename("kept", "moved there")
    same([rows(*command.split(), "-i", "moved there") for command in commands], before)
    return said


def test_bundle_has_binaries_debug_files_archives_and_generated_code():
    app, member = Program("app", LOOP), Program("member", f"zipped: nop\n{LOOP}")
    binutil("objcopy", "--only-keep-debug", "app", "app.debug")
    binutil("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    with zipfile.ZipFile("base.apk", "w") as archive:
        archive.write("member")
    skipped = Path("base.apk").read_bytes().index(b"\x7fELF")
    vdso = Program("vdso", "gettime: nop\nb gettime")
    cached = Path(f"cache/.build-id/{vdso.build_id.hex()[:2]}/{vdso.build_id.hex()[2:]}")
    cached.mkdir(parents=True)
    os.rename("vdso", cached / "vdso")
    jit.dump(jit.load(1, b"compiled", jit.SHORT))
    Path("perf-100.map").write_text(f"{jit.ELSEWHERE:x} 20 named\n")
    recording = jit.runtime()
    recording.map(100, str(app.path), BASE, offset=app.offset)
    recording.map(100, f"{Path.cwd()}/base.apk", 0x500000, offset=skipped + member.offset)
    recording.map(100, "[vdso]", 0x100600000, offset=vdso.offset)
    recording.build_id("[vdso]", vdso.build_id)
    recording.map(100, f"{Path.cwd()}/absent", 0x800000, offset=app.offset)
    places = BASE, 0x500000, 0x100600000, jit.AT, jit.ELSEWHERE, 0x800000
    jit.finish(recording, b"".join(jit.loop(2000, 3, at) for at in places))
    elf = app.path.read_bytes()
    said = move_away("--buildid-dir=cache")
    assert f"missing: {Path.cwd()}/absent: not found" in said, said
    assert "and 5 binaries in kept; 2 missing" in said, said
    found = rows("report", "--sort=line", "-imoved there")
    same({row["symbol"] for row in found}, {"main", "zipped", "gettime", "compiled", "named"})
    same({row["symbol"] for row in found if not row["line"]}, {"compiled", "named"})
    # What this machine happens to have is used only on request.
    Path("absent").write_bytes(elf)
    assert "absent: not in the bundle" in tool("report", "-imoved there")[1]
    found = rows("report", "-imoved there", "--symfs=/")
    assert f"{Path.cwd()}/absent" in [row["dso"] for row in found]


def test_bundle_has_the_kernel():
    source = ".globl _text\n_text: nop\nb _text"
    vmlinux = Program("vmlinux", source, KERNEL)
    record_kernel("perf.data", vmlinux, KERNEL + 0x100000, 3)
    move_away("-kvmlinux")
    os.makedirs("copied/kcore_dir")
    vmlinux = Program("vmlinux", source, KERNEL)
    Program("copied/kcore_dir/kcore", source, KERNEL + 0x100000)
    Path("copied/kcore_dir/kallsyms").write_text(f"{KERNEL + 0x100000:x} T _text\n")
    record_kernel("copied/data", vmlinux, KERNEL + 0x100000, 4)
    wanted = tool("export", "--format=bolt", "-icopied", "-kvmlinux")
    move_away("-icopied", "-kvmlinux")
    same(tool("export", "--format=bolt", "-imoved there"), wanted)


def test_bundle_keeps_the_verdicts_on_files():
    """These cases have files that are wrong, patched, moved or of one name."""
    chosen = [case for case in cases.load() if case[0].startswith("trust:")]
    assert len(chosen) > 10
    for number, (_, sources, body) in enumerate(chosen):
        os.mkdir(str(number))
        os.chdir(str(number))
        Path("perf.data").write_bytes(cases.build(sources, body)[0].as_file())
        if len(tool("report", "--csv", status=(0, 1))[0].splitlines()) > 1:
            move_away(commands=["report"])
        os.chdir("..")


def test_bundle_overwrites_nothing_and_leaves_nothing_if_it_fails():
    record("perf.data", Program("app", LOOP), 3)
    os.mkdir("folder")
    os.symlink("nowhere", "link")
    before = sorted(os.listdir())
    for output in "folder", "link", "perf.data", ".":
        assert "exists" in tool("bundle", "-o", output, status=1)[1]
    tool("bundle", "-o", "absent/new", status=1)
    tool("bundle", "-i", "app", "-o", "new", status=1)
    for wrong in [], ["-o-"], ["-onew", "--tid=1"], ["-onew", "-ia", "-ib"]:
        tool("bundle", *wrong, status=2)
    same((sorted(os.listdir()), os.listdir("folder")), (before, []))
    tool("bundle", "-i-", "-opiped", stdin=Path("perf.data").read_bytes())
    tool("bundle", "-ipiped", "-oagain")
    same(rows("report", "-iagain"), rows("report"))
    Path("again/tracewell-bundle").write_text("format 2\n")
    assert "later release" in tool("report", "-iagain", status=1)[1]


def test_bundle_is_the_remedy_for_a_recording_of_another_machine():
    record("perf.data", Program("app", LOOP), 3, path="/gone/app")
    os.remove("app")
    assert "tracewell bundle" in tool("report", status=1)[1]


def test_bundle_does_not_publish_a_private_binary():
    record("perf.data", Program("app", LOOP), 3)
    os.chmod("perf.data", 0o644)
    os.chmod("app", 0o700)
    tool("bundle", "-o", "kept")
    same({path.stat().st_mode & 0o077 for path in (Path("kept"), *Path("kept").rglob("*"))}, {0})


def test_bundle_of_format_1_opens():
    """Users keep bundles, so these names are fixed."""
    app = Program("app", LOOP)
    os.makedirs("old/binaries/app-24158a8e")
    record("old/data", app, 3, path="/gone/app")
    os.rename("app", "old/binaries/app-24158a8e/elf")
    Path("old/tracewell-bundle").write_text("format 1\nmonotonic 5 7 0 0\n")
    same(rows("report", "-iold", "--clock=monotonic")[0]["count"], "6")


def test_clock_of_a_bundle_applies_to_every_time():
    record_calls("perf.data", [300 * MS, 5 * MS, 6 * MS])
    for clock in "monotonic", "realtime":
        assert "no offset" in tool("report", "--clock", clock, status=1)[1]
    tool("report", "--clock=tai", status=2)
    kept = jit.bundle_with_clock()
    with open("kept/tracewell-bundle", "a") as index:
        index.write(f"realtime 0 {1_800_000_000 * 1000 * MS} 1000000 0\n")
    longest = "report", kept, "--view=calls", "--function=work"
    same(rows(*longest)[1]["span"], "0.305002015,0.311002015")
    same(rows(*longest, "--clock= CLOCK_MONOTONIC")[1]["span"], "0.065002015,0.071002015")
    span = rows(*longest, "--clock=realtime")[1]["span"]
    same(span, "1800000000.305307017,1800000000.311313017")
    same(rows(*longest, "--clock=real", "--time", span)[0]["duration_ns"], str(6 * MS))
    last = rows("branches", kept, "--clock=mono", "--time=0.07,")[-1]
    same(last["time"], "0.071002015")
    timeline = json.loads(tool("export", kept, "--format=chrome", "--clock=realtime")[0])
    same(timeline["otherData"], {"clock": "realtime", "origin_seconds": 1_800_000_000})
    same(round(max(event["ts"] for event in timeline["traceEvents"])), 311313)


def test_clock_of_a_recording_with_k_gives_the_real_time():
    recording = Recording()
    recording.spe(N1)
    recording.features[29] = pack("<IIQQ", 1, 1, 1_800_000_000 * 1000 * MS, BEHIND)
    for second in 1, 2, 3:
        recording.time(BEHIND + second * 1000 * MS)
        recording.aux(spe(second * 0x1000), tid=100)
    data = bytearray(recording.as_file())
    data[112 + 43] |= 2  # use_clockid
    data[112 + 92] = 1
    Path("perf.data").write_bytes(data)
    for clock, span in ("realtime", "1800000001,1800000002.5"), ("monotonic", "1.24,2.7"):
        found = rows("samples", "--clock", clock, "--time", span)
        same([row["pc"] for row in found], ["0x2000"])
