/* SPDX-License-Identifier: GPL-2.0 */
/* Stand-in components, described by software nodes, that note what the framework asks of them. */
#ifndef _TW_TESTS_RIG_H
#define _TW_TESTS_RIG_H

#include <kunit/test.h>

#include "../core/bus.h"
#include "../perf/event.h"

/**
 * struct part - a stand-in, whose kind is the first letter of its name
 * @name: c0 and c1 are CPUs; l a funnel, y a replicator, s a static link; f an ETF; r an ETR;
 *	h the helper of one; t0 the per-CPU sink of c0; p a trace port
 * @rig: its rig
 * @parent: what a driver would probe
 * @component: what the driver would register
 * @device: while it is registered
 * @handle: for a sink's interrupt
 * @fails: its next operation fails
 * @late: a sink goes on writing after it has failed to stop
 * @wraps: a sink has wrapped when it stops
 * @needs_guest_restart: a source cannot tell guests from the host
 * @trace: how many bytes a sink has when it stops
 * @node: its firmware node
 * @ports: "in-ports" and "out-ports" below that
 */
struct part {
	char name[4];
	struct rig *rig;
	struct device *parent;
	struct tw_component component;
	struct tw_device *device;
	struct tw_device *handle;
	bool fails;
	bool late;
	bool wraps;
	bool needs_guest_restart;
	size_t trace;
	struct software_node *node;
	struct software_node *ports[2];
};

struct rig {
	struct kunit *test;
	struct part parts[12];
	unsigned int nr_parts;
	struct tw_path *paths[8];
	struct tw_buffer *window; /* that the next start asks for */
	struct tw_conflict conflict;
	char log[512];
};

/* @wires reads "c0:0>l0:1 l0:0>r0:0": part and output, then part and input; or a part alone. */
struct rig *rig_describe(struct kunit *test, const char *wires);
struct rig *rig_build(struct kunit *test, const char *wires);
struct part *rig_part(struct rig *rig, const char *name);
void rig_add(struct rig *rig, const char *name);
void rig_remove(struct rig *rig, const char *name);

/* Recordings differ by number, and 0 is exclusive. With no @sink, it takes the default. */
struct tw_path *rig_path(struct rig *rig, const char *source, const char *sink, int recording);
void rig_drop(struct rig *rig, struct tw_path *path);
const char *rig_route(struct rig *rig, const struct tw_path *path);

__printf(2, 3) void rig_note(struct rig *rig, const char *format, ...);

int rig_start(struct rig *rig, struct tw_path *path);
void rig_stop(struct rig *rig, struct tw_path *path);
void rig_sleep(struct tw_path *path);
int rig_wake(struct tw_path *path);

#define EXPECT_LOG(which, text)                                  \
	do {                                                     \
		struct rig *_rig = (which);                      \
		KUNIT_EXPECT_STREQ(_rig->test, _rig->log, text); \
		_rig->log[0] = '\0';                             \
	} while (0)

#endif
