# SPDX-License-Identifier: GPL-2.0
"""Cross-builds the checkout for the board, below build/board, and copies out the results.

Each copy is made under the build's lock, so a run never sees another run's half-written file.
"""

from pathlib import Path

from .kernels import CROSS, Kernel
from .roots import in_toolbox, toolbox
from .steps import CHECKOUT, JOBS, locked, step

OUTPUT = CHECKOUT / "build/board"
PKG_CONFIG = "pkgconf --with-path=/usr/lib/aarch64-linux-gnu/pkgconfig"

# Kbuild writes beside the sources, so each kernel gets a mirror of them.
# GCOV_PROFILE counts only on a kernel with CONFIG_GCOV_KERNEL.
MODULES = """
rsync -rlpc --delete --exclude-from=/src/.gitignore \
    /src/.gitignore /src/Kbuild /src/Kconfig /src/Makefile \
    /src/compat /src/drivers /src/include /out
GCOV_PROFILE=y make "$@"
for entry in $(cat modules.order); do
    aarch64-linux-gnu-strip -g -o "/dest/$(basename "${entry%.*}").ko" "${entry%.*}.ko"
done
"""


def build(title: str, name: str, command: list[str], mounts: dict[str, Path], root: Path) -> None:
    output = OUTPUT / root.name / name
    with locked(output):
        output.mkdir(exist_ok=True)
        mounts = {**mounts, "/src": CHECKOUT, "/out": output}
        step(title, in_toolbox(command, mounts, "/out", root), Path(f"{output}.log"))


def modules(kernel: Kernel, destination: Path, *flags: str) -> None:
    command = ["sh", "-ec", MODULES, "-", JOBS, f"KDIR={kernel.kdir}", *CROSS, *flags]
    name = kernel.name + ("-checked" if flags else "")
    mounts = {**kernel.mounts, "/dest": destination}
    build("building the modules", name, command, mounts, kernel.toolbox)


def programs(destination: Path) -> None:
    """Leaves the tool in bin/ and the kselftests in selftests/."""
    prefix = "aarch64-linux-gnu-"
    make = f"make {JOBS} CC={prefix}gcc CXX={prefix}g++ PKG_CONFIG='{PKG_CONFIG}' O=/out -C"
    for name, folder, script in (
        ("tool", "tools/tracewell", "cp -r bin /dest"),
        ("selftests", "tools/testing/selftests", "cp -r selftests /dest"),
    ):
        command = ["sh", "-ec", f"{make} /src/{folder}; {script}"]
        build(f"building the {name}", name, command, {"/dest": destination}, toolbox())
