# SPDX-License-Identifier: GPL-2.0
"""The output file, and progress on a terminal."""

import os
import pty
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

from harness import TOOL, same, tool
from packets import spe
from records import record

SAMPLES = 20_000


def record_plenty():
    """Its listing fills a pipe, so the tool runs for as long as nobody reads."""
    record(*[spe(0x1000).ljust(64, b"\0") * (SAMPLES // 10)] * 10)


def start(*args, **streams):
    return subprocess.Popen([TOOL, "samples", "--csv", "-j1", *args], **streams)


def read_until(terminal, pattern):
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([terminal], [], [], 60)[0], f"no {pattern} in {seen[-200:]}"
        seen += os.read(terminal, 1 << 16)
    return seen


def test_progress_shows_on_a_terminal_that_has_no_rows():
    record_plenty()
    (terminal, line), (crowded, crowded_line) = pty.openpty(), pty.openpty()
    logged = start(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    listed = start(stdout=crowded_line, stderr=crowded_line)
    watched = start(stdout=subprocess.PIPE, stderr=line)
    assert re.fullmatch(rb"(\rdecoding: \d\d?%)+", read_until(terminal, rb"%.*%"))
    same(watched.communicate()[0].count(b"\n"), 1 + SAMPLES)
    assert re.match(rb"(\rdecoding: \d+%)*\r\033\[Ktracewell: ", read_until(terminal, b"binary"))
    assert b"decoding" not in logged.communicate()[1]
    assert b"decoding" not in read_until(crowded, b"no binary")
    same([each.wait() for each in (logged, listed, watched)], [0, 0, 0])


def test_a_killed_command_leaves_no_draft():
    record_plenty()
    Path("out").write_text("old")
    limits = {resource.RLIMIT_FSIZE: (4096, 4096), resource.RLIMIT_CORE: (0, 0)}
    child = start("-o", "out", preexec_fn=lambda: [resource.setrlimit(*i) for i in limits.items()])
    same(child.wait(), -signal.SIGXFSZ)
    same(sorted(os.listdir()), ["out", "perf.data"])
    same(Path("out").read_text(), "old")


def test_output_that_fails_on_a_worker_names_the_cause():
    record_plenty()
    # Its reader leaves after the header. With SIGPIPE ignored, a later write fails.
    child = start(stdout=subprocess.PIPE, stderr=subprocess.PIPE, restore_signals=False)
    child.stdout.readline()
    child.stdout.close()
    assert child.stderr.read().endswith(b"cannot write the output: Broken pipe\n")
    same(child.wait(), 1)


def test_output_may_have_the_longest_name():
    record(spe(0x1000))
    tool("info", "-o", "x" * 255)
    same(Path("x" * 255).read_text(), tool("info")[0])


def test_a_hangup_spares_a_command_under_nohup():
    record_plenty()
    command = ["nohup", TOOL, "samples", "-o", "out"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=-1, stderr=subprocess.PIPE)
    while not list(Path().glob("out*")) and child.poll() is None:
        time.sleep(0.001)
    while child.poll() is None:
        child.send_signal(signal.SIGHUP)
        time.sleep(0.001)
    same(child.returncode, 0)
    same(Path("out").read_text().count("\n"), 1 + SAMPLES)


def test_output_to_the_shells_own_file_appends():
    record(spe(0x1000))
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        same(start("-o", "/dev/stdout", stdout=log, stderr=subprocess.PIPE).wait(), 0)
    assert Path("log").read_text().startswith("earlier\ntime,"), Path("log").read_text()


def test_output_keeps_its_mode_and_its_protection():
    record(spe(0x1000))
    Path("out").touch(0o640)
    tool("info", "-o", "out")
    same(Path("out").stat().st_mode & 0o777, 0o640)
    Path("out").write_text("old")
    Path("out").chmod(0o440)
    protected = not os.access("out", os.W_OK)  # nothing is, from root
    tool("info", "-o", "out", status=int(protected))
    same(Path("out").read_text() == "old", protected)
