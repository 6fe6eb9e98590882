// SPDX-License-Identifier: GPL-2.0
/* tracewell export: profiles and timelines for other tools. */
#include <unistd.h>

#include "base/scan.h"
#include "cli/output.h"
#include "cmd/command.h"
#include "export/callgrind.h"
#include "export/chrome.h"
#include "export/counts.h"
#include "export/feedback.h"
#include "export/folded.h"
#include "export/pprof.h"

struct request;

struct format {
	const char *name;
	bool (*run)(struct request *request);
	/* For counts */
	void (*print)(const struct binary *binary);
	bool one_binary, needs_ranges;
	/* For stacks */
	struct stack_listener (*open)(void);
	void (*close)(const struct stack_listener *listener, bool print);
	bool one_input;
};

struct request {
	const struct format *format;
	struct choice choice;
	struct sessions sessions;
	bool decoded; /* at least one input decoded */
};

/* Decodes one input, and returns how many instructions it added to the result. */
typedef u64 export_step(struct session *session, const struct choice *choice, void *shared);

/* Runs @step on each input, reports what did not decode, and returns the sum of the results. */
static u64 export_each(struct request *request, export_step *step, void *shared)
{
	u64 total = 0;

	vec_for_each(each, &request->sessions.all) {
		struct session *session = *each;
		u64 added = step(session, &request->choice, shared);
		bool decoded = session_summarise(session);

		if (decoded && !added && request->sessions.all.len > 1)
			complain("%s adds nothing to the profile", session->input);
		request->decoded |= decoded;
		total += added;
		session_unload(session);
	}
	return total;
}

/* Says that no code of the chosen binary ran. Returns false. */
static bool export_lacks_choice(const struct request *request)
{
	const struct choice *choice = &request->choice;
	struct choice same_name = { lbasename(choice->name) };
	char id[BUILD_ID_TEXT_SIZE];

	vec_for_each(session, &request->sessions.all) {
		vec_for_each(dso, &(*session)->recording.dsos.all) {
			if (!choice_takes(&same_name, *dso) || choice_takes(choice, *dso))
				continue;
			return complain("%s is not the %s that was recorded, with build ID %s",
					choice->name, (*dso)->name,
					build_id_text(dso_build_id(*dso), BUILD_ID_SIZE, id));
		}
	}
	return complain("no code of '%s' decoded; tracewell report --sort dso lists what did",
			choice->name);
}

static int export_by_name(const void *left, const void *right)
{
	struct dso *a = (*(struct binary *const *)left)->dso;
	struct dso *b = (*(struct binary *const *)right)->dso;

	return strcmp(a->name, b->name) ?: memcmp(dso_build_id(a), dso_build_id(b), BUILD_ID_SIZE);
}

/* As a side effect, this reloads the image, which the later steps need. */
static bool is_empty(const struct binary *binary)
{
	return !binary->instructions || !dso_image(binary->dso);
}

static bool is_no_program(const struct binary *binary)
{
	return binary->dso->owner != OWNER_USER || !image_is_program(binary->dso->image);
}

static bool is_module(const struct binary *binary)
{
	return binary->dso->kind == DSO_MODULE;
}

/* Moves the binaries for which @fits is true to the end, and returns how many others there are. */
static size_t set_aside(struct counts *counts, bool (*fits)(const struct binary *binary))
{
	size_t kept = 0;

	vec_for_each(binary, &counts->binaries) {
		struct binary *found = *binary;

		if (fits(found))
			continue;
		*binary = counts->binaries.at[kept];
		counts->binaries.at[kept++] = found;
	}
	return kept;
}

/* The copy that perf record --kcore saves is enough to decode, but is no compiler's output. */
static void explain_kernel(const struct counts *counts)
{
	vec_for_each(binary, &counts->binaries) {
		struct dso *dso = (*binary)->dso;

		if (dso == dso->dsos->linked_kernel && !dso_image(dso))
			complain("a profile of the kernel needs --vmlinux%s%s",
				 dso->rejected ? "; " : "", dso->rejected ?: "");
	}
}

