// SPDX-License-Identifier: GPL-2.0
/*
 * The AUX buffer of a cs_etm event: how sinks reach it, and the records of its trace IDs, trace and
 * holes.
 *
 * A sink writes into a window of the buffer where it can: a TRBE through a virtual mapping, and an
 * ETR that serves no other AUX buffer by DMA. Otherwise it fills buffers of its own, which are copied.
 *
 * No sink can hold up its sources, so a piece of trace may outgrow the room that there was when it
 * began, or the whole buffer. If the recording's tasks wait, what does not fit stays in the sink's
 * buffer as a backlog, and they write it in parts as the reader makes room.
 */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <trace/events/tracewell.h>

#include "attr.h"
#include "aux.h"
#include "ring.h"

/* A sink's buffer is emptied long before it is full, but may have to be copied whole. */
#define MAX_BUFFER_SIZE SZ_1M

/* A backlog, or a piece of which a snapshot keeps the end, can be this many times its AUX buffer. */
#define BURST_FACTOR 8

/* An AUX buffer counts as full with up to this many pages free. */
#define RESERVE_PAGES 3

/* TRUNCATED would disable the event until perf reads new trace from it, which may be never. */
#define HOLE_FLAGS PERF_AUX_FLAG_COLLISION

/* The payload of PERF_RECORD_AUX_OUTPUT_HW_ID */
#define HW_ID_TRACE_ID GENMASK_ULL(7, 0)
#define HW_ID_SINK_ID  GENMASK_ULL(39, 8)
#define HW_ID_MINOR    GENMASK_ULL(59, 56)
#define MINOR_PER_SINK 1

/* A physically contiguous block of the AUX buffer, mapped for a sink. It pins its pages. */
struct tw_dma_block {
	struct page *page;
	dma_addr_t address;
};

/**
 * struct tw_cs_aux_sink - a sink with buffers of its own, which fills this AUX buffer
 * @path: one of those that lead to it. This reference keeps the sink and its session.
 * @blocks: where the sink reaches the AUX buffer by DMA, or NULL
 */
struct tw_cs_aux_sink {
	struct tw_path *path;
	struct tw_dma_block *blocks;
};

/**
 * struct tw_cs_aux - an AUX buffer, as long as a user has it mapped or a sink may write to it
 * @aux: what both PMUs keep
 * @ring: its shape
 * @recording: whose tasks wait for it, or NULL
 * @reader: is watched for them
 * @serial: tells it from every other, even a freed one
 * @id_cpu: the CPU whose trace ID its reader was told last
 * @raw_id_sent: its reader knows a trace ID for trace that has no frames
 * @repeats_ids: its data buffer is overwritten too, so that no record lasts
 * @has_dma: some sink reaches it by DMA
 * @nr_sinks: entries in @sinks
 * @sinks: those of the event that it was mapped for
 */
struct tw_cs_aux {
	struct tw_aux aux;
	struct tw_ring ring;
	struct tw_recording *recording;
	struct tw_reader reader;
	u64 serial;
	int id_cpu;
	bool raw_id_sent;
	bool repeats_ids;
	bool has_dma;
	unsigned int nr_sinks;
	struct tw_cs_aux_sink sinks[];
};

static struct tw_cs_aux *tw_cs_aux_of(struct tw_aux *aux)
{
	return container_of(aux, struct tw_cs_aux, aux);
}

/* Mapping */

/* In a smaller AUX buffer, a sink could run out of room in its window before the reader is woken. */
static size_t tw_cs_aux_min_size(const struct tw_component *sink)
{
	return 8 * sink->granule;
}

static size_t tw_cs_aux_max_watermark(int nr_pages)
{
	size_t size = (size_t)nr_pages * PAGE_SIZE;

	return size - min(size / 2, RESERVE_PAGES * PAGE_SIZE);
}

static size_t tw_cs_aux_block_size(void **pages, unsigned int nr_pages)
{
	unsigned int block = nr_pages;

	for (unsigned int n = 1; n < nr_pages; n++)
		if (pages[n] != pages[n - 1] + PAGE_SIZE)
			block = min(block, 1U << __ffs(n));
	return (size_t)block * PAGE_SIZE;
}

static struct device *tw_cs_aux_dma_device(const struct tw_cs_aux_sink *sink)
{
	return tw_path_sink(sink->path)->dev.parent;
}

