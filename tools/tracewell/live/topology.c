// SPDX-License-Identifier: GPL-2.0
/* tracewell topology: how this machine's CoreSight devices connect. */
#include <stdio.h>

#include "base/text.h"
#include "cli/output.h"
#include "live/graph.h"
#include "live/live.h"
#include "live/sysfs.h"

#define DIGITS	   "0123456789"
#define TREE_WIDTH 36

/* One device, or several that are wired alike. */
struct box {
	const struct device *first;
	struct cpus numbers, cpus;
	struct cpus users; /* the CPUs whose default sink it is */
	bool drawn;
};

struct drawing {
	const struct graph *graph;
	DECLARE_VEC(struct box) boxes;
	size_t *box_of; /* by device */
	bool fold;
};

static struct box *box_of(const struct drawing *drawing, const struct device *device)
{
	return &drawing->boxes.at[drawing->box_of[device - drawing->graph->devices.at]];
}

static size_t stem_length(const struct device *device)
{
	return strcspn(device->name, DIGITS);
}

static bool both_trbes(const struct device *a, const struct device *b)
{
	return a->rank == SINK_OF_CPU && b->rank == SINK_OF_CPU;
}

static bool are_alike(const struct device *a, const struct device *b)
{
	if (a->cpu == UNKNOWN || b->cpu == UNKNOWN)
		return both_trbes(a, b);
	if (a->outputs.len != b->outputs.len || strncmp(a->name, b->name, stem_length(a)) != 0)
		return false;
	for (size_t i = 0; i < a->outputs.len; i++) {
		const struct device *left = a->outputs.at[i].to, *right = b->outputs.at[i].to;

		if (left != right && !both_trbes(left, right))
			return false;
	}
	return true;
}

static struct drawing drawing_lay_out(const struct graph *graph, bool fold)
{
	struct drawing drawing = { graph, {}, xcalloc(graph->devices.len, sizeof(size_t)), fold };

	vec_for_each(device, &graph->devices) {
		size_t i = fold ? 0 : drawing.boxes.len;

		while (i < drawing.boxes.len && !are_alike(drawing.boxes.at[i].first, device))
			i++;
		if (i == drawing.boxes.len)
			vec_push(&drawing.boxes)->first = device;
		drawing.box_of[device - graph->devices.at] = i;
		cpus_add(&drawing.boxes.at[i].numbers,
			 (int)strtol(device->name + stem_length(device), NULL, 10));
		cpus_add(&drawing.boxes.at[i].cpus, device->cpu);
	}
	vec_for_each(device, &graph->devices)
		if (device->default_sink)
			cpus_add(&box_of(&drawing, device->default_sink)->users, device->cpu);
	return drawing;
}

static void drawing_free(struct drawing *drawing)
{
	free(drawing->boxes.at);
	free(drawing->box_of);
}

static char *drawing_title(const struct box *box)
{
	scoped_string numbers = cpus_list(&box->numbers);

	if (box->numbers.count < 2)
		return xstrdup(box->first->name);
	return xasprintf("%.*s[%s]", (int)stem_length(box->first), box->first->name, numbers);
}

static char *drawing_caption(const struct box *box, const char *separator)
{
	const struct device *sink = box->first->default_sink;
	scoped_string cpus = cpus_name(box->cpus.count ? &box->cpus : &box->users);

	if (box->users.count)
		return concat("default sink of ", cpus, NULL);
	if (!box->cpus.count)
		return xstrdup(box->first->rank ? "sink" : "");
	if (!sink)
		return concat(cpus, separator, "no sink", NULL);
	if (sink->rank == SINK_OF_CPU && box->cpus.count > 1)
		return concat(cpus, separator, "each to its own TRBE", NULL);
	return concat(cpus, separator, "to ", sink->name, NULL);
}

/* The online CPUs that have no trace unit, or NULL. */
static char *drawing_untraced(const struct graph *graph)
{
	struct cpus online = file_cpus(CPU_DEVICES "/online"), traced = {}, rest = {};

	vec_for_each(device, &graph->devices)
		cpus_add(&traced, device->cpu);
	cpus_for_each(cpu, &online)
		if (!cpus_have(&traced, cpu))
			cpus_add(&rest, cpu);
	return rest.count ? cpus_name(&rest) : NULL;
}

static bool drawing_feeds(const struct drawing *drawing, const struct box *from,
			  const struct box *to)
{
	vec_for_each(wire, &from->first->outputs)
		if (box_of(drawing, wire->to) == to)
			return true;
	return false;
}

static void print_line(const struct box *box, const char *indent, const char *twig, bool repeated)
{
	scoped_string name = drawing_title(box);
	scoped_string words = repeated ? xstrdup("see above") : drawing_caption(box, ", ");
	scoped_string left = concat(indent, twig, name, NULL);
	int width = 0;

	/* The tree's lines are UTF-8, and each takes one column. */
	for (const char *byte = left; *byte; byte++)
		width += (*byte & 0xc0) != 0x80;
	printf("%s%*s%s\n", left, *words ? (int)max(width + 2, TREE_WIDTH) - width : 0, "", words);
}

