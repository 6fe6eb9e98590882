# SPDX-License-Identifier: GPL-2.0
"""Which file serves a binary, where several claim to, and files in their rarer forms."""

import lzma
import os
import random
import shutil
import zipfile
from pathlib import Path
from types import SimpleNamespace

from harness import Program, binutil, rows, same, tool
from packets import Etm, frames, spe
from perfdata import Recording

N1, LOAD, BASE = 0x410FD0C0, 0x100, 0x400000
LOADS, ADDS = (f".rept 8\n{line}\n.endr" for line in ("ldr x0, [x0]", "add x0, x0, 1"))


def build(path, name, code=LOADS):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).unlink(missing_ok=True)
    return Program(path, f"{name}: {code}")


def inode_of(path):
    return os.stat(path).st_dev, os.stat(path).st_ino, 0


def sampled(path, program, pid=100, recording=None, base=BASE, places=8, **options):
    """A recording of loads all over a program. It is also saved."""
    if not recording:
        recording = Recording()
        recording.spe(N1)
    recording.map(pid, str(path), base, **{"offset": program.offset} | options)
    recording.aux(b"".join(spe(base + 4 * n, op=LOAD, el1=pid) for n in range(places)))
    return save(recording)


def save(recording):
    Path("perf.data").write_bytes(recording.as_file())
    return recording


def report(*args):
    return [(int(row["count"]), row["symbol"]) for row in rows("report", *args)]


def listing(recording, path, program):
    recording.build_id(str(path), program.build_id)
    return save(recording)


def test_a_build_id_in_the_map_decides():
    program = build("app", "odd", ADDS)
    sampled(program.path, program, build_id=program.build_id)
    same(report(), [(8, "odd")])


def test_the_listed_build_id_yields_to_a_file_that_fits_where_its_own_does_not():
    inside, host = build("root/app", "ran"), build("app", "host", ADDS)
    recording = listing(sampled("/app", inside), "/app", host)
    same(report(), [(8, "")])
    same(report("--symfs", "root"), [(8, "ran")])
    # Neither one that does not fit, nor one that nothing confirms, takes its place.
    build("root/app", "other", f"nop\n{ADDS}")
    same(report("--symfs", "root"), [(8, "")])
    build("root/app", "unconfirmed", ".rept 8\ndc zva, x0\n.endr")
    same(report("--symfs", "root"), [(8, "")])
    # Nor does it yield while its own file fits, or cannot be tried.
    build("root/app", "ran")
    recording.build_ids.clear()
    listing(recording, "/app", build("app", "listed"))
    same(report("--symfs", "root"), [(8, "listed")])
    recording.build_ids.clear()
    listing(recording, "/app", build("app", "nearly", f"nop\n{LOADS}"))
    same(report("--symfs", "root"), [(8, "ran")])
    os.remove("app")
    same(report("--symfs", "root"), [(8, "")])


def test_the_listed_build_id_yields_to_the_recorded_inode():
    inside, host = build("root/app", "ran"), build("app", "host")
    listing(sampled("/app", inside, inode=inode_of("root/app")), "/app", host)
    same(report("--symfs", "root"), [(8, "ran")])
    # That inode may have been written since.
    shutil.copyfile(build("new", "later").path, "root/app")
    os.utime("perf.data", (1, 1))
    same(report("--symfs", "root"), [(8, "host")])


def test_a_program_that_was_rebuilt_while_it_was_recorded():
    old, new = build("old", "old_code"), build("app", "new_code", f"{ADDS}\n{LOADS}")
    recording = sampled(new.path, old, inode=(1, 5, 77))
    recording.map(200, str(new.path), BASE, offset=new.offset, inode=(1, 5, 78))
    recording.aux(spe(BASE + 32, op=LOAD, el1=200))
    listing(recording, new.path, new)
    same(report(), [(8, ""), (1, "new_code")])


