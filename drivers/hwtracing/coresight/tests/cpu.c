// SPDX-License-Identifier: GPL-2.0
/*
 * An event's life on CPU 0 and what it writes to its AUX buffer, with a stand-in for the perf core.
 * Each script runs with interrupts off, so that only its own ticks count.
 */
#include <kunit/static_stub.h>
#include <kunit/test-bug.h>
#include <linux/circ_buf.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/tracewell/aux.h>

#include "../core/turn.h"
#include "../perf/cpu.h"
#include "../perf/pmu.h"
#include "rig.h"

#define AUX_PAGES 8
#define AUX_SIZE  (AUX_PAGES * PAGE_SIZE)

#define SHARED "c0:0>r0:0 c1:0>r0:1"
#define START  "r0:start c0:on=10"
#define STOP   "c0:off r0:stop"

/**
 * struct core - what the perf core would keep
 * @rig: the hardware
 * @sink: the event's
 * @event: a whole-CPU event, or a task's that waits
 * @context: of the latter
 * @control: its control page
 * @pages: of its AUX buffer
 * @aux: the driver's data for that, or NULL once it is freed
 * @unmapped: the user is unmapping it
 * @head: where the next trace goes
 * @tail: how far the reader has come
 * @data_full: records are dropped
 * @handles: how many are open
 */
struct core {
	struct rig *rig;
	struct part *sink;
	struct perf_event event;
	struct perf_event_context context;
	struct perf_event_mmap_page *control;
	void *pages[AUX_PAGES];
	void *aux;
	bool unmapped;
	unsigned long head;
	unsigned long tail;
	bool data_full;
	int handles;
};

static void *output_begin(struct perf_output_handle *handle, struct perf_event *event)
{
	struct core *core = kunit_get_current_test()->priv;

	if (core->unmapped)
		return NULL;
	*handle = (struct perf_output_handle){
		.event = event,
		.size = CIRC_SPACE(core->head, core->tail, AUX_SIZE),
		.wakeup = core->tail + AUX_SIZE / 2,
		.head = core->head,
	};
	core->handles++;
	return core->aux;
}

static void output_end(struct perf_output_handle *handle, size_t size)
{
	static const char *const causes[TW_HOLE_MASK + 1] = {
		[TW_HOLE_NO_ROOM] = "no-room",	 [TW_HOLE_BUSY] = "busy",
		[TW_HOLE_HARDWARE] = "hardware", [TW_HOLE_OVERRUN] = "overrun",
		[TW_HOLE_IDLE] = "idle",
	};
	struct core *core = kunit_get_current_test()->priv;
	bool is_hole = handle->aux_flags & PERF_AUX_FLAG_COLLISION;

	core->handles--;
	core->head += size;
	core->control->aux_head = core->head;
	if (core->data_full && (size || is_hole))
		atomic64_inc(&core->event.lost_samples);
	else if (is_hole)
		rig_note(core->rig, "hole:%s", causes[handle->aux_flags >> TW_HOLE_SHIFT]);
	else if (handle->aux_flags >> TW_MARK_SHIFT)
		rig_note(core->rig, "%s%u:%zu",
			 handle->aux_flags >> TW_MARK_SHIFT == TW_MARK_PART ? "part" : "last",
			 (u8)(handle->aux_flags >> TW_MARK_VALUE_SHIFT), size);
	else if (size)
		rig_note(core->rig, "%s:%zu", handle->aux_flags ? "raw" : "trace", size);
}

static struct page *get_control_page(struct perf_event *event, size_t *data_size)
{
	struct core *core = container_of(event, struct core, event);

	*data_size = PAGE_SIZE;
	get_page(virt_to_page(core->control));
	return virt_to_page(core->control);
}

static void close_event(void *arg)
{
	struct core *core = arg;

	if (core->aux)
		tw_pmu.free_aux(core->aux);
	core->event.destroy(&core->event);
	for (unsigned int n = 0; n < AUX_PAGES; n++)
		free_page((unsigned long)core->pages[n]);
	free_page((unsigned long)core->control);
}

enum kind {
	USER,
	KERNEL,
	WAITING
};

