// SPDX-License-Identifier: GPL-2.0
/* Opening, mapping and closing events leaves nothing behind. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/ftrace.h"
#include "lib/loops.h"
#include "lib/memory.h"
#include "lib/recording.h"

#define CYCLES	       1000
#define ROUNDS	       3
#define WATCHED_CYCLES 24
#define MAX_LIVE       256

static struct perf_event_attr *attrs;

/* Goes through the sinks and the kinds of event, and runs some. */
static void cycle(unsigned int n)
{
	unsigned int sink = n % nr_sinks, kind = n / nr_sinks % 3;
	int cpu = nth_cpu(&sinks[sink].reached_by, 0);
	struct event event;

	pin(cpu);
	attrs[sink].enable_on_exec = n / nr_sinks % 2;
	expect_eq(event_open(&event, &attrs[sink], kind ? THIS_THREAD : ANY_THREAD,
			     kind == 2 ? ANY_CPU : cpu),
		  0);
	event_map(&event, 0, LEAST_RING(&sinks[sink]), false);
	if (n % 5 == 0) {
		event_enable(&event);
		loop_a(1);
	}
	event_close(&event);
}

static void cycles(unsigned int count)
{
	for (unsigned int n = 0; n < count; n++)
		cycle(n);
}

/* KASAN holds freed objects back, so slabs are left to no_objects(). */
static long spare_memory(void)
{
	return slab_memory() + free_memory();
}

static long lost_in_cycles(long limit)
{
	long before = spare_memory();

	cycles(CYCLES);
	expect_nothing_claimed();
	/* The perf core frees events after a grace period. */
	for (int tries = 0; tries < 100 && before - spare_memory() >= limit; tries++)
		usleep(100 * 1000);
	return before - spare_memory();
}

/*
 * The machine's other work shows too, so this finds only what is near a page for each cycle. A leak
 * shows in every round. KASAN's shadow of vmalloc space grows only until addresses are used again.
 */
static void no_pages(void)
{
	long limit = CYCLES * getpagesize() / 2, lost = limit;

	cycles(WATCHED_CYCLES);
	for (int round = 0; round < ROUNDS && lost >= limit; round++)
		lost = lost_in_cycles(limit);
	expect_that(lost, <, limit);
}

/* kfree_rcu() has no tracepoint. kmemleak watches the one object that goes that way. */
static bool is_freed_unseen(const char *allocation)
{
	return strstr(allocation, "=tw_cs_aux_setup+") && strstr(allocation, "__GFP_ZERO");
}

static void no_objects(void)
{
	unsigned int allocated = 0, nr_live = 0;
	const char *live[MAX_LIVE];
	char *rest, *line;

	ftrace_start("kmem:kmalloc kmem:kfree");
	cycles(WATCHED_CYCLES);
	for (rest = ftrace_stop(); (line = strsep(&rest, "\n"));) {
		char *pointer = strstr(line, " ptr=");

		if (!pointer)
			continue;
		pointer = strndup(pointer, strcspn(pointer + 1, " ") + 1);
		for (unsigned int i = 0; i < nr_live; i++)
			if (strstr(live[i], pointer))
				live[i--] = live[--nr_live];
		if (strstr(line, " kmalloc: ") && strstr(line, "[tracewell_") &&
		    !is_freed_unseen(line)) {
			expect(nr_live < MAX_LIVE);
			live[nr_live++] = line;
			allocated++;
		}
	}
	expect_that(allocated, >=, WATCHED_CYCLES);
	if (nr_live)
		fail("%u objects were never freed, such as:\n%s", nr_live, live[0]);
}

int main(void)
{
	begin_cases();
	begin_test();
	attrs = calloc(nr_sinks, sizeof(*attrs));
	for (unsigned int i = 0; i < nr_sinks; i++)
		attrs[i] = etm_attr(&sinks[i]);

	run_case(no_pages, "%d cycles of open, map and close leave no ID, path or page", CYCLES);
	run_case(no_objects, "each object that the modules allocate for an event is freed");
	finish_cases();
}
