# SPDX-License-Identifier: GPL-2.0
"""Encoders for ETMv4, ETE, ETMv3, PTM and SPE packets, and for the CoreSight formatter."""

import struct

BARRIER = b"\xff\xff\xff\x7f" * 4
EXCEPTIONS = {"call": 2, "fault": 12, "irq": 14}


def continued(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + continued(value >> 7)


def long_address(address):
    return bytes([address >> 2 & 0x7F, address >> 9 & 0x7F]) + (address >> 16).to_bytes(6, "little")


class Encoder:
    """Each method returns the bytes of a packet."""

    def bytes(self, *values):
        return bytes(values)


class Etm(Encoder):
    def sync(self):
        return bytes(11) + b"\x80\x01\x01\x00"

    def on(self):
        return b"\x04"

    def ignore(self, count):
        return b"\x70" * count

    def overflow(self):
        return b"\x00\x05"

    def commit(self, count):
        return b"\x2d" + continued(count)

    def cancel(self, count):
        return b"\x2e" + continued(count)

    def context(self, el, cid=None, vmid=None, bits=64):
        info = el | (bits == 64) << 4 | 0x20 | (vmid is not None) << 6 | (cid is not None) << 7
        ids = b"".join(struct.pack("<I", number) for number in (vmid, cid) if number is not None)
        return bytes([0x81, info]) + ids

    def address(self, address):
        return b"\x9d" + long_address(address)

    def thumb(self, address):
        return bytes([0x9E, address >> 1 & 0x7F]) + (address >> 8).to_bytes(7, "little")

    def source(self, address):
        return b"\xb8" + long_address(address)

    def q(self, count):
        return b"\xac" + continued(count)

    def atoms(self, atoms):
        groups = (atoms[i : i + 3] for i in range(0, len(atoms), 3))
        return bytes(
            (0xF6, 0xD8, 0xF8)[len(group) - 1] | sum((a == "E") << i for i, a in enumerate(group))
            for group in groups
        )

    def exception(self, kind, address, at_target=False):
        info = EXCEPTIONS[kind] << 1 | (0x40 if at_target else 1)
        return bytes([0x06, info]) + self.address(address)

    def timestamp(self, value):
        low = bytes(value >> shift & 0x7F | 0x80 for shift in range(0, 56, 7))
        return b"\x02" + low + bytes([value >> 56])

    def cycles(self, count):
        return b"\x0e" + continued(count)

    def start(self, address, el=0, **ids):
        return self.sync() + self.on() + self.context(el, **ids) + self.address(address)


class CompactEtm(Etm):
    """Uses the shortest form of each address, as hardware does."""

    history = (0, 0, 0)

    def sync(self):
        self.history = (0, 0, 0)
        return super().sync()

    def address(self, address):
        old, self.history = self.history, (address, *self.history[:2])
        changed = (address ^ old[0]).bit_length()
        if address in old:
            return bytes([0x90 + old.index(address)])
        if changed <= 9:
            return bytes([0x95, address >> 2 & 0x7F])
        if changed <= 17:
            return bytes([0x95, address >> 2 & 0x7F | 0x80, address >> 9 & 0xFF])
        return b"\x9a" + long_address(address)[:4] if changed <= 32 else super().address(address)


class Ptm(Encoder):
    def start(self, address, cid):
        return bytes(5) + b"\x80\x08" + struct.pack("<IBI", address, 0x21, cid)

    def atoms(self, atoms):
        return bytes(0x80 | (atom == "N") << 1 for atom in atoms)


class Etmv3:
    def start(self, address, cid):
        return bytes(5) + b"\x80\x08" + struct.pack("<IBI", cid, 0x21, address)

    def atoms(self, atoms):
        return bytes(0x84 if atom == "E" else 0xC0 for atom in atoms)


def frames(trace_id, data):
    """Whole frames, of which only the first names the ID, as the formatter may do."""
    out, at = bytearray(), 0
    while at < len(data):
        frame, room = bytearray(16), 15 if at else 14
        piece = data[at : at + room]
        frame[:15] = ((b"" if at else b"\x00") + piece).ljust(15, b"\x00")
        used = 15 - room + len(piece)
        for i in range(0, 15, 2):
            frame[15] |= (frame[i] & 1) << i // 2
            frame[i] &= 0xFE
        if not at:
            frame[0] = trace_id << 1 | 1
        if used % 2 and used < 15:  # the null ID goes before the last byte, and takes effect late
            frame[used] = piece[-1]
            frame[used - 1] = 1
            frame[15] |= 1 << used // 2
        elif used < 15:
            frame[used] = 1
        out += frame
        at += room
    return bytes(out)


def spe(pc, el=0, op=None, time=None, **fields):
    """One record. `op` is its class, then its payload byte."""
    layout = {
        "target": (0xB1, 8),
        "vaddr": (0xB2, 8),
        "paddr": (0xB3, 8),
        "previous": (0xB4, 8),
        "total": (0x98, 2),
        "issue": (0x99, 2),
        "xlat": (0x9A, 2),
        "el1": (0x64, 4),
        "el2": (0x65, 4),
        "events": (0x62, 4),
        "source": (0x53, 2),
    }
    out = struct.pack("<BQ", 0xB0, pc & (1 << 56) - 1 | el << 61 | 1 << 63)
    if op is not None:
        out += bytes([0x48 | op >> 8, op & 0xFF])
    for name, value in fields.items():
        out += bytes([layout[name][0]]) + value.to_bytes(layout[name][1], "little")
    return out + (b"\x01" if time is None else struct.pack("<BQ", 0x71, time))
