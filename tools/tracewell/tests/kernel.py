# SPDX-License-Identifier: GPL-2.0
"""Kernels that differ from their files: patches, modules, BPF programs and perf's copy of all."""

import lzma
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path
from struct import pack

from differential import FUNCTION, StampingEtm, compare_with_single_packets, invent, simulate
from harness import Program, binutil, rows, same, tool
from packets import Etm, frames, spe
from perfdata import Recording, padded, text, words

TEXT, MODULE = 0xFFFF800080010000, 0xFFFF80007A000000
N1, A53, PAGE = 0x410FD0C0, 0x410FD034, 0x1000
NOP, RET = 0xD503201F, 0xD65F03C0
UNLISTED = "[unlisted kernel code]"
FILTER, TRACER = "bpf_prog_0123456789abcdef_filter", "bpf_prog_fedcba9876543210_tracer"
DRIVER = """
key:	nop
	cbz x0, done
done:	ret
rare:	ret
out:	bl printk
	.section __jump_table, "aw"
	.long key - ., rare - .
	.quad 0
"""


def write(recording, trace):
    recording.aux(frames(0x10, trace))
    Path("perf.data").write_bytes(recording.as_file())


def flip_keys(rng, code, source):
    """Makes static keys of some jumps, and leaves half of those out of the file."""
    lines, table = source.splitlines(), ['.section __jump_table, "a"']
    for at, (kind, target) in enumerate(code):
        if kind == "jump" and at % FUNCTION:
            table.append(f".long f0 + {4 * at} - ., f0 + {4 * target} - .\n.quad 0")
            lines[at] = rng.choice((lines[at], "nop"))
            code[at] = rng.choice((code[at], ("plain", 0)))
    return "\n".join(lines + table)


def test_cached_paths_hide_no_patch():
    rng = random.Random(5)
    code, source = invent(rng, functions=8)
    Program("vmlinux", flip_keys(rng, code, source), TEXT)
    trace = simulate(rng, code, 40_000, False, TEXT, 1, StampingEtm(rng))[0]
    compare_with_single_packets(trace, [], "--vmlinux", "vmlinux")


def test_no_branch_is_invented_in_a_patched_kernel():
    for seed, steps in (1, 20_000), (2, 20_000), (3, 200_000):
        rng, return_stack = random.Random(seed), seed == 2
        code, source = invent(rng)
        Program("vmlinux", flip_keys(rng, code, source), TEXT)
        trace, _, ran = simulate(rng, code, steps, return_stack, TEXT, el=1)
        recording = Recording()
        recording.etm(config="cid+ts+retstack" if return_stack else "cid+ts")
        write(recording, trace)

        listed = rows("branches", "--vmlinux=vmlinux")
        real = (row for row in listed if row["from"] and row["to"] and row["kind"] != "exception")
        shown, rest = [(row["tid"], row["from"], row["to"]) for row in real], iter(ran)
        assert all(branch in rest for branch in shown), Counter(shown) - Counter(ran)
        assert len(shown) > len(ran) / 3, f"only {len(shown)} of {len(ran)}"
        gaps = {row["cause"] for row in listed if row["kind"] == "gap"}
        same(gaps, {"code mismatch", "patched code"})


def test_compressed_module_beside_a_kernel_that_moved():
    etm, recording, moved = Etm(), Recording(), TEXT + 0x12340000
    Program("vmlinux", ".globl _text\n_text: nop\nprintk: ret", TEXT)
    binutil("as", "-o", "driver.ko", text=DRIVER)
    Path("driver.ko.xz").write_bytes(lzma.compress(Path("driver.ko").read_bytes()))
    recording.etm()
    recording.map(-1, "[kernel.kallsyms]_text", moved, offset=moved, misc=1)
    recording.map(-1, str(Path("driver.ko.xz").resolve()), MODULE, misc=1)
    paths = ("E", MODULE), ("NE", MODULE), ("EE", MODULE + 16), ("EE", moved + 4), ("E", MODULE)
    trace = b"".join(etm.atoms(atoms) + etm.address(to) for atoms, to in paths)
    write(recording, etm.start(moved + 4, el=1) + trace)
    listed = rows("branches", "--vmlinux=vmlinux")
    same(
        [row["cause"] or row["from_symbol"] for row in listed if row["kind"] != "begin"],
        ["printk", "done", "patched code", "out", "no code image", "printk", "printk"],
    )


