# SPDX-License-Identifier: GPL-2.0
"""Usage: bench.py TRACE_DIR OPENCSD_PEER. Prints the decoder's figures, each beside its peer's."""

import os
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness import TOOL, parse
from large import write_aux_records, write_perf_map, write_symbols
from maps import write_dlopens
from peer import write_spe

MIB, MILLION = 1 << 20, 10**6
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
MMAP2, AUX, AUXTRACE = 10, 11, 71
PROFILES = "autofdo", "llvm", "bolt"
PROGRAMS = "compiler", "interpreter"
# Each command, and how many times as fast as OpenCSD's full decode it should be.
TARGETS = {
    "report --csv": 40,
    **{f"export --format {form}": 25 for form in PROFILES},
    "export --format folded": 8,
    "export --format chrome": 8,
    "branches --csv": 3,
}
FROM_STACKS = "report --view calls", "export --format callgrind", "export --format pprof"
SAMPLED_STACKS = "--itrace=i1000il"


class Run(NamedTuple):
    cpu: float
    wall: float
    heap: int
    output: str


def once(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start, heap = time.monotonic(), 0
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            anonymous = re.search(
                r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()
            )
            heap = max(heap, int(anonymous[1]) * 1024 if anonymous else 0)
            time.sleep(0.005)
        wall, child.returncode = time.monotonic() - start, ended[1]
        if child.returncode:
            sys.exit(f"{command} failed")
        output.seek(0)
        return Run(ended[2].ru_utime + ended[2].ru_stime, wall, heap, output.read())


def race(*commands: list[str]) -> list[Run]:
    """Each one's best figures. They take turns, so that other work slows them alike."""
    rounds = [[once(command) for command in commands] for _ in range(ROUNDS)]
    return [
        runs[0]._replace(cpu=min(run.cpu for run in runs), wall=min(run.wall for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def report(name: str, jobs: int = 1) -> list[str]:
    return [TOOL, "report", "--csv", "--buildid-dir", "cache", "-i", name, f"-j{jobs}"]


def race_perf(what: str, name: str, itrace: str, target: float) -> None:
    perf = ["perf", "--buildid-dir", "cache", "report", "-f", "--stdio", "-i", name, itrace]
    ours, peer = race(report(name), perf)
    if "%" not in peer.output:
        sys.exit(f"perf decoded nothing of {name}")
    show(f"{what} against perf {itrace}", ours.cpu, peer.cpu, target)


def export(form: str, name: str) -> list[str]:
    where = ["--buildid-dir", "cache", "-i", name, "-o", "/dev/null"]
    return [TOOL, "export", "--format", form, *where, "-j1"]


def ours_to(output: str, command: str, name: str, jobs: int) -> list[str]:
    where = ["--buildid-dir", "cache", "-i", name, "-o", output]
    return [TOOL, *command.split(), *where, f"-j{jobs}"]


def digest(command: str, name: str, jobs: int) -> bytes:
    """Some outputs are gigabytes, so they go through a pipe."""
    words = ours_to("-", command, name, jobs)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        return subprocess.check_output(["cksum"], stdin=child.stdout)


def trace_bytes(name: str) -> int:
    rows = parse(once([TOOL, "info", "--csv", "--buildid-dir", "cache", "-i", name]).output)
    return next(int(row["value"]) for row in rows if row["item"] == "trace bytes")


def race_opencsd(program: str, name: str, opencsd: str) -> float:
    """Returns the time of report for each byte."""
    commands = [ours_to("/dev/null", each, name, jobs) for each in TARGETS for jobs in (1, 2)]
    peer, *runs = race([opencsd, name, "cache"], *commands)
    size, instructions = trace_bytes(name), total(once(report(name)))
    print(f"{program}: {size / MIB:.0f} MiB of trace, {instructions} instructions")
    if size < 64 * MIB or abs(instructions - int(peer.output)) > instructions / 1000:
        sys.exit(f"the trace is too short, or OpenCSD's count of {peer.output} differs")
    print(f"{program}: report decodes {size / MIB / runs[0].cpu:.0f} MiB/s")
    file = Path(name).read_bytes()
    rewrite("part.data", file, first_part(file, 16 * MIB))
    for (command, target), one, two in zip(TARGETS.items(), runs[::2], runs[1::2], strict=True):
        if digest(command, "part.data", 1) != digest(command, "part.data", 2):
            sys.exit(f"{command}: -j 2 and -j 1 differ")
        show(f"{program}: {command} against OpenCSD", one.cpu, peer.cpu, target)
        show(f"{program}: {command}, -j 2 against -j 1 in wall time", two.wall, one.wall, 1.7)
    return runs[0].cpu / size


def race_kernel(name: str, user_paces: list[float]) -> None:
    (run,), size = race(report(name)), trace_bytes(name)
    print(f"kernel: {size / MIB:.0f} MiB of trace, {total(run)} instructions")
    for program, pace in zip(PROGRAMS, user_paces, strict=True):
        print(f"kernel: {run.cpu / size / pace:.1f} times the {program}'s time a byte (target 2)")


def race_exports(part: str) -> None:
    perf = ["perf", "--buildid-dir", "cache"]
    inject = [*perf, "inject", "-f", "-i", part, "-o", "inject.data", SAMPLED_STACKS, "--strip"]
    script = [*perf, "script", "-f", "-i", part, "--itrace=cr", "-F", "tid,flags,ip,sym,addr"]
    ours = [export(form, part) for form in ("autofdo", "folded", "chrome")]
    autofdo, folded, chrome, injected, listed = race(*ours, inject, script)
    if "call" not in listed.output or Path("inject.data").stat().st_size < MIB:
        sys.exit(f"perf decoded too little of {part}")
    show(f"export autofdo of 2 MiB against inject {SAMPLED_STACKS}", autofdo.cpu, injected.cpu)
    show("export folded of 2 MiB against perf script --itrace=cr", folded.cpu, listed.cpu)
    show("export chrome of 2 MiB against the same", chrome.cpu, listed.cpu)


def export_heaps(name: str, longer: str, times: int) -> None:
    for form in ("bolt", "folded", "chrome"):
        short, long = (once(export(form, each)).heap / MIB for each in (name, longer))
        print(f"export {form}: {short:.0f} MiB of heap, and {long:.0f} for {times} times the trace")


def race_answers(what: str, name: str, *options: str) -> None:
    """Each must cost little more than the command whose decoding it shares."""
    peers = {each: ("export --format folded", 1.5) for each in FROM_STACKS}
    if options:
        peers["export --format lcov --allow-holes --binary python3.13"] = "report", 2
    commands = [*peers, *{peer for peer, _ in peers.values()}]
    runs = race(*([*ours_to("/dev/null", each, name, 1), *options] for each in commands))
    found = dict(zip(commands, runs, strict=True))
    for command, (peer, target) in peers.items():
        ours, theirs = found[command].cpu, found[peer].cpu
        figures = f"{ours:.2f} s, {theirs:.2f} s; target {target}"
        print(f"{what}: {command} takes {ours / theirs:.2f} times as long as {peer} ({figures})")


def answers_heaps(name: str, longer: str, times: int) -> None:
    for command in (*FROM_STACKS, "export --format lcov --allow-holes --binary libc.so.6"):
        runs = (once(ours_to("/dev/null", command, each, 1)) for each in (name, longer))
        short, long = (run.heap / MIB for run in runs)
        print(f"{command}: {short:.0f} MiB of heap, and {long:.0f} for {times} times the trace")


def export_heap_of_runs(name: str, runs: int) -> None:
    # So early in the trace the program has not begun, and bolt will not choose a library.
    command = [*export("bolt", name), "--binary", "ld-linux-aarch64.so.1"]
    one, many = (once(command + ["-i", name] * more).heap / MIB for more in (0, runs - 1))
    print(f"export bolt: {one:.0f} MiB of heap for a run of 2 MiB, and {many:.0f} for {runs} runs")


def show_fields(what: str, name: str, *options: str) -> None:
    heaps = [
        struct.unpack_from("<QQ", record, 16)
        for kind, record in records(Path(name).read_bytes())
        if kind == MMAP2 and record.startswith(b"[heap]", 72)
    ]
    heap = range(min(start for start, _ in heaps), max(map(sum, heaps)))
    rows = parse(once([*report(name), "--view", "address", *options]).output)
    rows = [row for row in rows if int(row["address"], 16) in heap]
    samples = sum(int(row["count"]) for row in rows)
    named = sum(int(row["count"]) for row in rows if row["field"])
    print(f"{what}: {named / samples:.1%} of {samples} samples on the heap get a field (target 70)")


def race_fields(name: str, symfs: str) -> None:
    # The cache of the other recordings has the C library's debug file too.
    show_fields("SQLite", name, f"--buildid-dir={tempfile.mkdtemp(dir=os.curdir)}")
    show_fields("SQLite, with the C library's debug file", name, symfs)
    fields, lines = race(*([*report(name), "--view", view] for view in ("field", "cacheline")))
    figures = f"{fields.cpu:.2f} s, {lines.cpu:.2f} s; target 2"
    print(f"--view field takes {fields.cpu / lines.cpu:.2f} times as long as cacheline ({figures})")


def race_dlopens(cycles: int, times: int) -> None:
    names = "few.data", "many.data"
    wanted = [
        write_dlopens(name, n) for name, n in zip(names, (cycles, times * cycles), strict=True)
    ]
    few, many = race(*map(report, names))
    if [total(few), total(many)] != wanted:
        sys.exit("some calls into the libraries were not decoded")
    slower = f"{many.cpu / few.cpu:.1f} times that for {times} times as many"
    print(f"{cycles} dlopen cycles: {few.cpu:.2f} s, and {slower} (target {1.25 * times:.0f})")


def show_heap(what: str, wanted: int) -> None:
    run = once(report("large.data"))
    if total(run) != wanted:
        sys.exit(f"{what}: decoded {total(run)} of {wanted}")
    print(f"{what}: {run.heap / MILLION:.0f} MB of heap (target 100)")


def show_heaps() -> None:
    show_heap("a million AUX records", write_aux_records("large.data", MILLION))
    for share in (100, 1):
        wanted = write_symbols("large.data", MILLION, MILLION // share)
        show_heap(f"a million symbols, of which {wanted} run", wanted)
    wanted = write_perf_map("large.data", MILLION, MILLION // 100)
    show_heap(f"a million lines in a perf map, of which {wanted} run", wanted)


def records(file: bytes) -> Iterator[tuple[int, bytearray]]:
    at, size = struct.unpack_from("<QQ", file, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", file, at)
        size += struct.unpack_from("<Q", file, at + 8)[0] if kind == AUXTRACE else 0
        yield kind, bytearray(file[at : at + size])
        at += size


def rewrite(name: str, file: bytes, new_records: Iterable[bytearray]) -> None:
    start, old_size = struct.unpack_from("<QQ", file, 40)
    features = bytearray(file[start + old_size :])
    with open(name, "wb") as out:
        out.write(file[:start])
        size = sum(out.write(record) for record in new_records)
        for at in range(0, 16 * int.from_bytes(file[72:104], "little").bit_count(), 16):
            add(features, at, size - old_size)
        out.write(features)
        out.seek(48)
        out.write(struct.pack("<Q", size))


def add(data: bytearray, at: int, amount: int) -> None:
    struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] + amount)


def first_part(file: bytes, limit: int) -> Iterator[bytearray]:
    """Blanks the rest in place, because perf has an index of where each buffer lies."""
    for kind, record in records(file):
        if kind == AUX:
            offset, size = struct.unpack_from("<QQ", record, 8)
            struct.pack_into("<Q", record, 16, max(min(size, limit - offset), 0))
        elif kind == AUXTRACE:
            kept = 48 + max(limit - struct.unpack_from("<Q", record, 16)[0], 0)
            record[kept:] = bytes(len(record[kept:]))
        yield record


def repeated(file: bytes, times: int) -> Iterator[bytearray]:
    for turn in range(times):
        for kind, record in records(file):
            if kind in (AUX, AUXTRACE):
                add(record, 8 if kind == AUX else 16, turn * len(file))
            if kind in (AUX, AUXTRACE) or not turn:
                yield record


def total(run: Run) -> int:
    return sum(int(row["count"]) for row in parse(run.output))


def show(what: str, ours: float, peer: float, target: float = 0) -> None:
    goal = f"; target {target}" if target else ""
    print(f"{what}: {peer / ours:.1f} times as fast ({ours:.3f} s, {peer:.3f} s{goal})")


def main(trace: Path, opencsd: str) -> None:
    subprocess.run(["tar", "-xf", trace / "cache.tar"], check=True)
    paces = [race_opencsd(each, str(trace / f"{each}.data"), opencsd) for each in PROGRAMS]
    race_kernel(str(trace / "kernel.data"), paces)
    name, file = str(trace / "compiler.data"), (trace / "compiler.data").read_bytes()

    rewrite("part.data", file, first_part(file, 2 * MIB))
    race_perf("report of 2 MiB", "part.data", "--itrace=i1i", 50)

    race_exports("part.data")
    rewrite("longer.data", file, repeated(file, 2))
    export_heaps(name, "longer.data", 2)
    export_heap_of_runs("part.data", 16)

    race_answers("compiler", name)
    race_answers(
        "interpreter with lines", str(trace / "interpreter.data"), f"--symfs={trace}/symfs"
    )
    answers_heaps(name, "longer.data", 2)

    write_spe("spe.data", 1 << 20)
    race_perf("SPE report", "spe.data", "--itrace=M", 30)
    race_fields(str(trace / "fields.data"), f"--symfs={trace}/symfs")

    race_dlopens(100_000, 4)
    show_heaps()

    times = 1024 * MIB // len(file) + 1
    rewrite("huge.data", file, repeated(file, times))
    ours, huge = once(report(name)), once(report("huge.data"))
    slower, larger = huge.cpu / ours.cpu, total(huge) / total(ours)
    print(f"1 GiB: {huge.heap / MIB:.0f} MiB of heap (target 256)")
    print(f"1 GiB: {slower:.1f} times the time, for {larger:.1f} times the trace")


with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    main(Path(sys.argv[1]), sys.argv[2])
