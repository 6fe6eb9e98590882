// SPDX-License-Identifier: GPL-2.0
#include "code/duplicates.h"
#include "code/names.h"
#include "report/profile.h"

#define RECENT_SLOTS 8192
#define SLOT_BYTES   128
#define BATCH	     64
#define BRIEF_NAME   40

/* A row of a single recording, keyed by that recording's binaries and threads. */
struct own_row {
	struct own_key {
		struct dso *dso;
		struct symbol *symbol;
		union {
			const struct instance *inlined;
			u64 data; /* from sample_static_address() */
		};
		u64 instruction;
		const char *file, *comm;
		const struct thread *thread;
		int line, cpu, pid, tid;
	} key;
	struct profile_sums sums;
};

/* One worker's sums. Samples hit a few addresses very often, so their rows are cached. */
struct worker_sums {
	struct hash by_key;
	u64 events;
	struct recent {
		u64 start, end;
		struct dso *dso;
		struct sample_sums *sums;
	} recent[RECENT_SLOTS];
	size_t nr_hits;
	struct hit {
		struct dso *dso;
		u64 offset;
		struct sample_sums *sums;
		struct sample_facts facts;
	} hits[BATCH];
};

/* Also lowers @end to where the code of another row begins. */
static struct own_row *profile_row_of(struct worker *worker, const struct context *context,
				      struct dso *dso, u64 address, u64 *end)
{
	unsigned int groups = ((struct profile *)worker->visitor->shared)->groups;
	const struct line *line = NULL;
	struct own_key key = {};

	if (groups & GROUP_DSO)
		key.dso = dso;
	if (dso && groups & GROUP_SYMBOL)
		key.symbol = symbols_find(dso_symbols(dso), address, end);
	if (dso && groups & GROUP_LINE)
		line = lines_find(dso_lines(dso), address, end);
	if (line) {
		const struct instance *instance = dso_source(dso, address, end).instance;

		key.file = line->file;
		key.line = line->number;
		key.inlined = instance && instance->caller ? instance : NULL;
	}
	if (dso && groups & GROUP_ADDRESS) {
		key.instruction = address;
		*end = min(*end, address + 1);
	}
	if (groups & GROUP_CPU)
		key.cpu = context->cpu;
	if (groups & GROUP_COMM)
		key.comm = context->comm;
	if (groups & (GROUP_PROCESS | GROUP_THREAD))
		key.pid = context->pid;
	if (groups & GROUP_THREAD) {
		key.thread = context->thread;
		key.tid = context->tid;
	}
	return hash_add(&worker_local(worker, struct worker_sums)->by_key, &key, sizeof(key),
			sizeof(struct own_row));
}

/* A run may fall through from one function or line into the next. */
static void profile_on_run(struct worker *worker, const struct context *context,
			   const struct run *run)
{
	struct profile_sums *row = NULL;

	for (u32 at = 0; at < run->size;) {
		u64 end = run->address + run->size;

		row = &profile_row_of(worker, context, run->dso, run->address + at, &end)->sums;
		row->count += run->count * run_step(run, &at, end - run->address);
	}
	if (row)
		row->cycles += run->cycles;
}

static void profile_on_entry(struct worker *worker, const struct context *context, struct dso *dso,
			     u64 address)
{
	const struct symbol *symbol = dso_symbol(dso, address);

	if (symbol && symbol->start == address && filter_wants_dso(worker->filter, dso))
		profile_row_of(worker, context, dso, address, &(u64){ UINT64_MAX })->sums.entries++;
}

static struct recent *recent_for(struct worker_sums *worker_sums, u64 offset)
{
	return &worker_sums->recent[offset / SLOT_BYTES % RECENT_SLOTS];
}

static void recent_fill(struct worker *worker, const struct context *context, const struct hit *hit,
			struct recent *recent)
{
	unsigned int groups = ((struct profile *)worker->visitor->shared)->groups;
	u64 start = hit->offset, end = UINT64_MAX;
	struct own_row *row = profile_row_of(worker, context ?: &(struct context){}, hit->dso,
					     start, &end);

	if (row->key.symbol && !(groups & (GROUP_LINE | GROUP_ADDRESS)))
		start = row->key.symbol->start;
	row->sums.samples = row->sums.samples ?: XCNEW(struct sample_sums);
	*recent = (struct recent){ start, end, hit->dso, row->sums.samples };
}

/* Samples are counted in batches and in stages, so that their cache misses overlap. */
static void count_hits(struct worker *worker, const struct context *context)
{
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	struct hit *hits = worker_sums->hits, *end = hits + worker_sums->nr_hits;

	for (struct hit *hit = hits; hit < end; hit++) {
		struct recent *recent = recent_for(worker_sums, hit->offset);

		if (hit->offset < recent->start || hit->offset >= recent->end ||
		    recent->dso != hit->dso || context)
			recent_fill(worker, context, hit, recent);
		hit->sums = recent->sums;
		__builtin_prefetch(hit->sums);
	}
	for (const struct hit *hit = hits; hit < end; hit++)
		sample_sums_add(hit->sums, hit->facts);
	worker_sums->nr_hits = 0;
}

