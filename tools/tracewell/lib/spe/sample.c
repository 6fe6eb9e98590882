// SPDX-License-Identifier: GPL-2.0
#include "file/perf.h"
#include "spe/encoding.h"
#include "spe/instruction.h"
#include "spe/sample.h"

#define LEVEL(level, number) (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))
#define HIT(level, number)   (LEVEL(level, number) | PERF_MEM_S(LVL, HIT))
#define SNOOP(result)	     PERF_MEM_S(SNOOP, result)
#define SNOOP_MASK	     (0x1fULL << PERF_MEM_SNOOP_SHIFT)
#define PEER		     PERF_MEM_S(SNOOPX, PEER)
#define REMOTE		     (1ULL << PERF_MEM_REMOTE_SHIFT)

#define READ_AHEAD    8 /* records */
#define NR_AGREEMENTS 256
#define KERNEL_REACH  MIB(256)

/* Searching the list mispredicts often, so small codes are indexed directly. */
struct sources {
	const struct tw_spe_code *list;
	struct tw_spe_code by_code[64];
};

static void index_sources(struct sources *sources)
{
	for (const struct tw_spe_code *code = sources->list; code && code->source; code++)
		if (code->code < ARRAY_SIZE(sources->by_code))
			sources->by_code[code->code] = *code;
}

static struct tw_spe_code find_source(const struct sources *sources, u64 wanted)
{
	if (wanted < ARRAY_SIZE(sources->by_code))
		return sources->by_code[wanted];
	for (const struct tw_spe_code *code = sources->list; code && code->source; code++)
		if (code->code == wanted)
			return *code;
	return (struct tw_spe_code){};
}

static void name_source(struct worker *worker, struct sample *sample, const struct sources *sources)
{
	const struct spe_record *record = &sample->record;

	sample->source = (struct tw_spe_code){};
	if (!spe_has(record, SPE_SOURCE) || !(record->ops & BIT(OP_LOAD)))
		return;
	sample->source = find_source(sources, spe_get(record, SPE_SOURCE));
	if (!sample->source.source)
		worker->totals.reasons[REASON_UNKNOWN_SOURCE]++;
}

static bool has_timestamp(const struct spe_record *record)
{
	return spe_has(record, SPE_TIMESTAMP) && spe_get(record, SPE_TIMESTAMP);
}

/*
 * A time outside the buffer's own range is from another clock: after a suspend, or with pct_enable.
 */
static inline u64 sample_time_of(const struct recording *recording, const struct fragment *fragment,
				 const struct spe_record *record)
{
	u64 time;

	if (!has_timestamp(record))
		return 0;
	time = clock_time(&recording->metadata.clock, spe_get(record, SPE_TIMESTAMP));
	if (time + CLOCK_SLACK < fragment->start_time || fragment_ends_before(fragment, time))
		return 0;
	return time;
}

static bool is_of_other_clock(const struct recording *recording, const struct sample *sample)
{
	return !sample->time && has_timestamp(&sample->record) &&
	       (recording->other_clock || recording->metadata.clock.mult);
}

/* Finds the thread from perf's switch records. @slice caches the last result. */
static int scheduled_thread(const struct recording *recording, const struct fragment *fragment,
			    u64 time, struct slice *slice)
{
	struct slice span = { fragment->cpu, fragment->start_time, fragment->end_time ?: UINT64_MAX,
			      fragment->tid };

	if (fragment->per_thread || (fragment->tid != UNKNOWN && recording->tasks.nr_threads == 1))
		return fragment->tid;
	/* Threads that inherit an event may take turns without ending its buffer. */
	if (!recording->schedule.complete)
		return recording->scope.inherited ? UNKNOWN : fragment->tid;
	if (time < slice->from || time > slice->to) {
		*slice = schedule_find(&recording->schedule, span, time);
		slice->from = time ? max(slice->from, 1) : 0;
		slice->to = time ? slice->to : 0;
	}
	return slice->tid;
}

