// SPDX-License-Identifier: GPL-2.0
#include "visit/jobs.h"

struct packed_job {
	const struct fragment *fragment;
	const u8 *data;
	u32 start, end, size;
	u32 traits; /* the number of their entry */
};

struct job_traits {
	__uint128_t ids, lost_before;
	u16 lost_after, remapped;
	u32 first_id;
	u32 number;
};

void jobs_reset(struct jobs *jobs, size_t expected)
{
	jobs_free(jobs);
	jobs->all.at = XNEWVEC(struct packed_job, expected);
	jobs->all.cap = expected;
}

void jobs_add(struct jobs *jobs, const struct job *job)
{
	struct job_traits key = { job->ids, job->lost_before, job->lost_after, job->remapped,
				  job->first_id };
	struct job_traits *traits = hash_add(&jobs->traits, &key,
					     offsetof(struct job_traits, number), sizeof(key));

	traits->number = traits->number ?: jobs->traits.len;
	*vec_push(&jobs->all) = (struct packed_job){
		job->fragment, job->data, job->start, job->end, job->size, traits->number,
	};
}

struct job jobs_get(const struct jobs *jobs, size_t position)
{
	const struct timed_job *timed = jobs->by_time.len ? &jobs->by_time.at[position] : NULL;
	const struct packed_job *packed = &jobs->all.at[timed ? timed->number : position];
	const struct job_traits *traits = hash_entry(&jobs->traits, packed->traits);

	return (struct job){
		.fragment = packed->fragment,
		.data = packed->data,
		.start = packed->start,
		.end = packed->end,
		.size = packed->size,
		.lost_after = traits->lost_after,
		.remapped = traits->remapped,
		.first_id = traits->first_id,
		.ids = traits->ids,
		.lost_before = traits->lost_before,
		.timestamp = timed ? timed->timestamp : 0,
		.next_timestamp = timed && position + 1 < jobs->all.len ? timed[1].timestamp : 0,
		.position = position,
	};
}

void jobs_free(struct jobs *jobs)
{
	free(jobs->all.at);
	free(jobs->by_time.at);
	hash_free(&jobs->traits);
	*jobs = (struct jobs){};
}