def test_a_file_that_replaced_the_recorded_one_is_allowed_less():
    program = build("app", "ran", f"nop\n{LOADS}")
    device, number, _ = inode_of("app")
    for inode, wanted in ((device, number, 0), "ran"), ((device, number + 1, 0), ""):
        sampled(program.path, program, inode=inode)
        same(report()[0][1], wanted)
    # A copy has none.
    sampled(program.path, build("app", "ran"), inode=(device, inode_of("app")[1] + 1, 0))
    same(report(), [(8, "ran")])


def test_a_vmlinux_with_no_build_id_must_fit_too():
    base, recording = 0xFFFF800080010000, Recording()
    recording.spe(N1)
    recording.aux(b"".join(spe(base + 4 * n, 2, LOAD) for n in range(16)))
    save(recording)
    Program("patched", f"kernel: {LOADS}\n{ADDS}", base)
    same(report("--vmlinux", "patched"), [(16, "kernel")])
    Program("other", f"kernel: {ADDS}\n{ADDS}", base)
    same(report("--vmlinux", "other"), [(16, "")])


def test_a_vmlinux_with_no_build_id_must_match_the_kcore():
    base, recording = 0xFFFF800080010000, Recording()
    Path("dir/kcore_dir").mkdir(parents=True)
    for path, first, rest in ("dir/kcore_dir/kcore", 1, 2), ("vmlinux", 3, 2), ("other", 1, 4):
        code = f"kernel: b kernel\n.fill 30, 4, {first}\n.fill 999, 4, {rest}"
        Program(path, f"{code}\n.section .rodata\n.fill 999, 4, {first}", base)
    recording.etm()
    recording.aux(frames(0x10, Etm().start(base, el=1, cid=100) + Etm().atoms("EE")))
    Path("dir/data").write_bytes(recording.as_file())
    command = "export", "-i", "dir", "--format=autofdo", "--vmlinux"
    assert "vmlinux" not in tool(*command, "vmlinux")[1]
    assert "other is not the code that ran" in tool(*command, "other", status=1)[1]


def test_a_discarded_function_lends_no_lines():
    dead = "\n".join(["total += 7;"] * 400)
    Path("dead.c").write_text(f"volatile int total;\nvoid dead(void) {{\n{dead}\n}}")
    Path("live.c").write_text(f"int _start(volatile int *p) {{ {'*p;' * 64} return 0; }}")
    options = "-O1", "-g", "-ffunction-sections", "-Wl,--gc-sections", "-nostdlib", "-static-pie"
    binutil("gcc", *options, "live.c", "dead.c", "-o", "app")
    start = next(int(s[:16], 16) for s in binutil("nm", "app").splitlines() if " _start" in s)
    sampled(Path("app").resolve(), SimpleNamespace(offset=start), base=BASE + start, places=64)
    same([Path(row["line"]).name for row in rows("report", "--sort=line")], ["live.c:1"])


def test_copies_of_one_build_are_one_row():
    program, recording = build("app", "ran"), None
    for pid, inode in enumerate([(1, 5, 0), (1, 5, 77), (1, 5, 78), (2, 9, 0)], 100):
        recording = sampled(program.path, program, pid, recording, inode=inode)
    sampled(program.path, program, 200, recording, build_id=program.build_id)
    same(report(), [(40, "ran")])


def test_the_chosen_file_serves_if_it_fits_where_the_path_does_not():
    old, new = build("old/app", "ran", f"{LOADS}\nb ran"), build("app", "later", ADDS)
    recording = sampled(new.path, old)
    recording.aux(spe(BASE + 32, op=0x200, target=BASE, el1=100))
    save(recording)
    tool("export", "--format=bolt", status=1)
    assert "400020 400000" in tool("export", "--format=bolt", "--binary=old/app")[0]


def test_an_edit_to_one_function_of_many_is_found():
    functions = [f"f{n}: {LOADS}" for n in range(200)]
    program = Program("app", "\n".join(functions))
    sampled(program.path, program, places=1600)
    same(len(report()), 200)
    Program("app", "\n".join([*functions[:-1], f"never_ran: {ADDS}"]))
    same(report(), [(1600, "")])