static u32 hints_of(const struct spe_record *record)
{
	bool kernel_at_el2 = record->el == 2 && is_kernel_address(record->pc);

	return (record->el == 1 ? HINT_GUEST : 0) |
	       (kernel_at_el2 || spe_has(record, SPE_CONTEXT_EL2) ? HINT_HOST_AT_EL2 : 0) |
	       (spe_has(record, SPE_CONTEXT_EL1) ? HINT_EL1_CONTEXT : 0);
}

/* What a record says of who ran. */
struct identity {
	u32 context, traits;
};

/* The state of one job. */
struct sampler {
	struct worker *worker;
	const struct fragment *fragment;
	struct sample sample;
	/* The context of @sample holds for any with this identity, from one time to the other. */
	struct identity identity;
	u64 from, to;
	struct slice slice;
	enum verdict verdict;
	struct region region;
	/* Addresses that agree with the file of @fit, which is told of many at once. */
	struct fit *fit;
	size_t nr_agreements;
	u64 agreements[NR_AGREEMENTS];
};

static inline struct identity identity_of(const struct spe_record *record)
{
	u32 contexts = record->present & (BIT(SPE_CONTEXT_EL1) | BIT(SPE_CONTEXT_EL2));
	u32 context = spe_has(record, SPE_CONTEXT_EL2) ? spe_get(record, SPE_CONTEXT_EL2) :
							 spe_get(record, SPE_CONTEXT_EL1);

	return (struct identity){ contexts ? context : 0,
				  contexts | record->el << 1 | is_kernel_address(record->pc) };
}

/* Finds the moments at which the sample may have been taken, and the times that have the same. */
static struct window window_of_sample(struct sampler *sampler, int tid)
{
	const struct tasks *tasks = &sampler->worker->recording->tasks;
	const struct fragment *fragment = sampler->fragment;
	struct window window = fragment->window;

	sampler->from = 0;
	sampler->to = 0;
	if (sampler->sample.time) {
		window.from = tasks_moment(tasks, sampler->sample.time);
		window.to = max(window.to, window.from);
		sampler->from = max(window.from ? tasks->times.at[window.from - 1] : 0, 1);
		sampler->to = window.from < tasks_now(tasks) ? tasks->times.at[window.from] - 1 :
							       UINT64_MAX;
	} else if (fragment->tid != UNKNOWN && tid == fragment->tid) {
		window.from = max(window.from, fragment->thread_since);
	}
	return window;
}

static void name_thread(struct sampler *sampler)
{
	struct worker *worker = sampler->worker;
	struct sample *sample = &sampler->sample;
	const struct spe_record *record = &sample->record;
	struct evidence evidence = { .hints = hints_of(record) };
	/* Where there are guests, CONTEXTIDR_EL1 is theirs. */
	bool has_tid = spe_has(record, SPE_CONTEXT_EL2) ||
		       (spe_has(record, SPE_CONTEXT_EL1) && !worker->locator.guests->present);

	sampler->identity = identity_of(record);
	evidence.tid = has_tid ? (int)sampler->identity.context :
				 scheduled_thread(worker->recording, sampler->fragment,
						  sample->time, &sampler->slice);
	sample->view.early = sample->time;
	sample->view.window = window_of_sample(sampler, evidence.tid);
	if (!has_tid && sampler->slice.from <= sampler->slice.to) {
		sampler->from = max(sampler->from, sampler->slice.from);
		sampler->to = min(sampler->to, sampler->slice.to);
	}
	worker->hints |= evidence.hints;
	evidence.hints &= HINT_EL1_CONTEXT;
	locate_thread(&worker->locator, evidence.tid, &sample->context, &sample->view);
	locate_level(&worker->locator, record->el, evidence, &sample->context);
	sampler->region.size = 0;
}

/* Gives the sample its time and its context, and applies the filter to those. */
static inline void place_sample(struct sampler *sampler)
{
	struct worker *worker = sampler->worker;
	struct sample *sample = &sampler->sample;
	struct identity identity = identity_of(&sample->record);
	bool changed;

	sample->time = sample_time_of(worker->recording, sampler->fragment, &sample->record);
	changed = sample->time < sampler->from || sample->time > sampler->to ||
		  memcmp(&identity, &sampler->identity, sizeof(identity));
	if (changed)
		name_thread(sampler);
	if (changed || worker->filter->times.len)
		sampler->verdict = worker_wants(worker, &sample->context, sampler->fragment,
						sample->time);
}

