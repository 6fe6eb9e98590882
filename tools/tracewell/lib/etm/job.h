/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the trace of a job, as each trace unit's bytes or as its packets. */
#ifndef TRACEWELL_ETM_JOB_H
#define TRACEWELL_ETM_JOB_H

#include "etm/etm.h"
#include "packet/frame.h"
#include "packet/packet.h"

#define RAW_ID	1 /* stands in for the ID that unformatted trace lacks */
#define ALL_IDS (~(__uint128_t)0)

/* The unit that writes with @id into @fragment, or NULL. */
const struct trace_unit *fragment_unit(const struct metadata *metadata,
				       const struct fragment *fragment, u8 id);

/* Whether all of @job is from the CPU that ended it, and not from another of its sink. */
bool job_is_own(const struct metadata *metadata, const struct job *job);

/* Those of the job's IDs whose packets we can parse. */
__uint128_t job_parsable_ids(const struct metadata *metadata, const struct job *job);

static inline bool job_has_one_id(const struct job *job)
{
	return job->ids && !(job->ids & (job->ids - 1));
}

/*
 * A reader gets the trace of @ids in the order of the buffer, from job->start until job->size or
 * until it sets @done. An index counts one unit's bytes from job->start.
 */
struct job_reader {
	__uint128_t ids;
	void *context;
	bool done;
	bool past_end; /* the bytes being delivered lie beyond job->end */

	/* For job_read_bytes() */
	void (*bytes)(void *context, u8 id, struct span bytes);

	/* For job_read_packets(), which delivers only what was committed */
	void (*packet)(void *context, u8 id, const struct packet *packet);
	/*
	 * Optional. It is called where @data begins with an atom packet and nothing is held back,
	 * and may take atoms and addresses by itself.
	 */
	void (*shortcut)(void *context, u8 id, struct parser *parser, struct span *data);
};

void job_read_bytes(const struct job *job, struct job_reader *reader);
void job_read_packets(const struct metadata *metadata, const struct job *job,
		      struct job_reader *reader);

#endif
