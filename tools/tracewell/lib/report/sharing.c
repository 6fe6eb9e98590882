// SPDX-License-Identifier: GPL-2.0
#include "report/sharing.h"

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
		return record->ops & BIT(OP_LOAD) && spe_has(record, SPE_EVENTS) &&
		       record->field[SPE_EVENTS] & BIT(EVENT_SNOOPED);
	}
}

static void add_counts(struct access_counts *sum, const struct access_counts *more)
{
	sum->samples += more->samples;
	sum->loads += more->loads;
	sum->stores += more->stores;
	sum->from_peer += more->from_peer;
	sum->timed += more->timed;
	sum->latency += more->latency;
}

static void add_access(struct hash *by_key, const struct access *more)
{
	struct access *sum = hash_add(by_key, &more->key, sizeof(more->key), sizeof(*sum));

	add_counts(&sum->counts, &more->counts);
}

static void on_sample(struct worker *worker, const struct sample *sample)
{
	const struct spe_record *record = &sample->record;
	const struct context *context = &sample->context;
	bool timed = spe_has(record, SPE_TOTAL_LATENCY);
	u64 vaddr = record->field[SPE_VADDR];
	struct access access;

	if (!spe_has(record, SPE_VADDR))
		return;
	access = (struct access){
		{ (u32)context->pid, vaddr, vaddr, sample->dso,
		  dso_symbol(sample->dso, sample->offset), record->field[SPE_PC] - sample->offset,
		  context->pid, context->tid, context->cpu },
		{ 1, !!(record->ops & BIT(OP_LOAD)), !!(record->ops & BIT(OP_STORE)),
		  is_from_peer(sample), timed, timed ? record->field[SPE_TOTAL_LATENCY] : 0 },
	};
	/* Only a physical address shows that two processes share a line. */
	if (spe_has(record, SPE_PADDR)) {
		access.key.space = SPACE_PHYSICAL;
		access.key.place = record->field[SPE_PADDR];
	} else if (is_kernel_address(vaddr)) {
		access.key.space = SPACE_KERNEL;
	}
	add_access(worker_local(worker, struct hash), &access);
}

static void merge(struct worker *worker)
{
	struct sharing *sharing = worker->visitor->shared;
	struct hash *share = worker->local;
	struct access *access;

	if (!share)
		return;
	hash_for_each(access, share)
		add_access(&sharing->by_key, access);
	hash_free(share);
	free(share);
}

void sharing_visit(struct sharing *sharing, struct visitor *visitor)
{
	visitor->sample = on_sample;
	visitor->finish = merge;
	visitor->shared = sharing;
}

static int by_place(const void *left, const void *right)
{
	const struct access *a = *(void *const *)left, *b = *(void *const *)right;
	const struct access_key *x = &a->key, *y = &b->key;
	int order = compare(x->space, y->space);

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
	int order = compare(is_shared(b), is_shared(a));

	order = order ?: compare(b->counts.latency, a->counts.latency);
	order = order ?: compare(b->counts.samples, a->counts.samples);
	return order ?: by_place(a->accesses, b->accesses);
}

/* Who touched an offset, or a whole line. */
struct users {
	int64_t first;
	bool any, several, wrote;
};

static void add_user(struct users *users, int64_t user, bool wrote)
{
	users->several |= users->any && users->first != user;
	users->first = users->any ? users->first : user;
	users->any = true;
	users->wrote |= wrote;
}

/* Where samples name no thread, the CPU stands for it; but then the process is unknown too. */
static void judge(struct cache_line *line)
{
	struct users at[CACHE_LINE] = {}, all = {};

	for (size_t i = 0; i < line->nr_accesses; i++) {
		const struct access *access = line->accesses[i];
		const struct access_key *key = &access->key;
		int64_t user = line->threads ? key->tid : key->cpu;

		if (user == UNKNOWN || key->space == (u32)UNKNOWN)
			continue;
		add_user(&at[key->place % CACHE_LINE], user, access->counts.stores);
		add_user(&all, user, access->counts.stores);
	}
	for (int offset = 0; offset < CACHE_LINE && all.several; offset++) {
		line->truly_shared |= at[offset].wrote && at[offset].several;
		line->falsely_shared |= at[offset].wrote && !at[offset].several;
	}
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

		add_counts(&line->counts, &access->counts);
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
		judge(line);
}

static bool in_one_line(const struct access_key *a, const struct access_key *b)
{
	return a->space == b->space && a->place / CACHE_LINE == b->place / CACHE_LINE;
}

void sharing_sort(struct sharing *sharing)
{
	struct cache_line *last = NULL;
	struct access *found;

	hash_for_each(found, &sharing->by_key)
		*vec_push(&sharing->accesses) = found;
	vec_sort(&sharing->accesses, by_place);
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
	hash_free(&sharing->by_key);
}
