// SPDX-License-Identifier: GPL-2.0
#include "code/trust.h"
#include "decode.h"
#include "etm/etm.h"
#include "spe/sample.h"
#include "visit/worker.h"

static bool is_etm(const struct pass *pass)
{
	return pass->recording->metadata.kind == TRACE_ETM;
}

/* Returns false if the pass was @watching for guests, and stopped because it saw a sign of one. */
static bool decode_visit(struct pass pass, const struct visitor *visitor, bool watching)
{
	pass.handle = is_etm(&pass) ? etm_decode : spe_decode;
	pass.watching = watching;
	if (visitor->in_order && is_etm(&pass))
		etm_order(pass.recording, pass.plan);
	pool_run(&pass, visitor);
	return !watching || !guests_suspected(&pass.plan->guests, pass.hints);
}

static void find_guests(struct pass pass)
{
	pass.handle = is_etm(&pass) ? etm_scan_guests : spe_scan_guests;
	pass.scanning = true;
	pool_run(&pass, &(struct visitor){});
	guests_learn(&pass.plan->guests, &pass.all_evidence);
	hash_free(&pass.all_evidence);
	if (pass.plan->guests.present && is_etm(&pass))
		etm_plan(pass.recording, pass.plan);
}

static int decode_by_value(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

static void list_vcpus(const struct guests *guests, struct totals *totals)
{
	const u64 *tid;

	hash_for_each(tid, &guests->vcpus)
		*vec_push(&totals->vcpus) = *tid;
	vec_sort(&totals->vcpus, decode_by_value);
}

/*
 * Repeats the pass until the guests are known, and each file has been found to fit or is dropped.
 * Returns whether there was no sign of a guest.
 */
static bool visit_until_sure(struct pass pass, struct dsos *dsos, const struct visitor *visitor)
{
	bool watching = pass.plan->may_have_guests;

	if (watching && pass.plan->guests.host_excluded) {
		find_guests(pass);
		watching = false;
	}
	for (;;) {
		if (!decode_visit(pass, visitor, watching)) {
			trust_reset(dsos);
			find_guests(pass);
			watching = false;
		} else if (trust_evaluate(dsos)) {
			return watching || !pass.plan->may_have_guests;
		}
		if (visitor->reset)
			visitor->reset(visitor->shared);
	}
}

void decode(struct recording *recording, const struct filter *filter, const struct visitor *visitor,
	    int threads, struct totals *totals)
{
	struct plan plan = {};
	const struct pass pass = {
		recording, filter, &plan, threads, totals, .finish = etm_finish
	};

	if (recording->metadata.kind == TRACE_ETM) {
		etm_plan(recording, &plan);
		if (etm_find_thread_ids(recording, &plan))
			etm_plan(recording, &plan);
	} else if (recording->metadata.kind == TRACE_SPE) {
		spe_plan(recording, &plan);
	}

	/*
	 * Check the files with our own walk, which tests them more thoroughly than OpenCSD's
	 * decoder.
	 */
	if (visitor->reset && !visitor->use_opencsd) {
		recording->is_settled = visit_until_sure(pass, &recording->dsos, visitor);
	} else {
		if (!recording->is_settled)
			visit_until_sure(pass, &recording->dsos, &(struct visitor){});
		decode_visit(pass, visitor, false);
	}
	list_vcpus(&plan.guests, totals);
	guests_free(&plan.guests);
	jobs_free(&plan.jobs);
}