# As the kernel loaded them: stubs first, an unmapped page after each, and BPF among them.
COPIED = """
one:	.skip 32
work:	bl stub
cleanup_module:
one_exit: ret
	.balign 0x1000, 0
	.skip 0x2000
two:	adrp x16, one
	add x16, x16, 32
	br x16
stub:	adrp x16, printk
	add x16, x16, :lo12:printk
	br x16
	.skip 12
probe:	nop
	ret
	.balign 0x1000, 0
	.skip 0x1000
program: nop
	ret
	.rept 1022
	brk 0x100
	.endr
"""


def write_copy(recording, data):
    """A directory as perf record --kcore writes it. Returns the labels."""
    folder = Path("perf.data/kcore_dir")
    folder.mkdir(parents=True)
    source = f'.section .modules, "ax"\n{COPIED}\n.text\nnop\nprintk: ret\n'
    binutil("as", "-o", "kcore.o", text=source)
    places = f"--section-start=.modules={MODULE:#x}", f"-Ttext={TEXT:#x}"
    binutil("ld", *places, "-e0", "-n", "kcore.o", "-o", folder / "kcore")
    listed = map(str.split, binutil("nm", folder / "kcore").splitlines())
    at = {name: int(address, 16) for address, _, name in listed}
    binutil("strip", folder / "kcore")
    (folder / "kallsyms").write_text(
        f"{TEXT:x} T _stext\n{TEXT:x} t first\n{at['printk']:x} T printk\n"
        f"{at['probe']:x} t probe\t[two]\n{at['two'] - PAGE:x} d table\t[two]\n"
        + "".join(
            f"{at[name]:x} t {name}\t[one]\n" for name in ("work", "cleanup_module", "one_exit")
        )
        + f"{at['program']:x} t {FILTER}\t[bpf]\n"
    )
    modules = (f"{name} 65536 0 - Live {at[name]:#x} (O)\n" for name in ("two", "one"))
    (folder / "modules").write_text("".join(modules))
    recording.map(-1, "[kernel.kallsyms]_stext", TEXT, offset=TEXT, misc=1)
    recording.map(-1, "/lib/modules/one.ko", at["one"], misc=1)
    recording.aux(data(at))
    Path("perf.data/data").write_bytes(recording.as_file())


def test_no_symbol_of_a_copy_reaches_beyond_its_object():
    wanted = {
        ("printk", -4): ("first", "[kernel.kallsyms]"),
        ("one", 0): ("", "/lib/modules/one.ko"),
        ("one_exit", 0): ("one_exit", "/lib/modules/one.ko"),
        ("two", -4): ("", ""),
        ("two", 8): ("work@plt", "[two]"),
        ("stub", 0): ("printk@plt", "[two]"),
        ("probe", 4): ("probe", "[two]"),
        ("program", 4): (FILTER, FILTER),
        ("program", 8): ("", ""),
    }
    recording = Recording()
    recording.spe(N1)
    write_copy(recording, lambda at: b"".join(spe(at[name] + by, el=1) for name, by in wanted))
    same([(row["symbol"], row["dso"]) for row in rows("samples")], list(wanted.values()))
    assert f"{UNLISTED}: a module that was loaded after" in tool("report")[1]


