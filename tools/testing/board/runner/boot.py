# SPDX-License-Identifier: GPL-2.0
"""Runs the board: relays the command's input and output, and judges the run."""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from . import initramfs, machine, products
from .kernels import Kernel
from .qemu import qemu
from .reports import sift
from .roots import in_toolbox
from .steps import Failure, say, tail

SPLAT = re.compile(
    r"^(\[[^]\n]*\])* ?(WARNING:|BUG:|UBSAN:|Kernel panic|Internal error:|Call trace:|"
    r"INFO: task .* blocked|rcu: INFO:)",
    re.MULTILINE,
)
# How a panic or an oops begins.
CRASH = re.compile(
    r"^(\[[^]\n]*\])* ?(Kernel panic|Unable to handle kernel|Internal error:|kernel BUG at)",
    re.MULTILINE,
)


def relay_input(guest_end: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, 65536):
            guest_end.sendall(data)
    with suppress(OSError):
        guest_end.shutdown(socket.SHUT_WR)


def relay_output(child: subprocess.Popen[bytes], scratch: Path, timeout: int) -> None:
    """Follows the files that the guest appends to, until QEMU ends."""
    deadline = time.monotonic() + timeout
    with (scratch / "stdout").open("rb") as out, (scratch / "stderr").open("rb") as err:
        while True:
            running = child.poll() is None
            for file, stream in (out, sys.stdout.buffer), (err, sys.stderr.buffer):
                shutil.copyfileobj(file, stream)
                stream.flush()
            if not running:
                return
            if timeout and time.monotonic() > deadline:
                raise Failure(
                    f"timed out after {timeout} s; --timeout allows more. The console ends:\n"
                    + tail(scratch / "console", 20)
                )
            time.sleep(0.05)


def verdict(options: argparse.Namespace, scratch: Path, qemu_status: int, may_crash: bool) -> int:
    """The command's exit status, if nothing else went wrong. An expected crash counts as 0."""
    console = (scratch / "console").read_text(errors="replace")
    reports = (scratch / "reports").read_text(errors="replace").splitlines()
    known, reports = sift(options, reports)
    for breach in known:
        say(f"as is known, Linux's own code broke a rule by {breach}")
    status = (scratch / "status").read_text().strip()
    faults = []
    # The guest's copy of its log is whole even if the console was silenced.
    log = console + (scratch / "dmesg").read_text(errors="replace")
    if may_crash and (crash := CRASH.search(log)):
        log = log[: crash.start()]
    if splat := SPLAT.search(log):
        lines = log[splat.start() :].splitlines()
        faults.append("the kernel reported a fault:\n" + "\n".join(lines[:80]))
    if reports:
        faults.append(f"the hardware made {len(reports)} report(s):\n" + "\n".join(reports[:20]))
    if qemu_status:
        faults.append(f"QEMU ended with status {qemu_status}")
    if not faults and not status.isdigit() and not may_crash:
        ending = tail(scratch / "console", 20)
        faults.append(f"the guest stopped before the command ended. The console ends:\n{ending}")
    if faults:
        raise Failure("\n".join(faults))
    return int(status or 0)


def check_efi_stub(kernel: Kernel) -> None:
    """UEFI would wait at its own prompt for ever."""
    with kernel.image.open("rb") as image:
        if image.read(2) != b"MZ":
            raise Failure("--firmware acpi needs a kernel with EFI and ACPI, such as distro")


def boot_once(
    options: argparse.Namespace, number: int, command: list[str], scratch: Path, stdin_fd: int
) -> int:
    (scratch / "instructions").write_bytes(os.fsencode(machine.instructions(options, number)))
    for name in "stdout", "stderr", "status", "console", "dmesg", "reports":
        (scratch / name).write_bytes(b"")
    stdin, stdout = (None, None) if options.interactive else (subprocess.DEVNULL, 2)
    with subprocess.Popen(command, stdin=stdin, stdout=stdout, pass_fds=[stdin_fd]) as child:
        try:
            relay_output(child, scratch, options.timeout)
        finally:
            child.terminate()
    if options.stats and (scratch / "stats").exists():
        options.stats.write_text((scratch / "stats").read_text())
    return verdict(options, scratch, child.returncode, number < options.reboots)


def boot(options: argparse.Namespace, kernel: Kernel, scratch: Path) -> int:
    """Each boot has a QEMU of its own, and so a new seed for KASLR. A file holds their RAM."""
    if options.firmware == "acpi":
        check_efi_stub(kernel)
    mounts = {"/qemu": qemu(), "/guest": kernel.root, "/Image": kernel.image}
    mounts |= {"/board": scratch, "/cwd": Path.cwd()}
    initramfs.pack(scratch, kernel, options.drivers)
    products.programs(scratch)
    if options.tree:
        (scratch / "topology").write_bytes(options.tree)
    if options.gdb:
        say(f"stopped for: gdb-multiarch -ex 'target remote {scratch}/gdb'")

    ours, theirs = socket.socketpair()
    command = in_toolbox(["/qemu", *machine.arguments(options, theirs.fileno())], mounts, "/cwd")
    if sys.stdin and not sys.stdin.isatty():
        threading.Thread(target=relay_input, args=[ours], daemon=True).start()
    else:
        ours.shutdown(socket.SHUT_WR)
    for number in range(options.reboots + 1):
        if status := boot_once(options, number, command, scratch, theirs.fileno()):
            return status
    return 0
