# SPDX-License-Identifier: GPL-2.0
"""Runs random programs in a simulator. Our walk, OpenCSD's decoder and the truth must agree."""

import random
from collections import Counter
from pathlib import Path

from harness import Program, rows, same, tool
from packets import Etm, frames
from perfdata import Recording

BASE = 0x400000
FUNCTION = 40  # instructions
FORMS = {
    "plain": ["nop", "add x0, x0, 1", "dsb sy", "wfi", "ldr x0, [sp]", "paciasp"] * 3,
    "cond": ["b.ne {}", "cbz x0, {}", "cbnz w1, {}", "tbz x2, 33, {}", "tbnz w3, 1, {}"] * 2,
    "jump": ["b {}"],
    "call": ["bl {}"],
    "icall": ["blr x1", "blraa x1, x2", "blrabz x1"],
    "ijump": ["br x1", "braaz x1"],
    "return": ["ret", "retaa"],
    "isb": ["isb"],
}


def invent(rng, functions=30):
    code, lines = [], []
    choices = [(kind, form) for kind, forms in FORMS.items() for form in forms]
    for at in range(functions * FUNCTION):
        kind, form = rng.choice(choices) if at + 1 < functions * FUNCTION else ("return", "ret")
        target = rng.randrange(at + 1 if kind != "cond" else 0, functions * FUNCTION + 1) - 1
        target = max(target + (target == at), 0) % (functions * FUNCTION)
        code.append((kind, target))
        label = f"f{at // FUNCTION}: " if at % FUNCTION == 0 else ""
        lines.append(label + form.format(f"f0 + {4 * target}"))
    return code, "\n".join(lines)


def simulate(rng, code, steps, return_stack, base=BASE, el=0):
    """Returns the trace, the instructions of each thread and function, and the branches."""
    etm, counts, branches = Etm(), Counter(), []
    pc, tid, stack, explicit = 0, 100, [], True
    out = [etm.start(base, el, cid=tid), etm.timestamp(2000)]
    for step in range(steps):
        kind, target = code[pc]
        counts[str(tid), f"f{pc // FUNCTION}"] += 1
        taken = kind not in ("plain", "isb") and (kind != "cond" or rng.random() < 0.5)
        if kind != "plain":
            out.append(etm.atoms("E" if taken or kind == "isb" else "N"))
        if kind in ("icall", "ijump", "return"):
            explicit = not (kind == "return" and return_stack and stack)
            target = rng.randrange(len(code)) if explicit else stack.pop()
            out += [etm.address(base + 4 * target)] if explicit else []
        if kind in ("call", "icall"):
            stack = [*stack[-15:], pc + 1]
        if taken:
            branches.append((str(tid), hex(base + 4 * pc), hex(base + 4 * target)))
        pc = target if taken else pc + 1
        if rng.random() < 0.01:
            tid, stack = rng.choice((100, 101)), []
            out += [etm.exception("irq", base + 4 * pc), etm.on(), etm.context(el, cid=tid)]
            out += [etm.address(base + 4 * pc), etm.timestamp(2000 + step)]
        elif kind == "cond" and rng.random() < 0.002:
            out += [etm.sync(), etm.context(el, cid=tid), etm.address(base + 4 * pc)]
            stack = []
    return b"".join([*out, etm.exception("irq", base + 4 * pc)]), counts, branches


def record_random(seed, steps, raw, return_stack):
    """Writes perf.data, and returns what simulate() does."""
    rng = random.Random(seed)
    code, source = invent(rng)
    program = Program("random", source, BASE)
    trace, counts, branches = simulate(rng, code, steps, return_stack)
    recording = Recording()
    recording.etm("ete" if raw else "etmv4", "cid+ts+retstack" if return_stack else "cid+ts")
    recording.map(100, str(program.path), BASE, offset=program.offset)
    recording.fork(100, 100, 101)
    recording.aux(trace if raw else frames(0x10, trace), flag="raw" if raw else "none")
    Path("perf.data").write_bytes(recording.as_file())
    return trace, counts, branches


def compare(seed, steps, raw=False, return_stack=False):
    trace, counts, branches = record_random(seed, steps, raw, return_stack)
    listed = rows("branches", "-j1")
    real = (row for row in listed if row["kind"] not in ("begin", "end", "exception"))
    same([(row["tid"], row["from"], row["to"]) for row in real], branches)
    same(rows("branches", "-j2", "--opencsd"), listed)
    for how in (["-j1"], ["-j3"], ["--opencsd"]):
        report = rows("report", "--sort", "thread,symbol", *how)
        same({(row["tid"], row["symbol"]): int(row["count"]) for row in report}, dict(counts))
    return len(trace), listed


def test_random_programs_agree_with_opencsd():
    for seed in range(8):
        compare(seed, 5000, raw=seed % 2, return_stack=seed % 4 > 1)


def test_long_trace_is_exact_across_jobs():
    for raw in (False, True):
        size, listed = compare(100 + raw, 300_000, raw=raw, return_stack=raw)
        assert size > 2 * 256 * 1024, "too short for three jobs"
        assert all(row["time"] for row in listed), "a job began without the time"
        same(tool("branches", "-j3"), tool("branches", "-j1"))