def test_no_walk_of_a_copy_goes_beyond_known_code():
    etm, recording = Etm(), Recording()

    def trace(at):
        later, padding = at["two"] - PAGE, at["stub"] + 12
        paths = ("EE", at["printk"]), ("E", later), ("E", at["program"]), ("E", padding)
        steps = b"".join(etm.atoms(atoms) + etm.address(to) for atoms, to in paths)
        return frames(0x10, etm.start(at["work"], el=1) + steps + etm.atoms("E"))

    recording.etm()
    write_copy(recording, trace)
    found = {row["symbol"]: int(row["count"]) for row in rows("report")}
    same(found, {"work": 1, "printk@plt": 3, "printk": 1, FILTER: 2})
    gaps = [(row["cause"], row["to_dso"]) for row in rows("branches") if row["kind"] == "gap"]
    same(gaps, [("no code image", UNLISTED), ("code mismatch", "")])


# Five stubs and a spare one, and then ftrace's, put .text at 96.
STUBBED = """
	.section .plt, "ax"
	.byte 0
	.section .text.ftrace_trampoline, "ax"
	.byte 0
	.section .code, "ax"
	.balign 32
early:	bl a; bl b; bl a; b a; bl c; adrp x0, a
	.rept 26; nop; .endr
late:	bl late
	.section .exit.text, "ax"
	bl a
	.section .init.text, "ax"
	bl d; bl e; bl f; bl g
	.section .modinfo, "a"
	.asciz "vermagic=6.12.0 SMP mod_unload aarch64"
"""


def sample_module(midr, *offsets):
    binutil("as", "-o", "stubbed.o", text=STUBBED)
    binutil("objcopy", "-R.text", "--rename-section=.code=.text", "stubbed.o", "stubbed.ko")
    recording = Recording()
    recording.spe(midr, version=1)
    recording.map(-1, "[kernel.kallsyms]_text", TEXT, offset=TEXT, misc=1)
    recording.map(-1, "/above.ko", MODULE + 2 * PAGE, misc=1)
    recording.map(-1, str(Path("stubbed.ko").resolve()), MODULE, misc=1)
    recording.map(-1, "/below.ko", MODULE - PAGE, misc=1)
    recording.aux(b"".join(spe(MODULE + offset, el=1) for offset in offsets))
    Path("perf.data").write_bytes(recording.as_file())
    return [(row["symbol"], Path(row["dso"]).stem) for row in rows("samples")]


def test_the_text_of_a_module_lies_behind_its_stubs():
    found = sample_module(N1, 92, 96, 96 + 124, 96 + 128, 96 + 132, PAGE, 2 * PAGE, -4)
    own = [(symbol, "stubbed") for symbol in ("", "early", "early", "late", "")]
    same(found, [*own, ("", ""), ("", "above"), ("", "below")])
    assert "stubbed.ko: its file gives only .text" in tool("report")[1]


def test_a_module_is_chosen_by_the_name_that_perf_gives_it():
    recording = Recording()
    recording.spe(N1)
    paths = "/lib/nf-nat.ko.xz", "/lib/nf_nat_ftp.ko", "/lib/nf.ko"
    for number, path in enumerate(paths):
        recording.map(-1, path, MODULE + number * PAGE, PAGE, misc=1)
        recording.aux(spe(MODULE + number * PAGE, el=1))
    Path("perf.data").write_bytes(recording.as_file())
    for name, path in zip(("[nf_nat]", "[nf_nat_ftp]", "[nf]"), paths, strict=True):
        same([row["dso"] for row in rows("samples", "--dsos", name)], [path])
    tool("samples", "--dsos", "[nf_n]", status=1)


def test_a_module_is_not_placed_where_an_erratum_may_move_it():
    same(sample_module(A53, 96), [("", "stubbed")])
    assert "cannot be placed on a Cortex-A53" in tool("report")[1]


def ksymbol(recording, time, name, gone=False, start=MODULE, size=12):
    recording.now = time - 1
    recording.add(17, pack("<QIHH", start, size, 1, gone) + text(name))


