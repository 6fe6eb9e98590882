# SPDX-License-Identifier: GPL-2.0
"""Processes with many maps, against a model that goes through them all."""

import random
from pathlib import Path

from harness import Program, rows, same
from packets import Etm, frames, spe
from perfdata import Recording

N1, PAGE, LIBRARIES = 0x410FD0C0, 0x1000, 0x7F0000000000


def write_dlopens(name: str, cycles: int, places: int = 1000) -> int:
    """Opens two libraries by turns, and traces one call into each. Returns the instructions."""
    libraries = [Program(f"lib{n}", f"plugin{n}: {'nop;' * n} ret") for n in (1, 2)]
    etm, recording, trace = Etm(), Recording(), []
    recording.etm(config="cid+ts")
    for cycle in range(cycles):
        library, start = libraries[cycle % 2], LIBRARIES + cycle // 2 % places * PAGE
        recording.map(100, str(library.path), start, PAGE, library.offset)
        trace += [etm.start(start, cid=100), etm.timestamp(recording.now), etm.atoms("E")]
    recording.aux(frames(0x10, b"".join(trace)))
    Path(name).write_bytes(recording.as_file())
    return cycles // 2 * 5


def test_libraries_that_take_turns_for_long():
    write_dlopens("perf.data", 5000, places=300)
    found = {row["symbol"]: row["count"] for row in rows("report")}
    same(found, {"plugin1": "5000", "plugin2": "7500"})


def test_a_sample_is_of_the_latest_map_or_else_the_next():
    rng, recording, maps = random.Random(1), Recording(), []
    recording.spe(N1)
    for _ in range(5000):
        start, size = LIBRARIES + rng.randrange(3000) * PAGE, rng.randrange(1, 4) * PAGE
        name = f"/missing/{rng.randrange(5)}"
        for _ in range(rng.choice((1, 1, 2))):
            recording.map(100, name, start, size)
            maps.append((recording.now, range(start, start + size), name))
    samples = [
        (LIBRARIES + rng.randrange(3000 * PAGE // 4) * 4, rng.randrange(1000, recording.now))
        for _ in range(300)
    ]
    # Neighbours at the same time, for which the last answer must not be stretched too far.
    samples = [(pc + step * PAGE, time) for pc, time in samples for step in (0, 1, -1)]
    recording.aux(b"".join(spe(pc, time=time, el2=100) for pc, time in samples))
    Path("perf.data").write_bytes(recording.as_file())

    def owner(pc, time):
        hits = [(born, name) for born, span, name in maps if pc in span]
        earlier = [name for born, name in hits if born <= time]
        return earlier[-1] if earlier else hits[0][1] if hits else ""

    same([row["dso"] for row in rows("samples")], [owner(*sample) for sample in samples])


def test_a_process_that_execs_again_and_again():
    recording, wanted, samples = Recording(), [], b""
    recording.spe(N1)
    for turn in range(100):
        recording.exec(100, "again")
        recording.map(100, f"/missing/{turn}", LIBRARIES)
        samples += spe(LIBRARIES, time=recording.now, el2=100)
        wanted.append(f"/missing/{turn}")
    recording.aux(samples)
    Path("perf.data").write_bytes(recording.as_file())
    same([row["dso"] for row in rows("samples")], wanted)


def test_a_perf_map_names_every_function_that_was_at_an_address():
    rng, recording, lines = random.Random(1), Recording(), []
    names: list[set[str]] = [set() for _ in range(2000)]
    for _ in range(300):
        start, size, name = rng.randrange(1950), rng.randrange(1, 30), f"f{rng.randrange(20)}"
        lines.append(f"{LIBRARIES + 4 * start:x} {4 * size:x} {name}\n")
        for found in names[start : start + size]:
            found.add(name)
    Path("perf-100.map").write_text("".join(lines))
    recording.spe(N1)
    recording.map(100, "//anon", LIBRARIES)
    recording.aux(b"".join(spe(LIBRARIES + 4 * at, el2=100) for at in range(len(names))))
    Path("perf.data").write_bytes(recording.as_file())
    wanted = [
        " or ".join(sorted(found)) if len(found) < 4 else f"[one of {len(found)} functions]"
        for found in names
    ]
    same([row["symbol"] for row in rows("samples")], wanted)
