// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

#include "file/clocks.h"

#define SAME_BOOT  100 /* nanoseconds; the kernel rounds a little each time it renews its epoch */
#define READINGS   16
#define READ_ERROR 2000

/* In nanoseconds a second. NTP's corrections vary, and only the present one can be read. */
#define FREE_DOUBT    1000
#define STEERED_DOUBT 10000
#define MOST_GAIN     (NANOSECONDS / 5)

const char *const clock_names[NR_CLOCK_NAMES] = { "perf", "monotonic", "realtime" };

void clocks_note_id(struct clocks *clocks, int id)
{
	if (id == CLOCK_MONOTONIC || id == CLOCK_REALTIME)
		clocks->links[id == CLOCK_REALTIME ? NAMED_REALTIME : NAMED_MONOTONIC].is_known =
			true;
}

void clocks_read_feature(struct clocks *clocks, struct span data)
{
	u32 version = span_u32(&data), id = span_u32(&data);
	u64 wall = span_u64(&data), own = span_u64(&data);

	if (version == 1 && !data.overrun)
		clocks->links[NAMED_REALTIME] = (struct clock_link){
			own, wall, 0, id == CLOCK_MONOTONIC_RAW ? STEERED_DOUBT : 0, true
		};
}

/* Returns 0 on a machine that cannot have made the recording. */
static u64 read_counter(void)
{
	u64 counter = 0;

#ifdef __aarch64__
	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(counter));
#endif
	return counter;
}

/* The kernel gives its conversion in the first page of any event. */
struct clock present_conversion(void)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof(attr), PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	const struct perf_event_mmap_page *page;
	struct clock clock = {};
	u32 sequence;

	if (fd < 0)
		return clock;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return clock;
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		if (page->cap_user_time_zero && page->cap_user_time_short)
			clock = (struct clock){ page->time_shift, page->time_mult, page->time_zero,
						page->time_cycles, page->time_mask };
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (__atomic_load_n(&page->lock, __ATOMIC_RELAXED) != sequence);
	munmap((void *)page, getpagesize());
	return clock;
}

u64 present_perf_time(void)
{
	struct clock conversion = present_conversion();

	return clock_time(&conversion, read_counter());
}

/* Of several readings, the quickest is the one that nothing interrupted. */
static struct clock_link read_link(const struct clock *conversion, clockid_t id)
{
	struct clock_link link = { .is_known = true, .doubt = FREE_DOUBT };
	u64 quickest = UINT64_MAX;
	struct timex steering = {};

	for (int i = 0; i < READINGS; i++) {
		u64 before = read_counter(), ticks;
		struct timespec now;

		clock_gettime(id, &now);
		ticks = read_counter() - before;
		if (ticks >= quickest)
			continue;
		quickest = ticks;
		link.perf = clock_time(conversion, before + ticks / 2);
		link.other = (u64)now.tv_sec * NANOSECONDS + now.tv_nsec;
	}
	if (adjtimex(&steering) >= 0)
		link.gain = steering.freq * 1000 / 65536 +
			    steering.tick * sysconf(_SC_CLK_TCK) * 1000 - NANOSECONDS;
	if (link.gain)
		link.doubt = STEERED_DOUBT;
	return link;
}

/* The conversion holds the counter's value at boot, and changes at each suspend. */
void clocks_measure(struct clocks *clocks, const struct clock *conversion, u64 last_time)
{
	u64 counter = read_counter(), now = clock_time(conversion, counter);
	struct clock present;

	if (!counter || !now || now < last_time)
		return;
	present = present_conversion();
	if (!present.mult || clock_time(&present, counter) - now + SAME_BOOT > 2 * SAME_BOOT)
		return;
	clocks->links[NAMED_MONOTONIC] = read_link(conversion, CLOCK_MONOTONIC);
	clocks->links[NAMED_REALTIME] = read_link(conversion, CLOCK_REALTIME);
}

void clocks_format(const struct clocks *clocks, struct text *out)
{
	for (int i = NAMED_MONOTONIC; i < NR_CLOCK_NAMES; i++) {
		const struct clock_link *link = &clocks->links[i];
		char line[128];

		if (link->is_known)
			text_add(out, line,
				 sprintf(line,
					 "%s %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 "\n",
					 clock_names[i], link->perf, link->other, link->gain,
					 link->doubt));
	}
}

void clocks_parse_line(void *clocks, char *line)
{
	struct clock_link link = { .is_known = true };
	char name[16];

	if (sscanf(line, "%15s %" SCNu64 " %" SCNu64 " %" SCNd64 " %" SCNu64, name, &link.perf,
		   &link.other, &link.gain, &link.doubt) != 5 ||
	    link.gain < -MOST_GAIN || link.gain > MOST_GAIN || link.doubt > MOST_GAIN)
		return;
	for (int i = NAMED_MONOTONIC; i < NR_CLOCK_NAMES; i++)
		if (!strcmp(name, clock_names[i]))
			((struct clocks *)clocks)->links[i] = link;
}

static u64 clamp_time(__int128_t time)
{
	return time < 1 ? 1 : time > UINT64_MAX ? UINT64_MAX : (u64)time;
}

u64 clock_from_perf(const struct clock_link *link, u64 time)
{
	__int128_t since = (__int128_t)time - link->perf;

	if (link->gain)
		since += since * link->gain / NANOSECONDS;
	return time ? clamp_time(link->other + since) : 0;
}

u64 clock_to_perf(const struct clock_link *link, u64 time)
{
	__int128_t since = (__int128_t)time - link->other;

	if (!time || time == UINT64_MAX)
		return time;
	return clamp_time(link->perf + since - since * link->gain / (NANOSECONDS + link->gain));
}

u64 clock_error(const struct clock_link *link, u64 time)
{
	u64 age = max(time, link->perf) - min(time, link->perf);

	return link->doubt ? READ_ERROR + (u64)((__uint128_t)age * link->doubt / NANOSECONDS) : 0;
}
