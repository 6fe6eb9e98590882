/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_MAPPING_H
#define _TW_PERF_MAPPING_H

#include <linux/tracewell/perf-aux.h>

#include "../flow.h"
#include "ring.h"

/**
 * struct tw_feeder - a sink that fills a ring
 * @session: has buffers for the ring
 * @blocks: where the sink reaches each block of the ring by DMA, or NULL
 */
struct tw_feeder {
	struct tw_session *session;
	dma_addr_t *blocks;
};

/**
 * struct tw_mapping - a ring, as long as a user has it mapped
 * @aux: for the perf core
 * @rcu: an event may still look at it once it has let go of the ring, until interrupts are on
 * @ring: its shape
 * @serial: tells it from every other, even a freed one
 * @mapper: the event that it was mapped for
 * @view: for CPUs' own sinks: @scratch, and then the ring twice
 * @scratch: a page that nobody reads
 * @owed: the causes of holes that the reader has yet to be told, as bits
 * @heard_raw_id: it has been told a trace ID for trace that has no frames
 * @nr_feeders: how many
 * @feeders: the sinks of @mapper, but for CPUs' own
 */
struct tw_mapping {
	struct tw_aux aux;
	struct rcu_head rcu;
	struct tw_ring ring;
	u64 serial;
	struct tw_event *mapper;
	void *view;
	struct page *scratch;
	unsigned long owed;
	bool heard_raw_id;
	unsigned int nr_feeders;
	struct tw_feeder feeders[];
};

void *tw_mapping_create(struct perf_event *event, void **pages, int nr_pages, bool overwrite);

int tw_mapping_request(const struct tw_mapping *mapping, const struct perf_output_handle *handle,
		       struct tw_session *session, struct tw_buffer *window,
		       struct tw_request *request);
void tw_mapping_sync(const struct tw_mapping *mapping, unsigned long head, size_t size,
		     bool written_by_cpu);

#endif
