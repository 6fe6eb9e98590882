# SPDX-License-Identifier: GPL-2.0
"""The kernels that the board boots, each with its modules and a tree to build ours against."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import roots
from .roots import SUITE, download, guest, guest_with_perf_of, in_toolbox, source
from .steps import BOARD, JOBS, Failure, cached, digest, step

CROSS = ["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-"]

# The modules that the runner or a trace needs. Indexing all of Debian's would outlast the boot.
WANTED = ["9p", "9pnet", "9pnet_virtio", "netfs", "fscache", "virtio", "virtio_ring"]
WANTED += [
    "virtio_mmio",
    "virtio_console",
    "overlay",
    "kunit",
    "configfs",
    "arm_spe_pmu",
    "coresight",
]
WANTED += [f"coresight-{name}" for name in "catu etm4x funnel replicator tmc tpiu trbe".split()]

BUILD = f"""
tar -xf "$1" -I 'xz -T0' --strip-components=1 --exclude='drivers/gpu/drm/*.[ch]'
export {" ".join(CROSS)}
make tinyconfig
scripts/kconfig/merge_config.sh -m .config /fragment
make olddefconfig
if grep ^CONFIG /fragment | grep -vxFf .config; then echo "These did not take effect"; exit 1; fi
"""
COMPILE = f"make {JOBS} Image modules"

TAKE_MODULES = """
for name; do find /guest/usr/lib/modules -name "$name.ko.xz" -exec cp -t /out {} +; done
unxz /out/*.xz
"""

# The headers move below /kernel, and take the toolbox's compiler in place of their own.
UNPACK = """
for deb in /debs/*.deb; do case $deb in */linux-perf*) ;; *) dpkg -x "$deb" all;; esac; done
find all -type f -name 'vmlinuz*' -exec mv {} Image ';'
for name; do find all -name "$name.ko*" -exec mv -t . {} +; done
find . -maxdepth 1 -name '*.xz' -exec unxz {} +
mkdir -p usr/lib
mv all/usr/src usr
mv all/usr/lib/linux-kbuild-* usr/lib
rm -r all
sed -i 's|/usr/src|/kernel&|; s/gcc-[0-9]*$/gcc/' usr/src/*-arm64/Makefile \\
    usr/src/*-arm64/.kernelvariables
"""


@dataclass(frozen=True)
class Kernel:
    name: str
    release: str
    image: Path
    modules: list[Path]
    kdir: str  # inside the toolbox
    mounts: dict[str, Path]  # what kdir needs there
    root: Path = field(default_factory=guest)  # the guest's, with the perf that goes with it
    toolbox: Path = field(default_factory=roots.toolbox)  # with a compiler that suits it


def distro() -> Kernel:
    def fill(folder: Path, log: Path) -> None:
        mounts = {"/guest": guest(), "/out": folder}
        step(
            "unpacking modules", in_toolbox(["sh", "-ec", TAKE_MODULES, "-", *WANTED], mounts), log
        )
        shutil.copy(image, folder / "Image")

    image = next(guest().glob("boot/vmlinuz-*"))
    release = image.name.removeprefix("vmlinuz-")
    folder = cached("distro", [source("linux-image-*.deb").name, *WANTED], fill)
    headers = str(source(f"linux-headers-{release}"))
    return Kernel(folder.name, release, folder / "Image", list(folder.glob("*.ko")), headers, {})


def packaged(name: str, suite: str, flavour: str = "arm64") -> Kernel:
    """Another of Debian's kernels, with the perf of its release."""
    fetched = download(suite, flavour)

    def fill(folder: Path, log: Path) -> None:
        mounts = {"/debs": fetched / "debs", "/kernel": folder}
        command = in_toolbox(["sh", "-ec", UNPACK, "-", *WANTED], mounts, "/kernel")
        step(f"unpacking the {name} kernel", command, log)

    folder = cached(name, [fetched.name, UNPACK, *WANTED], fill)
    headers = next(folder.glob("usr/src/linux-headers-*-arm64")).name
    return Kernel(
        folder.name,
        headers.removeprefix("linux-headers-"),
        folder / "Image",
        list(folder.glob("*.ko")),
        f"/kernel/usr/src/{headers}",
        {"/kernel": folder},
        guest() if suite == SUITE else guest_with_perf_of(fetched),
        roots.bullseye_toolbox() if suite == "bullseye" else roots.toolbox(),
    )


def built_tree(name: str, tree: Path, kdir: str) -> Kernel:
    image = tree / "arch/arm64/boot/Image"
    for needed in image, tree / "Module.symvers", tree / "modules.order":
        if not needed.exists():
            raise Failure(
                f"{tree} is no built arm64 kernel tree: it lacks {needed.relative_to(tree)}. "
                f"Run 'make Image modules' there, or name one of: {', '.join(NAMED)}"
            )
    release = (tree / "include/config/kernel.release").read_text().strip()
    objects = [tree / line for line in (tree / "modules.order").read_text().split()]
    modules = [path.with_suffix(".ko") for path in objects if path.stem in WANTED]
    mounts = {kdir: tree}
    if (tree / "source").is_symlink():  # built with O=
        sources = (tree / "source").resolve()
        mounts[str(sources)] = sources
    return Kernel(name, release, image, modules, kdir, mounts)


def merged(fragments: list[Path]) -> str:
    """The options of the fragments, where a later line about an option replaces an earlier."""
    lines = [line for path in fragments for line in path.read_text().splitlines()]
    options = {match[0]: line for line in lines if (match := re.search(r"CONFIG_\w+", line))}
    return "\n".join(options.values()) + "\n"


def compiled(name: str, *bases: str) -> Kernel:
    """Debian's source, configured by kernel/NAME.config over the fragments of bases."""
    fragments = [BOARD / f"kernel/{each}.config" for each in (*bases, name)]
    tarball = source("linux-source-*.tar.xz")

    def fill(folder: Path, log: Path) -> None:
        (folder / "fragment").write_text(merged(fragments))
        mounts = {"/kernel": folder, "/fragment": folder / "fragment"}
        command = ["sh", "-ec", BUILD + COMPILE, "-", str(tarball)]
        step(f"building the {name} kernel", in_toolbox(command, mounts, "/kernel"), log)

    tree = cached(name, [source("linux-image-*.deb").name, BUILD, *fragments], fill)
    return built_tree(tree.name, tree, "/kernel")


NAMED: dict[str, Callable[[], Kernel]] = {
    "distro": distro,
    "lean": lambda: compiled("lean"),
    "kasan": lambda: compiled("kasan", "lean"),
    "bare": lambda: compiled("bare", "lean"),
    "rt": lambda: packaged("rt", SUITE, "rt-arm64"),
    "5.10": lambda: packaged("5.10", "bullseye"),
    "old": lambda: packaged("old", "bookworm"),
    "next": lambda: packaged("next", "trixie-backports"),
}


def kernel(name: str) -> Kernel:
    named = NAMED.get(name.strip().lower())
    if named:
        return named()
    tree = Path(name).resolve()
    return built_tree(f"own-{digest([str(tree)])}", tree, str(tree))
