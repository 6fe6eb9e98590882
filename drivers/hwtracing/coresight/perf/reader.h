/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_READER_H
#define _TW_PERF_READER_H

#include <linux/perf_event.h>

/**
 * struct tw_reader - how far user space has read an AUX buffer, and the data buffer beside it
 * @node: in its recording's list
 * @control: the control page of both. The user can write to it, and then misleads only themselves.
 * @aux_watermark: with this many bytes unread, the perf core has woken the reader
 * @aux_limit: with this many, the next piece of trace may not fit
 * @data_limit: with more than this many, the next records may not
 *
 * Neither limit is below its watermark, so no task waits for a reader who sleeps.
 */
struct tw_reader {
	struct list_head node;
	const struct perf_event_mmap_page *control;
	u64 aux_watermark;
	u64 aux_limit;
	u64 data_limit;
};

bool tw_reader_attach(struct tw_reader *reader, struct perf_event *event, size_t aux_size,
		      size_t room, bool snapshot);
void tw_reader_detach(struct tw_reader *reader);

#if IS_ENABLED(CONFIG_KUNIT)
struct page *tw_reader_get_control_page(struct perf_event *event, size_t *data_size);
#endif

static inline u64 tw_reader_aux_unread(const struct tw_reader *reader)
{
	return READ_ONCE(reader->control->aux_head) - READ_ONCE(reader->control->aux_tail);
}

static inline bool tw_reader_is_awake(const struct tw_reader *reader)
{
	return tw_reader_aux_unread(reader) >= reader->aux_watermark;
}

static inline bool tw_reader_lacks_data_room(const struct tw_reader *reader)
{
	return READ_ONCE(reader->control->data_head) - READ_ONCE(reader->control->data_tail) >
	       reader->data_limit;
}

/* A @backlog needs all the room that the reader is about to make. */
static inline bool tw_reader_is_behind(const struct tw_reader *reader, bool backlog)
{
	return tw_reader_aux_unread(reader) >=
		       (backlog ? reader->aux_watermark : reader->aux_limit) ||
	       tw_reader_lacks_data_room(reader);
}

/* This changes whenever the reader reads. */
static inline u64 tw_reader_position(const struct tw_reader *reader)
{
	return READ_ONCE(reader->control->aux_tail) + READ_ONCE(reader->control->data_tail);
}

#endif
