# SPDX-License-Identifier: GPL-2.0
"""The Debian roots: the toolbox that builds, and the arm64 root that boots."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from .steps import BOARD, Command, Failure, cached, step

SUITE = "trixie"

# A tar stream leaves the files to the caller, who can then delete them without a namespace.
BOOTSTRAP = """
folder=$1 suite=$2; shift 2
export TMPDIR=${TMPDIR:-/var/tmp}  # Debian 13 keeps /tmp in memory
mmdebstrap --skip=check/qemu "$@" "$suite" - | tar -x -C "$folder" --no-same-owner --exclude=./dev
"""

# Installing the arm64 kernel packages would pull in a boot chain, so they are only unpacked.
FETCH_SOURCES = """
cd /usr/src
sed -n 's/^deb /deb-src /p' /etc/apt/sources.list > /etc/apt/sources.list.d/sources.list
apt-get update
apt-get source qemu
rm qemu_*
release=$(apt-cache depends linux-image-arm64:arm64 | sed -n 's/.*: linux-image-//;T;s/-arm64.*//p')
apt-get install -y "linux-kbuild-$release" "linux-headers-$release-common"
apt-get download "linux-image-$release-arm64:arm64" "linux-headers-$release-arm64:arm64"
dpkg -x linux-headers-*.deb /
rm linux-headers-*.deb
tar -xf linux-source-*.tar.xz --strip-components=1 --one-top-level=linux --wildcards \
    '*/scripts/checkpatch.pl' '*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
"""

FINISH_GUEST = """
dpkg -x /usr/src/linux-image-*.deb /guest
ln -s mawk /guest/usr/bin/awk
ln -s which.debianutils /guest/usr/bin/which
"""

# The kernel's packages are split differently in each release, but all are named for its version.
FETCH_KERNEL = """
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
mkdir -m 777 "$1/debs"
cd "$1/debs"
apt-cache -t "$2" depends --recurse --important "linux-image-$4" "linux-headers-$4" |
    grep -x 'linux-[a-z]*-[0-9][^:]*' | sed "/^linux-kbuild/s/$/:$3/" |
    xargs apt-get -t "$2" download linux-perf \
$(apt-cache depends linux-perf | grep -o 'linux-perf-.*')
"""
ADD_BACKPORTS = (
    """sed -i -E '1{p;s/ (\\S+) main/ \\1-backports main/}' "$1/etc/apt/sources.list" """
)

# Debian 11's security archive is closed: it lists packages that it no longer has.
RELEASE_ONLY = """sed -i '1!d' "$1/etc/apt/sources.list" """

# The tool needs Debian 13's libraries, so another perf only adds those that it alone links.
SWAP_PERF = """
cp -al "$1/." "$3"
cp -aln "$2/usr/lib/aarch64-linux-gnu" "$3/usr/lib"
rm -rf "$3/usr/lib/perf-core" "$3/usr/share/doc/linux-perf"
for deb in "$2"/debs/linux-perf*.deb; do dpkg -x "$deb" "$3"; done
find "$3/usr/bin" -name 'perf_[0-9]*' -exec mv {} "$3/usr/bin/perf" ';'
"""


def packages(name: str) -> str:
    lines = (BOARD / "packages" / f"{name}.txt").read_text().splitlines()
    return ",".join(word for line in lines for word in line.partition("#")[0].split())


def bootstrap(title: str, folder: Path, log: Path, *options: str, suite: str = SUITE) -> None:
    if suite == "bullseye":
        options += (f"--setup-hook={RELEASE_ONLY}",)
    elif suite.endswith("-backports"):
        options += (f"--setup-hook={ADD_BACKPORTS}",)
        suite = suite.removesuffix("-backports")
    step(title, ["bash", "-eo", "pipefail", "-c", BOOTSTRAP, "-", folder, suite, *options], log)


def native() -> str:
    return subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


@cache
def toolbox() -> Path:
    def fill(folder: Path, log: Path) -> None:
        if subprocess.call([BOARD / "setup"], stdout=2):
            raise Failure("this machine lacks packages that the board needs")
        script = FETCH_SOURCES.replace("'", "'\\''")
        bootstrap(
            "making the toolbox",
            folder,
            log,
            "--variant=apt",
            f"--architectures={native()},arm64",
            f"--include={packages('toolbox')}",
            f"--customize-hook=chroot \"$1\" sh -ec '{script}'",
        )

    return cached("toolbox", [packages("toolbox"), FETCH_SOURCES], fill)


@cache
def bullseye_toolbox() -> Path:
    """Debian 11's compilers and libraries, the oldest that Tracewell builds with."""
    include = packages("toolbox-bullseye")

    def fill(folder: Path, log: Path) -> None:
        options = "--variant=apt", f"--architectures={native()},arm64", f"--include={include}"
        bootstrap("making Debian 11's toolbox", folder, log, *options, suite="bullseye")

    return cached("toolbox-bullseye", [include], fill)


