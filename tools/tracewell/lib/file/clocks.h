/* SPDX-License-Identifier: GPL-2.0 */
/* Relates the clock of a recording to those that programs read. */
#ifndef TRACEWELL_FILE_CLOCKS_H
#define TRACEWELL_FILE_CLOCKS_H

#include "base/text.h"
#include "file/metadata.h"

#define CLOCK_NAMES "perf, monotonic or realtime"

enum clock_name {
	NAMED_PERF,
	NAMED_MONOTONIC,
	NAMED_REALTIME,
	NR_CLOCK_NAMES
};

/* One instant on two clocks. All zeros make them the same clock. */
struct clock_link {
	u64 perf, other;
	int64_t gain; /* of the other clock, in nanoseconds a second */
	u64 doubt; /* by how much that may be wrong */
	bool is_known;
};

struct clocks {
	struct clock_link links[NR_CLOCK_NAMES];
};

extern const char *const clock_names[NR_CLOCK_NAMES];

/* For perf record -k: the ID of the records' clock, and the CLOCK_DATA feature. */
/* Of this machine. They are zero if this user may not open an event. */
struct clock present_conversion(void);
u64 present_perf_time(void);

void clocks_note_id(struct clocks *clocks, int id);
void clocks_read_feature(struct clocks *clocks, struct span data);
/* Reads this machine's clocks, if the recording's @conversion shows that it is of this boot. */
void clocks_measure(struct clocks *clocks, const struct clock *conversion, u64 last_time);
/* A bundle keeps each link as a line of text. */
void clocks_format(const struct clocks *clocks, struct text *out);
void clocks_parse_line(void *clocks, char *line);

/* A time of 0 is unknown, and stays so. */
u64 clock_from_perf(const struct clock_link *link, u64 time);
u64 clock_to_perf(const struct clock_link *link, u64 time);
/* By how many nanoseconds a conversion may be wrong at perf's @time. */
u64 clock_error(const struct clock_link *link, u64 time);

#endif
