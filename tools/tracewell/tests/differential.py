# SPDX-License-Identifier: GPL-2.0
"""Runs random programs in a simulator. Our walk, OpenCSD's decoder and the truth must agree."""

import os
import random
import subprocess
from collections import Counter
from pathlib import Path

from harness import TOOL, Program, rows, same, tool
from packets import CompactEtm, Etm, frames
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


class SpeculatingEtm(Etm):
    """Traces paths that are never taken, and takes them back."""

    def __init__(self, rng, limit):
        self.rng, self.limit, self.depth = rng, limit, 0

    def traced(self, count, packets):
        self.depth = min(self.depth + count, self.limit)
        return packets

    def commit(self, count):
        """By a packet of its own, or with a cycle count of each format."""
        self.depth -= count
        forms = [super().commit(count), bytes([0x0E, count, 1])]
        forms += [bytes([0x10 | count - 1 << 2])] if 1 <= count <= 4 else []
        forms += [bytes([0x0C, count - 1 << 4])] if 1 <= count <= 16 else []
        forms += [bytes([0x0D, count + 15 - self.limit << 4])] if count + 15 >= self.limit else []
        return self.rng.choice(forms)

    def sync(self):
        return bytes(11) + bytes([0x80, 0x01, 0x05, 0x00, self.depth])

    def exception(self, *args):
        return self.traced(1, super().exception(*args))

    def atoms(self, atoms):
        rng, plain, luck = self.rng, super().atoms, self.rng.random()
        out = self.commit(rng.randint(0, self.depth)) if rng.random() < 0.1 else b""
        stray = "".join(rng.choices("EN", k=rng.randint(1, 5)))
        wrong = plain(stray) + self.address(0x1234) + super().exception("irq", 0x1238)
        other = plain("E" if atoms == "N" else "N")
        if luck < 0.05:
            out += self.traced(len(stray) + 1, wrong) + self.cancel(len(stray) + 1)
            self.depth -= len(stray) + 1
        elif luck < 0.1:  # cancel, and mispredict
            out += self.traced(len(stray) + 2, other + wrong) + bytes([0x2F, len(stray) + 1])
            self.depth -= len(stray) + 1
            return out
        elif luck < 0.15:  # mispredict
            return out + self.traced(1, other + self.address(0x1234) + b"\x30")
        elif luck < 0.2:  # an atom that is mispredicted, in one packet
            return out + self.traced(1, b"\x31" if atoms == "N" else b"\x33")
        return out + self.traced(1, plain(atoms))


def simulate(rng, code, steps, return_stack, base=BASE, el=0, etm=None):
    """Returns the trace, the instructions of each thread and function, and the branches."""
    etm, counts, branches = etm or Etm(), Counter(), []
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


def record_random(seed, steps, raw, return_stack, etm=None):
    """Writes perf.data, and returns what simulate() does."""
    rng = random.Random(seed)
    code, source = invent(rng)
    program = Program("random", source, BASE)
    trace, counts, branches = simulate(rng, code, steps, return_stack, etm=etm)
    recording = Recording()
    recording.etm("ete" if raw else "etmv4", "cid+ts+retstack" if return_stack else "cid+ts")
    recording.map(100, str(program.path), BASE, offset=program.offset)
    recording.fork(100, 100, 101)
    recording.aux(trace if raw else frames(0x10, trace), flag="raw" if raw else "none")
    Path("perf.data").write_bytes(recording.as_file())
    return trace, counts, branches


def compare(seed, steps, raw=False, return_stack=False, etm=None):
    trace, counts, branches = record_random(seed, steps, raw, return_stack, etm)
    listed = rows("branches", "-j1")
    real = (row for row in listed if row["kind"] not in ("begin", "end", "exception"))
    same([(row["tid"], row["from"], row["to"]) for row in real], branches)
    same(rows("branches", "-j2", "--opencsd"), listed)
    for how in (["-j1"], ["-j3"], ["--opencsd"]):
        report = rows("report", "--sort", "thread,symbol", *how)
        same({(row["tid"], row["symbol"]): int(row["count"]) for row in report}, dict(counts))
    return len(trace), listed


def test_frames_and_packets_agree_with_opencsd():
    command = [Path(TOOL).with_name("packet-test"), os.environ.get("FUZZ_SEED", "1")]
    # OpenCSD leaks a little with each tree.
    subprocess.run(command, check=True, env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})


class StampingEtm(CompactEtm):
    """Sends timestamps between atoms, as hardware does."""

    def __init__(self, rng):
        self.rng, self.now = rng, 0

    def timestamp(self, value):
        self.now = max(self.now + 1, value)
        return super().timestamp(self.now)

    def atoms(self, atoms):
        return (self.timestamp(0) if self.rng.random() < 0.02 else b"") + super().atoms(atoms)