/* Whether a user-space sample has no known thread, and so no maps. More binaries would not help. */
static bool lacks_thread(const struct recording *recording, const struct context *context)
{
	return context->tid == UNKNOWN && !context->el && context->machine == MACHINE_HOST &&
	       recording->tasks.nr_threads;
}

static void flush_agreements(struct sampler *sampler)
{
	const u64 *next = sampler->agreements, *end = next + sampler->nr_agreements;

	/* Hot code has enough already, so threads seldom wait for each other. */
	while (next < end && *fit_agreements(sampler->fit, *next) >= FIT_ENOUGH)
		next++;
	if (next < end)
		fit_agrees_at_each(sampler->fit, next, end - next);
	sampler->nr_agreements = 0;
}

static inline void note_agreement(struct sampler *sampler, struct fit *fit, u64 address)
{
	if (fit != sampler->fit || sampler->nr_agreements == NR_AGREEMENTS) {
		flush_agreements(sampler);
		sampler->fit = fit;
	}
	sampler->agreements[sampler->nr_agreements++] = address;
}

/* Tells the binary whether its file agrees with the sample. Returns false if it does not. */
static bool check_code(struct sampler *sampler)
{
	const struct spe_record *record = &sampler->sample.record;
	const struct region *region = &sampler->region;
	const struct dso *dso = region->code ? region->dso : region->beyond;
	u64 pc = record->pc, into = pc - region->start;
	enum agreement agreement = CONFLICTS;

	/* What did not retire may lie on a path that no program takes. */
	if (!dso || dso->trust == TRUST_BUILD_ID ||
	    (spe_has(record, SPE_EVENTS) && !(record->events & BIT(EVENT_RETIRED))))
		return true;
	if (region->code)
		agreement = instruction_agrees(record, region->code + into, region->size - into,
					       dso->owner == OWNER_USER);
	/*
	 * All guests share --guestvmlinux, so check it only against those that the filter selects.
	 */
	if (dso->fit && (sampler->verdict == WANTED || dso->owner != OWNER_GUEST)) {
		if (agreement == AGREES)
			note_agreement(sampler, dso->fit, pc - region->bias);
		else if (agreement == CONFLICTS)
			fit_conflicts(dso->fit, pc - region->bias, CONFLICT_SAMPLE);
	}
	/* A kernel's patches leave its functions where they were. */
	return agreement != CONFLICTS || !region->code || dso->owner != OWNER_USER;
}

static void name_code(struct worker *worker, struct sample *sample, const struct region *region,
		      bool fits)
{
	sample->dso = fits ? region->dso : NULL;
	sample->offset = sample->record.pc - region->bias;
	worker->totals.reasons[REASON_MISMATCH] += !fits;
	/* A module's file names nothing outside its .text. */
	if (region->code ||
	    (region->dso && region->dso->kind != DSO_MODULE && dso_symbols(region->dso)->all.len))
		return;
	if (region->problem != REASON_NO_IMAGE) {
		worker->totals.reasons[region->problem]++;
	} else if (lacks_thread(worker->recording, &sample->context)) {
		worker->totals.reasons[REASON_NO_THREAD]++;
	} else {
		worker->totals.reasons[REASON_NO_SYMBOLS]++;
		locate_missing(&worker->locator, &sample->context, region, sample->record.pc)
			->missed++;
	}
}

/* Most samples lie in the region of the one before. */
static void prefetch_code(const struct region *region, u64 pc)
{
	if (region->code && region_has(region, pc))
		__builtin_prefetch(region->code + (pc - region->start));
}