static struct core *open_event(struct rig *rig, const char *sink, enum kind kind)
{
	struct kunit *test = rig->test;
	struct core *core = kunit_kzalloc(test, sizeof(*core), GFP_KERNEL);
	void *memory = alloc_pages_exact(AUX_SIZE, GFP_KERNEL);
	struct perf_event *event = &core->event;

	KUNIT_ASSERT_TRUE(test, core && memory);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
	test->priv = core;
	kunit_activate_static_stub(test, tw_aux_perf_begin, output_begin);
	kunit_activate_static_stub(test, tw_aux_perf_end, output_end);
	kunit_activate_static_stub(test, tw_reader_get_control_page, get_control_page);
	core->control = (void *)get_zeroed_page(GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, core->control);
	core->rig = rig;
	core->sink = rig_part(rig, sink);
	core->sink->trace = 112;
	for (unsigned int n = 0; n < AUX_PAGES; n++)
		core->pages[n] = memory + n * PAGE_SIZE;

	event->attr = (struct perf_event_attr){ .type = tw_pmu.type,
						.exclude_kernel = kind != KERNEL,
						.enable_on_exec = kind == WAITING,
						.exclude_guest = 1 };
	event->pmu = &tw_pmu;
	event->ctx = &core->context;
	event->hw.target = kind == WAITING ? current : NULL;
	event->id = get_random_u64();
	event->group_leader = event;
	event->state = PERF_EVENT_STATE_ACTIVE;
	INIT_LIST_HEAD(&event->addr_filters.list);
	KUNIT_ASSERT_EQ(test, tw_pmu.event_init(event), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_event, core), 0);
	core->aux = tw_pmu.setup_aux(event, core->pages, AUX_PAGES, false);
	KUNIT_ASSERT_NOT_NULL(test, core->aux);
	return core;
}

static struct core *on_shared_sink(struct kunit *test)
{
	return open_event(rig_build(test, SHARED), "r0", USER);
}

static void add(struct core *core)
{
	if (tw_pmu.add(&core->event, PERF_EF_START))
		rig_note(core->rig, "refused");
}

static void del(struct core *core)
{
	tw_pmu.del(&core->event, 0);
	if (core->handles || !(core->event.hw.state & PERF_HES_STOPPED))
		rig_note(core->rig, "not-stopped");
}

static void tick(struct core *core)
{
	rig_note(core->rig, "|");
	tw_cpu_tick();
}

static void trace_is_padded_and_delivered_at_a_switch(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	scoped_guard(irq) {
		add(core);
		tick(core);
		del(core);
		tick(core);
	}
	EXPECT_LOG(core->rig, START " | " STOP " trace:128 |");
}

static void throttling_changes_nothing(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	scoped_guard(irq) {
		add(core);
		tw_pmu.stop(&core->event, 0);
		tw_pmu.start(&core->event, 0);
		tick(core);
		tw_pmu.stop(&core->event, PERF_EF_UPDATE);
		tw_pmu.start(&core->event, 0);
		del(core);
	}
	EXPECT_LOG(core->rig, START " | " STOP " trace:128 " START " " STOP " trace:128");
}

static void event_without_aux_buffer_touches_nothing(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	core->unmapped = true;
	scoped_guard(irq) {
		add(core);
		del(core);
	}
	EXPECT_LOG(core->rig, "refused");
}

static void one_hole_stands_for_a_whole_wait(struct kunit *test)
{
	struct core *core = on_shared_sink(test);
	struct tw_path *other = rig_path(core->rig, "c1", "r0", 1);
	struct tw_buffer *buffer;

	KUNIT_ASSERT_EQ(test, rig_start(core->rig, other), 0);
	core->rig->log[0] = '\0';
	scoped_guard(irq) {
		add(core);
		tick(core);
		raw_spin_lock(&core->sink->device->run_lock);
		buffer = tw_path_disable(other);
		raw_spin_unlock(&core->sink->device->run_lock);
		tw_buffer_emptied(buffer);
		tick(core);
		del(core);
	}
	EXPECT_LOG(core->rig, "hole:busy | r0:stop | " START " " STOP " trace:128");
}

static void source_that_fails_leaves_its_path_and_is_tried_again(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	core->sink->trace = 0;
	rig_part(core->rig, "c0")->fails = true;
	scoped_guard(irq) {
		add(core);
		rig_part(core->rig, "c0")->device->backoff_end = 0;
		tick(core);
		del(core);
	}
	EXPECT_LOG(core->rig, START " r0:stop hole:hardware | " START " " STOP);
}