def saved_programs(*programs):
    """perf's feature, for programs that each have a name, an address and instructions."""
    saved = pack("<I", len(programs))
    for name, start, code in programs:
        tag = bytes.fromhex(name.split("_")[2])
        data = padded(words(start, 4 * len(code)) + tag + pack(f"<{len(code)}I", *code))
        info = bytearray(232)
        info[16:32] = pack("<IIQ", 4 * len(code), 0, 24)
        info[104:128] = pack("<IIQQ", 1, 1, 0, 8)
        info[180:192] = pack("<IQ", 1, 16)
        saved += pack("<IIQ", len(info), len(data), 0) + info + data
    return saved


def test_bpf_programs_are_named_while_they_are_loaded():
    recording = Recording()
    recording.spe(N1)
    ksymbol(recording, 1000, FILTER)
    ksymbol(recording, 2000, FILTER, gone=True)
    ksymbol(recording, 3000, TRACER)
    ksymbol(recording, 4000, TRACER, gone=True)
    recording.time(6000)
    turns = (8, 1500), (12, 1500), (0, 3500), (0, 5000), (0, None)
    recording.aux(b"".join(spe(MODULE + offset, el=1, time=time) for offset, time in turns))
    Path("perf.data").write_bytes(recording.as_file())
    same([row["symbol"] for row in rows("samples")], [FILTER, "", TRACER, "", ""])
    assert "ambiguous code (1)" in tool("report")[1]


def test_bpf_programs_are_followed_where_perf_saved_them():
    etm, recording = Etm(), Recording()
    recording.etm(config="cid+ts")
    programs = (FILTER, MODULE, [NOP, NOP, RET]), (TRACER, MODULE, [NOP, RET, NOP])
    recording.features[25] = saved_programs(*programs)
    for time, name in (1000, FILTER), (2000, TRACER), (3000, "bpf_trampoline_1"):
        ksymbol(recording, time, name)
    recording.time(4000)
    calls = (
        etm.start(MODULE, el=1) + etm.timestamp(t) + etm.atoms("E") for t in (1500, 2500, 3500)
    )
    write(recording, b"".join(calls))
    same([(row["symbol"], row["count"]) for row in rows("report")], [(FILTER, "3"), (TRACER, "2")])
    assert "bpf_trampoline_1: generated in the kernel" in tool("report")[1]


POKED = """
	.globl _text
_text:	nop
key:	nop
usual:	ret
rare:	nop
	ret
"""


def trace_pokes(states, calls):
    """Pokes `key` each microsecond. A call is a timestamp or None, and then its atoms."""
    etm, recording = Etm(), Recording()
    key = Program("vmlinux", POKED, TEXT).labels["key"]
    recording.etm(config="cid+ts")
    for turn, (old, new) in enumerate(pairwise(states), 2):
        recording.time(1000 * turn)
        recording.add(20, padded(pack("<QHHII", key, 4, 4, old, new)))
    recording.time(9000)
    trace = etm.start(TEXT, el=1)
    for time, atoms in calls:
        trace += (etm.timestamp(time) if time else b"") + etm.atoms(atoms) + etm.address(TEXT)
    write(recording, trace)
    listed = rows("branches", "--vmlinux=vmlinux")
    return [
        row["cause"] or row["from_symbol"] for row in listed if row["kind"] in ("return", "gap")
    ]


def test_text_pokes_are_followed_with_timestamps_or_without():
    to_rare = 0x14000002
    for times in (1500, 2500, 3500), (None,) * 3:
        calls = zip(times, ("E", "EE", "E"), strict=True)
        same(trace_pokes([NOP, to_rare, NOP], calls), ["usual", "rare", "usual"])
    # The first poke also tells what stood there before, whatever the file has.
    same(trace_pokes([to_rare, NOP], [(1500, "EE"), (2500, "E")]), ["rare", "usual"])


def test_a_path_that_fits_both_sides_of_a_poke_is_a_gap():
    to_usual, to_rare = 0x14000001, 0x14000002
    calls = (None, "EE"), (2500, "EE")
    same(trace_pokes([to_usual, to_rare], calls), ["patched code", "rare"])
