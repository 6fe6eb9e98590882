# SPDX-License-Identifier: GPL-2.0
"""Made-up recordings with very many of one thing, for these tests and the figures on memory."""

import random
from functools import cache
from pathlib import Path

from harness import Program, rows, same
from maps import LIBRARIES, N1
from packets import Etm, frames, spe
from perfdata import Recording

PID = 100


def write_aux_records(name: str, count: int) -> int:
    """A thread that runs one return in each of its turns. Returns the number of instructions."""
    program, recording, etm = Program("returns", "start: ret"), Recording(), Etm()
    recording.etm()
    recording.map(PID, str(program.path), program.base, offset=program.offset)
    turn = frames(0x10, etm.start(program.base, cid=PID) + etm.atoms("E"))
    # As perf does, this saves the trace of many records in one buffer.
    for saved in range(0, count, 1000):
        for _ in range(1000):
            recording.aux(turn, payload=False)
        recording.buffer(turn * 1000, saved * len(turn), 0, -1)
    Path(name).write_bytes(recording.as_file())
    return count


@cache
def program_of(folder, count):
    """As in a real program, the symbols are not in the order of their addresses."""
    numbers = random.Random(1).sample(range(count), count)
    symbols = "".join(f"function_{n} = . + {4 * n}\n" for n in numbers)
    return Program(folder / "functions", f"{symbols}.fill {count}, 4, 0xd65f03c0 // ret")


def write_symbols(name: str, count: int, called: int) -> int:
    """A program of count functions, of which some run once. Returns the number of instructions."""
    program, recording, etm = program_of(Path.cwd(), count), Recording(), Etm()
    recording.etm()
    recording.map(PID, str(program.path), program.base, 4 * count, program.offset)
    starts = range(program.base, program.base + 4 * count, 4 * count // called)
    trace = b"".join(etm.address(start) + etm.atoms("E") for start in starts)
    recording.aux(frames(0x10, etm.sync() + etm.on() + etm.context(0, cid=PID) + trace))
    Path(name).write_bytes(recording.as_file())
    return len(starts)


def write_perf_map(name: str, count: int, sampled: int) -> int:
    """A JIT compiler's map of count functions, of which some have a sample. Returns how many."""
    starts, recording = range(LIBRARIES, LIBRARIES + 64 * count, 64), Recording()
    lines = (f"{start:x} 40 function_{n}\n" for n, start in enumerate(starts))
    Path(f"perf-{PID}.map").write_text("".join(lines))
    recording.spe(N1)
    recording.map(PID, "//anon", LIBRARIES, 64 * count)
    recording.aux(b"".join(spe(start, el2=PID) for start in starts[:: count // sampled]))
    Path(name).write_bytes(recording.as_file())
    return sampled


def test_records_are_read_before_their_memory_is_released():
    wanted = write_aux_records("perf.data", 70_000)
    same([(row["symbol"], int(row["count"])) for row in rows("report")], [("start", wanted)])


def test_each_of_many_symbols_has_its_address():
    write_symbols("perf.data", 20_000, 5000)
    wanted = [(f"function_{n}", "1") for n in range(0, 20_000, 4)]
    same([(row["symbol"], row["count"]) for row in rows("report")], wanted)