static bool explain_empty(const struct request *request, const struct counts *counts)
{
	bool all_spe = true;

	vec_for_each(session, &request->sessions.all)
		all_spe &= (*session)->recording.metadata.kind != TRACE_ETM;
	if (!request->decoded)
		return false;
	if (all_spe && !counts->branch_samples)
		return complain("no branch was sampled; record with arm_spe/branch_filter=1/");
	if (request->choice.name && !counts->binaries.len)
		return export_lacks_choice(request);
	return complain("the profile would be empty: no code ran in a binary that is at hand");
}

/* Moves the binary to export to the front: the only one, or else the only executable. */
static bool choose_one(const struct request *request, struct counts *counts)
{
	bool alone = counts->binaries.len == 1, chosen = request->choice.name;
	char id[BUILD_ID_TEXT_SIZE];

	if (alone && is_module(counts->binaries.at[0]))
		return complain("%s cannot be made of a module; --format autofdo can",
				request->format->name);
	/* A library may be alone only because its program was not found. */
	if (alone && (chosen || !is_no_program(counts->binaries.at[0])))
		return true;
	if (alone || (!chosen && set_aside(counts, is_no_program) == 1)) {
		complain("this is the profile of %s; --binary chooses another",
			 counts->binaries.at[0]->dso->name);
		return true;
	}
	vec_sort(&counts->binaries, export_by_name);
	vec_for_each(binary, &counts->binaries)
		complain("%s %s", build_id_text(dso_build_id((*binary)->dso), BUILD_ID_SIZE, id),
			 (*binary)->dso->name);
	return complain("%s is of one binary; choose one of these %zu with --binary",
			request->format->name, counts->binaries.len);
}

static bool export_print(const struct request *request, struct counts *counts)
{
	size_t filled = set_aside(counts, is_empty);

	explain_kernel(counts);
	if (!filled)
		return explain_empty(request, counts);
	counts->binaries.len = filled;
	vec_sort(&counts->binaries, export_by_name);
	if (request->format->one_binary) {
		if (!choose_one(request, counts))
			return false;
		counts->binaries.len = 1;
	} else if (filled > 1) {
		complain("this has %zu binaries, and create_llvm_prof reads one; see --binary",
			 filled);
	}
	vec_for_each(binary, &counts->binaries)
		request->format->print(*binary);
	return true;
}

static u64 export_count(struct session *session, const struct choice *choice, void *shared)
{
	struct counts *counts = shared;
	struct visitor visitor = {};

	counts_visit(counts, &visitor);
	session_decode(session, &visitor);
	return counts_end_recording(counts, choice);
}

/* Returns whether it printed a profile. Otherwise it has said why not. */
static bool export_counts(struct request *request)
{
	/* It lasts until the process exits. */
	static struct counts counts;

	counts.needs_ranges = request->format->needs_ranges;
	export_each(request, export_count, &counts);
	return export_print(request, &counts);
}

static u64 export_follow(struct session *session, const struct choice *choice, void *listener)
{
	return session_follow(session, choice, listener);
}

static const struct session *input_of_kind(const struct request *request, enum trace_kind kind)
{
	vec_for_each(session, &request->sessions.all)
		if ((*session)->recording.metadata.kind == kind)
			return *session;
	return NULL;
}

static bool has_only_trace(const struct request *request, const char *what_needs)
{
	const struct session *sampled = input_of_kind(request, TRACE_SPE);

	return !sampled || complain("%s holds SPE samples; %s branch trace (cs_etm)",
				    sampled->input, what_needs);
}

/* Returns whether there is a @total. Otherwise it says why not. */
static bool check_total(const struct request *request, u64 total)
{
	const struct filter *filter = &request->sessions.all.at[0]->filter;
	bool filtered = filter->cpus.count || filter->times.len || filter->pids.len ||
			filter->tids.len || filter->comms.len;

	if (total || !request->decoded)
		return total;
	if (request->choice.name && !filtered)
		return export_lacks_choice(request);
	return complain("%s%s", NOTHING_MATCHES, request->choice.name ? " in that binary" : "");
}

static bool export_stacks(struct request *request)
{
	struct stack_listener listener;
	u64 instructions;

	if (!has_only_trace(request, "call stacks need"))
		return false;
	listener = request->format->open();
	instructions = export_each(request, export_follow, &listener);
	request->format->close(&listener, instructions);
	return check_total(request, instructions);
}