static void tw_cs_aux_unmap_dma(const struct tw_ring *ring, struct tw_cs_aux_sink *sink,
				size_t count)
{
	while (count--) {
		const struct tw_dma_block *block = &sink->blocks[count];

		dma_unmap_page_attrs(tw_cs_aux_dma_device(sink), block->address, ring->block_size,
				     DMA_BIDIRECTIONAL, DMA_ATTR_SKIP_CPU_SYNC);
		for (size_t n = 0; n < ring->block_size / PAGE_SIZE; n++)
			put_page(block->page + n);
	}
	kfree(sink->blocks);
	sink->blocks = NULL;
}

/*
 * Where this does not work out, the trace is copied. So it is for a snapshot, whose oldest trace a
 * wrap would spoil. The perf core frees the pages when free_aux() returns, and a late sink may write
 * for longer, so this takes references of its own.
 */
static void tw_cs_aux_map_dma(const struct tw_ring *ring, struct tw_cs_aux_sink *sink)
{
	size_t count = ring->size / ring->block_size, pages_each = ring->block_size / PAGE_SIZE;
	struct device *dev = tw_cs_aux_dma_device(sink);

	if (ring->overwrite || !tw_ring_plan_dma(ring, 0, ring->size).window ||
	    dma_addressing_limited(dev) || dma_max_mapping_size(dev) < ring->block_size)
		return;
	sink->blocks = kmalloc_array(count, sizeof(*sink->blocks), GFP_KERNEL_ACCOUNT);
	for (size_t i = 0; sink->blocks && i < count; i++) {
		struct tw_dma_block *block = &sink->blocks[i];

		block->page = virt_to_page(ring->pages[i * pages_each]);
		block->address = dma_map_page(dev, block->page, 0, ring->block_size,
					      DMA_BIDIRECTIONAL);
		if (dma_mapping_error(dev, block->address)) {
			tw_cs_aux_unmap_dma(ring, sink, i);
			return;
		}
		for (size_t n = 0; n < pages_each; n++)
			get_page(block->page + n);
	}
}

static const struct tw_cs_aux_sink *tw_cs_aux_find_sink(const struct tw_cs_aux *cs,
							const struct tw_session *session)
{
	for (unsigned int i = 0; i < cs->nr_sinks; i++)
		if (cs->sinks[i].path->session == session)
			return &cs->sinks[i];
	return NULL;
}

/* Whether some sink has failed to stop, and may still write at the head of the AUX buffer. */
static bool tw_cs_aux_has_late_sink(const struct tw_cs_aux *cs)
{
	for (unsigned int i = 0; cs->has_dma && i < cs->nr_sinks; i++)
		if (unlikely(READ_ONCE(cs->sinks[i].path->session->late)) && cs->sinks[i].blocks)
			return true;
	return false;
}

static int tw_cs_aux_add_virtual_sink(struct tw_cs_aux *cs, const struct tw_component *sink)
{
	struct tw_ring *ring = &cs->ring;

	if (ring->size < tw_cs_aux_min_size(sink))
		return -EINVAL;
	ring->alignment = max(ring->alignment, sink->alignment);
	return cs->aux.view ? 0 : tw_aux_map(&cs->aux, ring->pages, ring->size / PAGE_SIZE, true);
}

static bool tw_cs_aux_fills_window(struct tw_session *session)
{
	bool fills;

	raw_spin_lock_irq(&session->sink->run_lock);
	fills = session->running && session->filling->is_window;
	raw_spin_unlock_irq(&session->sink->run_lock);
	return fills;
}

static bool tw_cs_aux_has_backlogs(const struct tw_cs_aux *cs)
{
	return cs->recording && !cs->ring.overwrite;
}

