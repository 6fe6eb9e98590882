# SPDX-License-Identifier: GPL-2.0
"""What a compiler's output says of its functions: inlined, stripped, or with long names."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from unittest.mock import patch

from harness import SANITIZERS, TOOL, binutil, parse, rows, same, tool
from packets import spe
from perfdata import Recording
from records import N1
from viewers import pprof

HEADER = """static inline int peek(volatile int *at)
{
    return *at * 3;
}
"""
PROGRAM = """#include "../include/peek.h"
static inline int twice(volatile int *at)
{
    return peek(at) ^ peek(at + 9);
}
__attribute__((noipa)) static int hidden(volatile int *at) { return at[1] + at[2]; }
int exported(volatile int *at)
{
    return twice(at) + hidden(at);
}
"""
TEMPLATES = """namespace storage { template<class A, class B> struct Table {
    __attribute__((noipa)) bool operator<(const Table<B, A> &) const { return 1; } }; }
using Row = storage::Table<unsigned long long, const volatile char *>;
template struct storage::Table<storage::Table<Row, Row>, Row>;
"""


def build(source, compiler="gcc"):
    """Samples each instruction of a library once. Returns their addresses by function."""
    for path, text in ("include/peek.h", HEADER), ("src/app.c", source):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text)
    binutil(compiler, "-O2", "-g", "-shared", "-nostdlib", "-o", "app.so", "src/app.c")
    listed = (line.split() for line in binutil("nm", "-S", "app.so").splitlines())
    sized = ((w[3], int(w[0], 16), int(w[1], 16)) for w in listed if w[2] in "tTW" and w[3:])
    functions = {name: range(start, start + size, 4) for name, start, size in sized}
    recording = Recording()
    recording.spe(N1)
    recording.map(100, str(Path("app.so").resolve()), 0x7000000)
    samples = (spe(0x7000000 + at) for each in functions.values() for at in each)
    recording.aux(b"".join(samples), tid=100)
    Path("perf.data").write_bytes(recording.as_file())
    return functions


def counts():
    return {row["symbol"]: int(row["count"]) for row in rows("report")}


def test_sources_inlined_functions_are_those_of_addr2line():
    build(PROGRAM)
    found = rows("report", "--sort=line,address")
    for row in found:
        lines = binutil("addr2line", "-ife", "app.so", row["address"]).splitlines()
        places = [os.path.normpath(line.split()[0]) for line in lines[1::2]]
        chain = (f"{name} at {place}" for name, place in zip(lines[::2], places[1:], strict=False))
        same((os.path.abspath(row["line"]), row["inlined"]), (places[0], " < ".join(chain)))
    assert "peek at app.c:4 < twice at app.c:9" in tool("report", "--sort=line")[0]
    here = Path.cwd()
    stack = [("exported", f"{here}/src/app.c", 9), ("twice", f"{here}/src/app.c", 4)]
    assert [*stack, ("peek", f"{here}/include/peek.h", 3)] in [each[1] for each in pprof()]


def test_sources_that_dwz_shares_between_binaries_are_found_and_bundled():
    build(PROGRAM)
    wanted = rows("report", "--sort=line")
    Path("twin.so").write_bytes(Path("app.so").read_bytes())
    subprocess.run(["dwz", "-m", "shared.debug", "app.so", "twin.so"], check=True)
    tool("bundle", "-o", "kept")
    same(rows("report", "--sort=line"), wanted)
    os.remove("shared.debug")
    assert rows("report", "--sort=line") != wanted
    same(rows("report", "--sort=line", "-ikept"), wanted)


def test_sources_a_stripped_binary_is_split_by_its_unwind_tables():
    functions = build(PROGRAM)
    binutil("strip", "app.so")
    hidden = functions["hidden"]
    same(counts(), {"exported": len(functions["exported"]), f"app.so+{hidden[0]:#x}": len(hidden)})
    same(len(rows("report", f"--function=app.so+{hidden[0]:#x}")), 1)
    whole = Path("app.so").read_bytes()
    table = re.search(r"\.eh_frame +\w+ +\w+ (\w+) (\w+)", binutil("readelf", "-SW", "app.so"))
    for at in range(int(table[1], 16), int(table[1], 16) + int(table[2], 16), 3):
        Path("app.so").write_bytes(whole[:at] + b"\xf7" + whole[at + 1 :])
        same(sum(counts().values()), sum(map(len, functions.values())))


def test_sources_debug_files_come_from_debuginfod_only_if_asked():
    build(PROGRAM)
    wanted, asked = rows("report", "--sort=line"), []
    folder = Path("served/buildid", binutil("readelf", "-n", "app.so").split()[-1])
    folder.mkdir(parents=True)
    binutil("objcopy", "--only-keep-debug", "app.so", folder / "debuginfo")

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    def report(cache):
        urls = f"http://127.0.0.1:{server.server_port}"
        with patch.dict(os.environ, DEBUGINFOD_URLS=urls, DEBUGINFOD_CACHE_PATH=cache):
            return tool("report", "--sort=line", "--csv")

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory="served")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        same((parse(report("first")[0]), asked), (wanted, []))
        binutil("strip", "app.so")
        assert "hidden" not in counts() and not asked
        same((parse(report("first")[0]), len(asked)), (wanted, 1))
        binutil("objcopy", "--remove-section=.note.gnu.build-id", folder / "debuginfo")
        assert "hidden" not in report("second")[0]
        server.shutdown()
    output, errors = report("third")
    assert "app.so+0x" in output and "cannot fetch debug files" in errors, errors


def test_sources_a_function_is_chosen_though_its_result_has_its_name():
    source = "struct parsed {}; template<class T> T parse() { return {}; }\n"
    build(source + "template parsed parse<parsed>(); template int parse<int>();", "g++")
    same(len(rows("report", "--function=parse")), 2)


def on_terminal(width, *args):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    done = subprocess.run([TOOL, *args], stdout=theirs, stderr=-1, env=os.environ | SANITIZERS)
    os.write(theirs, b"end")
    output = b""
    while not output.endswith(b"end"):
        output += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return output.decode().splitlines()[:-1], done.stderr.decode()


def test_sources_long_names_fit_a_terminal():
    (linked,) = build(TEMPLATES, "g++")
    (name,) = counts()
    assert (
        len(name) > 300 and name in tool("report")[0] and name in on_terminal(999, "report")[0][1]
    )
    for width, wanted in (
        (100, " storage::Table<...>::operator<(...) const "),
        (80, "operator<(...) const  app.so"),
    ):
        lines = on_terminal(width, "report")[0]
        assert max(map(len, lines)) <= width and wanted in lines[1], lines
    for typed in name, linked, "storage::Table::operator<":
        same(len(rows("report", "--function", typed)), 1)
    tool("report", "--function=Table", status=1)
    assert "not text" in on_terminal(80, "export", "--format=pprof")[1]