def test_damaged_trace_condemns_no_program():
    calls = "\n".join(f"c{n}: bl work" for n in range(300))
    program, etm = Program("app", f"{calls}\nwork: cbz x0, work\nret"), Etm()
    paths = [etm.atoms("EENE") + etm.address(BASE + 4 * n + 4) for n in range(299)]
    for seed in range(20):
        rng, recording = random.Random(seed), Recording()
        recording.etm()
        recording.map(100, str(program.path), BASE, offset=program.offset)
        for first in range(0, 299, 60):
            data = bytearray(b"".join(paths[first : first + 60]))
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            recording.aux(frames(0x10, etm.start(BASE + 4 * first, cid=100) + data))
        save(recording)
        same((seed, report()[0][1]), (seed, "work"))


def test_bad_packets_explain_conflicts_that_do_not_recur():
    program, etm = Program("app", "main: ret\nidle: .rept 20\nb idle\n.endr"), Etm()
    for tail, wanted in (b"", 1), (b"\x00\x77", 0):
        recording = Recording()
        recording.etm()
        recording.map(100, str(program.path), BASE, offset=program.offset)
        for number in range(10):
            astray = etm.start(BASE + 8 + 8 * number, cid=100) + etm.atoms("N")
            sound = (etm.address(BASE) + etm.atoms("E")) * 2
            recording.aux(frames(0x10, astray + sound + tail))
        save(recording)
        tool("report", status=wanted)


def test_a_deleted_binary_is_sought_without_its_mark():
    program = build("app", "ran")
    sampled(f"{program.path} (deleted)", program, build_id=program.build_id)
    same(report(), [(8, "ran")])
    sampled(f"{program.path} (deleted)", program, inode=(1, 5, 0))
    same([(row["symbol"], row["dso"]) for row in rows("report")], [("ran", str(program.path))])
    # The file at its path is another, so it must prove itself.
    build("app", "unconfirmed", ".rept 8\ndc zva, x0\n.endr")
    assert "too little of it to tell" in tool("report")[1]
    os.remove("app")
    assert "app: deleted while it ran" in tool("report")[1]


def test_text_that_moved_to_anonymous_memory():
    program = Program("app", f"head: {LOADS}\nmoved: {LOADS}\ntail: {LOADS}")

    def run(*maps):
        recording = Recording()
        recording.spe(N1)
        for path, start, size in maps:
            offset = program.offset + start if path == "app" else 0
            recording.map(100, os.path.abspath(path), BASE + start, size, offset)
        recording.time(3000)
        loads = (spe(BASE + 32 + 4 * n, op=LOAD, el1=100, time=2000) for n in range(8))
        recording.aux(b"".join(loads))
        save(recording)
        return [(row["symbol"], Path(row["dso"]).name) for row in rows("report")]

    for anonymous in "//anon", "/anon_hugepage (deleted)", "/huge/libhugetlbfs.tmp.x (deleted)":
        # While it is recorded; and before, with the head or the tail of the file's map left.
        same(run(("app", 0, 96), (anonymous, 32, 32), (anonymous, 32, 32)), [("moved", "app")])
        same(run(("app", 0, 32), (anonymous, 32, 64)), [("moved", "app")])
        same(run((anonymous, 0, 64), ("app", 64, 32)), [("moved", "app")])
    # Code that was generated in a file's place keeps its own names.
    Program("app", f"head: {LOADS}\nnever_ran: {ADDS}")
    Path("perf-100.map").write_text(f"{BASE + 32:x} 20 compiled\n")
    same(run(("app", 0, 96), ("//anon", 32, 32)), [("compiled", "perf-100.map")])


