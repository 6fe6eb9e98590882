# SPDX-License-Identifier: GPL-2.0
"""Turns the runner's options into QEMU's command line, and into the guest's instructions."""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path

from .steps import say


@dataclass(frozen=True)
class Board:
    cpus: int
    kernel: str
    cpu: str = "neoverse-n1"
    midr: tuple[int, ...] = ()
    kernel_args: tuple[str, ...] = ()
    firmware: str = "dt"


# KPTI would unmap SPE's buffer while user space runs.
FOR_SPE = ("kpti=off",)

BOARDS = {
    "classic": Board(4, "distro"),
    "server": Board(128, "lean", kernel_args=FOR_SPE),
    "server-one-sink": Board(128, "lean", kernel_args=FOR_SPE),
    # Neoverse V2's MIDR. Emulating pointer authentication would slow every call.
    "v9": Board(4, "distro", "neoverse-n2", (0x410FD4F1,), (*FOR_SPE, "arm64.nopauth")),
    "kunpeng": Board(8, "distro", midr=(0x481FD010,), firmware="acpi"),
}

# Whether the CPUs have EL2, and what the kernel is told, for each place that it can run in.
LEVELS = {"vhe": ("on", ()), "nvhe": ("on", ("kvm-arm.mode=nvhe",)), "el1": ("off", ())}

UEFI = "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd"

# Beyond this many CPUs, a host thread for each costs more than it gains.
MAX_THREADS = 8

# A busy host is no stall of the guest; a real one ends in the runner's time-out.
KERNEL_ARGS = """console=ttyAMA0 loglevel=5 panic=-1 oops=panic nosoftlockup
rcupdate.rcu_cpu_stall_timeout=300 cryptomgr.notests""".split()

GUEST_FOLDERS = """/board /dev /etc /proc /sys /usr/bin /usr/lib /usr/libexec /usr/local/bin
/usr/sbin /usr/share"""


def guest_directory() -> Path:
    """Where the working directory appears: at its own path, unless that breaks the guest."""
    cwd = Path.cwd()
    for own in map(Path, GUEST_FOLDERS.split()):
        if own.is_relative_to(cwd) or cwd.is_relative_to(own):
            say(f"the guest needs its own {own}, so it sees {cwd} at /mnt")
            return Path("/mnt")
    return cwd


def instructions(options: argparse.Namespace, boot: int) -> str:
    """The shell fragment that guest/init reads."""
    return (
        f"drivers={options.drivers}\n"
        f"export BOOT={boot}\n"
        f"ending={'reboot' if boot < options.reboots else 'poweroff'}\n"
        f"directory={shlex.quote(str(guest_directory()))}\n"
        f"interactive={'true' if options.interactive else 'false'}\n"
        f"set -- {shlex.join(options.command or ['bash'])}\n"
    )


def share(tag: str, *flags: str) -> list[str]:
    backend = ",".join([f"local,id={tag},path=/{tag},security_model=none,multidevs=remap", *flags])
    return ["-fsdev", backend, "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]


def arguments(options: argparse.Namespace, stdin_fd: int) -> list[str]:
    """Paths are those that boot.py mounts in the toolbox, so none needs QEMU's quoting."""
    board = BOARDS[options.board]
    has_el2, level_args = LEVELS[options.el]
    machine = f"tracewell,board={options.board},gic-version=3,virtualization={has_el2}"
    if midrs := options.midr or board.midr:
        machine += ",midr=" + ":".join(map(hex, midrs))
    if options.tree:
        machine += ",topology=/board/topology"
    machine += ",faults=" + "+".join(options.fault).replace(",", ",,")
    machine += f",seed={options.seed},reports=/board/reports,stats=/board/stats"
    if options.drivers == "in-tree":
        machine += ",quiet-reset=on"  # they hang or oops at an interrupt that they did not cause
    threads = "single" if options.icount or options.cpus > MAX_THREADS else "multi"
    words = ["-M", machine, "-cpu", board.cpu, "-smp", str(options.cpus)]
    memory = f"{2048 + 16 * options.cpus}M"
    words += ["-m", memory, "-accel", f"tcg,thread={threads}"]
    if options.reboots:
        words += [
            "-object",
            f"memory-backend-file,id=ram,size={memory},mem-path=/board/ram,share=on",
        ]
        words += ["-M", "memory-backend=ram"]
    words += ["-nodefaults", "-display", "none", "-no-reboot", "-serial", "file:/board/console"]
    words += ["-kernel", "/Image", "-initrd", "/board/initramfs"]
    if options.firmware == "acpi":
        words += ["-bios", UEFI]
    words += ["-append", " ".join([*KERNEL_ARGS, *board.kernel_args, *level_args, *options.append])]
    words += share("guest", "readonly=on") + share("board") + share("cwd")
    words += ["-device", "virtio-serial-device", "-chardev", "tracewell,id=control"]
    words += ["-device", "virtserialport,chardev=control,name=control"]
    if options.interactive:
        words += ["-chardev", "stdio,id=input,signal=off", "-device", "virtconsole,chardev=input"]
    else:
        words += ["-chardev", f"socket,id=input,fd={stdin_fd}"]
        words += ["-device", "virtserialport,chardev=input,name=input"]
        words += ["-chardev", "file,id=output,path=/board/stdout,append=on"]
        words += ["-device", "virtserialport,chardev=output,name=output"]
    if options.units:
        words += ["-global", "coresight-etm.kinds=" + ":".join(options.units)]
    if options.icount:
        words += ["-icount", "shift=0,sleep=off"]
    if options.gdb:
        words += ["-S", "-gdb", "unix:/board/gdb,server=on,wait=off"]
    return words + [word for extra in options.qemu for word in shlex.split(extra)]