static int tw_cs_aux_add_sink(struct tw_cs_aux *cs, struct tw_path *path)
{
	struct tw_cs_aux_sink *entry = &cs->sinks[cs->nr_sinks];
	struct tw_session *session = path->session;
	struct tw_device *sink = session->sink;
	struct tw_ring *ring = &cs->ring;
	bool bears_bursts = tw_cs_aux_has_backlogs(cs) || ring->overwrite;
	size_t size = bears_bursts ? ring->size * BURST_FACTOR : ring->size / 2;
	int err;

	if (tw_sink_has(sink, TW_SINK_VIRTUAL_WINDOW))
		return tw_cs_aux_add_virtual_sink(cs, &sink->component);
	if (tw_cs_aux_find_sink(cs, session))
		return 0;
	err = tw_session_reserve(session, clamp_t(size_t, size, PAGE_SIZE, MAX_BUFFER_SIZE),
				 TW_NR_BUFFERS);
	if (err)
		return err;
	entry->path = tw_path_get(path);
	cs->nr_sinks++;
	/* Stock perf cannot join parts, so even a sudden burst should fit. */
	if (tw_cs_aux_has_backlogs(cs))
		tw_rotate_poll_within(session, ring->size / 4);
	if (!tw_sink_has(sink, TW_SINK_DMA_WINDOW))
		return 0;
	/* With a second AUX buffer, the sink must leave the window that it may have in the first. */
	if (READ_ONCE(session->reservations) > 1 && tw_cs_aux_fills_window(session))
		tw_rotate_sink(sink);
	if (READ_ONCE(session->reservations) == 1)
		tw_cs_aux_map_dma(ring, entry);
	cs->has_dma |= !!entry->blocks;
	if (entry->blocks && sink->component.alignment > ring->alignment)
		ring->dma_alignment = max(ring->dma_alignment, sink->component.alignment);
	return 0;
}

static bool tw_cs_aux_release(struct tw_aux *aux)
{
	struct tw_cs_aux *cs = tw_cs_aux_of(aux);
	const struct tw_ring *ring = &cs->ring;

	if (tw_cs_aux_has_late_sink(cs))
		return false;
	for (unsigned int i = 0; i < cs->nr_sinks; i++) {
		struct tw_cs_aux_sink *sink = &cs->sinks[i];

		if (sink->blocks)
			tw_cs_aux_unmap_dma(ring, sink, ring->size / ring->block_size);
		tw_session_unreserve(sink->path->session);
		scoped_guard(mutex, &tw_mutex)
			tw_path_put(sink->path);
	}
	if (cs->recording) {
		tw_wait_remove_reader(cs->recording, &cs->reader);
		tw_reader_detach(&cs->reader);
		tw_recording_put(cs->recording);
	}
	return true;
}

/* Trace runs only with room for a piece that has grown half as large again as it should. */
static void tw_cs_aux_join_recording(struct tw_cs_aux *cs, struct perf_event *event)
{
	struct tw_event *tw = to_tw_event(event);
	const struct tw_ring *ring = &cs->ring;

	if (!tw->recording || (ring->overwrite && !tw_attr_insists_on_waiting(&event->attr)))
		return;
	if (!tw_reader_attach(&cs->reader, event, ring->size, ring->size / 8 * 3,
			      ring->overwrite)) {
		tw_log("perf recording of %s cannot wait for its reader; map the data and AUX buffers through one event, in one process",
		       tw->name);
		return;
	}
	/* A window must bear as large a burst as the sink's own buffer, or is not used. */
	cs->ring.min_margin = MAX_BUFFER_SIZE / 4 * 3;
	cs->recording = tw->recording;
	kref_get(&cs->recording->refs);
	tw_wait_add_reader(cs->recording, &cs->reader);
}

static bool tw_cs_aux_is_sampled(struct perf_event *event)
{
	struct perf_event *member;
	struct perf_event_context *context;
	bool is_sampled = false;

	if (!event->nr_siblings)
		return false;
	/* A group can move to another context, which lasts while interrupts are off. */
	local_irq_disable();
	context = READ_ONCE(event->ctx);
	raw_spin_lock(&context->lock);
	for_each_sibling_event(member, event)
		is_sampled |= member->attr.aux_sample_size;
	raw_spin_unlock_irq(&context->lock);
	return is_sampled;
}

