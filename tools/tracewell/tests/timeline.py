# SPDX-License-Identifier: GPL-2.0
"""Reads a timeline as strictly as its viewers do."""

import json
from collections import defaultdict


def slices(text):
    """Returns the thread, stack, start and end of each, by thread and start. Times are in ns."""
    stacks, latest, found = defaultdict(list), defaultdict(float), []
    for event in json.loads(text)["traceEvents"]:
        if event["ph"] == "M":
            continue
        tid, stack = event["tid"], stacks[event["tid"]]
        assert event["ts"] > latest[tid], f"{event} is no later than the event before it"
        latest[tid] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
            continue
        names, begun = tuple(each["name"] for each in stack), stack.pop()
        assert begun["name"] == event["name"], f"{event} ends {begun}"
        found.append((tid, names, begun["ts"] * 1000, event["ts"] * 1000))
    assert not any(stacks.values()), f"never ended: {stacks}"
    return sorted(found, key=lambda each: (each[0], each[2]))


def outline(text):
    return [f"{tid} {a:.0f}-{b:.0f} {';'.join(names)}" for tid, names, a, b in slices(text)]
