# SPDX-License-Identifier: GPL-2.0
"""Boots the board for a script whose files or output a test then reads."""

import subprocess

from .tools import BOARD


def output_of(script: str, *options: str) -> str:
    """The script is for bash, and must succeed."""
    done = subprocess.run(
        [BOARD / "run", *options, "--", "bash", "-ec", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(f"status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