static void source_that_fails_after_idle_is_marked_at_the_next_tick(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	scoped_guard(irq) {
		add(core);
		tw_cpu_idle(true);
		rig_part(core->rig, "c0")->fails = true;
		tw_cpu_idle(false);
		rig_part(core->rig, "c0")->device->backoff_end = 0;
		tick(core);
		del(core);
	}
	EXPECT_LOG(core->rig,
		   START " c0:off r0:flush c0:on=10 | r0:stop trace:128 hole:hardware " START
			 " " STOP " trace:128");
}

static void idle_is_a_hole_only_in_a_trace_of_the_kernel(struct kunit *test)
{
	struct core *core = open_event(rig_build(test, SHARED), "r0", KERNEL);

	scoped_guard(irq) {
		add(core);
		tw_cpu_idle(true);
		tw_cpu_idle(false);
		del(core);
	}
	EXPECT_LOG(core->rig, START " c0:off r0:flush c0:on=10 " STOP " trace:128 hole:idle");
}

static void shared_sink_with_an_interrupt_is_rotated(struct kunit *test)
{
	struct core *core = on_shared_sink(test);
	bool taken[2];

	scoped_guard(irq) {
		taken[0] = tw_sink_interrupt(&core->sink->handle);
		add(core);
		taken[1] = tw_sink_interrupt(&core->sink->handle);
		tick(core);
		tick(core);
		del(core);
	}
	KUNIT_EXPECT_TRUE(test, !taken[0] && taken[1]);
	EXPECT_LOG(core->rig, START " | " STOP " trace:128 " START " | " STOP " trace:128");
}

static void polled_sink_is_rotated_at_its_watermark(struct kunit *test)
{
	struct core *core = open_event(rig_build(test, "c0:0>f0:0"), "f0", USER);

	scoped_guard(irq) {
		core->sink->trace = 0;
		add(core);
		tick(core);
		del(core);
		core->sink->trace = AUX_SIZE / 4;
		add(core);
		tick(core);
		core->sink->trace = 0;
		del(core);
	}
	KUNIT_EXPECT_EQ(test, core->head, AUX_SIZE / 4 + 64);
	KUNIT_EXPECT_EQ(test, to_tw_event(&core->event)->slots[0].path->session->sequence, 3);
}

static void source_stops_for_a_guest_that_it_would_take_for_the_host(struct kunit *test)
{
	struct rig *rig = rig_build(test, SHARED);
	struct core *core;

	rig_part(rig, "c0")->needs_guest_restart = true;
	core = open_event(rig, "r0", USER);
	scoped_guard(irq) {
		add(core);
		tw_cpu_guest(true);
		tick(core);
		tw_cpu_guest(false);
		del(core);
	}
	EXPECT_LOG(rig, START " c0:off | c0:on=10 " STOP " trace:128");
}

static struct core *on_per_cpu_sink(struct kunit *test)
{
	return open_event(rig_build(test, SHARED " t0"), "t0", USER);
}

static void per_cpu_sink_is_emptied_within_its_interrupt(struct kunit *test)
{
	struct core *core = on_per_cpu_sink(test);

	scoped_guard(irq) {
		add(core);
		tw_sink_interrupt(&core->sink->handle);
		tick(core);
		del(core);
	}
	EXPECT_LOG(
		core->rig,
		"t0:start c0:on=10 c0:off t0:stop raw:128 t0:start c0:on=10 | c0:off t0:stop raw:128");
}

static void per_cpu_sink_waits_for_the_reader(struct kunit *test)
{
	struct core *core = on_per_cpu_sink(test);

	core->head = AUX_SIZE - PAGE_SIZE;
	scoped_guard(irq) {
		add(core);
		tick(core);
		core->tail = core->head;
		tick(core);
		del(core);
	}
	EXPECT_LOG(core->rig, "hole:no-room | | t0:start c0:on=10 c0:off t0:stop raw:128");
}

/* Returns only the records of one time slice. */
static const char *slice(struct core *core)
{
	core->rig->log[0] = '\0';
	scoped_guard(irq) {
		add(core);
		rig_note(core->rig, "|");
		del(core);
	}
	return strstr(core->rig->log, STOP) + strlen(STOP);
}

