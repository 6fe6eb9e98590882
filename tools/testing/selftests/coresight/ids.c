// SPDX-License-Identifier: GPL-2.0
/* A trace ID is a counted reference, and the recording is told of it. */
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/recording.h"

static const struct sink *sink;
static int cpu, neighbour;
static struct claim parents_claim;

static void trace_loop(const struct event *event, struct haul *haul)
{
	event_enable(event);
	loop_a(SHORT_LOOP);
	event_disable(event);
	collect(event, haul);
}

static void drawn_at_open(void)
{
	struct perf_event_attr attr = etm_attr(NULL);
	struct event event;
	unsigned int id;

	expect_eq(event_open(&event, &attr, ANY_THREAD, cpu), 0);
	id = claim_of(sink, cpu).id;
	expect_eq(ids_held(sink), 1);
	expect_text(read_text(source_file(cpu, "users")),
		    text("%s 0x%02x %s\n", sink->name, id, klog_name(getpid())));
	/* A perf that knows no HW_ID records assumes this one. */
	if (0x10 + 2 * cpu < ID_END)
		expect_eq(id, 0x10 + 2 * cpu);
	event_close(&event);
	expect_nothing_claimed();
}

static void second_recording(void)
{
	struct event event = prepare(sink, THIS_THREAD, cpu, SMALL_RING);
	struct haul haul = {};

	expect_eq(claim_of(sink, cpu).users, 2);
	trace_loop(&event, &haul);
	expect_traced(&haul, sink, cpu);
	expect_eq(haul.announced[cpu].id, parents_claim.id);
}

static void shared_by_recordings(void)
{
	struct event event = prepare(sink, THIS_THREAD, cpu, SMALL_RING);
	struct haul haul = {};

	pin(cpu);
	parents_claim = claim_of(sink, cpu);
	expect_eq(parents_claim.users, 1);
	expect(child_passed(spawn(second_recording)));

	expect_eq(claim_of(sink, cpu).users, 1);
	trace_loop(&event, &haul);
	expect_traced(&haul, sink, cpu);
	expect_eq(haul.announced[cpu].id, parents_claim.id);
}

static void inheriting_child(void)
{
	expect_eq(claim_of(sink, cpu).users, 1);
	loop_a(10 * SHORT_LOOP);
}

static void shared_with_children(void)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct haul haul = {};
	struct event event;

	pin(cpu);
	attr.inherit = 1;
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	event_map(&event, 32 * KIB, MIB, false);
	event_enable(&event);
	expect(child_passed(spawn(inheriting_child)));
	event_disable(&event);
	collect(&event, &haul);
	expect_traced(&haul, sink, cpu);
	expect_that(haul.bytes, >=, 10 * SHORT_LOOP);
	expect_eq(claim_of(sink, cpu).users, 1);
}

static void freed_on_a_busy_sink(void)
{
	struct event stays = prepare(sink, ANY_THREAD, neighbour, MIB);
	struct event leaves = prepare(sink, ANY_THREAD, cpu, MIB);
	unsigned int id = claim_of(sink, cpu).id;
	struct haul haul = {};

	pin(cpu);
	event_enable(&stays);
	event_enable(&leaves);
	loop_a(SHORT_LOOP);
	event_close(&leaves);
	expect_eq(claim_of(sink, cpu).users, 0);
	expect_eq(ids_held(sink), 1);

	pin(neighbour);
	loop_a(SHORT_LOOP);
	event_disable(&stays);
	collect(&stays, &haul);
	expect_traced(&haul, sink, neighbour);
	expect(haul.carries[id]);
}

static void announced_once_per_ring(void)
{
	struct event event = prepare(sink, THIS_THREAD, cpu, SMALL_RING);

	pin(cpu);
	for (int ring = 0; ring < 2; ring++) {
		struct haul haul = {};

		trace_loop(&event, &haul);
		trace_loop(&event, &haul);
		expect_traced(&haul, sink, cpu);
		expect_eq(haul.announced[cpu].count, 1);
		event_unmap(&event);
		event_map(&event, 32 * KIB, SMALL_RING, false);
	}
}

static void announced_again_after_a_drop(void)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct haul full = {}, later = {};
	struct event event;

	allow_two_cpus(cpu, neighbour);
	attr.comm = 1;
	expect_eq(event_open(&event, &attr, THIS_THREAD, ANY_CPU), 0);
	event_map(&event, 0, MIB, false);
	pin(cpu);
	event_enable(&event);
	/* Where an AUX record carries the ID, it comes when the trace first stops. */
	nap();
	/* Each new name is a record of more than 16 bytes. */
	for (size_t i = 0; i < event.control->data_size / 16; i++)
		prctl(PR_SET_NAME, "filler");

	pin(neighbour);
	collect(&event, &full);
	expect_eq(full.announced[cpu].count, 1);
	expect_eq(full.announced[neighbour].count, 0);

	loop_a(SHORT_LOOP);
	nap();
	event_disable(&event);
	collect(&event, &later);
	expect_eq(later.lost_records, 1);
	expect_eq(later.announced[neighbour].count, 1);
	/* The trace that came while the data ring was full has lost its record. */
	expect_eq(later.causes, 1 << TW_HOLE_NO_ROOM);
	later.holes = 0;
	expect_traced(&later, sink, neighbour);
}

int main(void)
{
	begin_cases();
	begin_test();
	sink = busiest_sink();
	cpu = nth_cpu(&sink->default_of, 0);
	neighbour = nth_cpu(&sink->default_of, 1);
	require(neighbour >= 0, "two CPUs on one sink");

	run_case(drawn_at_open, "an event holds an ID on the default sink from open to close");
	run_case(shared_by_recordings, "two recordings share a CPU's ID, which outlasts either");
	run_case(shared_with_children, "a child that inherits an event takes no ID");
	run_case(freed_on_a_busy_sink, "an ID is freed while another CPU keeps the sink busy");
	run_case(announced_once_per_ring, "each ring gets one HW_ID record");
	run_case(announced_again_after_a_drop, "a HW_ID record that was dropped is sent again");
	finish_cases();
}
