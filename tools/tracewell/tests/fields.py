# SPDX-License-Identifier: GPL-2.0
"""report --view field, on a sample of each load and store that a compiler made."""

import re
import shutil
import subprocess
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
struct value { union { long wide; int narrow; } as; };
long all_of_union(struct shape *shape) { return shape->whole; }
long widest(struct value *value) { return value->as.wide; }
int narrowed(struct value *value) { return value->as.wide; }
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
# In each of these, the offset in the instruction lies in a field that the access is not of.
MISLEADING = """
struct two { int a[64], b[64]; };
struct header { long len, cap; };
struct item { long key, value; };
struct cell { long key, value[1]; };
struct packet { unsigned char mac[6]; long body[31]; };
int earlier(struct two *two, long i) { return two->b[i - 30]; }
int downwards(struct two *two, long i) { return two->a[64 - i]; }
int either_array(struct two *two, long which, long i) { return (two->a + 64 * which)[i]; }
long after_header(struct header *h, long i) { return ((struct item *)(h + 1))[i].value; }
long next_cell(struct cell *cells) { return cells[1].key; }
int all_bytes(struct packet *packet, long i)
{
    unsigned char *bytes = (void *)packet;

    return bytes[i];
}
"""
PLAIN = """
struct one { long id; char name[16]; int counts[64]; };
int second_array(struct two *two, long i) { return two->b[i]; }
int only_array(struct one *one, long i) { return one->counts[i + 7]; }
int two_indexes(struct two *twos, long i, long j) { return twos[i].b[j]; }
long open_array(struct cell *cell, long i) { return cell->value[i]; }
"""
AFTER_BYTES = """
struct stack { long id; char name[16]; int counts[64]; };
int top(struct stack *stack, long n) { return stack->counts[n - 1]; }
struct reversed { int counts[64]; char flags[64]; };
int backwards(struct reversed *reversed, long i) { return reversed->counts[64 - i]; }
"""
NEIGHBOURS = """
struct apple { long a; };
struct pear { long p; };
static struct apple *apples[8];
static struct pear *pears[8];
void set(long i, void *fruit) { apples[i] = fruit; pears[i] = fruit; }
long first(long i) { return pears[i]->p; }
long earlier(long i) { return apples[i - 1]->a + pears[i - 1]->p; }
"""
# GCC puts the unlikely arm last, from where it jumps back. It reads the bits with the byte before.
FLOW = """
struct queue { long packets, bytes; };
struct device { struct queue rx[4], tx[8]; };
long pick(void);
#define ACCOUNT(usual, rare) void usual(struct device *device, long i, int is_rare) { \\
    struct queue *queue = &device->usual[i]; \\
    if (__builtin_expect(is_rare, 0)) queue = &device->rare[pick()]; \\
    queue->bytes++; pick(); pick(); pick(); pick(); pick(); pick(); pick(); pick(); }
ACCOUNT(rx, tx)
ACCOUNT(tx, rx)
void interpret(struct queue *queue, int op)
{
    static void *const labels[] = { &&packets, &&count, &&end };
    long *counter = &queue->bytes;

    goto *labels[op];
packets: counter = &queue->packets; pick();
count: *counter = 1; pick();
end: pick();
}
struct packed { unsigned char tag; unsigned length : 24; };
unsigned length(struct packed *packed) { return packed->length; }
"""
# Case 1 stores to tx. Case 0 runs on into the same store, with a pointer to rx.
SWITCH = """
struct counts { long rx, tx; };
void count(struct counts *counts, int which)
{
    asm("add x9, x0, 8; cmp w1, 2; b.hi 3f; adr x2, 4f; ldrb w2, [x2, w1, uxtw]; adr x3, 0f;"
        "add x3, x3, w2, sxtb 2; br x3;"
        "0: mov x9, x0; 1: str xzr, [x9]; 3: ret; 2: str xzr, [x9]; ret;"
        "4: .byte 0, 1, 3, 0");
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
        same(fields("--function=chained"), {"shape next 56": 2, "shape whole|high 44": 1})
        same(fields("--function=all_of_union"), {"shape whole|low 40": 1})
        same(fields("--function=widest"), {"value as.wide 0": 1})
        same(fields("--function=narrowed"), {"value as 0": 1})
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


def test_an_offset_that_may_be_of_another_field_names_none():
    sample_library(MISLEADING, "-xc")
    same(fields(), {"": 6})
    sample_library(MISLEADING + PLAIN, "-xc")
    same(fields(), {"": 6, "two b[] 256": 2, "one counts[] 24": 1, "cell value[] 8": 1})


def test_an_index_names_no_field_of_what_lies_before_its_array():
    sample_library(AFTER_BYTES, "-xc")
    same(fields(), {"": 2})
    sample_library(NEIGHBOURS, "-xc")
    same(fields("--function=first"), {"": 1, "pear p 0": 1})
    same(fields("--function=earlier"), {"": 4})


def test_every_way_to_an_access_counts_for_its_field():
    sample_library(FLOW, "-xc")
    for function in "rx", "tx":
        same(set(fields(f"--function={function}")), {"", "queue bytes 8"})
    same(set(fields("--function=interpret")), {""})


def test_a_word_that_holds_bits_is_of_those_too():
    sample_library(FLOW, "-xc")
    same(fields("--function=length"), {"packed tag|length 0": 1})


def test_a_case_that_is_also_run_into_has_only_the_fields_of_both_ways():
    sample_library(SWITCH, "-xc")
    same(fields(), {"": 2, "counts tx 8": 1})


def test_fields_survive_dwz_and_split_debug_information():
    sample_library(MISLEADING + PLAIN + STATIC, "-xc")
    wanted = fields()
    shutil.copy("app.so", "twin.so")
    subprocess.run(["dwz", "-m", Path("common").resolve(), "app.so", "twin.so"], check=True)
    same(fields(), wanted)
    for version in 4, 5:
        sample_library(MISLEADING + PLAIN + STATIC, "-xc", "-gsplit-dwarf", f"-gdwarf-{version}")
        same(fields(), wanted)
    (split,) = Path().glob("*.dwo")
    split.unlink()
    assert f"its types are in {split}" in tool("report", "--view=field")[1]


def test_an_atomic_in_a_helper_says_how_to_get_its_field():
    source = "struct s { _Atomic long hits; }; void hit(struct s *s) { s->hits++; }"
    sample_library(source, "-xc", "-Wl,-u,__aarch64_ldadd8_acq_rel,-lgcc")
    assert "-mno-outline-atomics" in tool("report", "--view=field")[1]
    sample_library(source, "-xc", "-mno-outline-atomics")
    same(fields(), {"s hits 0": 2})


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