def test_libraries_in_an_archive():
    one, other = build("libone.so", "one"), build("libother.so", "other")
    with zipfile.ZipFile("base.apk", "w") as archive:
        archive.writestr("packed", bytes(9999), zipfile.ZIP_DEFLATED)
        for library in one, other:
            archive.write(library.path, f"lib/{library.path.name}")
        archive.comment = b"PK\5\6 is not always the end"
    data, path, recording = Path("base.apk").read_bytes(), os.path.abspath("base.apk"), None
    for library, base in (one, BASE), (other, 2 * BASE):
        offset = data.index(library.path.read_bytes()) + library.offset
        recording = sampled(path, library, 100, recording, base, offset=offset)
    wanted = [("one", f"{path}!/lib/libone.so"), ("other", f"{path}!/lib/libother.so")]
    same([(row["symbol"], row["dso"]) for row in rows("report")], wanted)
    # simpleperf rewrites the maps.
    other.path.unlink()
    listing(sampled(wanted[1][1], other), wanted[1][1], other)
    same(report(), [(8, "other")])
    for size in range(len(data) - 240, len(data), 7):
        Path("base.apk").write_bytes(data[:size])
        same(report(), [(8, "")])


def test_symbols_from_gnu_debugdata():
    program = build("app", "hidden")
    binutil("objcopy", "--only-keep-debug", "app", "mini")
    Path("mini.xz").write_bytes(lzma.compress(Path("mini").read_bytes()))
    binutil("objcopy", "--strip-all", "app")
    sampled(program.path, program)
    same(report(), [(8, "")])
    binutil("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app")
    same(report(), [(8, "hidden")])
    Path("mini.xz").write_bytes(Path("mini.xz").read_bytes()[:60])
    binutil("objcopy", "--update-section", ".gnu_debugdata=mini.xz", "app")
    same(report(), [(8, "")])


def test_a_debug_file_with_no_build_id_needs_its_checksum():
    for path, name in ("stale", "stale"), ("app", "ran"):
        program = build(path, name)
        binutil("objcopy", "--remove-section=.note*", path)
        binutil("objcopy", "--only-keep-debug", path, f"{path}.debug")
    binutil("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    sampled(program.path, program)
    same(report(), [(8, "ran")])
    shutil.move("stale.debug", "app.debug")
    same(report(), [(8, "")])


def test_a_vdso_with_no_build_id_is_any_that_fits():
    high = 0xFFFF80000000
    build("ca[c]he/[vdso]/aa/vdso", "other_kernel", ADDS)
    sampled("[vdso]", build("vdso", "clock"), base=high)
    same(report("--buildid-dir", "ca[c]he"), [(8, "")])
    Program("vmlinux", 'nop\n.section .rodata\nvdso_start: .incbin "vdso"\nvdso_end:')
    same(report("--buildid-dir", "ca[c]he", "--vmlinux", "vmlinux"), [(8, "clock")])
    build("ca[c]he/[vdso]/bb/vdso", "clock")
    same(report("--buildid-dir", "ca[c]he"), [(8, "clock")])


def test_what_lies_at_a_path_is_named():
    program = build("app", "ran")
    sampled(program.path, program)
    for make, problem in (os.mkfifo, "is a FIFO"), (Path.touch, "is not an ELF file"):
        program.path.unlink()
        make(program.path)
        assert f"{program.path} {problem}" in tool("report")[1]


def test_a_perf_map_is_not_called_missing():
    recording = Recording()
    recording.etm()
    recording.map(4194000, "//anon", BASE)
    recording.aux(frames(0x10, Etm().start(BASE, cid=4194000) + Etm().atoms("E")))
    save(recording)
    assert "names was not found" in tool("report", status=1)[1]
    os.mkfifo("perf-4194000.map")
    assert "perf-4194000.map is a FIFO" in tool("report", status=1)[1]
    os.remove("perf-4194000.map")
    Path("perf-4194000.map").write_text("400000 10 compiled\n")
    errors = tool("report", status=1)[1]
    assert "is in use" in errors and "not found" not in errors, errors


def test_more_binaries_than_a_process_may_have_maps():
    program, recording, count = build("app", "ran"), Recording(), 70000
    recording.spe(N1)
    for number in range(count):
        os.symlink("app", str(number))
        recording.map(100 + number, os.path.abspath(str(number)), BASE, offset=program.offset)
    recording.aux(b"".join(spe(BASE, op=LOAD, el1=100 + number) for number in range(count)))
    save(recording)
    same(report(), [(1, "ran")] * count)
