/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands share: their options, and the opening and closing of a recording. */
#ifndef TRACEWELL_CMD_COMMAND_H
#define TRACEWELL_CMD_COMMAND_H

#include "cli/table.h"
#include "cli/usage.h"
#include "decode.h"
#include "export/stack.h"

#define FORMAT_NAMES	"autofdo, llvm, bolt, folded, chrome, callgrind, pprof or lcov"
#define NOTHING_MATCHES "nothing matches --cpu, --pid, --tid, --comms, --dsos, --event and --time"

enum report_view {
	VIEW_CODE,
	VIEW_CACHE_LINE,
	VIEW_ADDRESS,
	VIEW_LATENCY,
	VIEW_FIELD,
	VIEW_CALLS, /* the first of branch trace */
	VIEW_LAST,
};

/* The options, and one of the recordings that they name. */
struct session {
	const char *input, *output;
	DECLARE_VEC(const char *) inputs; /* each -i */
	const char *format, *function;
	struct search search;
	struct filter filter;
	struct time_ranges time_seconds, time_shares; /* --time, as it was given */
	enum clock_name clock;
	unsigned int groups, order;
	enum report_view view;
	int threads;
	bool csv, use_opencsd, allow_holes;

	struct recording recording;
	struct totals totals;
};

/* One session for each input. They stay open until the process exits. */
struct sessions {
	DECLARE_VEC(struct session *) all;
	struct hash found; /* the files of binaries, by build ID, shared between the inputs */
};

/* Each command gets argv from its own name on, and returns an exit status. */
int cmd_info(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_branches(int argc, char **argv);
int cmd_samples(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_bundle(int argc, char **argv);

/* report --view latency; and cacheline or address. */
void report_latency(const struct sessions *sessions);
void report_data(const struct sessions *sessions);
/* report --view calls and last, which return an exit status; and export --format lcov. */
int report_calls(const struct sessions *sessions);
int report_last(const struct sessions *sessions);
bool export_coverage(const struct sessions *sessions, const struct choice *choice);

/* Exits on --help and on wrong usage. */
void options_parse(struct session *session, int argc, char **argv);

bool times_parse(struct session *session, const char *text);
/* Applies --clock and --time, once the recording is open. Prints any error. */
bool times_resolve(struct session *session);

/* Opens each input and the output. Exits unless each can be of @kind; TRACE_NONE accepts either. */
void sessions_open(struct sessions *sessions, const struct session *options, enum trace_kind kind);
/* Reports what did not decode in each input. The exit status is success if any input decoded. */
int sessions_close(const struct sessions *sessions);

/* The same for a command that reads one recording. */
struct session *session_open(int argc, char **argv, enum trace_kind kind);
void session_decode(struct session *session, struct visitor *visitor);
/* Tells @listener of every call in the binaries of @choice, and returns their instructions. */
u64 session_follow(struct session *session, const struct choice *choice,
		   const struct stack_listener *listener);
/* Decodes for a visitor that prints rows of @columns to the table in its shared field. */
int session_list(struct session *session, struct visitor *visitor, const struct column *columns);
/* Says on standard error what did not decode. Returns whether anything did. */
bool session_summarise(const struct session *session);
/* Frees the loaded binaries if there are several inputs, which would each keep their own copy. */
void session_unload(struct session *session);

/* Why nothing decoded, or NULL if something did. */
const char *session_failure(const struct session *session);

#endif
