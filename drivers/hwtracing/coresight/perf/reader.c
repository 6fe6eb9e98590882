// SPDX-License-Identifier: GPL-2.0
/*
 * Watches the reader of an event's buffers. The perf core shows a driver only the room in the AUX
 * buffer, and only on the event's CPU. The control page has that of both buffers, for any CPU to see.
 */
#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#include <linux/mm.h>
#include <linux/tracewell/compat.h>

#include "reader.h"

/* The process that maps an AUX buffer has just written its place to the control page. */
VISIBLE_IF_KUNIT struct page *tw_reader_get_control_page(struct perf_event *event,
							 size_t *data_size)
{
	KUNIT_STATIC_STUB_REDIRECT(tw_reader_get_control_page, event, data_size);
	return perf_get_control_page(event, data_size);
}
EXPORT_SYMBOL_IF_KUNIT(tw_reader_get_control_page);

/**
 * tw_reader_attach() - start to watch, from setup_aux()
 * @reader: is filled in
 * @event: whose AUX buffer is being mapped
 * @aux_size: the size of that
 * @room: how much of it should be free while trace runs
 * @snapshot: it is overwritten, and so always has room
 *
 * Return: false if the caller has not mapped the control page through @event.
 */
bool tw_reader_attach(struct tw_reader *reader, struct perf_event *event, size_t aux_size,
		      size_t room, bool snapshot)
{
	const struct perf_event_attr *attr = &event->attr;
	size_t data_size;
	struct page *page = tw_reader_get_control_page(event, &data_size);

	if (!page)
		return false;
	reader->control = page_address(page);
	reader->aux_watermark = snapshot ? U64_MAX : attr->aux_watermark ?: aux_size / 2;
	reader->aux_limit = max_t(u64, reader->aux_watermark, aux_size - room);
	reader->data_limit = max_t(u64, attr->watermark ? attr->wakeup_watermark : 0,
				   data_size / 8 * 5);
	return true;
}

void tw_reader_detach(struct tw_reader *reader)
{
	put_page(virt_to_page(reader->control));
}
