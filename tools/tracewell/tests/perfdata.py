# SPDX-License-Identifier: GPL-2.0
"""Writes perf.data files. Times and the system counter are both in nanoseconds."""

import os
from collections import Counter
from struct import pack

CONFIG = {"cid": 1 << 6, "vmid": 1 << 7 | 1 << 15, "ts": 1 << 11, "retstack": 1 << 12, "none": 0}
CONFIG |= {"vttbr": 1 << 7, "cycles": 1 << 4, "q": 3 << 13, "loads": 1 << 1}
AUX_FLAGS = {"none": 0, "truncated": 1, "overwrite": 2, "partial": 4, "collision": 8, "raw": 0x100}
HOLES = ["unknown", "overrun", "no_room", "busy", "no_path", "hardware", "drain", "guest"]
HOLES += ["idle", "offline", "multiplexed", "throttled", "restart", "wait", "trigger", "new"]
MARKS = ["none", "perf", "turn", "part", "last", "id"]
SAMPLE_TYPE = 0x1C08F  # IP, TID, TIME, ADDR, CPU, WEIGHT, DATA_SRC, IDENTIFIER
PMU = 10


def padded(data):
    return data + bytes(-len(data) % 8)


def text(string):
    return padded(string.encode(errors="surrogateescape") + b"\0")


def record(kind, body, misc=0):
    return pack("<IHH", kind, misc, 8 + len(body)) + body


def words(*values):
    return pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def flags(table, names):
    return sum(table[name] for name in names.split("+"))


def stored(data):
    """A zstd frame of one block that is not compressed."""
    assert len(data) < 1 << 17
    return b"\x28\xb5\x2f\xfd\x00\x38" + pack("<I", len(data) << 3 | 1)[:3] + data


