// SPDX-License-Identifier: GPL-2.0
/* tracewell export --format lcov: which binaries to cover, and whether the trace is whole. */
#include "cmd/command.h"
#include "export/lcov.h"

/* The distribution's binaries may have debug files, but their source is seldom at hand. */
static bool is_system_binary(const struct dso *dso)
{
	static const char *const folders[] = {
		"/bin/",      "/sbin/",	  "/lib/",    "/lib64/", "/usr/bin/",
		"/usr/sbin/", "/usr/lib", "/system/", "/apex/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (starts_with(dso->path, folders[i]))
			return true;
	return dso->kind != DSO_FILE;
}

static bool is_covered(const struct choice *choice, struct dso *dso)
{
	return choice->name ? choice_takes(choice, dso) : !is_system_binary(dso);
}

/*
 * Code is entered from another binary by an indirect branch, whose target the trace gives. So a
 * missing binary hides only itself, unless the trace leaves out the targets of returns.
 */
static bool missing_code_matters(const struct session *session, const struct choice *choice)
{
	const struct recording *recording = &session->recording;

	vec_for_each(unit, &recording->metadata.units)
		if (unit->config & TRCCONFIGR_RS)
			return true;
	vec_for_each(dso, &recording->dsos.all)
		if ((*dso)->missed && is_covered(choice, *dso))
			return true;
	return recording->tasks.unknown[UNKNOWN_OF_PROCESS]->missed ||
	       recording->tasks.unknown[UNKNOWN_OF_THREAD]->missed;
}

/* Why code may have run unseen, or NULL. */
static const char *why_incomplete(const struct session *session, const struct choice *choice,
				  bool covers_kernel)
{
	const struct recording *recording = &session->recording;

	if (recording->aux.snapshot)
		return "snapshots";
	if (recording->scope.bursts)
		return "autofdo's bursts";
	for (enum reason reason = 0; reason <= REASON_NO_PATH; reason++) {
		bool is_in_kernel = reason == REASON_PATCHED ||
				    (is_loss(reason) && !loses_any_code(reason));

		if (session->totals.reasons[reason] && (covers_kernel || !is_in_kernel) &&
		    (reason != REASON_NO_IMAGE || missing_code_matters(session, choice)))
			return reason_texts[reason].name;
	}
	return NULL;
}

/* Returns whether a binary to cover ran. */
static bool cover_binaries(struct coverage *coverage, const struct hits *hits,
			   const struct dsos *dsos, const struct choice *choice,
			   bool *covers_kernel)
{
	bool *ran = XCNEWVEC(bool, dsos->all.len), any = false;
	const struct hits_page *page;

	hash_for_each(page, &hits->pages)
		ran[page->dso->number] = true;
	vec_for_each(dso, &dsos->all) {
		if (!ran[(*dso)->number] || !is_covered(choice, *dso))
			continue;
		if (!coverage_add(coverage, hits, *dso))
			complain(
				"%s has no line numbers; build it with -g, or supply its debug file",
				(*dso)->name);
		*covers_kernel |= (*dso)->owner != OWNER_USER;
		any = true;
	}
	free(ran);
	return any;
}

/* Returns false if the recording is refused. One that does not decode is a hole as a whole. */
static bool cover_session(struct coverage *coverage, struct session *session,
			  const struct choice *choice, bool *ran)
{
	bool covers_kernel = false, decoded;
	struct visitor visitor;
	struct hits hits = {};
	const char *why;

	hits_visit(&hits, &visitor);
	session_decode(session, &visitor);
	decoded = session_summarise(session);
	*ran |= cover_binaries(coverage, &hits, &session->recording.dsos, choice, &covers_kernel);
	why = why_incomplete(session, choice, covers_kernel);
	hits_free(&hits);
	session_unload(session);
	if (!why && !decoded && !session->totals.filtered)
		why = "nothing decoded";
	if (why && !session->allow_holes)
		return complain(
			"%s has holes (%s), so lines that ran could show as dead; record again, or give --allow-holes",
			session->input, why);
	return true;
}

bool export_coverage(const struct sessions *sessions, const struct choice *choice)
{
	/* It lasts until the process exits. */
	static struct coverage coverage;
	bool ran = false;

	vec_for_each(session, &sessions->all)
		if (!cover_session(&coverage, *session, choice, &ran))
			return false;
	if (!ran && choice->name)
		return complain(
			"no code of '%s' decoded; tracewell report --sort dso lists what did",
			choice->name);
	if (!ran)
		return complain("none but the system's binaries ran; choose one with --binary");
	if (!coverage.items.len)
		return false;
	coverage_print(&coverage);
	return true;
}
