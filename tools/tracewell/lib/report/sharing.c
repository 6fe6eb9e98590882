// SPDX-License-Identifier: GPL-2.0
#include "report/sharing.h"
#include "spe/sample.h"

/*
 * Without data sources, a line is contended if other threads than its main user have this many
 * samples.
 */
#define ENOUGH_SAMPLES 8

struct transfer {
	unsigned int bytes; /* for each register */
	unsigned int registers;
};

static struct transfer of_pair(u32 instruction)
{
	unsigned int opc = bits(instruction, 31, 30);
	bool is_vector = instruction & BIT(26), is_load = instruction & BIT(22);

	if (is_vector)
		return (struct transfer){ 4 << opc, 2 };
	return (struct transfer){ !opc || (opc == 1 && is_load) ? 4 : 8, 2 };
}

static struct transfer of_structures(u32 instruction)
{
	static const u8 registers[16] = { 4, [2] = 4, [4] = 3, [6] = 3, 1, 2, [10] = 2 };
	unsigned int scale = bits(instruction, 15, 14), size = bits(instruction, 11, 10);
	unsigned int elements = 2 * bits(instruction, 13, 13) + bits(instruction, 21, 21) + 1;

	if (!(instruction & BIT(24)))
		return (struct transfer){ instruction & BIT(30) ? 16 : 8,
					  registers[bits(instruction, 15, 12)] };
	/* One element for each register, which goes to one lane or to all. */
	if (scale == 3 || (scale == 2 && size & 1))
		scale = scale == 3 ? size : 3;
	return (struct transfer){ 1 << scale, elements };
}

/* By the groups of the A64 encoding index. */
static struct transfer transfer_of(u32 instruction)
{
	unsigned int size = bits(instruction, 31, 30);

	if ((instruction & 0x3a000000) == 0x28000000)
		return of_pair(instruction);
	if ((instruction & 0xbe000000) == 0x0c000000)
		return of_structures(instruction);
	if ((instruction & 0x3fa00000) == 0x08200000) /* exclusive pairs, and CASP */
		return (struct transfer){ size & 1 ? 8 : 4, 2 };
	if ((instruction & 0xfe800000) == 0x3c800000) /* a whole vector register */
		return (struct transfer){ 16, 1 };
	if ((instruction & 0x3a000000) == 0x38000000 || /* one register, and atomics */
	    (instruction & 0x3f000000) == 0x08000000 || /* exclusive and ordered */
	    (instruction & 0x3f200c00) == 0x19000000) /* ordered, with an offset */
		return (struct transfer){ 1 << size, 1 };
	return (struct transfer){ 1, 1 };
}

/* Returns how many bytes a sample accesses, from its instruction; or 1 if that is unknown. */
static unsigned int sample_width(const struct sample *sample)
{
	const struct image *image = sample->dso ? dso_image(sample->dso) : NULL;
	const struct segment *segment = image ? image_segment(image, sample->offset) : NULL;
	struct transfer transfer;
	struct span code;
	unsigned int whole;

	if (!segment || gelf_getclass(image->elf) != ELFCLASS64)
		return 1;
	code = span_slice((struct span){ segment->data, segment->size },
			  sample->offset - segment->address, sizeof(u32));
	transfer = transfer_of(span_u32(&code));
	whole = transfer.bytes * max(transfer.registers, 1);
	/* A CPU may sample each register's part by itself. An aligned address is the first part's. */
	return spe_get(&sample->record, SPE_VADDR) % whole ? transfer.bytes : whole;
}

static bool is_from_peer(const struct sample *sample)
{
	const struct spe_record *record = &sample->record;

	switch (sample->source.source) {
	case TW_SPE_PEER_CORE:
	case TW_SPE_LOCAL_CLUSTER:
	case TW_SPE_PEER_CLUSTER:
	case TW_SPE_REMOTE:
		return true;
	default:
		return record->ops & BIT(OP_LOAD) && record->events & BIT(EVENT_SNOOPED);
	}
}

static void sharing_add_counts(struct access_counts *sum, const struct access_counts *more)
{
	sum->samples += more->samples;
	sum->loads += more->loads;
	sum->stores += more->stores;
	sum->sourced += more->sourced;
	sum->from_peer += more->from_peer;
	sum->timed += more->timed;
	sum->latency += more->latency;
}

