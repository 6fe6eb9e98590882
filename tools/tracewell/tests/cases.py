# SPDX-License-Identifier: GPL-2.0
"""Runs the text tests of cases/. Documentation/developer/decoder.rst describes their form."""

import codecs
import re
import shlex
from functools import partial
from pathlib import Path

import packets
from harness import Program, parse, same, tool
from perfdata import Recording
from timeline import outline

ENCODERS = {"ptm": packets.Ptm(), "etmv3": packets.Etmv3()}


class Script(Recording):
    """A recording that is told line by line."""

    def __init__(self, sources):
        super().__init__()
        self.programs = {name: Program(name, *source) for name, source in sources.items()}
        self.labels = {k: v for each in self.programs.values() for k, v in each.labels.items()}
        self.encoder, self.fragment = packets.Etm(), None

    def value(self, word):
        label, _, offset = word.partition("+")
        if label in self.labels:
            return self.labels[label] + int(offset or "0", 0)
        return int(word, 0) if re.fullmatch(r"-?\d+|0x\w+", word) else word

    def name_of(self, cell):
        """An address as the label that the test may use for it."""
        names = (name for name, at in self.labels.items() if hex(at) == cell and name[0] != "_")
        return next(names, cell or "-")

    def tell(self, line):
        verb, *rest = shlex.split(line)
        named = dict(word.split("=", 1) for word in rest if re.match(r"\w+=", word))
        named = {key: self.value(word) for key, word in named.items()}
        args = [self.value(word) for word in rest if not re.match(r"\w+=", word)]
        if not line.startswith("\t"):
            self.finish()
            getattr(self, verb)(*args, **named)
        elif verb == "id":
            self.pieces.append([args[0], b""])
        elif verb == "barrier":
            self.pieces += [[None, packets.BARRIER], [self.pieces[-1][0], b""]]
        else:
            encode = packets.spe if verb == "sample" else getattr(self.encoder, verb)
            self.pieces[-1][1] += encode(*args, **named)

    def etm(self, protocol="etmv4", cpus=2, **options):
        self.encoder = ENCODERS.get(protocol, self.encoder)
        super().etm(protocol, cpus=range(cpus), **options)

    def set(self, **fields):
        vars(self).update(fields)

    def comm(self, pid, name, **options):
        super().comm(pid, codecs.decode(name, "unicode_escape"), **options)

    def load(self, pid, name, shift=0, id_of=None, size=0x10000):
        program = self.programs[name]
        self.map(pid, str(program.path), program.base + shift, size, program.offset)
        self.build_id(str(program.path), self.programs[id_of or name].build_id)

    def vouched(self, pid, name):
        """A map with a build ID, whose file is used however the trace contradicts it."""
        file = self.programs[name]
        self.map(pid, str(file.path), file.base, offset=file.offset, build_id=file.build_id)

    def kernel(self, start):
        self.map(-1, "[kernel.kallsyms]_text", start, offset=start, misc=1)

    def file(self, name, *lines):
        Path(name).write_text("\n".join(lines) + "\n")

    def trace(self, cpu=0, **options):
        self.fragment = options if "cuts" in options else {"cpu": cpu, **options}
        self.pieces = [[None if "raw" in options.get("flag", "") else 0x10 + 2 * cpu, b""]]

    def samples(self, **options):
        self.fragment, self.pieces = options, [[None, b""]]

    def finish(self):
        if self.fragment is not None:
            data = (packets.frames(i, piece) if i else piece for i, piece in self.pieces)
            (self.parts if "cuts" in self.fragment else self.aux)(b"".join(data), **self.fragment)
        self.fragment = None


def build(sources, body):
    """Returns the recording, and each command with the lines expected of it."""
    story, *commands = re.split(r"^\$ ", body, flags=re.M)
    script = Script(sources)
    for line in story.splitlines():
        if line.strip():
            script.tell(line)
    script.finish()
    return script, [command.strip().splitlines() for command in commands]


def check(script, command, expected, stdin=None):
    command, _, pattern = command.partition(" | ")
    is_table = not command.startswith("export")
    args = [*shlex.split(command), *["--csv"] * is_table, *(["-i", "-"] if stdin else [])]
    status = 1 if "! fails" in expected else 0
    output, errors = tool(*args, status=status, stdin=stdin)
    for message in (line[2:] for line in expected if line[:2] == "! " and line != "! fails"):
        assert message in errors, f"no '{message}' in:\n{errors}"
    for message in (line[2:] for line in expected if line[:2] == "> "):
        assert message in tool(*args[: args.index("--csv")])[0], f"no '{message}' for people"
    lines = [line for line in expected if line[:2] not in ("! ", "> ")]
    table = [shlex.split(line) for line in lines if is_table]
    if not is_table:
        got = outline(output) if output.startswith("{") else output.splitlines()
        wanted = [re.sub(r"<(.*?)>", lambda m: f"{script.value(m[1]):x}", line) for line in lines]
        same([line for line in got if line and re.search(pattern, line)], wanted)
    elif table:
        listed = (row for row in parse(output) if re.search(pattern, ",".join(row.values())))
        got = [[script.name_of(row[column]) for column in table[0]] for row in listed]
        got = [[cell.replace(f"{Path.cwd()}/", "") for cell in row] for row in got]
        same(got, table[1:])


def run(sources, body):
    script, commands = build(sources, body)
    Path("perf.data").write_bytes(script.as_file())
    script.compress()
    for command, *expected in commands:
        check(script, command, expected)
        check(script, command, expected, stdin=script.as_pipe())


def load():
    """Yields the name, programs and text of each case."""
    for path in sorted(Path(__file__).resolve().parent.glob("cases/*.txt")):
        text = re.sub(r"^#.*\n", "", path.read_text(), flags=re.M)
        head, *cases = re.split(r"^=== ", text, flags=re.M)
        programs = re.findall(r"^--- (\w+) at (\w+)\n(.*?)(?=^--- |\Z)", head, flags=re.M | re.S)
        for title, body in (case.split("\n", 1) for case in cases):
            used = [each for each in programs if re.search(rf"\b{each[0]}\b", body)]
            sources = {name: (source, int(base, 0)) for name, base, source in used}
            yield f"{path.stem}: {title}", sources, body


def tests():
    return [(name, partial(run, sources, body)) for name, sources, body in load()]