/* The sinks' buffers live only as long as an AUX buffer, which counts as the user's locked memory. */
void *tw_cs_aux_setup(struct perf_event *event, void **pages, int nr_pages, bool overwrite)
{
	static atomic64_t last_serial;
	struct tw_event *tw = to_tw_event(event);
	struct tw_cs_aux *cs;

	if (!overwrite && event->attr.aux_watermark > tw_cs_aux_max_watermark(nr_pages)) {
		tw_log("perf buffer of %s refused: its reader would never wake; lower aux_watermark to %zu",
		       tw->name, tw_cs_aux_max_watermark(nr_pages));
		return NULL;
	}
	if (!tw->trigger && tw_cs_aux_is_sampled(event)) {
		tw_log("perf buffer of %s refused: samples cannot hold trace; leave out --aux-sample, or use tracewell catch",
		       tw->name);
		return NULL;
	}
	cs = kzalloc(struct_size(cs, sinks, tw->nr_slots), GFP_KERNEL_ACCOUNT);
	if (!cs)
		return NULL;
	tw_aux_init(&cs->aux, event, HOLE_FLAGS);
	cs->aux.release = tw_cs_aux_release;
	cs->ring = (struct tw_ring){
		.pages = pages,
		.size = (size_t)nr_pages * PAGE_SIZE,
		.block_size = tw_cs_aux_block_size(pages, nr_pages),
		.alignment = TW_RING_ALIGNMENT,
		.overwrite = overwrite,
	};
	cs->repeats_ids = is_write_backward(event);
	cs->serial = atomic64_inc_return(&last_serial);
	tw_cs_aux_join_recording(cs, event);

	for (unsigned int i = 0; i < tw->nr_slots; i++) {
		struct tw_path *path = tw->slots[i].path;
		int err = path ? tw_cs_aux_add_sink(cs, path) : 0;

		if (err == -EINVAL)
			tw_log("perf buffer of %s refused: %s needs %zu KiB; ask for more with -m",
			       tw->name, tw_name(tw_path_sink(path)),
			       tw_cs_aux_min_size(&tw_path_sink(path)->component) / SZ_1K);
		else if (err)
			tw_log("perf buffer of %s refused: no memory for %s; ask for less with -m",
			       tw->name, tw_name(tw_path_sink(path)));
		if (err) {
			tw_aux_free(cs);
			return NULL;
		}
	}
	return cs;
}

/* Returns NULL unless the tasks of @recording wait for this AUX buffer. */
const struct tw_reader *tw_cs_aux_reader(const struct tw_aux_output *output,
					 const struct tw_recording *recording)
{
	const struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);

	return cs->recording == recording ? &cs->reader : NULL;
}

/**
 * tw_cs_aux_choose_target() - decide where a sink leaves its next trace
 * @output: the AUX buffer that is to get it, with its handle open
 * @session: the sink
 * @window: is filled in, if @target is to name it
 * @target: the result
 *
 * Return: 0; -ENOSPC if the sink needs more room in the AUX buffer; -ENOBUFS if it cannot reach that;
 * -EIO while a late sink may write there.
 */
int tw_cs_aux_choose_target(const struct tw_aux_output *output, struct tw_session *session,
			    struct tw_buffer *window, struct tw_target *target)
{
	const struct perf_output_handle *handle = &output->handle;
	const struct tw_component *sink = &session->sink->component;
	const struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);
	const struct tw_ring *ring = &cs->ring;
	size_t capacity = tw_ring_capacity(ring, handle->size);
	size_t offset = handle->head & (ring->size - 1);
	const struct tw_cs_aux_sink *only;
	struct tw_plan plan;

	if (tw_cs_aux_has_late_sink(cs))
		return -EIO;
	if (sink->caps & TW_SINK_VIRTUAL_WINDOW) {
		if (!cs->aux.view || sink->alignment > ring->alignment ||
		    ring->size < tw_cs_aux_min_size(sink))
			return -ENOBUFS;
		plan = tw_ring_plan_virtual(ring, handle->head, capacity, handle->wakeup, sink);
		if (!plan.window)
			return -ENOSPC;
		window->scratch = cs->aux.view;
		window->data = cs->aux.view + PAGE_SIZE + offset;
	} else {
		only = READ_ONCE(session->reservations) == 1 ? tw_cs_aux_find_sink(cs, session) :
							       NULL;
		plan = only && only->blocks ? tw_ring_plan_dma(ring, offset, capacity) :
					      tw_ring_plan_copy(ring);
		if (plan.window)
			window->address = only->blocks[offset / ring->block_size].address +
					  offset % ring->block_size;
	}
	window->is_window = true;
	window->size = plan.window;
	window->watermark = plan.watermark;
	target->window = plan.window ? window : NULL;
	target->watermark = plan.watermark;
	return 0;
}

/*
 * Makes new bytes in the AUX buffer look the same to CPUs and sinks. No cache line of it stays dirty,
 * so a window needs no maintenance when it opens.
 */
