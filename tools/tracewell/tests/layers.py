# SPDX-License-Identifier: GPL-2.0
"""The source has the structure that Documentation/developer/decoder.rst describes."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

from harness import same

FOLDER = Path(__file__).resolve().parents[1]
DEFINITION = re.compile(r"^(static )?[a-z][\w ]*[ *](\w+)\([^;{]*\)\n{", re.MULTILINE)


def sources(*parts, pattern="*.[ch]"):
    """The code of each file, without its comments."""
    paths = (path for part in parts for path in (FOLDER / part).rglob(pattern))
    return {
        path.relative_to(FOLDER): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        for path in paths
        if path.name != "no-meter.c"  # it is built in place of meter.c
    }


def included_parts(code):
    return set(re.findall(r'^#include "([^/"]*?)(?:/|\.h)', code, re.MULTILINE))


def test_the_library_is_layered_as_the_manual_says():
    page = (FOLDER.parents[1] / "Documentation/developer/decoder.rst").read_text()
    table = re.search(r"^=+ =+\n(``base/.*?)^=+ ", page, re.MULTILINE | re.DOTALL)[1]
    layers = re.findall(r"^``(\w+)", table, re.MULTILINE)
    same(set(layers), {part.stem for part in (FOLDER / "lib").iterdir()})
    for path, code in sources("lib").items():
        allowed = layers[: layers.index(Path(path.parts[1]).stem) + 1]
        same((path, included_parts(code) - set(allowed)), (path, set()))


def test_decoding_and_the_live_machine_are_apart():
    for part, other in ("cmd", "live"), ("live", "cmd"):
        for path, code in sources(part).items():
            assert not included_parts(code) & {other, ".."}, f"{path} includes from {other}/"


def test_calls_between_files_point_one_way():
    files = sources("lib", "cmd", "live", pattern="*.c")
    home = {
        name: path
        for path, code in files.items()
        for static, name in DEFINITION.findall(code)
        if not static
    }
    assert len(home) > 100
    uses = {
        path: {home[name] for name in re.findall(r"(?<![.>\w])(\w+)\(", code) if name in home}
        for path, code in files.items()
    }
    TopologicalSorter({path: used - {path} for path, used in uses.items()}).prepare()


def test_no_two_functions_share_a_name():
    code = "".join(sources("lib", "cmd", "live").values())
    names = Counter(name for _, name in DEFINITION.findall(code))
    assert len(names) > 500
    same([name for name, count in names.items() if count > 1], [])


def test_no_string_follows_a_size_in_a_format():
    """The xasprintf() of Debian 12 does not know %z, and would take the size for the string."""
    for path, code in sources("lib", "cmd", "live").items():
        same((path, re.findall(r"(?:complain|xasprintf)\([^;]*%z[^;]*%s", code)), (path, []))
