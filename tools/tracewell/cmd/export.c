// SPDX-License-Identifier: GPL-2.0
/* tracewell export: profiles and timelines for other tools. */
#include "export.h"
#include "export/chrome.h"
#include "export/feedback.h"
#include "export/folded.h"
#include "out/output.h"

#define FORMAT_NAMES "autofdo, llvm, bolt, folded or chrome"

static const struct format formats[] = {
	{ "autofdo", export_counts, feedback_autofdo, .needs_ranges = true },
	{ "llvm", export_counts, feedback_llvm, .one_binary = true, .needs_ranges = true },
	{ "bolt", export_counts, feedback_bolt, .one_binary = true },
	{ "folded", export_stacks, .open = folded_open, .close = folded_close },
	{ "chrome", export_stacks, .open = chrome_open, .close = chrome_close, .one_input = true },
};

void export_decode(struct request *request, struct session *session, struct visitor *visitor)
{
	const char *failure;

	session_decode(session, visitor);
	session_summarise(session);
	failure = session_failure(session);
	if (failure && request->sessions.len > 1)
		complain("%s: %s", session->input, failure);
	else if (failure)
		complain("%s", failure);
	request->decoded |= !failure;
}

bool export_lacks_choice(const struct request *request)
{
	const struct choice *choice = &request->choice;
	struct choice namesake = { lbasename(choice->name) };
	char id[BUILD_ID_TEXT_SIZE];

	vec_for_each(session, &request->sessions) {
		vec_for_each(dso, &(*session)->recording.dsos.all) {
			if (!choice_takes(&namesake, *dso) || choice_takes(choice, *dso))
				continue;
			return complain("%s is not the %s that was recorded, with build ID %s",
					choice->name, (*dso)->name,
					build_id_text(dso_build_id(*dso), BUILD_ID_SIZE, id));
		}
	}
	return complain("no code of %s decoded; tracewell report --sort dso lists what did",
			choice->name);
}

static const struct format *choose_format(const struct session *options)
{
	const struct format *format = NULL;

	for (size_t i = 0; options->format && i < ARRAY_SIZE(formats); i++)
		if (option_is(options->format, formats[i].name))
			format = &formats[i];
	if (!options->format)
		complain("export needs --format: " FORMAT_NAMES);
	else if (!format)
		complain("--format takes " FORMAT_NAMES ", not '%s'", options->format);
	else if (format->one_input && options->inputs.len > 1)
		complain("a timeline is of one recording; give -i once");
	else
		return format;
	options_refuse("export");
}

static bool open_inputs(struct request *request, const struct session *options)
{
	vec_for_each(input, &options->inputs) {
		struct session *session = xmemdup(options, sizeof(*options), sizeof(*options));

		*vec_push(&request->sessions) = session;
		session->input = *input;
		if (!output_spares(options->output, *input) ||
		    !recording_open(&session->recording, *input, &session->search))
			return false;
	}
	return true;
}

int cmd_export(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct session options;
	static struct request request;
	bool printed;

	options_parse(&options, argc, argv);
	request.format = choose_format(&options);
	request.choice = choice_of(options.search.binary);
	if (!open_inputs(&request, &options) || !output_open(options.output, options.input, 0666))
		return STATUS_UNUSABLE;
	printed = request.format->run(&request);
	return output_close(printed) && printed ? STATUS_DONE : STATUS_UNUSABLE;
}