static void tw_cs_aux_sync(const struct tw_cs_aux *cs, unsigned long head, size_t size,
			   bool written_by_cpu)
{
	const struct tw_ring *ring = &cs->ring;

	for (unsigned int i = 0; i < cs->nr_sinks; i++) {
		const struct tw_cs_aux_sink *sink = &cs->sinks[i];

		for (size_t done = 0, run; sink->blocks && done < size; done += run) {
			size_t offset = (head + done) & (ring->size - 1);
			size_t within = offset & (ring->block_size - 1);
			dma_addr_t address = sink->blocks[offset / ring->block_size].address +
					     within;

			run = min(size - done, ring->block_size - within);
			if (written_by_cpu)
				dma_sync_single_for_device(tw_cs_aux_dma_device(sink), address, run,
							   DMA_BIDIRECTIONAL);
			else
				dma_sync_single_for_cpu(tw_cs_aux_dma_device(sink), address, run,
							DMA_BIDIRECTIONAL);
		}
	}
}

/* Records */

/* Returns false if the record was dropped. */
static bool tw_cs_aux_report_id(struct tw_aux_output *output, const struct tw_path *path)
{
	u32 sink_id = tw_path_sink(path)->sink_id;
	u64 stamp = perf_output_stamp(output->event, output->aux->control);

	if (!TW_HAVE_HW_ID)
		return tw_aux_reopen(output) &&
		       tw_aux_commit(output, 0,
				     TW_MARK_ID(path->trace_id, tw_path_cpu(path), sink_id));
	perf_report_aux_output_id(output->event,
				  FIELD_PREP(HW_ID_MINOR, MINOR_PER_SINK) |
					  FIELD_PREP(HW_ID_SINK_ID, sink_id) |
					  FIELD_PREP(HW_ID_TRACE_ID, path->trace_id));
	return !perf_output_dropped(output->event, output->aux->control, stamp);
}

static bool tw_cs_aux_knows_id(const struct tw_cs_aux *cs, const struct tw_slot *slot)
{
	/* The perf of such a kernel puts no CPU in a thread's records, so each move is told. */
	if (!TW_HAVE_HW_ID)
		return slot->id_sent_to == cs->serial && cs->id_cpu == tw_path_cpu(slot->path);
	/* Stock perf takes only one ID for an AUX buffer whose trace has no frames. */
	return slot->id_sent_to == cs->serial ||
	       (tw_sink_has(tw_path_sink(slot->path), TW_SINK_RAW) && cs->raw_id_sent);
}

/* Tells the reader this CPU's trace ID, if need be. Returns false if the record was dropped. */
bool tw_cs_aux_write_id(struct tw_aux_output *output, struct tw_slot *slot)
{
	const struct tw_device *sink = tw_path_sink(slot->path);
	struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);

	if (!output->aux || tw_cs_aux_knows_id(cs, slot))
		return true;
	if (!tw_cs_aux_report_id(output, slot->path))
		return false;
	if (cs->repeats_ids)
		return true;
	slot->id_sent_to = cs->serial;
	cs->id_cpu = tw_path_cpu(slot->path);
	cs->raw_id_sent |= tw_sink_has(sink, TW_SINK_RAW);
	return true;
}

static void tw_cs_aux_sink_hole(struct tw_aux_output *output, const struct tw_session *session,
				enum tw_hole cause, size_t bytes)
{
	tw_aux_hole(output, cause);
	tw_session_count_hole(session, bytes);
}

/* @path is NULL where the event has none from this CPU, and then no sink is to blame. */
void tw_cs_aux_write_hole(struct tw_aux_output *output, const struct tw_path *path,
			  enum tw_hole cause)
{
	if (path) {
		tw_cs_aux_sink_hole(output, path->session, cause, 0);
		return;
	}
	tw_aux_hole(output, cause);
	trace_tracewell_hole("", to_tw_event(output->event)->pid, 0);
	trace_tracewell_lost("", to_tw_event(output->event)->pid, 0);
}

static size_t tw_cs_aux_capacity(const struct tw_aux_output *output)
{
	return tw_ring_capacity(&tw_cs_aux_of(output->aux)->ring, output->handle.size);
}

/* Leaves the handle open, with all the room that there is. Returns false if the buffer has gone. */
static __always_inline bool tw_cs_aux_open_for(struct tw_aux_output *output,
					       const struct tw_buffer *buffer)
{
	/* The reader may have made room since the handle was opened. */
	if (output->open && !buffer->is_window && buffer->length > tw_cs_aux_capacity(output))
		tw_aux_commit(output, 0, 0);
	return output->open || tw_aux_reopen(output);
}