/* Each box is expanded once, which breaks cycles and bounds the depth. */
static void print_inputs(struct drawing *drawing, struct box *box, const char *indent)
{
	DECLARE_VEC(struct box *) inputs = {};

	box->drawn = true;
	vec_for_each(other, &drawing->boxes)
		if (drawing_feeds(drawing, other, box))
			*vec_push(&inputs) = other;
	for (size_t i = 0; i < inputs.len; i++) {
		struct box *input = inputs.at[i];
		bool last = i + 1 == inputs.len;
		scoped_string deeper = concat(indent, last ? "   " : "│  ", NULL);

		print_line(input, indent, last ? "└─ " : "├─ ", input->drawn && !input->cpus.count);
		if (!input->drawn)
			print_inputs(drawing, input, deeper);
	}
	free(inputs.at);
}

static void print_root(struct drawing *drawing, struct box *box)
{
	print_line(box, "", "", false);
	print_inputs(drawing, box, "");
}

/* With @fold, CPUs that are wired alike are drawn as one. */
static void topology_draw_tree(const struct graph *graph, bool fold)
{
	struct drawing drawing = drawing_lay_out(graph, fold);
	scoped_string missing = drawing_untraced(graph);

	vec_for_each(box, &drawing.boxes)
		if (!box->first->outputs.len && box->users.count)
			print_root(&drawing, box);
	vec_for_each(box, &drawing.boxes)
		if (!box->first->outputs.len && !box->drawn)
			print_root(&drawing, box);
	/* What is left lies on a loop, or feeds one. */
	vec_for_each(box, &drawing.boxes)
		if (!box->drawn && !box->cpus.count)
			print_root(&drawing, box);
	if (missing)
		printf("No trace unit: %s\n", missing);
	drawing_free(&drawing);
}

static const char *drawing_style(const struct box *box)
{
	if (box->cpus.count)
		return box->first->default_sink ? "fillcolor=\"#dbe9f6\"" : "fillcolor=\"#f6d5d5\"";
	if (box->users.count)
		return "shape=cylinder, fillcolor=\"#d5eed5\", penwidth=2";
	return box->first->rank ? "shape=cylinder" : "style=\"filled,rounded\"";
}

static void print_node(const struct drawing *drawing, const struct box *box)
{
	scoped_string name = drawing_title(box);
	scoped_string words = drawing_caption(box, "\\n");

	printf("\t\"%s\" [label=\"%s%s%s\", %s];\n", box->first->name, name, *words ? "\\n" : "",
	       words, drawing_style(box));
	vec_for_each(wire, &box->first->outputs) {
		printf("\t\"%s\" -> \"%s\"", box->first->name,
		       box_of(drawing, wire->to)->first->name);
		if (!drawing->fold && wire->to_port != UNKNOWN)
			printf(" [label=\"%d:%d\"]", wire->port, wire->to_port);
		puts(";");
	}
}

static void topology_draw_dot(const struct graph *graph, bool fold)
{
	struct drawing drawing = drawing_lay_out(graph, fold);
	scoped_string missing = drawing_untraced(graph);

	puts("digraph coresight {\n"
	     "\trankdir=LR; nodesep=0.12; fontname=Helvetica;\n"
	     "\tnode [shape=box, style=filled, fillcolor=\"#f2f2f2\", fontname=Helvetica];\n"
	     "\tedge [fontname=Helvetica, fontsize=10];");
	if (missing)
		printf("\tlabel=\"No trace unit: %s\";\n", missing);
	vec_for_each(box, &drawing.boxes)
		print_node(&drawing, box);
	puts("}");
	drawing_free(&drawing);
}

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

static bool topology_take(void *shared, int key, const char *text)
{
	struct request *request = shared;

	request->dot |= key == 'd';
	request->csv |= key == 'c';
	request->all |= key == 'a';
	return !request->dot || !request->csv || complain("choose either --dot or --csv");
}

static void topology_add_row(struct cursor *cursor, const struct device *device,
			     const struct wire *wire)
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
			topology_add_row(&cursor, device, wire);
		if (!device->outputs.len)
			topology_add_row(&cursor, device, &(struct wire){ NULL, UNKNOWN, UNKNOWN });
	}
	table_print(&out);
}

int cmd_topology(int argc, char **argv)
{
	struct request request = {};
	struct graph graph;

	usage_parse(&(struct usage){ options, "ah", .take = topology_take }, &request, argc, argv);
	graph = graph_read();
	if (!graph.devices.len) {
		complain("this machine shows no CoreSight device; tracewell doctor says why");
		return STATUS_UNUSABLE;
	}
	if (request.csv)
		print_csv(&graph);
	else if (request.dot)
		topology_draw_dot(&graph, !request.all);
	else
		topology_draw_tree(&graph, !request.all);
	graph_free(&graph);
	return output_close(true) ? STATUS_DONE : STATUS_UNUSABLE;
}
