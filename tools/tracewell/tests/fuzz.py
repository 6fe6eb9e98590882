# SPDX-License-Identifier: GPL-2.0
"""Damages the recordings and programs of the text tests. FUZZ_RUNS and FUZZ_SEED go further."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
from harness import tool

EXTREMES = [0, 1, 7, 8, 0x7FFFFFFF, 0xFFFF, 0xFFFFFFFF, 2**63, 2**64 - 1, 2**64 - 8]
COMMANDS = [["info"], ["report", "-s", "line,thread"], ["branches"], ["branches", "--opencsd"]]
EXPORTS = [["export", "--format", name] for name in ("autofdo", "bolt", "folded", "chrome")]
EXPORTS += [["export", "--format=callgrind"], ["export", "--format=pprof", "-o/dev/null"]]
EXPORTS += [["export", "--format=lcov", "--allow-holes"], ["report", "--view=calls"]]


def damage(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 2, 4, 16))):
        # Trace and features lie at the end, and deserve the most attention.
        at = rng.randrange(rng.choice((0, max(len(data) - 400, 0))), len(data))
        how, size = rng.random(), rng.choice((2, 4, 8))
        if how < 0.65:
            data[at] = rng.choice((rng.randrange(256), data[at] ^ 1 << rng.randrange(8)))
        elif how < 0.95:
            at -= at % size
            data[at : at + size] = rng.choice(EXTREMES).to_bytes(8, "little")[:size]
        else:
            del data[at + 1 :]
    return data


def attempt(name, command, data):
    Path(name).write_bytes(data)
    try:
        tool(*command, "-i", name, "-j1", status=(0, 1), timeout=10)
    except Exception as error:
        raise AssertionError(f"input {data.hex()}\n{error}") from None


def test_damaged_input_neither_crashes_nor_hangs():
    rng = random.Random(int(os.environ.get("FUZZ_SEED", "1")))
    seeds = list(cases.load())
    runs = int(os.environ.get("FUZZ_RUNS", "1200")) // len(seeds)
    for _, sources, body in seeds:
        script, _ = cases.build(sources, body)
        forms = [script.as_file(), script.as_pipe()] * 2
        script.compress()
        forms.append(script.as_pipe())
        commands = [*COMMANDS[:2], ["samples"]] if "samples" in body else COMMANDS
        commands = commands + EXPORTS
        inputs = [
            (f"{n}.data", rng.choice(commands), damage(rng, rng.choice(forms))) for n in range(runs)
        ]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda job: attempt(*job), inputs))
        for program in script.programs.values():
            program.path.write_bytes(damage(rng, program.path.read_bytes()))
            attempt("perf.data", COMMANDS[1], forms[0])
