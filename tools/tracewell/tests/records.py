# SPDX-License-Identifier: GPL-2.0
"""SPE packets in every size, order and state of damage, and the sums that report makes of them."""

import random
from collections import defaultdict
from math import ceil
from pathlib import Path

from harness import Program, parse, rows, same, tool
from packets import spe
from perfdata import Recording

N1, LOAD = 0x410FD0C0, 0x100
COLUMNS = {
    0xB1: "target",
    0xB2: "vaddr",
    0xB3: "paddr",
    0xB4: "previous_target",
    0x98: "total_lat",
    0x99: "issue_lat",
    0x9A: "xlat_lat",
    **dict.fromkeys((0x43, 0x53, 0x63, 0x73), "source_code"),
}
VENDORS = [*range(0xB5, 0xB8), *range(0x9B, 0xA0), 0x66, 0x67]


def packet(header, value):
    return bytes([header]) + value.to_bytes(8, "little")[: 1 << (header >> 4 & 3)]


def record(*buffers, program=None):
    recording = Recording()
    recording.spe(N1)
    if program:
        recording.map(100, str(program.path), program.base, offset=program.offset)
    for buffer in buffers:
        recording.aux(buffer, tid=100)
    Path("perf.data").write_bytes(recording.as_file())


def test_packets_come_in_any_order_and_length():
    """Some layouts come again and again, and more of them than the reader keeps."""
    values, data, wanted = random.Random(1), b"", []
    for pc in range(0x1000, 0x3000, 4):
        rng = random.Random(int(500 * values.random() ** 8))
        parts, fields = [packet(0xB0, pc)], {"pc": pc}
        for header in rng.sample([*COLUMNS, *VENDORS], 6):
            value, is_long = values.randrange(1 << 55), header >= 0x98 and rng.random() < 0.3
            index = rng.randrange(4) if is_long else 0
            if COLUMNS.get(header) in fields:
                continue
            parts.append(bytes([0x20 | index][:is_long]) + packet(header, value))
            if header in COLUMNS and not index:
                fields[COLUMNS[header]] = int.from_bytes(packet(header, value)[1:], "little")
        parts += [bytes(rng.randrange(120)), bytes(rng.randrange(3))]
        rng.shuffle(parts)
        data += b"".join(parts) + b"\x01"
        wanted.append(fields)
    record(data)
    output, errors = tool("samples", "--csv")
    names = {"pc", *COLUMNS.values()}
    same([{n: int(row[n], 0) for n in names if row[n]} for row in parse(output)], wanted)
    assert "bad packet" not in errors, errors


def test_a_record_that_is_cut_or_malformed_is_no_sample():
    whole = spe(0x1000, op=LOAD, vaddr=0x0101010101010101, time=2000)
    cut = (spe(0x2000) + whole[:size] for size in range(1, len(whole)))
    record(*cut)
    output, errors = tool("samples", "--csv")
    same([row["pc"] for row in parse(output)], ["0x2000"] * (len(whole) - 1))
    assert f"buffer cut short ({len(whole) - 1})" in errors and "bad pack" not in errors, errors
    # No end; a class that is reserved; a long header before a packet that has no index.
    for wrong in b"", b"\x4b\x00\x01", b"\x21\x42\x02\x01", b"\x20\x01":
        record(spe(0x1000)[:-1] + wrong + spe(0x2000))
        output, errors = tool("samples", "--csv")
        same([row["pc"] for row in parse(output)], ["0x2000"])
        assert "bad packet (1)" in errors, errors


def test_report_sums_what_samples_lists():
    rng = random.Random(2)
    source = (f"f{n}: .rept {rng.randrange(1, 100)}\nldr x0, [x0]\n.endr" for n in range(40))
    program = Program("app", "\n".join(source))

    def load():
        pc = program.base + 4 * int(1500 * rng.random() ** 3) + rng.choice([0] * 9 + [1 << 20])
        code = rng.choice((0, 8, 14, 32, 40, 0x108))
        return spe(pc, op=LOAD, total=int(65536 * rng.random() ** 6), source=code)

    record(*(b"".join(load() for _ in range(6000)) for _ in range(3)), program=program)
    groups = defaultdict(list)
    for row in rows("samples"):
        same(row["source"], {"0x0": "l1d", "0x8": "l2", "0xe": "dram"}.get(row["source_code"], ""))
        groups[row["symbol"], row["dso"]].append(int(row["total_lat"]))
    wanted = {
        name: [len(own), *(sorted(own)[ceil(len(own) * p / 100) - 1] for p in (50, 90, 99))]
        for name, own in groups.items()
    }
    columns = "count", "lat_p50", "lat_p90", "lat_p99"
    for jobs in "-j1", "-j3":
        found = rows("report", jobs)
        same({(r["symbol"], r["dso"]): [int(r[c]) for c in columns] for r in found}, wanted)


def test_a_source_code_of_any_size_is_named():
    names = {0: "l1d", 1: "", 63: "l2", 64: "dram", 65: "", 0xFFFF: "io"}
    record(b"".join(spe(0x1000, op=LOAD, source=code) for code in names))
    description = ",".join(f"{code}={name}" for code, name in names.items() if name)
    found = rows("samples", "--data-source", description)
    same([row["source"] for row in found], list(names.values()))


def test_a_sample_is_named_apart_from_the_one_before():
    recording = Recording()
    recording.spe(N1)
    for pid, name, time in (100, "a", 1000), (200, "b", 1100), (100, "c", 2000):
        program = Program(name, f"{name}: nop")
        recording.time(time)
        recording.map(pid, str(program.path), program.base, offset=program.offset)
    turns = [  # Each differs from the last in one way.
        ({"el2": 200, "time": 1500}, "b"),
        ({"el2": 100, "time": 1500}, "a"),
        ({"el2": 100, "time": 2500}, "c"),
        ({"el2": 100, "time": 2500, "el": 2}, ""),
        ({"el2": 100, "time": 2500}, "c"),
    ]
    recording.time(3000)
    recording.aux(b"".join(spe(program.base, **fields) for fields, _ in turns))
    Path("perf.data").write_bytes(recording.as_file())
    output, errors = tool("samples", "--csv")
    same([row["symbol"] for row in parse(output)], [symbol for _, symbol in turns])
    assert "no binary (1)" in errors, errors
