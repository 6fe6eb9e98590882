// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "claims.h"
#include "duel.h"
#include "lib/files.h"
#include "loops.h"
#include "recording.h"

#define PARANOID   "/proc/sys/kernel/perf_event_paranoid"
#define FIRST_USER 60001

/* So many that the tasks cannot have been scheduled out for each other in every one. */
#define ROUNDS 20

static struct {
	atomic_uint step;
	struct party parties[2];
} *shared;

static unsigned int side;
static const char *old_paranoid;
static pid_t referee;

/* The sides take steps in turn. Waiting keeps the CPU, and so the hardware. */
static void await_turn(void)
{
	while (shared->step % 2 != side)
		asm volatile("yield");
}

static void end_turn(void)
{
	shared->step++;
}

static void take_part(void)
{
	struct party *party = &shared->parties[side];
	struct haul haul = {};
	struct event event;

	pin(party->cpu);
	become_user(FIRST_USER + side);
	event = prepare(party->sink, THIS_THREAD, ANY_CPU, SMALL_RING);
	/* The waiting would fill any ring. */
	expect_eq(event_filter(&event, filter_on("filter", loop_a, LOOP_SIZE)), 0);

	await_turn();
	event_enable(&event);
	for (int round = 0; round < ROUNDS; round++) {
		loop_a(10);
		end_turn();
		await_turn();
	}
	event_disable(&event);
	collect(&event, &haul);
	party->holes = haul.holes;
	end_turn();

	/* Each has the hardware alone once, after the other has left trace in it. */
	await_turn();
	event_enable(&event);
	loop_a(SHORT_LOOP);
	event_disable(&event);
	end_turn();

	haul.holes = 0;
	collect(&event, &haul);
	expect_traced(&haul, party->sink, party->cpu);
	expect_eq(haul.nr_carried, 1);
}

static void restore_paranoid(void)
{
	if (getpid() == referee)
		try_write(PARANOID, old_paranoid);
}

void duel(struct party parties[2])
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	expect(shared != MAP_FAILED);
	referee = getpid();
	old_paranoid = read_text(PARANOID);
	atexit(restore_paranoid);
	write_text(PARANOID, "2");

	for (side = 0; side < 2; side++) {
		shared->parties[side] = parties[side];
		parties[side].pid = spawn(take_part);
	}
	/* In any order, since a side that fails leaves the other waiting. */
	expect(child_passed(-1) && child_passed(-1));
	for (side = 0; side < 2; side++)
		parties[side].holes = shared->parties[side].holes;
}