/* Copies the trace to the head of the AUX buffer if it is not there yet. Returns how much is. */
static size_t tw_cs_aux_place(struct tw_aux_output *output, const struct tw_buffer *buffer)
{
	/* The older part of a window that has wrapped lies after the newer, and is given up. */
	if (buffer->is_window)
		return buffer->wrapped ? buffer->start : buffer->length;
	return tw_ring_copy(&tw_cs_aux_of(output->aux)->ring, output->handle.head,
			    tw_cs_aux_capacity(output), buffer);
}

/* Writes the record of @size bytes at the head. Returns false if that was dropped. */
static bool tw_cs_aux_commit(struct tw_aux_output *output, const struct tw_session *session,
			     const struct tw_buffer *buffer, size_t size, u64 mark)
{
	bool by_dma = buffer->is_window && tw_sink_has(session->sink, TW_SINK_DMA_WINDOW);
	bool raw = tw_sink_has(session->sink, TW_SINK_RAW);
	const struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);
	unsigned long head = output->handle.head;
	size_t padded = size;

	if (cs->has_dma)
		tw_cs_aux_sync(cs, head, size, !by_dma);
	/* A part, or a window that the sink has filled, may end inside a packet. */
	if (!buffer->filled && mark >> TW_MARK_SHIFT != TW_MARK_PART)
		padded = tw_ring_pad(&cs->ring, head, size, tw_cs_aux_capacity(output), raw);
	if (cs->has_dma)
		tw_cs_aux_sync(cs, head + size, padded - size, true);
	if (!tw_aux_commit(output, padded, raw ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : mark))
		return false;
	tw_session_count_trace(session, padded);
	return true;
}

/* One hole covers all the trace that finds no room, until some does. */
static void tw_cs_aux_no_room(struct tw_aux_output *output, struct tw_session *session,
			      const struct tw_buffer *buffer, size_t kept)
{
	struct tw_perf_session *perf = to_perf_session(session);

	if (kept || READ_ONCE(perf->no_room_next) != buffer->sequence)
		tw_cs_aux_sink_hole(output, session, TW_HOLE_NO_ROOM, buffer->length - kept);
	else
		tw_session_count_lost(session, buffer->length);
	if (output->aux)
		WRITE_ONCE(perf->no_room_next, buffer->sequence + 1);
	else
		WRITE_ONCE(perf->unmarked_loss, true);
}

/* Backlogs */

/*
 * Stock perf cannot join parts, so none takes the room that is left while the reader is about to make
 * more. But a task that exits fills it, for a reader who does not come back.
 */
static bool tw_backlog_can_wait(const struct tw_cs_aux *cs)
{
	return tw_reader_is_awake(&cs->reader) && !(current->flags & PF_EXITING);
}

/* Writes the next part, with the handle open. Returns false if its record was dropped. */
static bool tw_backlog_write_part(struct tw_backlog *backlog, struct tw_aux_output *output)
{
	const struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);
	struct tw_buffer *buffer = backlog->buffer;
	size_t size = min(buffer->length, tw_cs_aux_capacity(output));
	bool last = size == buffer->length;

	if (!last && tw_backlog_can_wait(cs))
		size = 0;
	tw_ring_copy(&cs->ring, output->handle.head, size, buffer);
	if (!tw_cs_aux_commit(output, backlog->session, buffer, size,
			      TW_MARK(last ? TW_MARK_LAST_PART : TW_MARK_PART, backlog->part++)))
		return false;
	buffer->start = (buffer->start + size) % buffer->size;
	buffer->length -= size;
	return true;
}

/* The first part has its record at once, so that a backlog that is never written shows as a loss. */
static noinline bool tw_backlog_begin(struct tw_aux_output *output, struct tw_session *session,
				      struct tw_buffer *buffer)
{
	static atomic_t last_piece;
	struct tw_backlog *backlog =
		&to_perf_session(session)->backlogs[buffer != session->buffers[0]];
	struct tw_recording *recording = to_tw_event(output->event)->recording;

	if (!recording || !tw_cs_aux_reader(output, recording))
		return false;
	backlog->session = session;
	backlog->buffer = buffer;
	backlog->part = (u32)atomic_inc_return(&last_piece) << TW_PART_BITS;
	if (!tw_backlog_write_part(backlog, output))
		return false;
	tw_buffer_keep(buffer);
	raw_spin_lock(&recording->lock);
	list_add_tail(&backlog->node, &recording->backlogs);
	raw_spin_unlock(&recording->lock);
	return true;
}

