# SPDX-License-Identifier: GPL-2.0
"""report --view field, on a sample of each load and store that a compiler made."""

import re
from pathlib import Path

from harness import binutil, rows, same, tool
from memory import LOAD, N1, STORE
from packets import spe
from perfdata import Recording

BASE, TEXT, HEAP = 0x7000000, 0xFFFF800080000000, 0x5550000
C = """
struct point { int x, y; };
struct shape {
    long id;
    struct point corners[4];
    union { long whole; struct { int low, high; }; };
    unsigned dirty : 1, hidden : 1;
    struct shape *next;
    void *opaque;
};
typedef struct { short a, b; } pair;
int nested(struct shape *shape, long i) { return shape->corners[i].y; }
int chained(struct shape *shape) { return shape->next->next->high; }
void flag(struct shape *shape) { shape->hidden = 1; }
short by_typedef(pair *pairs, long i) { return pairs[i].b; }
long payload(struct shape *header) { return *(long *)(header + 1); }
long untyped(struct shape *shape) { return ((long *)shape->opaque)[1]; }
long either(struct shape *shape, struct point *point, int which)
{
    return *(volatile int *)(which ? &shape->high : &point->x);
}
"""
CLASSES = """
namespace store {
struct Counted { long references; virtual ~Counted(); };
struct Named { const char *name; };
template<class T> class Box : public Counted, public Named {
    static int boxes;
    T content;
public:
    T get() const { return content; }
};
}
"""
CXX = """
store::Counted::~Counted() {}
extern "C" {
int method(const store::Box<int> &box) { return box.get(); }
long first_base(store::Box<int> *box) { return box->references; }
const char *second_base(store::Box<int> *box) { return box->name; }
}
"""
STATIC = """
struct queue { long head, tail; } queues[8];
int ticks;
void _text(long *anywhere) { *anywhere = 1; }
long tail(struct queue *queue) { return queue->tail; }
"""


def compile_as(name, source, *options):
    Path("source").write_text(source)
    binutil("gcc", "-O2", "-g", "-nostdlib", *options, "-o", name, "source")
    listed = (line.split() for line in binutil("nm", name).splitlines())
    return {words[2]: int(words[0], 16) for words in listed if words[2:]}


def accesses(name):
    found = re.findall(r"^ *(\w+):\t\w+ \t(ld|st)", binutil("objdump", "-d", name), re.M)
    return [(int(pc, 16), LOAD if kind == "ld" else STORE) for pc, kind in found]


def write(recording, samples):
    recording.aux(b"".join(samples), tid=100)
    Path("perf.data").write_bytes(recording.as_file())


def sample_library(source, *options):
    compile_as("app.so", source, "-shared", "-fPIC", *options)
    recording = Recording()
    recording.spe(N1)
    recording.map(100, str(Path("app.so").resolve()), BASE)
    write(recording, (spe(BASE + pc, op=op, vaddr=HEAP) for pc, op in accesses("app.so")))


def fields(*options):
    listed = rows("report", "--view=field", *options)
    return {f"{r['type']} {r['field']} {r['offset']}".strip(): int(r["count"]) for r in listed}


def test_a_field_is_followed_through_arrays_unions_and_loads():
    for version in 4, 5:
        sample_library(C, "-xc", f"-gdwarf-{version}")
        same(fields("--function=nested"), {"shape corners[].y 12": 1})
        same(fields("--function=chained"), {"shape next 56": 2, "shape high 44": 1})
        same(fields("--function=flag"), {"shape dirty|hidden 48": 2})
        same(fields("--function=by_typedef"), {"pair b 2": 1})


def test_a_field_that_cannot_be_told_has_no_type():
    sample_library(C, "-xc")
    same(fields("--function=untyped"), {"shape opaque 64": 1, "": 1})
    same(fields("--function=either"), {"": 1})
    same(fields("--function=payload"), {"": 1})
    sample_library(C, "-xc", "-g0")
    same(fields(), {"": len(accesses("app.so"))})
    assert "build with -g" in tool("report", "--view=field")[1]


def test_a_field_of_a_base_class_is_of_the_whole_object():
    # A class with a vtable is described only in the unit that has that.
    Path("other.cc").write_text(CLASSES + "template class store::Box<int>;")
    sample_library(CLASSES + CXX, "other.cc", "-xc++")
    same(fields("--function=method"), {"store::Box<int> content 24": 1})
    same(fields("--function=first_base"), {"store::Box<int> references 8": 1})
    same(fields("--function=second_base"), {"store::Box<int> name 16": 1})


def test_a_field_of_a_kernel_that_moved_is_named_by_its_variable_or_its_pointer():
    link = f"-Wl,-Ttext={TEXT:#x},-e_text"
    at, moved = compile_as("vmlinux", STATIC, "-xc", "-static", link), 0x1230000
    recording = Recording()
    recording.spe(N1)
    recording.map(-1, "[kernel.kallsyms]_text", TEXT + moved, offset=TEXT + moved, misc=1)
    (store, _), (load, _) = accesses("vmlinux")
    data = at["queues"] + 5 * 16, at["queues"], at["ticks"]
    samples = [spe(store + moved, 1, STORE, vaddr=each + moved) for each in data]
    write(recording, [*samples, spe(load + moved, 1, LOAD, vaddr=0xFFFF000012345678)])
    same(fields("--vmlinux=vmlinux"), {"queue head 0": 2, "int ticks 0": 1, "queue tail 8": 1})
