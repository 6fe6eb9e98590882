// SPDX-License-Identifier: GPL-2.0
/* tracewell branches: each taken branch, exception and gap. */
#include "cmd/command.h"

static const struct column columns[] = {
	{ "time", 16 },	      { "cpu", 3 },
	{ "pid", 7 },	      { "tid", 7 },
	{ "machine", -7 },    { "el", 2 },
	{ "kind", -9 },	      { "from", 18 },
	{ "to", 18 },	      { "from_symbol", -24 },
	{ "to_symbol", -24 }, { "cause", -1 },
	{ "from_dso" },	      { "to_dso" },
	{ "to_tid" },	      { "to_el" },
	{ "timestamp" },      {},
};

static const char *const kinds[] = {
	[BRANCH_JUMP] = "jump",	    [BRANCH_COND] = "cond", [BRANCH_CALL] = "call",
	[BRANCH_RETURN] = "return", [BRANCH_ERET] = "eret", [BRANCH_EXCEPTION] = "exception",
	[BRANCH_BEGIN] = "begin",   [BRANCH_END] = "end",   [BRANCH_GAP] = "gap",
};

static void print_branch(struct worker *worker, const struct branch *branch)
{
	struct cursor cursor = { worker->visitor->shared, &worker->out };
	const struct place *from = &branch->from, *to = &branch->to;

	/* --dsos selects by the branch's source. Gaps always pass: they may hide any binary. */
	if (branch->kind != BRANCH_GAP && !worker_wants_dso(worker, (from->known ? from : to)->dso))
		return;
	cell_time(&cursor, branch->time);
	cell_id(&cursor, branch->context.cpu);
	cell_id(&cursor, branch->context.pid);
	cell_id(&cursor, branch->context.tid);
	cell_text(&cursor, machine_name(branch->context.machine));
	cell_id(&cursor, branch->context.el);
	cell_text(&cursor, kinds[branch->kind]);
	cell_hex(&cursor, from->known, from->address);
	cell_hex(&cursor, to->known, to->address);
	cell_text(&cursor, symbol_name(dso_symbol(from->dso, from->offset)));
	cell_text(&cursor, symbol_name(dso_symbol(to->dso, to->offset)));
	cell_text(&cursor, branch->cause);
	cell_text(&cursor, dso_name(from->dso));
	cell_text(&cursor, dso_name(to->dso));
	cell_id(&cursor, to->known ? branch->to_context.tid : UNKNOWN);
	cell_id(&cursor, to->known ? branch->to_context.el : UNKNOWN);
	cell_number(&cursor, branch->timestamp, branch->timestamp);
	worker_wrote(worker);
}

int cmd_branches(int argc, char **argv)
{
	struct visitor visitor = { .branch = print_branch };

	return session_list(session_open(argc, argv, TRACE_ETM), &visitor, columns);
}
