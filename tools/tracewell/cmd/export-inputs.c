// SPDX-License-Identifier: GPL-2.0
/* The recordings of one export: opening them, decoding each in turn, and saying what they lack. */
#include "code/find.h"
#include "export.h"
#include "out/output.h"

bool export_open(struct request *request, const struct session *options)
{
	bool several = options->inputs.len > 1;

	vec_for_each(input, &options->inputs) {
		struct session *session = xmemdup(options, sizeof(*options), sizeof(*options));

		*vec_push(&request->sessions) = session;
		session->input = *input;
		session->search.found = &request->found;
		if (!output_spares(options->output, *input) ||
		    !recording_open(&session->recording, *input, &session->search))
			return false;
		if (several)
			find_share(&session->recording.dsos);
	}
	return true;
}

u64 export_each(struct request *request, export_step *step, void *shared)
{
	bool several = request->sessions.len > 1;
	u64 total = 0;

	vec_for_each(each, &request->sessions) {
		struct session *session = *each;
		u64 added = step(session, &request->choice, shared);
		const char *failure = session_failure(session);

		session_summarise(session);
		if (failure)
			complain("%s%s%s", several ? session->input : "", several ? ": " : "",
				 failure);
		else if (several && !added)
			complain("%s adds nothing to the profile", session->input);
		request->decoded |= !failure;
		total += added;
		/* Each run would otherwise keep its own copy of the same symbols. */
		if (several)
			dsos_unload(&session->recording.dsos);
	}
	return total;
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
	return complain("no code of '%s' decoded; tracewell report --sort dso lists what did",
			choice->name);
}
