# SPDX-License-Identifier: GPL-2.0
"""report's rates of misses and mispredictions, and the options that order and filter by them."""

from pathlib import Path

from harness import Program, same, tool
from memory import LOAD, N1, view
from packets import spe
from perfdata import Recording

L1_MISS, TLB_WALK, MISPREDICTED, LLC_ACCESS, LLC_MISS = (1 << bit for bit in (3, 5, 7, 8, 9))
EXCEPTION, RETIRED, BRANCH = 1, 2, 0x201
# Function, operation, events, latency, and how many such samples there are.
SAMPLES = [
    ("busy", LOAD, 0, 4, 90),
    ("busy", LOAD, L1_MISS, 10, 10),
    ("busy", BRANCH, MISPREDICTED, 1, 10),
    ("busy", BRANCH, 0, 1, 30),
    ("far", LOAD, L1_MISS | LLC_ACCESS | LLC_MISS | TLB_WALK, 300, 8),
    ("far", LOAD, L1_MISS | LLC_ACCESS, 50, 24),
    ("rare", LOAD, L1_MISS, 20, 29),
    ("rare", BRANCH, MISPREDICTED, 1, 31),
]


def record(without=0, config=(0, 0, 0), faults=0):
    names = "busy", "far", "rare"
    source = "".join(f".type {n}, %function\n{n}: nop\n.size {n}, 4\n" for n in names)
    program, recording = Program("app", source), Recording()
    recording.spe(N1)
    recording.config, recording.config1, recording.config2 = config
    path, build_id = str(program.path), program.build_id
    recording.map(100, path, program.base, offset=program.offset, build_id=build_id)
    samples = (
        spe(program.labels[name], op=op, events=(events | RETIRED) & ~without, total=total) * count
        for name, op, events, total, count in SAMPLES
    )
    faulted = spe(program.labels["far"], op=LOAD, events=EXCEPTION) * faults
    recording.aux(b"".join(samples) + faulted, tid=100)
    Path("perf.data").write_bytes(recording.as_file())


def rates(*options):
    return view("report", *options, columns="symbol count l1_miss llc_miss tlb_walk mispredict")


def test_a_rate_is_of_its_own_kind_of_sample_and_needs_30():
    record()
    wanted = ["busy 140 10.00 0.00 0.00 25.00", "rare 60 - - - 100.00"]
    same(rates(), [*wanted, "far 32 100.00 25.00 25.00 -"])
    same(rates("--sort=line"), rates("--sort=address"))
    record(without=LLC_ACCESS | LLC_MISS)
    same(view("report", columns="llc_miss"), ["-"] * 3)


def test_an_access_that_faults_is_no_hit():
    record(faults=8)
    same(rates()[2], "far 40 100.00 25.00 25.00 -")


def test_a_rate_or_latency_orders_the_rows():
    record()
    for option, order in [
        ("--order=latency", "far rare busy"),
        ("--order=l1_miss", "far busy rare"),
        ("--order=TLB-walk", "far busy rare"),
        ("--order=mispredict", "rare busy far"),
        ("--sort=mispredicted", "rare busy far"),
    ]:
        same((option, view("report", option, columns="symbol")), (option, order.split()))
    assert "--order takes" in tool("report", "--order=size", status=2)[1]


def test_event_keeps_the_samples_that_have_all_it_names():
    record()
    counts = view("report", "--event=l1d-refill", columns="symbol count")
    same(counts, ["far 32", "rare 29", "busy 10"])
    same(view("report", "--event=l1_miss,event5", columns="symbol count"), ["far 8"])
    assert "tlb-walk" in tool("report", "--event=tlb", status=2)[1]


def test_a_filter_that_biases_a_rate_is_named():
    for config, option, cause in [
        ((1 << 33, 0, 0), "--csv", "load_filter without store_filter"),
        ((0, L1_MISS, 20), "--csv", "event_filter, min_latency"),
        ((0, 0, 0), "--event=l1d-refill", "--event"),
    ]:
        record(config=config)
        assert f"biased by {cause}" in tool("report", option)[1], cause
    record(config=(3 << 33, RETIRED, 0))
    assert "biased" not in tool("report")[1]