static void tw_backlog_end(struct tw_backlog *backlog)
{
	list_del(&backlog->node);
	if (backlog->buffer->length)
		tw_session_count_hole(backlog->session, backlog->buffer->length);
	tw_buffer_emptied(backlog->buffer);
}

/*
 * Writes what fits of the recording's backlogs. A task may never come back to the sink that left one,
 * so any CPU with formatted trace takes it. Returns true if this one should wait to write more.
 */
bool tw_cs_aux_write_backlogs(struct tw_aux_output *output, struct tw_slot *slot)
{
	struct tw_cs_aux *cs = tw_cs_aux_of(output->aux);
	struct tw_recording *recording = cs->recording;
	struct tw_backlog *backlog, *next;
	bool has_more;

	if (!tw_cs_aux_has_backlogs(cs) ||
	    (slot->path && tw_sink_has(tw_path_sink(slot->path), TW_SINK_RAW)))
		return false;
	if (slot->path)
		tw_cs_aux_write_id(output, slot);
	raw_spin_lock(&recording->lock);
	list_for_each_entry_safe(backlog, next, &recording->backlogs, node) {
		if (!tw_aux_reopen(output) || tw_cs_aux_has_late_sink(cs) ||
		    tw_reader_lacks_data_room(&cs->reader) ||
		    (backlog->buffer->length > tw_cs_aux_capacity(output) &&
		     tw_backlog_can_wait(cs)))
			break;
		if (tw_backlog_write_part(backlog, output) && backlog->buffer->length &&
		    backlog->part % BIT(TW_PART_BITS))
			break;
		tw_backlog_end(backlog);
	}
	has_more = !list_empty(&recording->backlogs);
	raw_spin_unlock(&recording->lock);
	return has_more;
}

/* For an event that closes, and so may free @session. */
void tw_cs_aux_drop_backlogs(struct tw_recording *recording, const struct tw_session *session)
{
	struct tw_backlog *backlog, *next;

	raw_spin_lock_irq(&recording->lock);
	list_for_each_entry_safe(backlog, next, &recording->backlogs, node)
		if (backlog->session == session)
			tw_backlog_end(backlog);
	raw_spin_unlock_irq(&recording->lock);
}

/* Pieces */

/* Returns false if it keeps the buffer as a backlog. */
static __always_inline bool tw_cs_aux_write_piece(struct tw_aux_output *output,
						  struct tw_session *session,
						  struct tw_buffer *buffer)
{
	/*
	 * A copy that comes out short has run out of room. A snapshot or a window leaves out only its
	 * oldest trace: the user asked for that, or the wrap has its own hole.
	 */
	bool short_is_loss = !buffer->is_window && output->aux &&
			     !tw_cs_aux_of(output->aux)->ring.overwrite;
	size_t size = 0;

	if (tw_cs_aux_open_for(output, buffer)) {
		if (short_is_loss && unlikely(buffer->length > tw_cs_aux_capacity(output)) &&
		    tw_backlog_begin(output, session, buffer))
			return false;
		size = output->open ? tw_cs_aux_place(output, buffer) : 0;
	}
	if (size && !tw_cs_aux_commit(output, session, buffer, size, 0))
		size = 0;
	if (size < buffer->length && (!size || short_is_loss))
		tw_cs_aux_no_room(output, session, buffer, size);
	return true;
}

/* Takes over a buffer that the session's sink has filled, and writes it between its holes. */
void tw_cs_aux_write_trace(struct tw_aux_output *output, struct tw_session *session,
			   struct tw_buffer *buffer)
{
	struct tw_perf_session *perf = to_perf_session(session);
	bool filled = buffer->filled;

	if (output->aux && READ_ONCE(perf->unmarked_loss) && xchg(&perf->unmarked_loss, false))
		tw_aux_hole(output, TW_HOLE_NO_ROOM);
	if (buffer->wrapped)
		tw_cs_aux_sink_hole(output, session, TW_HOLE_OVERRUN, 0);
	tw_aux_send_holes(output);

	if (tw_cs_aux_write_piece(output, session, buffer))
		tw_buffer_emptied(buffer);

	if (filled)
		tw_cs_aux_sink_hole(output, session, TW_HOLE_OVERRUN, 0);
	if (output->aux && READ_ONCE(session->failed) && xchg(&session->failed, false))
		tw_cs_aux_sink_hole(output, session, TW_HOLE_HARDWARE, 0);
}
