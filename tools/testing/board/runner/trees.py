# SPDX-License-Identifier: GPL-2.0
"""Finds and reads the device tree that --dtb names."""

import subprocess
from pathlib import Path

from .roots import guest, in_toolbox
from .steps import Failure


def compiled(name: Path) -> bytes:
    """The blob of a .dtb or .dts file, or of a tree in Debian's kernel package."""
    debians = next(guest().glob("usr/lib/linux-image-*"))
    path = (name if name.exists() else debians / name).resolve()
    if not path.is_file():
        raise Failure(f"{name} is no file, here or in {debians}")
    dtc = ["dtc", "-q", "-O", "dtb", f"/tree/{path.name}"]
    command = in_toolbox(dtc, {"/tree": path.parent})
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Failure(f"{name} is no device tree:\n{done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def cpus(blob: bytes) -> int:
    command = in_toolbox(["fdtget", "-l", "-", "/cpus"], {})
    nodes = subprocess.run(command, input=blob, capture_output=True).stdout.split()
    if count := sum(node.startswith(b"cpu@") for node in nodes):
        return count
    raise Failure("the device tree has no CPU")
