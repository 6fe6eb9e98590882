// SPDX-License-Identifier: GPL-2.0
#include <linux/tracewell/hole.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "live/pack/writer.h"

#define AUXTRACE_CS_ETM 3
/* Every perf since 5.13 reads it, and those that ignore HW_ID records take its trace IDs. */
#define METADATA_VERSION 1
#define MAGIC_ETMV3	 0x3030303030303030
#define MAGIC_ETMV4	 0x4040404040404040
#define MAGIC_ETE	 0x5050505050505050
#define HW_ID_PER_SINK	 BIT(56)
#define AUX_FLAG_RAW	 0x100
#define BARRIER		 0x7fffffff7fffffff

#define FEATURE_ARCH	 6
#define FEATURE_AUXTRACE 18

#define EVENT_ID    1
#define HEADER_SIZE 104
#define ATTR_SIZE   (sizeof(struct perf_event_attr) + 2 * sizeof(u64))
#define ATTR_OFFSET (HEADER_SIZE + sizeof(u64))
#define DATA_OFFSET (ATTR_OFFSET + ATTR_SIZE)

#define AUXTRACE_SIZE (6 * sizeof(u64))

#define put(out, type, ...)                                          \
	do {                                                         \
		const type items[] = { __VA_ARGS__ };                \
		text_add((out), (const char *)items, sizeof(items)); \
	} while (0)

static void put_string(struct text *out, const char *string)
{
	static const char zeros[sizeof(u64)];
	size_t len = strlen(string);

	text_add(out, string, len);
	text_add(out, zeros, sizeof(u64) - len % sizeof(u64));
}

/* Uses up @body. */
static void put_record(struct text *out, u32 type, u16 misc, struct text *body)
{
	put(out, struct perf_event_header,
	    { type, misc, sizeof(struct perf_event_header) + body->len });
	text_add(out, body->data, body->len);
	free(body->data);
	*body = (struct text){};
}

/* Adds a record with a time of 0, so that it applies from the start. */
static void put_kernel_record(struct text *out, u32 type, u16 misc, int cpu, struct text *body)
{
	put(body, int, UNKNOWN, UNKNOWN);
	put(body, u64, 0, cpu, EVENT_ID);
	put_record(out, type, misc, body);
}

void writer_add_comm(struct text *records, int pid, int tid, const char *name)
{
	struct text body = {};

	put(&body, int, pid, tid);
	put_string(&body, name);
	put_kernel_record(records, PERF_RECORD_COMM, 0, 0, &body);
}

/* It names no CPU, since the thread may not be on one. */
void writer_add_start(struct text *records, int pid, u64 time)
{
	struct text body = {};

	put(&body, int, pid, pid, pid, pid);
	put(&body, u64, time, (u32)UNKNOWN, EVENT_ID);
	put_record(records, PERF_RECORD_ITRACE_START, 0, &body);
}

void writer_add_mmap(struct text *records, int pid, const struct map_range *range, const char *path,
		     struct span build_id)
{
	u16 misc = pid == UNKNOWN ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	char id[sizeof(u32) + BUILD_ID_SIZE] = { (char)min(build_id.size, BUILD_ID_SIZE) };
	struct text body = {};