static void copy_keeps_what_fits_and_marks_the_rest_once(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	core->head = AUX_SIZE - 256;
	core->sink->trace = 1024;
	KUNIT_EXPECT_STREQ(test, slice(core), " trace:192 hole:no-room");
	KUNIT_EXPECT_STREQ(test, slice(core), "");
	core->tail = core->head;
	KUNIT_EXPECT_STREQ(test, slice(core), " trace:1088");
}

static void wrap_is_a_hole_before_its_trace(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	core->sink->wraps = true;
	KUNIT_EXPECT_STREQ(test, slice(core), " hole:overrun trace:128");
}

static void dropped_record_is_made_up_for_before_any_later_trace(struct kunit *test)
{
	struct core *core = on_shared_sink(test);

	core->data_full = true;
	KUNIT_EXPECT_STREQ(test, slice(core), "");
	scoped_guard(irq) {
		add(core);
		core->rig->log[0] = '\0';
		core->data_full = false;
		del(core);
	}
	EXPECT_LOG(core->rig, STOP " hole:no-room trace:128");
	KUNIT_EXPECT_STREQ(test, slice(core), " trace:128");
}

static void late_sink_keeps_the_pages_that_it_writes_to(struct kunit *test)
{
	struct rig *rig = rig_describe(test, SHARED);
	struct part *sink = rig_part(rig, "r0");
	struct core *core;
	struct page *page;

	sink->component.caps = TW_SINK_DMA_WINDOW;
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(sink->parent, DMA_BIT_MASK(64)), 0);
	rig_add(rig, "c0");
	rig_add(rig, "r0");
	core = open_event(rig, "r0", USER);
	page = virt_to_page(core->pages[AUX_PAGES - 1]);

	scoped_guard(irq) {
		add(core);
		sink->fails = true;
		sink->late = true;
		del(core);
		sink->device->backoff_end = 0;
		add(core);
		del(core);
	}
	EXPECT_LOG(rig, START " " STOP " hole:hardware hole:hardware");
	tw_pmu.free_aux(xchg(&core->aux, NULL));
	KUNIT_EXPECT_EQ(test, page_count(page), 2);

	WRITE_ONCE(sink->late, false);
	while (page_count(page) > 1)
		msleep(20);
}

/* A kernel thread has no user code to hold back, so these see all of waiting but the sleep. */
static struct core *waiting_on_shared_sink(struct kunit *test)
{
	return open_event(rig_build(test, SHARED), "r0", WAITING);
}

static void read_ring(struct core *core)
{
	core->tail = core->head;
	core->control->aux_tail = core->tail;
}

static void note_wait(struct core *core)
{
	static const char *const causes[] = { "runs", "for-reader", "for-turn" };

	rig_note(core->rig, "%s/%ld",
		 causes[tw_cpu_retry(to_tw_event(&core->event)->recording, false).cause],
		 local_read(perf_no_switch_fast(&core->context)));
}

static void task_waits_for_room_with_no_hole(struct kunit *test)
{
	struct core *core = waiting_on_shared_sink(test);

	core->head = AUX_SIZE / 4 * 3;
	core->control->aux_head = core->head;
	scoped_guard(irq) {
		add(core);
		note_wait(core);
		read_ring(core);
		note_wait(core);
		core->control->data_head = PAGE_SIZE;
		tick(core);
		note_wait(core);
		del(core);
		note_wait(core);
	}
	EXPECT_LOG(core->rig,
		   "for-reader/1 " START " runs/0 | for-reader/1 " STOP " trace:128 runs/0");
}

static void piece_larger_than_the_ring_comes_in_parts(struct kunit *test)
{
	struct core *core = waiting_on_shared_sink(test);
	size_t capacity = AUX_SIZE - 128;
	char expected[200];

	core->sink->trace = 2 * capacity + 112;
	scoped_guard(irq) {
		add(core);
		del(core);
		core->sink->trace = 0;
		add(core);
		for (int i = 0; i < 3; i++) {
			note_wait(core);
			read_ring(core);
		}
		del(core);
	}
	snprintf(expected, sizeof(expected),
		 START " " STOP " part0:%zu for-reader/1 part1:%zu for-reader/1 last2:128 " START
		       " runs/0 " STOP,
		 capacity, capacity);
	EXPECT_LOG(core->rig, expected);
}

