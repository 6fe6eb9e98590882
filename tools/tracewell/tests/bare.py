# SPDX-License-Identifier: GPL-2.0
"""pack makes recordings of a debugger's dumps and snapshot folders, whose true path is known."""

import random
import subprocess
from pathlib import Path

from differential import BASE, invent, simulate
from harness import TOOL, Program, binutil, rows, same, tool
from packets import frames

ETMV4 = "TRCCONFIGR=0x841,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f421,TRCIDR2=0x20001088,TRCIDR8=0"
ETE = f"{ETMV4},TRCIDR1=0x4100fff0"
SNAPSHOT = {
    "snapshot.ini": "\ufeff[snapshot]\nversion = 1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n"
    "device0=core.ini\ndevice1=etm.ini\ndevice2=stm.ini\ndevice3=core.ini\n",
    "core.ini": "[device]\nname=core\ntype=Cortex-A53\n; The second repeats a part.\n"
    f"[dump]\nfile=dumps\\code.bin\naddress={BASE:#x}\noffset=8\n"
    f'[dump]\nfile="dumps/code.bin"\naddress={BASE + 8}\noffset=16\nlength=0x40\n',
    "etm.ini": "[device]\nname=ETM\ntype=ETM4\n[regs]\nPC(size:64)=0xffff000000000000\n"
    + ETMV4.replace("=", "(id:7,size:32) = ").replace(",T", "\nT")
    + "\nTRCTRACEIDR=0x12\n",
    "stm.ini": "[device]\nname=STM\ntype=STM\n",
    "trace.ini": "[trace_buffers]\nbuffers=a, b\n[a]\nname=port\nfile=absent\nformat=other\n"
    "[b]\nname=ETR\nfile=one.bin, two.bin\nformat=coresight\n"
    "[source_buffers]\nSTM=port\nETM(stream:0)=ETR,port\n",
}


def run(el=3):
    """Firmware, at addresses where a kernel has none. Returns its trace and its branches."""
    rng = random.Random(el)
    code, source = invent(rng)
    Program("firmware", source, BASE)
    trace, _, branches = simulate(rng, code, 3000, False, el=el)
    return trace, [branch[1:] for branch in branches]


def decoded(*options):
    listed = rows("branches", *options)
    real = (row for row in listed if row["kind"] not in ("begin", "end", "exception"))
    return [(row["from"], row["to"]) if row["kind"] != "gap" else row["cause"] for row in real]


def refused(cause, *options, status=1):
    before = sorted(Path().iterdir())
    said = tool("pack", *options, status=status)[1]
    assert cause in said, said
    same(sorted(Path().iterdir()), before)


def write_snapshot(trace, old="", new=""):
    Path("my snapshot/dumps").mkdir(parents=True, exist_ok=True)
    for name, text in SNAPSHOT.items():
        Path("my snapshot", name).write_text(text.replace(old, new), newline="\r\n")
    binutil("objcopy", "-Obinary", "-j.text", "firmware", "code")
    Path("my snapshot/dumps/code.bin").write_bytes(bytes(8) + Path("code").read_bytes())
    Path("my snapshot/one.bin").write_bytes(frames(0x12, trace)[:100])
    Path("my snapshot/two.bin").write_bytes(frames(0x12, trace)[100:])


def test_bare_trace_decodes_at_each_level_with_frames_or_without():
    for el in range(4):
        trace, branches = run(el)
        Path("etr").write_bytes(frames(0x12, trace))
        Path("trbe").write_bytes(trace)
        sources = f"--registers={ETMV4},TRCTRACEIDR=0x10", "--registers= trctraceidr = 18"
        tool("pack", "-i", "etr", *sources, "--program=firmware")
        same(decoded(), branches)
        same({row["cpu"] for row in rows("report", "--sort=cpu")}, {"1"})
        tool("pack", "-i", "trbe", "--raw", "--registers", ETE, "--program=firmware")
        same(decoded(), branches)
        same(decoded("--opencsd"), branches)


def test_bare_trace_that_wrapped_is_turned_and_begins_with_a_hole():
    trace, branches = run()
    for options, data in ([], frames(0x10, trace)), (["--raw"], trace):
        Path("ring").write_bytes(data[-160:] + data[:-160])
        options += ["--registers", f"{ETE},TRCTRACEIDR=0x10", "--program=firmware"]
        tool("pack", "-i", "ring", "--wrapped-at=0xa0", *options)
        same(decoded(), ["wrapped buffer", *branches])


def test_bare_trace_that_cannot_decode_is_refused():
    Path("etr").write_bytes(frames(0x12, run()[0]))
    Program("other", "nop", BASE + 8)
    right = "-i", "etr", "--registers", f"{ETMV4},TRCTRACEIDR=0x12"
    refused("--registers", "-i", "etr", status=2)
    refused("32 bits", "-i", "etr", "--registers=TRCIDR0=28000ea1", status=2)
    refused("lacks TRCIDR8", "-i", "etr", "--registers", ETMV4.replace("IDR8", "IDR9"))
    refused("needs --raw", "-i", "etr", "--registers", ETMV4)
    refused("sync point", "-i", "etr", "--registers", f"{ETMV4},TRCTRACEIDR=0x10")
    refused("cannot be told from", *right, "--registers=TRCIDR8=0")
    refused("offset of a frame", *right, "--wrapped-at=8")
    refused("same addresses", *right, "--program=firmware", "--program=other")


def test_bare_snapshot_folder_takes_its_code_along():
    trace, branches = run()
    write_snapshot(trace)
    tool("pack", "-i", "my snapshot/snapshot.ini", "--program=firmware", "-o", "named.data")
    tool("pack", "-i", "my snapshot")
    assert all(row["symbol"] for row in rows("report", "-i", "named.data"))
    Path("my snapshot").rename("gone")
    Path("firmware").unlink()
    same(decoded(), branches)
    same([row["dso"] for row in rows("report")], ["dumps\\code.bin"])


def test_bare_snapshot_folder_that_is_wrong_is_refused():
    trace = run()[0]
    for old, new, cause in [
        ("offset=16", "offset=20", "differ at the addresses"),
        ("length=0x40", "length=0x400000", "past the end"),
        ("offset=8", "offset=eight", "is no number"),
        ("two.bin", "../firmware", "outside the snapshot"),
        ("two.bin", "dumps", "is not a file"),
        ("=coresight", "=dstream_coresight", "has the format"),
        ("Cortex-A53", "Cortex-M7", "M profile"),
        ("1.0", "2.0", "has version"),
        ("TRCTRACEIDR=0x12", "R0=0\n" * 200_000, "over 200000 lines"),
        (", two.bin", "", "not whole frames"),
        ("=ETR,", "=none,", "holds no trace"),
    ]:
        write_snapshot(trace, old, new)
        refused(cause, "-i", "my snapshot")


def test_the_seam_of_a_ring_is_found_at_every_place():
    subprocess.run([Path(TOOL).with_name("seam-test")], check=True)