	if (build_id.size) {
		memcpy(id + sizeof(u32), build_id.data, id[0]);
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	}
	put(&body, int, pid, pid == UNKNOWN ? 0 : pid);
	put(&body, u64, range->start, range->end - range->start, range->offset);
	text_add(&body, id, sizeof(id));
	put(&body, u32, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	put_string(&body, path);
	put_kernel_record(records, PERF_RECORD_MMAP2, misc, 0, &body);
}

void writer_add_copy(struct text *records, const struct perf_event_header *record)
{
	text_add(records, (const char *)record, record->size - sizeof(u64));
	put(records, u64, EVENT_ID);
}

static void put_metadata(struct text *out, const struct capture *capture)
{
	const struct metadata *metadata = &capture->metadata;
	const struct clock *clock = &metadata->clock;
	struct text body = {};

	if (clock->mult) {
		put(&body, u64, clock->shift, clock->mult, clock->zero, clock->epoch, clock->mask);
		put(&body, u8, true, clock->mask != UINT64_MAX, 0, 0, 0, 0, 0, 0);
		put_record(out, RECORD_TIME_CONV, 0, &body);
	}

	put(&body, u64, AUXTRACE_CS_ETM, METADATA_VERSION,
	    (u64)metadata->pmu_type << 32 | metadata->units.len, !!capture->pid);
	vec_for_each(unit, &metadata->units) {
		bool is_ete = unit->protocol == PROTOCOL_ETE;

		if (unit->protocol < PROTOCOL_ETMV4) {
			put(&body, u64, MAGIC_ETMV3, unit->cpu, 4, unit->config, unit->trace_id,
			    unit->etmccer, unit->etmidr);
			continue;
		}
		put(&body, u64, is_ete ? MAGIC_ETE : MAGIC_ETMV4, unit->cpu, is_ete ? 9 : 8);
		/* The last is TRCAUTHSTATUS, which no decoder uses. */
		put(&body, u64, unit->config, unit->trace_id, unit->idr0, unit->idr1, unit->idr2,
		    unit->idr8, 0);
		if (is_ete)
			put(&body, u64, unit->devarch);
		put(&body, int64_t, unit->virtual_time && clock->mult ? 1 : UNKNOWN);
	}
	put_record(out, RECORD_AUXTRACE_INFO, 0, &body);

	vec_for_each(unit, &metadata->units) {
		put(&body, u64, HW_ID_PER_SINK | (u64)unit->sink << 8 | unit->trace_id);
		put_kernel_record(out, RECORD_HW_ID, 0, unit->cpu, &body);
	}
}

/* A sink that wraps loses the start. Raw trace gets a record of that hole instead. */
static bool needs_barrier(const struct capture *capture, const struct capture_buffer *buffer)
{
	return !capture->pid && !buffer->whole && !buffer->raw && !buffer->stops_when_full;
}

static u64 announced_size(const struct capture *capture, const struct capture_buffer *buffer)
{
	return buffer->trace.size + (needs_barrier(capture, buffer) ? 2 * sizeof(u64) : 0);
}

static u64 written_size(const struct capture *capture, const struct capture_buffer *buffer)
{
	return announced_size(capture, buffer) + -buffer->trace.size % sizeof(u64);
}

static void put_announcement(struct text *out, const struct capture *capture,
			     const struct capture_buffer *buffer)
{
	struct text body = {};

	if (!buffer->whole && buffer->raw) {
		put(&body, u64, buffer->offset, 0,
		    PERF_AUX_FLAG_COLLISION | (u64)TW_HOLE_OVERRUN << TW_HOLE_SHIFT | AUX_FLAG_RAW);
		put_kernel_record(out, PERF_RECORD_AUX, 0, buffer->cpu, &body);
	}
	put(&body, u64, buffer->offset, announced_size(capture, buffer),
	    buffer->raw	  ? AUX_FLAG_RAW :
	    buffer->whole ? 0 :
			    PERF_AUX_FLAG_TRUNCATED);
	put_kernel_record(out, PERF_RECORD_AUX, 0, buffer->cpu, &body);
}

/* A recording has one of ours at most. */
static int own_feature(const struct capture *capture)
{
	return capture->is_bare		? FEATURE_BARE_MEMORY :
	       capture->kernel_copy.len ? FEATURE_KERNEL_COPY :
					  0;
}

static void put_header(struct text *out, const struct capture *capture, u64 data_size)
{
	text_add(out, "PERFILE2", sizeof(u64));
	put(out, u64, HEADER_SIZE, ATTR_SIZE, ATTR_OFFSET, ATTR_SIZE, DATA_OFFSET, data_size, 0, 0);
	put(out, u64, BIT(FEATURE_OS_RELEASE) | BIT(FEATURE_ARCH) | BIT(FEATURE_AUXTRACE), 0, 0,
	    own_feature(capture) ? BIT(own_feature(capture) % 64) : 0);
	put(out, u64, EVENT_ID);
	put(out, struct perf_event_attr,
	    { .type = capture->metadata.pmu_type,
	      .size = sizeof(struct perf_event_attr),
	      .config = capture->options,
	      .sample_period = 1,
	      .sample_type = WRITER_SAMPLE_TYPE,
	      .inherit = !!capture->pid,
	      .exclude_kernel = !!capture->pid,
	      .exclude_guest = !!capture->pid,
	      .context_switch = capture->has_switches,
	      .sample_id_all = true });
	put(out, u64, HEADER_SIZE, sizeof(u64));
}

static u64 own_feature_size(const struct capture *capture)
{
	u64 size = capture->kernel_copy.len;

	vec_for_each(dump, &capture->dumps)
		size += 3 * sizeof(u64) + strlen(dump->name) + dump->bytes.size;
	return size;
}

/* perf finds the trace through the AUXTRACE index. Our own feature follows that. */
static void put_features(struct text *out, const struct capture *capture, u64 offset,
			 const struct text *index)
{
	struct utsname system = { .machine = "aarch64" };
	const u32 text_size = sizeof(u32) + sizeof(system.release);

	if (!capture->is_bare)
		uname(&system);
	offset += (own_feature(capture) ? 8 : 6) * sizeof(u64);
	put(out, u64, offset, text_size, offset + text_size, text_size, offset + 2UL * text_size,
	    index->len);
	if (own_feature(capture))
		put(out, u64, offset + 2UL * text_size + index->len, own_feature_size(capture));
	put(out, u32, sizeof(system.release));
	text_add(out, system.release, sizeof(system.release));
	put(out, u32, sizeof(system.machine));
	text_add(out, system.machine, sizeof(system.machine));
	text_add(out, index->data, index->len);
}

static void writer_drain(FILE *file, struct text *text)
{
	fwrite(text->data, text->len, 1, file);
	free(text->data);
}

static void write_buffer(FILE *file, const struct capture *capture,
			 const struct capture_buffer *buffer)
{
	struct text head = {}, body = {};

	put(&body, u64, written_size(capture, buffer), buffer->offset, 0);
	put(&body, int, buffer->cpu, capture->pid ?: UNKNOWN, buffer->cpu, 0);
	put_record(&head, RECORD_AUXTRACE, 0, &body);
	if (needs_barrier(capture, buffer))
		put(&head, u64, BARRIER, BARRIER);
	writer_drain(file, &head);
	fwrite(buffer->trace.data, buffer->trace.size, 1, file);
	fwrite(&(u64){ 0 }, -buffer->trace.size % sizeof(u64), 1, file);
}

void writer_write(FILE *file, const struct capture *capture, const struct text *records)
{
	struct text header = {}, data = {}, index = {}, features = {};
	u64 end;

	put_metadata(&data, capture);
	if (records->len)
		text_add(&data, records->data, records->len);
	vec_for_each(buffer, &capture->buffers)
		if (!capture->pid)
			put_announcement(&data, capture, buffer);
	end = DATA_OFFSET + data.len;
	put(&index, u64, capture->buffers.len);
	vec_for_each(buffer, &capture->buffers) {
		put(&index, u64, end, AUXTRACE_SIZE);
		end += AUXTRACE_SIZE + written_size(capture, buffer);
	}
	put_header(&header, capture, end - DATA_OFFSET);
	put_features(&features, capture, end, &index);
	free(index.data);

	writer_drain(file, &header);
	writer_drain(file, &data);
	vec_for_each(buffer, &capture->buffers)
		write_buffer(file, capture, buffer);
	writer_drain(file, &features);
	if (capture->kernel_copy.len)
		fwrite(capture->kernel_copy.data, capture->kernel_copy.len, 1, file);
	vec_for_each(dump, &capture->dumps) {
		fwrite((u64[]){ dump->address, strlen(dump->name), dump->bytes.size }, sizeof(u64),
		       3, file);
		fputs(dump->name, file);
		fwrite(dump->bytes.data, dump->bytes.size, 1, file);
	}
}