static void piece_stays_whole_if_the_reader_is_on_its_way(struct kunit *test)
{
	struct core *core = waiting_on_shared_sink(test);
	char expected[200];

	core->head = AUX_SIZE / 2;
	core->control->aux_head = core->head;
	core->sink->trace = AUX_SIZE / 2 + 112;
	scoped_guard(irq) {
		add(core);
		del(core);
		core->sink->trace = 0;
		read_ring(core);
		add(core);
		del(core);
	}
	snprintf(expected, sizeof(expected), START " " STOP " part0:0 last1:%zu " START " " STOP,
		 AUX_SIZE / 2 + 128);
	EXPECT_LOG(core->rig, expected);
}

static void path_is_left_when_the_turn_is_over(struct kunit *test)
{
	struct core *core = waiting_on_shared_sink(test);
	struct tw_path *other = rig_path(core->rig, "c1", "r0", 1);
	struct tw_device *sink = core->sink->device;
	bool was_free[2];

	scoped_guard(irq) {
		add(core);
		was_free[0] = tw_turn_request(other);
		/* The clock must not decide. */
		sink->request.lapses = U64_MAX;
		sink->turn_end = U64_MAX;
		tick(core);
		sink->turn_end = 0;
		tick(core);
		note_wait(core);
		was_free[1] = tw_turn_request(other);
		sink->request.lapses = 0;
		note_wait(core);
		del(core);
	}
	KUNIT_EXPECT_TRUE(test, !was_free[0] && was_free[1]);
	EXPECT_LOG(core->rig,
		   START " | | " STOP " trace:128 for-turn/1 " START " runs/0 " STOP " trace:128");
}

static void event_that_does_not_wait_keeps_its_path(struct kunit *test)
{
	struct core *core = on_shared_sink(test);
	struct tw_path *other = rig_path(core->rig, "c1", "r0", 1);

	scoped_guard(irq) {
		add(core);
		tw_turn_request(other);
		core->sink->device->request.lapses = U64_MAX;
		core->sink->device->turn_end = 0;
		tick(core);
		tw_sink_interrupt(&core->sink->handle);
		tick(core);
		del(core);
	}
	EXPECT_LOG(core->rig, START " | | " STOP " trace:128 " START " " STOP " trace:128");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(trace_is_padded_and_delivered_at_a_switch),
	KUNIT_CASE(throttling_changes_nothing),
	KUNIT_CASE(event_without_aux_buffer_touches_nothing),
	KUNIT_CASE(one_hole_stands_for_a_whole_wait),
	KUNIT_CASE(source_that_fails_leaves_its_path_and_is_tried_again),
	KUNIT_CASE(source_that_fails_after_idle_is_marked_at_the_next_tick),
	KUNIT_CASE(idle_is_a_hole_only_in_a_trace_of_the_kernel),
	KUNIT_CASE(shared_sink_with_an_interrupt_is_rotated),
	KUNIT_CASE(polled_sink_is_rotated_at_its_watermark),
	KUNIT_CASE(source_stops_for_a_guest_that_it_would_take_for_the_host),
	KUNIT_CASE(per_cpu_sink_is_emptied_within_its_interrupt),
	KUNIT_CASE(per_cpu_sink_waits_for_the_reader),
	KUNIT_CASE(copy_keeps_what_fits_and_marks_the_rest_once),
	KUNIT_CASE(wrap_is_a_hole_before_its_trace),
	KUNIT_CASE(dropped_record_is_made_up_for_before_any_later_trace),
	KUNIT_CASE(late_sink_keeps_the_pages_that_it_writes_to),
	KUNIT_CASE(task_waits_for_room_with_no_hole),
	KUNIT_CASE(piece_larger_than_the_ring_comes_in_parts),
	KUNIT_CASE(piece_stays_whole_if_the_reader_is_on_its_way),
	KUNIT_CASE(path_is_left_when_the_turn_is_over),
	KUNIT_CASE(event_that_does_not_wait_keeps_its_path),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-cpu", .test_cases = cases };
kunit_test_suite(suite);
