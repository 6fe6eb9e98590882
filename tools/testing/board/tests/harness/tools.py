# SPDX-License-Identifier: GPL-2.0
"""Runs the toolbox's programs, and talks to QEMU's monitor."""

import socket
import subprocess
from functools import cache
from pathlib import Path

BOARD = Path(__file__).resolve().parents[2]
CHECKOUT = BOARD.parents[2]
MONITOR = ["-monitor", "unix:monitor,server=on,wait=off"]


def toolbox(*command: str | Path) -> str:
    done = subprocess.run([BOARD / "toolbox", *command], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


@cache
def build(*part: str) -> str:
    return subprocess.check_output([BOARD / "build", *part], text=True).strip()


@cache
def host_tool() -> Path:
    folder = CHECKOUT / "build/toolbox"
    toolbox("make", "-s", "-j2", "-C", CHECKOUT / "tools/tracewell", f"O={folder}")
    return folder / "bin/tracewell"


def tracewell(*words: str) -> str:
    return toolbox(host_tool(), *words)


def lean_tree() -> Path:
    return Path(build("kernel", "lean")).parents[3]


def qemu() -> str:
    return build("qemu")


@cache
def assemble(name: str, address: int) -> dict[str, int]:
    """Builds programs/NAME.S into ./NAME, and returns its symbols."""
    flags = ["-static", "-nostdlib", "-Wl,--build-id=none", f"-Wl,-Ttext={address:#x}"]
    toolbox("aarch64-linux-gnu-gcc", *flags, "-o", name, BOARD / f"tests/programs/{name}.S")
    rows = map(str.split, toolbox("aarch64-linux-gnu-nm", name).splitlines())
    return {symbol: int(value, 16) for value, _, symbol in rows}


def monitor(*commands: str) -> None:
    """Returns once each command has run, which the next prompt shows."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("monitor")
        connection.sendall("".join(f"{command}\n" for command in commands).encode())
        answer = b""
        while answer.count(b"(qemu)") <= len(commands):
            if not (more := connection.recv(4096)):
                raise RuntimeError("QEMU closed its monitor")
            answer += more
