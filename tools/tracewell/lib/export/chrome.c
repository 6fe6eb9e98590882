// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/text.h"
#include "export/chrome.h"

/* Viewers read a time as a double, so whole thousands of seconds are taken off. */
#define EPOCH	    (1000ULL * NANOSECONDS)
#define PICOSECONDS 1000 /* picoseconds in one unit of the clock */
#define MICROSECOND 1000000 /* in picoseconds */
#define THREAD_IDS  10000000 /* more than the highest thread ID of Linux */

struct track {
	char *ids;
	struct text head; /* @ids, and @time up to its decimal point */
	u64 time; /* of its last event, in picoseconds */
	size_t depth;
	const struct thread_waits *waits; /* or NULL */
	size_t next_wait;
};

struct timeline {
	struct text out;
	u64 origin;
	enum clock_unit unit;
	struct clock_link clock;
	const char *clock_name;
	DECLARE_VEC(struct track *) tracks;
	DECLARE_VEC(char *) strings;
};

static void add_json(struct text *out, const char *raw)
{
	char *safe = text_escape(raw);

	text_add(out, "\"", 1);
	for (const char *at = safe; *at; at++) {
		text_add(out, "\\", *at == '"' || *at == '\\');
		text_add(out, at, 1);
	}
	text_add(out, "\"", 1);
	free(safe);
}

static void name_track(struct text *out, const struct track *track, const char *what,
		       const char *name)
{
	text_add_string(out, "{\"ph\":\"M");
	text_add_string(out, track->ids);
	text_add_string(out, "0,\"name\":");
	add_json(out, what);
	text_add_string(out, ",\"args\":{\"name\":");
	add_json(out, name);
	text_add_string(out, "}}");
}

/* A thread's guest gets its own track, as do each CPU's idle thread and unknown threads. */
static int64_t track_id(const struct context *context)
{
	int64_t group = context->machine == MACHINE_HOST  ? 0 :
			context->machine == MACHINE_GUEST ? 3 :
							    6;

	if (context->tid > 0)
		return group * THREAD_IDS + context->tid;
	return (group + (context->tid ? 2 : 1)) * THREAD_IDS + context->cpu + 1;
}

static struct track *new_track(struct timeline *timeline, const struct stack *stack)
{
	const struct context *context = &stack->context;
	const char *machine = context->machine == MACHINE_GUEST ? " (guest)" : "";
	char *name = context->tid > 0 ? concat(stack_name(stack, false), machine, NULL) :
					xasprintf("%s on CPU %d%s", stack_name(stack, false),
						  context->cpu, machine);
	struct track *track = XCNEW(struct track);

	track->ids = xasprintf("\",\"pid\":%d,\"tid\":%" PRId64 ",\"ts\":",
			       context->pid == UNKNOWN ? 0 : context->pid, track_id(context));
	if (context->machine == MACHINE_HOST)
		track->waits = waits_of(stack->stacks->waits, context->tid);
	if (!timeline->tracks.len) {
		if (stack->stacks->unit == CLOCK_PERF)
			timeline->clock = *stack->stacks->shown_clock;
		timeline->clock_name = stack->stacks->shown_clock_name;
		timeline->origin = clock_from_perf(&timeline->clock, stack->stacks->start) / EPOCH *
				   EPOCH;
	}
	text_add_string(&timeline->out, timeline->tracks.len ? ",\n" : "{\"traceEvents\":[\n");
	name_track(&timeline->out, track, "thread_name", name);
	if (context->pid > 0 && context->pid == context->tid && !*machine) {
		text_add_string(&timeline->out, ",\n");
		name_track(&timeline->out, track, "process_name", name);
	}
	*vec_push(&timeline->tracks) = track;
	free(name);
	return track;
}

static const char *chrome_describe(struct timeline *timeline, const struct function *function)
{
	struct text text = {};

	text_add_string(&text, ",\"name\":");
	add_json(&text, function->name);
	if (function->dso) {
		text_add_string(&text, ",\"cat\":");
		add_json(&text, lbasename(function->dso->name));
	}
	text_add(&text, "}", 2);
	*vec_push(&timeline->strings) = text.data;
	return text.data;
}

/* Times are printed in microseconds, of which many events share the whole part. */
static void track_set_time(struct track *track, u64 picoseconds)
{
	char buffer[32], *end = buffer + sizeof(buffer), *start = end;
	bool is_same = picoseconds / MICROSECOND == track->time / MICROSECOND;

	track->time = picoseconds;
	if (track->head.len && is_same)
		return;
	*--start = '.';
	start = digits(start, picoseconds / MICROSECOND, 10, 1);
	track->head.len = 0;
	text_add_string(&track->head, track->ids);
	text_add(&track->head, start, end - start);
}