static void profile_on_sample(struct worker *worker, const struct sample *sample)
{
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	struct hit *hit = &worker_sums->hits[worker_sums->nr_hits++];

	hit->dso = sample->dso;
	hit->offset = sample->offset;
	hit->facts = sample_facts_of(sample);
	worker_sums->events |= sample->record.events;
	__builtin_prefetch(recent_for(worker_sums, sample->offset));
	if (worker->visitor->runs_need_context)
		count_hits(worker, &sample->context);
	else if (worker_sums->nr_hits == BATCH)
		count_hits(worker, NULL);
}

/* Its field is found later, for each instruction and each static address just once. */
static void profile_on_access(struct worker *worker, const struct sample *sample)
{
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	struct own_key key = { sample->dso };
	struct own_row *row;

	if (!spe_has(&sample->record, SPE_VADDR))
		return;
	key.instruction = sample->dso ? sample->offset : 0;
	key.data = sample_static_address(sample);
	row = hash_add(&worker_sums->by_key, &key, sizeof(key), sizeof(*row));
	row->sums.samples = row->sums.samples ?: XCNEW(struct sample_sums);
	sample_sums_add(row->sums.samples, sample_facts_of(sample));
	worker_sums->events |= sample->record.events;
}

static void profile_sums_free(struct profile_sums *sums)
{
	if (sums->samples)
		sample_sums_free(sums->samples);
	free(sums->samples);
}

/* Takes over the samples of @more. */
static void add_sums(struct profile_sums *sums, struct profile_sums *more)
{
	sums->count += more->count;
	sums->cycles += more->cycles;
	sums->entries += more->entries;
	if (!sums->samples || !more->samples) {
		sums->samples = sums->samples ?: more->samples;
		return;
	}
	sample_sums_merge(sums->samples, more->samples);
	profile_sums_free(more);
}

static void profile_merge(struct worker *worker)
{
	struct profile *profile = worker->visitor->shared;
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	struct own_row *entry, *sum;

	count_hits(worker, NULL);
	profile->events |= worker_sums->events;
	hash_for_each(entry, &worker_sums->by_key)
		if (entry->sums.samples)
			sample_sums_settle(entry->sums.samples);
	if (!profile->current.slots) {
		profile->current = worker_sums->by_key;
		worker_sums->by_key = (struct hash){};
	}
	hash_for_each(entry, &worker_sums->by_key) {
		sum = hash_add(&profile->current, entry, sizeof(entry->key), sizeof(*entry));
		add_sums(&sum->sums, &entry->sums);
	}
	hash_free(&worker_sums->by_key);
	free(worker_sums);
}

static void profile_reset(void *shared)
{
	struct profile *profile = shared;
	struct own_row *entry;

	hash_for_each(entry, &profile->current)
		profile_sums_free(&entry->sums);
	hash_free(&profile->current);
}

void profile_visit(struct profile *profile, struct visitor *visitor)
{
	visitor->run = profile_on_run;
	visitor->entry = profile_on_entry;
	visitor->sample = profile->groups & GROUP_FIELD ? profile_on_access : profile_on_sample;
	visitor->finish = profile_merge;
	visitor->reset = profile_reset;
	visitor->runs_need_context = profile->groups &
				     (GROUP_THREAD | GROUP_PROCESS | GROUP_COMM | GROUP_CPU);
	visitor->shared = profile;
}

/* As "max at util.h:9 < clamp at app.c:30": each inlined function, and where it is called. */
static const char *describe_inlined(struct strings *names, const struct instance *instance,
				    bool briefly)
{
	const char *kept;
	char *text = NULL;

	for (; instance && instance->caller; instance = instance->caller) {
		const char *path = instance->called.path ?: "?";
		char *name = name_shorten(instance->name, briefly ? BRIEF_NAME : SIZE_MAX);
		char *step = xasprintf("%s at %s:%d", name, briefly ? lbasename(path) : path,
				       instance->called.number);

		text = text ? reconcat(text, text, " < ", step, NULL) : xstrdup(step);
		free(step);
		free(name);
	}
	kept = strings_add(names, text);
	free(text);
	return kept;
}