static inline void show_sample(struct sampler *sampler, const struct sources *sources)
{
	struct worker *worker = sampler->worker;
	struct sample *sample = &sampler->sample;
	struct region *region = &sampler->region;
	bool fits;

	place_sample(sampler);
	/* Check every sample, so that a filter cannot change which files are trusted. */
	if (!region_has(region, sample->record.pc))
		*region = *locate(&worker->locator, &sample->context, &sample->view,
				  sample->record.pc);
	fits = check_code(sampler);
	if (sampler->verdict != WANTED) {
		worker->totals.reasons[REASON_UNTIMED] += sampler->verdict == UNTIMED;
		return;
	}
	if (worker->filter->events & ~sample->record.events) {
		worker->totals.filtered = true;
		return;
	}
	if (!worker_wants_dso(worker, fits ? region->dso : NULL))
		return;
	name_code(worker, sample, region, fits);
	name_source(worker, sample, sources);
	if (is_of_other_clock(worker->recording, sample))
		worker->totals.reasons[REASON_OTHER_CLOCK]++;
	worker->totals.decoded++;
	if (worker->visitor->sample)
		worker->visitor->sample(worker, sample);
}

void spe_decode(struct worker *worker, const struct job *job)
{
	const struct fragment *fragment = job->fragment;
	struct sources sources = { spe_encoding(worker->recording, fragment->cpu).codes };
	struct sampler sampler = { worker, fragment, .sample.context.cpu = fragment->cpu, .from = 1,
				   .slice.from = 1 };
	struct spe_reader reader;
	enum spe_result result;
	/* A snapshot, or what follows a loss, may begin within a record. */
	bool in_hole = worker->recording->aux.snapshot || fragment->lost_before;

	index_sources(&sources);
	spe_reader_init(&reader, (struct span){ fragment->data, fragment->size });
	worker->totals.synced = true;
	if (fragment->lost_after)
		worker_lost(worker, job,
			    (struct hole){ fragment->loss, fragment->cpu, fragment->end_time });
	while ((result = spe_next_record(&reader, &sampler.sample.record)) != SPE_DONE) {
		if (result == SPE_RECORD) {
			prefetch_code(&sampler.region, spe_peek_pc(&reader, READ_AHEAD));
			show_sample(&sampler, &sources);
		} else if (result == SPE_BAD) {
			worker->totals.reasons[REASON_BAD_PACKET] += !in_hole;
		} else {
			worker->totals.reasons[REASON_CUT] += !fragment->lost_after;
		}
		in_hole = result != SPE_RECORD;
	}
	flush_agreements(&sampler);
}

void spe_scan_guests(struct worker *worker, const struct job *job)
{
	const struct recording *recording = worker->recording;
	struct slice slice = { .from = 1 };
	struct spe_reader reader;
	struct spe_record record;
	enum spe_result result;

	spe_reader_init(&reader, (struct span){ job->fragment->data, job->fragment->size });
	while ((result = spe_next_record(&reader, &record)) != SPE_DONE) {
		struct evidence evidence = { .tid = UNKNOWN };

		if (result != SPE_RECORD)
			continue;
		evidence.hints = hints_of(&record);
		if (record.el == 1 && spe_has(&record, SPE_CONTEXT_EL2))
			evidence.tid = (int)spe_get(&record, SPE_CONTEXT_EL2);
		else if (record.el == 1)
			evidence.tid =
				scheduled_thread(recording, job->fragment,
						 sample_time_of(recording, job->fragment, &record),
						 &slice);
		worker_add_evidence(worker, &evidence);
	}
}

void spe_plan(const struct recording *recording, struct plan *plan)
{
	plan->guests.host_el = 1;
	plan->may_have_guests = true;
	jobs_reset(&plan->jobs, recording->aux.fragments.len);
	vec_for_each(fragment, &recording->aux.fragments)
		jobs_add(&plan->jobs,
			 &(struct job){ fragment, .end = min(fragment->size, UINT32_MAX) });
}

/* A kernel's copy has only its code, but its data lies near that. */
u64 sample_static_address(const struct sample *sample)
{
	const struct image *image = sample->dso ? dso_image(sample->dso) : NULL;
	u64 address = spe_get(&sample->record, SPE_VADDR) - sample->record.pc + sample->offset;

	if (!image)
		return NOT_STATIC;
	if (sample->dso->kind == DSO_KERNEL)
		return address - sample->offset + KERNEL_REACH < 2 * KERNEL_REACH ? address :
										    NOT_STATIC;
	return address >= image->start && address < image->end ? address : NOT_STATIC;
}