static void add_access(struct hash *by_key, const struct access *more)
{
	struct access *sum = hash_add(by_key, &more->key, sizeof(more->key), sizeof(*sum));

	sharing_add_counts(&sum->counts, &more->counts);
	sum->used |= more->used;
	sum->written |= more->written;
}

static u64 bytes_of(const struct sample *sample)
{
	unsigned int width = min(sample_width(sample), CACHE_LINE);

	return UINT64_MAX >> (CACHE_LINE - width)
				     << spe_get(&sample->record, SPE_VADDR) % CACHE_LINE;
}

static void sharing_on_sample(struct worker *worker, const struct sample *sample)
{
	const struct sharing *sharing = worker->visitor->shared;
	const struct spe_record *record = &sample->record;
	const struct context *context = &sample->context;
	bool timed = spe_has(record, SPE_TOTAL_LATENCY);
	u64 vaddr = spe_get(record, SPE_VADDR);
	struct access access;

	if (!spe_has(record, SPE_VADDR))
		return;
	access = (struct access){
		{ (u32)context->pid, vaddr, vaddr, sample->dso,
		  dso_symbol(sample->dso, sample->offset), record->pc - sample->offset,
		  context->pid, context->tid, context->cpu, sharing->runs.len },
		{ 1, !!(record->ops & BIT(OP_LOAD)), !!(record->ops & BIT(OP_STORE)),
		  !!sample->source.source, is_from_peer(sample), timed,
		  timed ? spe_get(record, SPE_TOTAL_LATENCY) : 0 },
	};
	access.used = bytes_of(sample);
	access.written = access.counts.stores ? access.used : 0;
	/* Only a physical address shows that two processes share a line. */
	if (spe_has(record, SPE_PADDR)) {
		access.key.space = SPACE_PHYSICAL;
		access.key.place = spe_get(record, SPE_PADDR);
	} else if (is_kernel_address(vaddr)) {
		access.key.space = SPACE_KERNEL;
	}
	add_access(worker_local(worker, struct hash), &access);
}

static void sharing_merge(struct worker *worker)
{
	struct sharing *sharing = worker->visitor->shared;
	struct hash *share = worker->local;
	struct access *access;

	if (!share)
		return;
	hash_for_each(access, share)
		add_access(&sharing->current, access);
	hash_free(share);
	free(share);
}

static void sharing_reset(void *shared)
{
	hash_free(&((struct sharing *)shared)->current);
}

void sharing_visit(struct sharing *sharing, struct visitor *visitor)
{
	visitor->sample = sharing_on_sample;
	visitor->finish = sharing_merge;
	visitor->reset = sharing_reset;
	visitor->shared = sharing;
}

void sharing_end_recording(struct sharing *sharing)
{
	*vec_push(&sharing->runs) = sharing->current;
	sharing->current = (struct hash){};
}

static int sharing_by_place(const void *left, const void *right)
{
	const struct access *a = *(void *const *)left, *b = *(void *const *)right;
	const struct access_key *x = &a->key, *y = &b->key;
	int order = compare(x->run, y->run);

	order = order ?: compare(x->space, y->space);
	order = order ?: compare(x->place, y->place);
	order = order ?: compare(x->tid, y->tid);
	order = order ?: compare(x->cpu, y->cpu);
	order = order ?: compare(b->counts.samples, a->counts.samples);
	order = order ?: compare(x->pid, y->pid);
	order = order ?: compare(x->vaddr, y->vaddr);
	order = order ?: strcmp(dso_name(x->dso), dso_name(y->dso));
	return order ?: strcmp(symbol_name(x->symbol), symbol_name(y->symbol));
}

static bool is_shared(const struct cache_line *line)
{
	return line->falsely_shared || line->truly_shared;
}

static int worst_first(const void *left, const void *right)
{
	const struct cache_line *a = left, *b = right;
	int order = compare(b->contended, a->contended);

	order = order ?: compare(b->counts.latency, a->counts.latency);
	order = order ?: compare(b->counts.samples, a->counts.samples);
	return order ?: sharing_by_place(a->accesses, b->accesses);
}

