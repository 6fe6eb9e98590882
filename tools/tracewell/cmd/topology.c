// SPDX-License-Identifier: GPL-2.0
/* tracewell topology: how this machine's CoreSight devices connect. */
#include "live.h"
#include "live/drawing.h"
#include "out/output.h"

static const struct option_row options[] = {
	{ "dot", NULL, 'd', "print a graph for Graphviz, not a tree" },
	{ "csv", NULL, 'c', "print RFC 4180, with a row for each connection" },
	{ "all", NULL, 'a', "draw each CPU's devices by themselves" },
	HELP_OPTION,
	{},
};

static const struct column columns[] = {
	{ "device" }, { "kind" }, { "cpu" },	 { "default_sink" },
	{ "port" },   { "to" },	  { "to_port" }, {},
};

struct request {
	bool dot, csv, all;
};

static bool take(void *shared, int key, const char *text)
{
	struct request *request = shared;

	request->dot |= key == 'd';
	request->csv |= key == 'c';
	request->all |= key == 'a';
	return !request->dot || !request->csv || complain("choose either --dot or --csv");
}

static void add_row(struct cursor *cursor, const struct device *device, const struct wire *wire)
{
	cell_text(cursor, device->name);
	cell_text(cursor, device->kind);
	cell_id(cursor, device->cpu);
	cell_text(cursor, device->default_sink ? device->default_sink->name : NULL);
	cell_id(cursor, wire->port);
	cell_text(cursor, wire->to ? wire->to->name : NULL);
	cell_id(cursor, wire->to_port);
}

static void print_csv(const struct graph *graph)
{
	const struct table table = { columns, true };
	struct text out = {};
	struct cursor cursor = { &table, &out };

	table_header(&table, &out);
	vec_for_each(device, &graph->devices) {
		vec_for_each(wire, &device->outputs)
			add_row(&cursor, device, wire);
		if (!device->outputs.len)
			add_row(&cursor, device, &(struct wire){ NULL, UNKNOWN, UNKNOWN });
	}
	table_print(&out);
}

int cmd_topology(int argc, char **argv)
{
	struct request request = {};
	struct graph graph;

	usage_parse(&(struct usage){ options, "ah", .take = take }, &request, argc, argv);
	graph = graph_read();
	if (!graph.devices.len) {
		complain("this machine shows no CoreSight device; tracewell doctor says why");
		return STATUS_UNUSABLE;
	}
	if (request.csv)
		print_csv(&graph);
	else if (request.dot)
		draw_dot(&graph, !request.all);
	else
		draw_tree(&graph, !request.all);
	graph_free(&graph);
	return output_close(true) ? STATUS_DONE : STATUS_UNUSABLE;
}