class Recording:
    def __init__(self):
        self.records, self.build_ids, self.features = [], [], {}
        self.heads, self.now = Counter(), 1000
        self.with_kernel, self.per_thread, self.configid = True, False, 0
        self.with_host, self.inherit, self.bare_switches = True, False, False
        self.config = self.config1 = self.config2 = 0

    def add(self, kind, body, misc=0, tid=0, cpu=0):
        self.now += 1
        self.records.append(record(kind, body + pack("<iiQqQ", tid, tid, self.now, cpu, 1), misc))

    def time(self, now):
        self.now = now

    def info(self, kind, *values):
        self.records.append(record(79, words(0, 1, 0)))
        self.records.append(record(70, words(kind, *values)))

    def etm(self, protocol="etmv4", config="cid", cpus=(0, 1), version=2, depth=0, clock=1, **ids):
        ids = {
            "idr0": 0x28000EA1,
            "idr1": 0x4100F421,
            "idr2": 0x20001088,
            "devarch": 0x47705A13,
        } | ids
        values = [version, PMU << 32 | len(cpus), 0]
        for cpu in cpus:
            idr2 = ids.get(f"idr2_of_{cpu}", ids["idr2"])
            unit = [flags(CONFIG, config), 0x10 + 2 * cpu, ids["idr0"], ids["idr1"], idr2]
            magic, unit = 0x40, [*unit, depth, 0xCC, clock][: 8 if version else 7]
            if protocol == "ete":
                magic, unit = 0x50, [*unit[:7], ids["devarch"], clock]
            elif protocol != "etmv4":
                idr = 0x411CF312 if protocol == "ptm" else 0x410CF250
                magic, unit = 0x30, [3 << 14, unit[1], 0, idr]
            values += [magic * 0x0101010101010101, cpu, *([len(unit)] if version else []), *unit]
        self.info(3, *values)

    def spe(self, *midrs, version=2):
        if version == 1:
            self.features[9] = pack("<I", 24) + f"{midrs[0]:#018x}".encode().ljust(24, b"\0")
            return self.info(4, PMU, 0)
        units = [(0x1010101010101010, cpu, 4, midr, PMU, 256, 0) for cpu, midr in enumerate(midrs)]
        return self.info(4, 2, 4, PMU, len(midrs), *(word for unit in units for word in unit))

    def comm(self, pid, name, tid=None, misc=0):
        self.add(3, pack("<ii", pid, tid or pid) + text(name), misc)

    def exec(self, pid, name):
        self.comm(pid, name, misc=1 << 13)

    def fork(self, parent, pid, tid=None):
        self.add(7, pack("<iiiiQ", pid, parent, tid or pid, parent, 0))

    def started(self, pid):
        self.add(12, pack("<ii", pid, pid))

    def switch(self, way, tid, time, cpu=0):
        self.now = time - 1
        self.add(14, b"", (way == "out") << 13, tid, cpu)

    def bare_switch(self, way, tid, time, cpu=0):
        """As perf has them for cs_etm: from a second event, with no CPU."""
        self.bare_switches = True
        trailer = pack("<iiQQ", tid, tid, time, 2 + cpu)
        self.records.append(record(14, trailer, (way == "out") << 13))

    def id_index(self):
        self.records.append(record(69, words(2, 2, 0, 0, -1, 3, 1, 1, -1)))

    def thread_index(self, tid):
        self.records.append(record(69, words(1, 1, 0, -1, tid)))

    def lost(self, time):
        self.now = time - 1
        self.add(2, words(1, 1))

    def map(self, pid, path, start, size=0x10000, offset=0, misc=2, inode=None, build_id=None):
        """`inode` is a device, a number and a generation."""
        device, number, generation = inode or (0, 0, 0)
        file = pack("<II", os.major(device), os.minor(device)) + words(number, generation)
        if build_id:
            file, misc = pack("<I20s", len(build_id), build_id), misc | 1 << 14
        body = pack("<ii", pid, pid) + words(start, size, offset) + file + words(5) + text(path)
        self.add(10, body, misc)

    def build_id(self, path, value, misc=2):
        body = pack("<i20sI", -1, value, len(value)) + text(path)
        self.build_ids.append(record(67, body, misc | 1 << 15))

    def hw_id(self, cpu, trace_id, sink):
        self.add(21, words(trace_id | sink << 8 | 1 << 56), cpu=cpu)

    def id_mark(self, cpu, trace_id, sink, tid=0):
        """As a per-thread record of an old perf, it has no CPU of its own."""
        bits = trace_id << 56 | MARKS.index("id") << 52 | (cpu << 16 | sink) << 16
        self.add(11, words(0, 0, bits), tid=tid, cpu=-1)

    def aux(self, data, cpu=0, tid=-1, flag="none", payload=True, mark="none", value=0, by=None):
        """`by` is the thread that ran as the record was written, if not the traced one."""
        ring = -1 if self.per_thread else cpu
        offset = self.heads[ring]
        self.heads[ring] += len(data)
        start = self.heads[ring] if "overwrite" in flag else offset
        bits = flags(AUX_FLAGS, flag) | MARKS.index(mark) << 52 | value << 16
        self.add(11, words(start, len(data), bits), tid=by or tid, cpu=cpu)
        if payload:
            self.buffer(data, offset, ring, tid)

    def waited(self, cause, tid, microseconds, until, cpu=0):
        self.now = until - 1
        self.aux(b"", cpu, tid, payload=False, mark=cause, value=microseconds)

    def parts(self, data, cuts, cpus, tid=-1, lacks=None, last_by=None):
        """One piece in parts, which end at the frames in `cuts` and go to the rings of `cpus`."""
        ends = [16 * int(cut) for cut in str(cuts).split("/")] + [len(data)]
        for index, cpu in enumerate(map(int, cpus.split("/"))):
            part = data[ends[index - 1] if index else 0 : ends[index]]
            mark = "last" if index == len(ends) - 1 else "part"
            by = last_by if mark == "last" else None
            self.aux(part, cpu, tid, payload=index != lacks, mark=mark, value=7 << 8 | index, by=by)

    def hole(self, cause, cpu=0, tid=-1, flag="none", times=1):
        bits = flags(AUX_FLAGS, f"collision+{flag}") | HOLES.index(cause) << 48
        for _ in range(times):
            head = self.heads[-1 if self.per_thread else cpu]
            self.add(11, words(head, 0, bits), tid=tid, cpu=cpu)

    def buffer(self, data, offset, ring, tid):
        head = words(len(padded(data)), offset, 0) + pack("<iiii", 0, tid, ring, 0)
        self.records.append(record(71, head) + padded(data))

    def attr(self):
        bits = (
            1 << 18 | (not self.with_kernel) << 5 | (not self.with_host) << 19 | self.inherit << 1
        )
        config2 = self.config2 | self.configid << 32
        fields = words(self.config, 1, SAMPLE_TYPE, 0, bits, 0, self.config1, config2)
        return (pack("<II", PMU, 128) + fields).ljust(128, b"\0")

    def second_attr(self):
        fields = words(9, 1, 0x10007, 0, 1 << 18 | 1 << 26)
        attr = (pack("<II", 1, 128) + fields).ljust(128, b"\0")
        return [record(64, attr + words(2, 3))] * self.bare_switches

    def compress(self):
        """Splits each kernel record between two compressed records, one of each form."""
        for at, plain in enumerate(self.records):
            if plain[0] < 64:
                first, rest = stored(plain)[:20], stored(plain)[20:]
                self.records[at] = record(81, first) + record(83, words(len(rest)) + padded(rest))

    def as_pipe(self):
        features = [record(80, words(number) + data) for number, data in self.features.items()]
        parts = [record(64, self.attr() + words(1)), *self.second_attr(), *features]
        parts += [*self.records, *self.build_ids]
        return b"PERFILE2" + words(16) + b"".join(parts)

    def as_file(self):
        features = dict(sorted({2: b"".join(self.build_ids), **self.features}.items()))
        data, table = b"".join(self.second_attr() + self.records), b""
        at = 256 + len(data) + 16 * len(features)
        for feature in features.values():
            table += words(at, len(feature))
            at += len(feature)
        present = sum(1 << number for number in features)
        header = b"PERFILE2" + words(104, 144, 112, 144, 256, len(data), 0, 0)
        header += present.to_bytes(32, "little") + words(1)
        return header + self.attr() + words(104, 8) + data + table + b"".join(features.values())