static u64 export_costs(struct session *session, const struct choice *choice, void *shared)
{
	const struct stack_listener *listener = shared;
	struct callgrind *callgrind = listener->shared;
	u64 before = callgrind->instructions;
	struct visitor visitor;

	hits_visit(&callgrind->hits, &visitor);
	session_decode(session, &visitor);
	session_follow(session, choice, listener);
	return callgrind->instructions - before;
}

static bool export_callgrind(struct request *request)
{
	struct stack_listener listener;
	struct callgrind callgrind;
	u64 instructions;

	if (!has_only_trace(request, "callgrind needs"))
		return false;
	listener = callgrind_open(&callgrind);
	instructions = export_each(request, export_costs, &listener);
	callgrind_close(&callgrind);
	return check_total(request, instructions);
}

static u64 export_pprof_input(struct session *session, const struct choice *choice, void *shared)
{
	struct pprof *pprof = shared;
	struct stack_listener listener = pprof_listener(pprof);
	u64 before = pprof->file.total;
	struct visitor visitor;

	if (!pprof->file.is_sampled) {
		hits_visit(&pprof->hits, &visitor);
		session_decode(session, &visitor);
		return session_follow(session, choice, &listener);
	}
	pprof_visit(pprof, &visitor);
	session_decode(session, &visitor);
	pprof_write_samples(pprof, choice);
	return pprof->file.total - before;
}

static bool export_pprof(struct request *request)
{
	struct pprof pprof = { .file.is_sampled = input_of_kind(request, TRACE_SPE) };
	u64 total;

	if (input_of_kind(request, TRACE_ETM) && !has_only_trace(request, "they have no sum with"))
		return false;
	if (isatty(STDOUT_FILENO))
		return complain("a pprof profile is not text; name a file with -o");
	total = export_each(request, export_pprof_input, &pprof);
	pprof_close(&pprof.file);
	return check_total(request, total);
}

static bool export_lcov(struct request *request)
{
	return has_only_trace(request, "coverage needs") &&
	       export_coverage(&request->sessions, &request->choice);
}

static const struct format formats[] = {
	{ "autofdo", export_counts, feedback_autofdo, .needs_ranges = true },
	{ "llvm", export_counts, feedback_llvm, .one_binary = true, .needs_ranges = true },
	{ "bolt", export_counts, feedback_bolt, .one_binary = true },
	{ "folded", export_stacks, .open = folded_open, .close = folded_close },
	{ "chrome", export_stacks, .open = chrome_open, .close = chrome_close, .one_input = true },
	{ "callgrind", export_callgrind },
	{ "pprof", export_pprof },
	{ "lcov", export_lcov },
};

static const struct format *choose_format(const struct session *options)
{
	const struct format *format = NULL;

	for (size_t i = 0; options->format && i < ARRAY_SIZE(formats); i++)
		if (scan_is_word(options->format, formats[i].name))
			format = &formats[i];
	if (!options->format)
		complain("export needs --format: " FORMAT_NAMES);
	else if (!format)
		complain("--format takes " FORMAT_NAMES ", not '%s'", options->format);
	else if (format->one_input && options->inputs.len > 1)
		complain("a timeline is of one recording; give -i once");
	else if (options->allow_holes && format->run != export_lcov)
		complain("only lcov takes --allow-holes; the other formats never refuse them");
	else
		return format;
	usage_refuse("export");
}

/*
 * --dsos acts as --binary here, since filtering out other binaries would lose the calls they make.
 */
static void take_dsos(struct session *options)
{
	struct name_list *dsos = &options->filter.dsos;

	if (dsos->len + !!options->search.binary > 1) {
		complain("export takes one binary, by --binary or by --dsos");
		usage_refuse("export");
	}
	if (dsos->len)
		options->search.binary = dsos->at[--dsos->len];
}

int cmd_export(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct session options;
	static struct request request;
	bool printed;

	options_parse(&options, argc, argv);
	request.format = choose_format(&options);
	take_dsos(&options);
	request.choice = choice_of(options.search.binary);
	options.search.binary = request.choice.name;
	sessions_open(&request.sessions, &options, TRACE_NONE);
	printed = request.format->run(&request);
	return output_close(printed) && printed ? STATUS_DONE : STATUS_UNUSABLE;
}