def compare_with_single_packets(trace, maps, *where):
    """Bytes of another CPU after each few leave no run of packets long enough for a path."""
    commands = [["report", "--sort", "thread,symbol"], ["branches"]]
    commands += [["export", "--format", name] for name in ("autofdo", "folded", "chrome")]
    pieces = (frames(0x10, trace[at : at + 14]) for at in range(0, len(trace), 14))
    results = []
    for data in frames(0x10, trace), frames(0x12, b"\x71").join(pieces):
        recording = Recording()
        recording.etm("etmv4", "cid+ts")
        for program, skipped, size in maps:
            recording.map(100, str(program.path), BASE + skipped, size, program.offset + skipped)
        recording.fork(100, 100, 101)
        recording.aux(data)
        Path("perf.data").write_bytes(recording.as_file())
        results.append([tool(*command, *where)[0].splitlines() for command in commands])
    for cached, single in zip(*results, strict=True):
        assert cached
        same(cached, [line for line in single if "no sync packet" not in line])


def test_cached_paths_give_what_single_packets_do():
    for seed, el in (1, 0), (2, 0), (3, 1):
        rng, base = random.Random(seed), 0xFFFF800080010000 if el else BASE
        code, source = invent(rng, functions=4)
        program = Program("random", source, base)
        trace = bytearray(simulate(rng, code, 20_000, False, base, el, StampingEtm(rng))[0])
        for at in rng.sample(range(100, len(trace)), 20 * (seed > 1)):
            trace[at] = rng.randrange(0xC0, 0x100) if trace[at] >= 0xF6 else trace[at]
        where = ["--vmlinux", program.path] * el
        compare_with_single_packets(trace, [(program, 0, 0x10000)], *where)


def test_cached_paths_may_branch_from_one_binary_into_another():
    rng = random.Random(4)
    code, source = invent(rng, functions=4)
    half = next(4 * at + 4 for at in range(2 * FUNCTION, len(code)) if code[at][0] != "plain")
    first, second = Program("first", source), Program("second", source, 2 * BASE)
    trace = simulate(rng, code, 20_000, False, etm=CompactEtm())[0]
    compare_with_single_packets(trace, [(first, 0, half), (second, half, 0x10000)])


def test_units_that_differ_in_atoms_for_waits_share_no_path():
    """With an atom for WFE, the first CPU leaves by one return, and the second by the other."""
    source = "wait: wfe\n cbz x0, far\n near: ret\n far: cbz x1, near\n other: ret"
    program, recording, etm = Program("waits", source), Recording(), Etm()
    recording.etm(idr2_of_0=0xA0001088)
    recording.map(100, str(program.path), BASE, offset=program.offset)
    trace = etm.start(BASE, cid=100) + (etm.atoms("ENE") + etm.address(BASE)) * 50
    for cpu in 0, 1:
        recording.aux(frames(0x10 + 2 * cpu, trace), cpu=cpu)
    Path("perf.data").write_bytes(recording.as_file())
    counts = {row["symbol"]: int(row["count"]) for row in rows("report", "-j1")}
    same(counts, {"wait": 200, "near": 50, "far": 50, "other": 50})


def test_random_programs_agree_with_opencsd():
    for seed in range(8):
        compare(seed, 5000, raw=seed % 2, return_stack=seed % 4 > 1, etm=CompactEtm())


def test_long_trace_is_exact_across_jobs():
    for raw in (False, True):
        size, listed = compare(100 + raw, 300_000, raw=raw, return_stack=raw)
        assert size > 2 * 256 * 1024, "too short for three jobs"
        assert all(row["time"] for row in listed), "a job began without the time"
        for command in ["branches"], ["export", "--format=chrome"], ["export", "--format=folded"]:
            same(tool(*command, "-j3"), tool(*command, "-j1"))


def test_only_what_commits_is_followed():
    for seed, steps, limit in (1, 5000, 20), (2, 5000, 8), (3, 200_000, 20):
        rng, return_stack = random.Random(seed), seed == 2
        code, source = invent(rng)
        program, etm, recording = (
            Program("random", source, BASE),
            SpeculatingEtm(rng, limit),
            Recording(),
        )
        trace, counts, branches = simulate(rng, code, steps, return_stack, etm=etm)
        config = "cid+ts+retstack" if return_stack else "cid+ts"
        recording.etm("ete", config, depth=etm.limit, idr0=0x08000EA1)
        recording.map(100, str(program.path), BASE, offset=program.offset)
        recording.fork(100, 100, 101)
        recording.aux(trace + etm.commit(etm.depth), flag="raw")
        Path("perf.data").write_bytes(recording.as_file())
        real = (row for row in rows("branches") if row["kind"] not in ("begin", "end", "exception"))
        same([(row["tid"], row["from"], row["to"]) for row in real], branches)
        report = rows("report", "--sort", "thread,symbol")
        same({(row["tid"], row["symbol"]): int(row["count"]) for row in report}, dict(counts))
    assert len(trace) > 2 * 256 * 1024, "too short for three jobs"
