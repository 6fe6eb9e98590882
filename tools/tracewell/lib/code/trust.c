// SPDX-License-Identifier: GPL-2.0
#include "code/trust.h"

/* Generated code may have reused a library's addresses, and could match one place by chance. */
#define PLACES_OF_A_MOVED_LIBRARY 4

#define STRIDE	      KIB(1)
#define PATCHED_SHARE 64 /* a kernel's patches dominate fewer than one stride in this many */

static bool may_be_reused(const struct dso *dso)
{
	return dso->variant.generated && !image_is_program(dso->image);
}

static bool is_proven(const struct dso *dso, const struct fit_summary *summary)
{
	return summary->places - summary->contradicted >=
	       (may_be_reused(dso) ? PLACES_OF_A_MOVED_LIBRARY : 1);
}

static enum fit_allowance allowance_of(const struct dso *dso)
{
	if (dso->owner != OWNER_USER)
		return ALLOW_KERNEL;
	return dso->suspect || may_be_reused(dso) ? ALLOW_LEAST : ALLOW_LOCAL;
}

static void trust_reject(struct dso *dso, const struct fit_summary *summary)
{
	const struct image *image = dso->image;

	/* Report the first file that is contradicted. That says more than a wrong build ID does. */
	if (summary->verdict == FIT_BAD && !dso->contradicted) {
		free(dso->rejected);
		dso->rejected = xasprintf(
			"%s is not the code that ran: the recording contradicts it at %" PRIu64
			" of %" PRIu64 " places",
			image->path, summary->contradicted, summary->places);
		dso->contradicted = true;
	} else if (!dso->rejected) {
		dso->rejected = concat(image->path, " may not be the code that ran: ",
				       "the recording has too little of it to tell", NULL);
	}
	*vec_push(&dso->refused) = (struct refusal){ image->id, image->inode };
	dso_unload(dso);
}

/* Returns whether the results that were decoded with the file of @dso are valid. */
static bool trust_evaluate_dso(struct dso *dso)
{
	struct fit_summary summary = fit_summarise(dso->fit, allowance_of(dso));

	if (summary.verdict == FIT_BAD ||
	    (dso->trust == TRUST_IF_PROVEN && !is_proven(dso, &summary))) {
		trust_reject(dso, &summary);
		return false;
	}
	dso->fitted = summary.verdict != FIT_UNTESTED;
	dso->patched = summary.verdict == FIT_PATCHED;
	fit_free(dso->fit);
	dso->fit = dso->fitted ? NULL : fit_new(dso->image);
	return !dso->patched;
}

static bool is_mostly_same(const u8 *linked, const u8 *running)
{
	size_t same = 0;

	for (size_t at = 0; at < STRIDE; at += 4)
		same += !memcmp(linked + at, running + at, 4);
	return same * 2 > STRIDE / 4;
}

/* With kcore, decoding never reads vmlinux. Exports do use it, so compare the two directly. */
static void compare_with_kcore(struct dso *linked)
{
	const struct image *kcore = linked->dsos->kcore;
	struct fit_summary summary = { FIT_BAD };
	const Elf_Data *code;
	GElf_Shdr text = {};
	u64 slide;

	if (linked->fitted || !dso_image(linked) || linked->trust == TRUST_BUILD_ID)
		return;
	slide = dso_bias(linked, NULL, 0, 0);
	/* Compare .text only: the segment also holds data, which is relocated. */
	code = elf_getdata(image_section(linked->image, ".text", &text), NULL);
	for (u64 at = 0; code && code->d_buf && code->d_size - at >= STRIDE; at += STRIDE) {
		u64 address = text.sh_addr + at + slide;
		const struct segment *copy = image_segment(kcore, address);

		if (!copy || copy->size - (address - copy->address) < STRIDE)
			continue;
		summary.places++;
		summary.contradicted += !is_mostly_same((const u8 *)code->d_buf + at,
							copy->data + (address - copy->address));
	}
	if (summary.contradicted * PATCHED_SHARE > summary.places)
		trust_reject(linked, &summary);
	else
		linked->fitted = true;
}

static int compare_files(const struct image *a, const struct image *b)
{
	int order = memcmp(&a->id, &b->id, sizeof(a->id)) ?: compare(a->skipped, b->skipped);

	if (order || build_id_is_set(&a->id))
		return order;
	return compare(a->inode.device, b->inode.device) ?:
							   compare(a->inode.number, b->inode.number);
}

static int compare_code(const struct dso *a, const struct dso *b)
{
	int order = strcmp(a->name, b->name) ?: compare(!a->image, !b->image);

	if (order || a->image)
		return order ?: compare_files(a->image, b->image);
	return memcmp(&a->id, &b->id, sizeof(a->id)) ?:
						       strcmp(a->rejected ?: "", b->rejected ?: "");
}

static int trust_by_code(const void *left, const void *right)
{
	const struct dso *a = *(struct dso *const *)left, *b = *(struct dso *const *)right;

	return compare_code(a, b) ?: compare(a->number, b->number);
}

/*
 * Merges binaries that are copies of one build, so that they share a row. Returns whether any were.
 */
static bool join_copies(struct dsos *dsos)
{
	DECLARE_VEC(struct dso *) used = {};
	struct dso *first = NULL;
	bool joined = false;

	vec_for_each(dso, &dsos->all)
		if ((*dso)->owner == OWNER_USER && (*dso)->kind != DSO_JIT && (*dso)->loaded &&
		    !(*dso)->same_as)
			*vec_push(&used) = *dso;
	vec_sort(&used, trust_by_code);
	vec_for_each(each, &used) {
		struct dso *dso = *each;

		if (dso->variant.generated && !dso->image) {
			dso->same_as = dso->variant.generated;
		} else if (first && !compare_code(first, dso)) {
			dso->same_as = first;
			first->patched |= dso->patched;
		} else {
			first = dso;
			continue;
		}
		dso_unload(dso);
		joined = true;
	}
	free(used.at);
	return joined;
}

void trust_reset(struct dsos *dsos)
{
	vec_for_each(dso, &dsos->all) {
		if ((*dso)->fit) {
			fit_free((*dso)->fit);
			(*dso)->fit = fit_new((*dso)->image);
		}
	}
}

bool trust_evaluate(struct dsos *dsos)
{
	bool stands = true, dropped = false;

	vec_for_each(dso, &dsos->all) {
		if (!(*dso)->fit)
			continue;
		stands &= trust_evaluate_dso(*dso);
		/*
		 * The next candidate must be tried before this binary can be merged with another.
		 */
		dropped |= !(*dso)->loaded && dso_image(*dso);
	}
	if (dsos->kcore && dsos->search.vmlinux)
		compare_with_kcore(dso_as_linked(dsos->kernel));
	return !dropped && !join_copies(dsos) && stands;
}
