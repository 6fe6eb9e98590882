// SPDX-License-Identifier: GPL-2.0
#include "export/hits.h"

#define PAGE_KEY offsetof(struct hits_page, counts)

static struct hits_page *page_of(struct hits *hits, struct dso *dso, u64 address)
{
	u64 key[] = { (uintptr_t)dso, address & -HITS_PAGE };

	return hash_find(&hits->pages, key, PAGE_KEY) ?:
		       hash_add(&hits->pages, key, PAGE_KEY, sizeof(struct hits_page));
}

static void hits_on_run(struct worker *worker, const struct context *context, const struct run *run)
{
	struct hits_page *page = NULL;

	for (u32 at = 0; at < run->size; run_step(run, &at, at + 1)) {
		u64 address = run->address + at;

		if (!page || address - page->start >= HITS_PAGE)
			page = page_of(worker_local(worker, struct hits), run->dso, address);
		page->counts[address % HITS_PAGE / 2] += run->count;
	}
}

static void add_jump(struct hits *hits, struct jump more)
{
	struct jump *jump = hash_find(&hits->jumps, &more.key, sizeof(more.key)) ?:
				    hash_add(&hits->jumps, &more.key, sizeof(more.key),
					     sizeof(more));

	jump->times += more.times;
	jump->is_conditional = more.is_conditional;
}

static void hits_on_branch(struct worker *worker, const struct branch *branch)
{
	struct jump_key key = { branch->from.dso, branch->to.dso, branch->from.offset,
				branch->to.offset };

	if ((branch->kind == BRANCH_JUMP || branch->kind == BRANCH_COND) && key.from_dso)
		add_jump(worker_local(worker, struct hits),
			 (struct jump){ key, branch->count, branch->kind == BRANCH_COND });
}

static void hits_merge(struct worker *worker)
{
	struct hits *hits = worker->visitor->shared, *own = worker_local(worker, struct hits);
	const struct hits_page *page;
	const struct jump *jump;

	if (!hits->pages.len && !hits->jumps.len) {
		*hits = *own;
		*own = (struct hits){};
	}
	hash_for_each(page, &own->pages) {
		struct hits_page *sum = page_of(hits, page->dso, page->start);

		for (size_t i = 0; i < ARRAY_SIZE(page->counts); i++)
			sum->counts[i] += page->counts[i];
	}
	hash_for_each(jump, &own->jumps)
		add_jump(hits, *jump);
	hits_free(own);
	free(own);
}

static void hits_reset(void *hits)
{
	hits_free(hits);
}

void hits_visit(struct hits *hits, struct visitor *visitor)
{
	*visitor = (struct visitor){
		.run = hits_on_run,
		.branch = hits_on_branch,
		.finish = hits_merge,
		.reset = hits_reset,
		.sums_branches = true,
		.shared = hits,
	};
}

u64 hits_at(const struct hits *hits, struct dso *dso, u64 address)
{
	u64 key[] = { (uintptr_t)dso, address & -HITS_PAGE };
	const struct hits_page *page = hash_find(&hits->pages, key, PAGE_KEY);

	return page ? page->counts[address % HITS_PAGE / 2] : 0;
}

static int pages_by_address(const void *left, const void *right)
{
	const struct hits_page *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(a->dso->number, b->dso->number) ?: compare(a->start, b->start);
}

struct hits_pages hits_in_order(const struct hits *hits)
{
	struct hits_pages pages = {};
	const struct hits_page *page;

	hash_for_each(page, &hits->pages)
		*vec_push(&pages) = page;
	vec_sort(&pages, pages_by_address);
	return pages;
}

void hits_free(struct hits *hits)
{
	hash_free(&hits->pages);
	hash_free(&hits->jumps);
}