static u64 picoseconds_of(const struct timeline *timeline, u64 time)
{
	if (timeline->clock.is_known)
		time = clock_from_perf(&timeline->clock, time);
	return (time - min(time, timeline->origin)) * PICOSECONDS;
}

static inline char *add_three_digits(char *at, u32 value)
{
	at[0] = '0' + value / 100;
	at[1] = '0' + value / 10 % 10;
	at[2] = '0' + value % 10;
	return at + 3;
}

static void print_event(struct timeline *timeline, struct track *track, bool begins, u64 time,
			const char *printed)
{
	static const char opening[] = ",\n{\"ph\":\"";
	struct text *out = &timeline->out;
	size_t len = strlen(printed);
	char *at;

	/* speedscope sorts by time alone, so no two events of a track may share one. */
	track_set_time(track, max(track->time + 1, picoseconds_of(timeline, time)));
	at = text_reserve(out, sizeof(opening) + track->head.len + 6 + len);
	at = mempcpy(at, opening, sizeof(opening) - 1);
	*at++ = begins ? 'B' : 'E';
	at = mempcpy(at, track->head.data, track->head.len);
	at = add_three_digits(at, track->time % MICROSECOND / 1000);
	if (track->time % 1000)
		at = add_three_digits(at, track->time % 1000);
	out->len = (char *)mempcpy(at, printed, len) - out->data;
}

/* Draws the waits that began before @time, inside the frame in which the thread was stopped. */
static void print_waits(struct timeline *timeline, struct track *track, u64 time)
{
	static const char *const printed[NR_WAIT_CAUSES] = {
		[WAIT_FOR_PERF] = ",\"name\":\"[waiting for perf]\"}",
		[WAIT_FOR_TURN] = ",\"name\":\"[waiting for a turn]\"}",
	};

	for (; track->next_wait < track->waits->all.len; track->next_wait++) {
		const struct wait *wait = &track->waits->all.at[track->next_wait];

		if (wait->end - wait->duration >= time)
			return;
		/* A span of time may begin or end inside a wait. */
		if (track->depth && picoseconds_of(timeline, min(wait->end, time)) > track->time) {
			print_event(timeline, track, true, wait->end - wait->duration,
				    printed[wait->cause]);
			print_event(timeline, track, false, min(wait->end, time),
				    printed[wait->cause]);
		}
		if (wait->end > time)
			return;
	}
}

static void add_event(struct stack *stack, struct function *function, u64 time, bool begins)
{
	struct timeline *timeline = stack->stacks->listener->shared;
	struct track *track;

	if (!stack->local.track)
		stack->local.track = new_track(timeline, stack);
	if (!function->printed)
		function->printed = chrome_describe(timeline, function);
	track = stack->local.track;
	timeline->unit = stack->stacks->unit;
	if (track->waits && timeline->unit == CLOCK_PERF)
		print_waits(timeline, track, time);
	print_event(timeline, track, begins, time, function->printed);
	track->depth += begins ? 1 : -1;
	if (timeline->out.len > KIB(64))
		text_flush(&timeline->out);
}

static void chrome_enter(struct stack *stack, struct function *function, u64 time)
{
	add_event(stack, function, time, true);
}

static void chrome_leave(struct stack *stack, struct function *function, u64 time)
{
	add_event(stack, function, time, false);
}

struct stack_listener chrome_open(void)
{
	return (struct stack_listener){ chrome_enter, chrome_leave,
					.shared = XCNEW(struct timeline) };
}

void chrome_close(const struct stack_listener *listener, bool print)
{
	static const char *const clocks[] = {
		[CLOCK_INSTRUCTIONS] = "instructions",
		[CLOCK_TICKS] = "timestamps",
	};
	struct timeline *timeline = listener->shared;

	if (print) {
		text_flush(&timeline->out);
		printf("\n],\"displayTimeUnit\":\"ns\",\"otherData\":");
		printf("{\"clock\":\"%s\",\"origin_seconds\":%" PRIu64 "}}\n",
		       timeline->unit == CLOCK_PERF ? timeline->clock_name : clocks[timeline->unit],
		       timeline->origin / NANOSECONDS);
	}
	if (print && timeline->unit == CLOCK_INSTRUCTIONS)
		complain(
			"no timestamps: each instruction is drawn as 1 ns; record with perf record -T");
	else if (print && timeline->unit == CLOCK_TICKS)
		complain("the timestamps are not known to be perf's clock, so times may be off");
	vec_for_each(track, &timeline->tracks) {
		free((*track)->ids);
		free((*track)->head.data);
		free(*track);
	}
	vec_for_each(string, &timeline->strings)
		free(*string);
	free(timeline->tracks.at);
	free(timeline->strings.at);
	free(timeline->out.data);
	free(timeline);
}