def source(pattern: str) -> Path:
    """A file or folder of the toolbox's /usr/src, as seen from inside. Its name has a version."""
    return Path("/usr/src", next((toolbox() / "usr/src").glob(pattern)).name)


@cache
def guest() -> Path:
    def fill(folder: Path, log: Path) -> None:
        title = "making the arm64 root"
        include = f"--include={packages('guest')}"
        bootstrap(title, folder, log, "--variant=extract", "--architectures=arm64", include)
        step(title, in_toolbox(["sh", "-ec", FINISH_GUEST], {"/guest": folder}), log)

    kernel = source("linux-image-*.deb").name
    return cached("guest", [packages("guest"), kernel, FINISH_GUEST], fill)


@cache
def download(suite: str, flavour: str) -> Path:
    """A root with the libraries of a suite's perf, and in debs/ that and its kernel's packages."""

    def fill(folder: Path, log: Path) -> None:
        fetch = shlex.join(["sh", "-ec", FETCH_KERNEL, "-"])
        bootstrap(
            f"fetching the kernel and perf of {suite}",
            folder,
            log,
            "--variant=extract",
            f"--architectures=arm64,{native()}",
            f"--include=linux-perf/{suite}"
            if suite.endswith("-backports")
            else "--include=linux-perf",
            f'--extract-hook={fetch} "$1" {suite} {native()} {flavour}',
            suite=suite,
        )

    return cached(suite, [FETCH_KERNEL, flavour], fill)


def package(name: str, suite: str = SUITE) -> Path:
    """One of Debian's packages for arm64, without those that it would pull in."""
    fetch = f"APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get download {name}/{suite}"
    hook = f'cd "$1/tmp" && {fetch} && mv {name}_* ..'

    def fill(folder: Path, log: Path) -> None:
        options = "--variant=extract", "--architectures=arm64", "--include=base-files"
        bootstrap(f"fetching {name}", folder, log, *options, f"--extract-hook={hook}", suite=suite)

    return next(cached(name, [hook], fill).glob(f"{name}_*.deb"))


def unpacked(name: str, architecture: str) -> Path:
    """The files of packages/NAME.txt and of all that those need, apart from the other roots."""

    def fill(folder: Path, log: Path) -> None:
        options = f"--architectures={architecture}", f"--include={packages(name)}"
        bootstrap(f"fetching the {name}", folder, log, "--variant=extract", *options)

    return cached(name, [packages(name)], fill)


def guest_with_perf_of(fetched: Path) -> Path:
    """Takes what download() returned."""
    suite = fetched.name.rpartition("-")[0]

    def fill(folder: Path, log: Path) -> None:
        command: Command = ["sh", "-ec", SWAP_PERF, "-", guest(), fetched, folder]
        step(f"adding the perf of {suite}", command, log)

    return cached(f"guest-{suite}", [guest().name, fetched.name, SWAP_PERF], fill)


def in_toolbox(
    command: Command, mounts: Mapping[str, Path], cwd: str = "/", root: Path | None = None
) -> list[str]:
    """The command line that runs command in a toolbox, with the host's folders at mounts."""
    root = root or toolbox()
    words: list[str | Path] = ["bwrap", "--die-with-parent", "--unshare-pid"]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    if os.getuid():
        # The guest then sees the caller's files as root's, as perf demands of perf.data.
        words += ["--unshare-user", "--uid", "0", "--gid", "0"]
    # Piece by piece, which leaves room for mounts below /usr/src and /usr/local.
    for path in [root / "etc", root / "var/lib/dpkg", *root.glob("usr/*"), *root.glob("usr/src/*")]:
        if path.name not in ("src", "local"):
            words += ["--ro-bind", path, "/" / path.relative_to(root)]
    for path in root.iterdir():
        if path.is_symlink():
            words += ["--symlink", path.readlink(), f"/{path.name}"]
        elif path.name.startswith(("bin", "sbin", "lib")):
            words += ["--ro-bind", path, f"/{path.name}"]
    for inside, outside in sorted(mounts.items()):
        words += ["--bind", outside, inside]
    words += ["--clearenv", "--setenv", "PATH", "/usr/bin:/usr/sbin:/bin:/sbin"]
    words += ["--setenv", "HOME", "/tmp", "--setenv", "LANG", "C.UTF-8"]
    words += ["--chdir", cwd, "--", *command]
    return [str(word) for word in words]
