# SPDX-License-Identifier: GPL-2.0
"""Packs what the guest needs before it can mount the arm64 root."""

import shutil
import subprocess
from pathlib import Path

from . import products
from .kernels import Kernel
from .roots import guest, in_toolbox
from .steps import BOARD, CHECKOUT, Failure

PACK = """
touch lib/modules/"$1"/modules.order lib/modules/"$1"/modules.builtin
touch lib/modules/"$1"/modules.builtin.modinfo
depmod -b . "$1"
find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs
"""


def pack(scratch: Path, kernel: Kernel, drivers: str) -> None:
    root = scratch / "root"
    modules = root / "lib/modules" / kernel.release
    shutil.copytree(BOARD / "guest", root)
    shutil.copy(guest() / "usr/bin/busybox", root)
    modules.mkdir(parents=True)
    for module in kernel.modules:
        shutil.copy(module, modules)
    if drivers != "in-tree":
        products.modules(kernel, modules)
        shutil.copytree(CHECKOUT / "tools/modprobe.d", root / "etc/modprobe.d")
    command = in_toolbox(["sh", "-ec", PACK, "-", kernel.release], {"/out": scratch}, "/out/root")
    if subprocess.call(command, stdin=subprocess.DEVNULL):
        raise Failure("could not pack the initramfs")