static struct profile_row *profile_merged_row(struct profile *profile,
					      struct duplicates *duplicates,
					      const struct own_key *own)
{
	struct strings *names = &profile->names;
	struct profile_key key = {
		.build = own->dso ? builds_find(&profile->builds, own->dso) : NULL,
		.linked_name = own->symbol ? strings_add(names, own->symbol->name) : NULL,
		.instruction = own->instruction,
		.file = strings_add(names, own->file),
		.inlined = describe_inlined(names, own->inlined, false),
		.thread = own->thread ? strings_add(names, own->thread->name) : NULL,
		.comm = strings_add(names, own->comm),
		.line = own->line,
		.cpu = own->cpu,
		.pid = own->pid,
		.tid = own->tid,
	};
	struct profile_row *row;

	/* Kernel addresses and thread start times are not comparable between recordings. */
	if (own->symbol && profile->several)
		key.tag = strings_add(names, duplicates_tag(duplicates, own->dso, own->symbol));
	else if (own->symbol)
		key.start = own->symbol->start;
	if (own->thread && !profile->several)
		key.born = own->thread->born;

	row = hash_add(&profile->by_key, &key, sizeof(key), sizeof(*row));
	if (!row->dso) {
		row->dso = key.build ? key.build->key.name : "";
		row->symbol = strings_add(names, symbol_name(own->symbol));
		row->inlined_briefly = describe_inlined(names, own->inlined, true);
		row->address = own->symbol ? own->symbol->start : 0;
		*vec_push(&profile->rows) = row;
	}
	return row;
}

static struct profile_row *profile_field_row(struct profile *profile, struct fields *fields,
					     const struct own_key *own)
{
	const struct field *field = fields_find(fields, own->dso, own->instruction, own->data);
	struct profile_key key = {};
	struct profile_row *row;

	if (field) {
		key.type = strings_add(&profile->names, field->type);
		key.field = strings_add(&profile->names, field->name);
		key.offset = field->offset;
	}
	row = hash_add(&profile->by_key, &key, sizeof(key), sizeof(*row));
	if (!row->dso) {
		row->dso = "";
		row->symbol = key.type ?: "";
		*vec_push(&profile->rows) = row;
	}
	return row;
}

static bool profile_wants(const struct profile *profile, const struct own_key *key)
{
	return !profile->function ||
	       symbol_is_called(profile->groups & GROUP_FIELD ?
					dso_symbol(key->dso, key->instruction) :
					key->symbol,
				profile->function);
}

void profile_end_recording(struct profile *profile)
{
	struct duplicates duplicates = {};
	struct fields fields = {};
	struct own_row *entry;

	hash_for_each(entry, &profile->current) {
		if (!profile_wants(profile, &entry->key)) {
			profile_sums_free(&entry->sums);
			continue;
		}
		if (entry->sums.samples)
			entry->sums.count = sample_sums_count(entry->sums.samples);
		profile->count += entry->sums.count;
		profile->cycles += entry->sums.cycles;
		if (profile->groups & GROUP_FIELD)
			add_sums(&profile_field_row(profile, &fields, &entry->key)->sums,
				 &entry->sums);
		else if (entry->sums.count || entry->sums.cycles || entry->sums.entries)
			add_sums(&profile_merged_row(profile, &duplicates, &entry->key)->sums,
				 &entry->sums);
	}
	fields_free(&fields);
	duplicates_free(&duplicates);
	hash_free(&profile->current);
}

/* Ties are broken by content, never by where a row happens to lie in memory. */
static int hottest_first(const void *left, const void *right)
{
	const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;
	const struct profile_key *x = &a->key, *y = &b->key;
	int order = compare(b->rank, a->rank);

	order = order ?: compare(b->sums.count, a->sums.count);
	order = order ?: compare(b->sums.entries, a->sums.entries);
	order = order ?: strcmp(a->dso, b->dso);
	order = order ?: compare(a->address, b->address);
	order = order ?: strcmp(a->symbol, b->symbol);
	order = order ?: compare(x->instruction, y->instruction);
	order = order ?: strcmp(x->file ?: "", y->file ?: "");
	order = order ?: compare(x->line, y->line);
	order = order ?: strcmp(x->inlined ?: "", y->inlined ?: "");
	order = order ?: compare(x->tid, y->tid);
	order = order ?: compare(x->born, y->born);
	order = order ?: compare(x->pid, y->pid);
	order = order ?: strcmp(x->comm ?: "", y->comm ?: "");
	order = order ?: strcmp(x->thread ?: "", y->thread ?: "");
	return order ?: compare(x->cpu, y->cpu);
}

/* A rate of 0 comes before one that is not known. */
static u64 profile_rank(const struct profile *profile, const struct sample_sums *sums)
{
	struct share share;

	if (profile->order < ORDER_RATE)
		return sums && profile->order == ORDER_LATENCY ? sums->latency : 0;
	share = rate_of(sums, profile->order - ORDER_RATE, profile->events);
	return share.whole ? 1 + ((__uint128_t)share.part << 32) / share.whole : 0;
}

void profile_sort(struct profile *profile)
{
	vec_for_each(row, &profile->rows)
		(*row)->rank = profile_rank(profile, (*row)->sums.samples);
	vec_sort(&profile->rows, hottest_first);
}

void profile_free(struct profile *profile)
{
	vec_for_each(row, &profile->rows)
		profile_sums_free(&(*row)->sums);
	free(profile->rows.at);
	hash_free(&profile->by_key);
	builds_free(&profile->builds);
	strings_free(&profile->names);
}