static u64 from_source(struct tw_spe_code code)
{
	static const u64 words[TW_SPE_NR_SOURCES] = {
		[TW_SPE_L1D] = HIT(L1, L1) | SNOOP(NONE),
		[TW_SPE_L2] = HIT(L2, L2) | SNOOP(NONE),
		[TW_SPE_PEER_CORE] = HIT(L2, L2) | PEER,
		[TW_SPE_LOCAL_CLUSTER] = HIT(L3, L3) | PEER,
		[TW_SPE_PEER_CLUSTER] = HIT(L3, L3) | PEER,
		[TW_SPE_SYSTEM_CACHE] = HIT(L3, L3) | SNOOP(HIT),
		[TW_SPE_REMOTE] = LEVEL(NA, NA) | PEER | REMOTE,
		[TW_SPE_DRAM] = HIT(LOC_RAM, RAM) | SNOOP(NONE),
		[TW_SPE_REMOTE_DRAM] = HIT(REM_RAM1, RAM) | REMOTE,
		[TW_SPE_IO] = HIT(IO, IO) | SNOOP(NONE),
	};
	u64 word = words[code.source];

	if (code.flags & TW_SPE_FAR_CACHE)
		word = code.source == TW_SPE_REMOTE ? LEVEL(REM_CCE2, ANY_CACHE) | PEER | REMOTE :
						      HIT(REM_CCE1, L3) | PEER;
	return code.flags & TW_SPE_MODIFIED ? (word & ~SNOOP_MASK) | SNOOP(HITM) : word;
}

/* A load is served by the first cache that hits; a store counts at the last that it reaches. */
static u64 from_events(u64 events, bool is_load)
{
	static const struct {
		u64 access, miss, word;
	} caches[] = {
		{ BIT(EVENT_L1D_ACCESS), BIT(EVENT_L1D_REFILL), LEVEL(L1, L1) },
		{ BIT(EVENT_RECENTLY_FETCHED), 0, LEVEL(LFB, LFB) },
		{ BIT(EVENT_L2D_ACCESS), BIT(EVENT_L2D_MISS), LEVEL(L2, L2) },
		{ BIT(EVENT_LLC_ACCESS), BIT(EVENT_LLC_MISS), LEVEL(L3, L3) },
	};
	u64 word = LEVEL(NA, NA);

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		if (events & caches[i].miss) {
			word = caches[i].word | PERF_MEM_S(LVL, MISS);
		} else if (events & caches[i].access) {
			word = caches[i].word | PERF_MEM_S(LVL, HIT);
			if (is_load)
				break;
		}
	}
	if (!(events & BIT(EVENT_SNOOPED)))
		return word | SNOOP(NA);
	return word | (events & BIT(EVENT_MODIFIED) ? SNOOP(HITM) : SNOOP(HIT));
}

u64 sample_data_src(const struct sample *sample)
{
	const struct spe_record *record = &sample->record;
	u64 events = record->events;
	u64 word = (record->ops & BIT(OP_LOAD) ? PERF_MEM_S(OP, LOAD) : 0) |
		   (record->ops & BIT(OP_STORE) ? PERF_MEM_S(OP, STORE) : 0);

	if (!word)
		return PERF_MEM_S(OP, NA);
	word |= sample->source.source ? from_source(sample->source) :
					from_events(events, record->ops & BIT(OP_LOAD));
	if (record->ops & (BIT(OP_ATOMIC) | BIT(OP_EXCLUSIVE)))
		word |= PERF_MEM_S(LOCK, LOCKED);
	if (events & BIT(EVENT_REMOTE))
		word |= REMOTE;
	if (events & BIT(EVENT_TLB_WALK))
		word |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, MISS);
	else if (events & BIT(EVENT_TLB_ACCESS))
		word |= PERF_MEM_S(TLB, WK) | PERF_MEM_S(TLB, HIT);
	return word;
}
