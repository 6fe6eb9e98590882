// SPDX-License-Identifier: GPL-2.0
#include "code/transfer.h"
#include "report/sharing.h"
#include "spe/sample.h"

/*
 * Without data sources, a line is contended if other threads than its main user have this many
 * samples.
 */
#define ENOUGH_SAMPLES 8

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
	whole = transfer.bytes * transfer.registers;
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

static struct access *add_access(struct hash *by_key, const struct access *more)
{
	struct access *sum = hash_add(by_key, &more->key, sizeof(more->key), sizeof(*sum));

	sharing_add_counts(&sum->counts, &more->counts);
	sum->used |= more->used;
	sum->written |= more->written;
	return sum;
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
		  context->pid, context->tid, context->cpu, sharing->runs.len, sample->offset },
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
	struct hash *run = vec_push(&sharing->runs);
	struct access *access, *sum;

	hash_for_each(access, &sharing->current) {
		struct access_key *key = &access->key;
		struct named_by by = { fields_find(&sharing->fields, key->dso, key->instruction,
						   key->vaddr - key->bias),
				       access->counts.samples, key->instruction };

		key->instruction = 0;
		sum = add_access(run, access);
		if (by.field && (compare(by.samples, sum->by.samples) ?:
					 compare(sum->by.instruction, by.instruction)) > 0)
			sum->by = by;
	}
	hash_free(&sharing->current);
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
	fields_free(&sharing->fields);
}