/* If samples have no thread, use the CPU. An access with no known process has no user. */
static int64_t user_of(const struct cache_line *line, const struct access_key *key)
{
	if (key->space == (u32)UNKNOWN)
		return UNKNOWN;
	return line->threads ? key->tid : key->cpu;
}

static void sharing_classify(struct cache_line *line)
{
	int64_t owners[CACHE_LINE], first = UNKNOWN;
	u64 used = 0, common = 0; /* bytes that have at least one user, and more than one */
	bool several = false;

	for (size_t i = 0; i < line->nr_accesses; i++) {
		int64_t user = user_of(line, &line->accesses[i]->key);

		if (user == UNKNOWN)
			continue;
		first = used ? first : user;
		several |= user != first;
		for (u64 left = line->accesses[i]->used; left; left &= left - 1) {
			int byte = __builtin_ctzll(left);

			if (used & BIT(byte) && owners[byte] != user)
				common |= BIT(byte);
			owners[byte] = user;
			used |= BIT(byte);
		}
	}
	for (size_t i = 0; i < line->nr_accesses && several; i++) {
		const struct access *access = line->accesses[i];

		if (!access->written || user_of(line, &access->key) == UNKNOWN)
			continue;
		line->truly_shared |= !!(access->written & common);
		line->falsely_shared |= !(access->written & common);
	}
}

/* Threads that use a line one after the other, or on one CPU, share it at no cost. */
static bool is_contended(const struct cache_line *line)
{
	int64_t main_user = user_of(line, &line->hottest->key);
	u64 others = 0;

	if (!is_shared(line) || line->counts.from_peer)
		return is_shared(line);
	for (size_t i = 0; i < line->nr_accesses; i++) {
		int64_t user = user_of(line, &line->accesses[i]->key);

		if (user != UNKNOWN && user != main_user)
			others += line->accesses[i]->counts.samples;
	}
	return !line->counts.sourced && line->cpus != 1 && others >= ENOUGH_SAMPLES;
}

static void note_id(struct hash *ids, int64_t id)
{
	if (id != UNKNOWN)
		hash_add(ids, &id, sizeof(id), sizeof(id));
}

static void sum_up(struct cache_line *line)
{
	struct hash threads = {}, cpus = {};

	for (size_t i = 0; i < line->nr_accesses; i++) {
		const struct access *access = line->accesses[i];

		sharing_add_counts(&line->counts, &access->counts);
		line->offsets |= BIT(access->key.place % CACHE_LINE);
		note_id(&threads, access->key.tid);
		note_id(&cpus, access->key.cpu);
		if (!line->hottest || access->counts.samples > line->hottest->counts.samples)
			line->hottest = access;
	}
	line->threads = threads.len;
	line->cpus = cpus.len;
	hash_free(&threads);
	hash_free(&cpus);
	if (line->nr_accesses > 1)
		sharing_classify(line);
	line->contended = is_contended(line);
}

static bool in_one_line(const struct access_key *a, const struct access_key *b)
{
	return a->run == b->run && a->space == b->space &&
	       a->place / CACHE_LINE == b->place / CACHE_LINE;
}

void sharing_sort(struct sharing *sharing)
{
	struct cache_line *last = NULL;
	struct access *found;

	vec_for_each(run, &sharing->runs)
		hash_for_each(found, run)
			*vec_push(&sharing->accesses) = found;
	vec_sort(&sharing->accesses, sharing_by_place);
	vec_for_each(access, &sharing->accesses) {
		if (!last || !in_one_line(&last->accesses[0]->key, &(*access)->key)) {
			last = vec_push(&sharing->lines);
			last->accesses = access;
		}
		last->nr_accesses++;
		sharing->samples += (*access)->counts.samples;
	}
	vec_for_each(line, &sharing->lines)
		sum_up(line);
	vec_sort(&sharing->lines, worst_first);
}

void sharing_free(struct sharing *sharing)
{
	free(sharing->lines.at);
	free(sharing->accesses.at);
	vec_for_each(run, &sharing->runs)
		hash_free(run);
	free(sharing->runs.at);
}
