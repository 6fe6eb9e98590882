// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "etm/job.h"
#include "file/input.h"
#include "live/pack/crash.h"
#include "live/pack/kernel-copy.h"
#include "live/pack/maps.h"
#include "live/pack/seam.h"
#include "live/pack/unit.h"
#include "live/sysfs.h"

#define DEVICE		  "/dev/" TW_CRASH_DEVICE
#define TO_DISMISS	  "write dismiss to " RECORDER_FILES "/crash"
#define CLOCK_SHIFT	  22
#define NAME_OF(f)	  #f
#define EXPANDED(f)	  NAME_OF(f)
#define FIELD_TEXT(field) span_strdup((struct span){ (const u8 *)(field), sizeof(field) })

struct crash_reader {
	struct span memory, later; /* two readings of it; the second only if it is needed */
	const struct tw_crash *crash;
	const struct tw_crash_source *sources;
	const struct tw_crash_ring *rings;
	struct capture *capture;
	struct text *records;
	bool complete;
};

static bool crash_is_waiting(void)
{
	static const char *const reasons[][2] = {
		{ "none",
		  "no crash is waiting: the last one has been read or dismissed, the last boot ended in order, or the recorder was not running then" },
		{ "blank",
		  "no crash is waiting: the flight recorder's memory holds nothing of an earlier boot. It has lost power, or firmware has used it, or reserve_mem has put it elsewhere; with UEFI, try reserve_mem=16M:2G:tracewell" },
		{ "moved",
		  "the flight recorder's memory has moved, or changed its size, since the last boot, so its trace is lost; keep the kernel's arguments, and boot with nokaslr or name a region in the device tree" },
		{ "damaged",
		  "the flight recorder's memory is damaged: its description fails its checksum, so its trace is lost; the reset or the firmware may not keep that memory" },
	};
	scoped_string found = file_first_line(RECORDER_FILES "/crash");

	if (!found)
		return complain(
			"the flight recorder has no memory; load tracewell-coresight in a kernel that was booted with reserve_mem=16M:64K:tracewell");
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (!strcmp(found, reasons[i][0]))
			return complain("%s", reasons[i][1]);
	return true;
}

static bool crash_read_memory(struct span *memory)
{
	int fd = open(DEVICE, O_RDONLY);
	bool ok = fd >= 0 && input_spool(fd, memory);

	if (fd < 0)
		complain("cannot open " DEVICE ": %s%s", strerror(errno),
			 errno == EACCES || errno == EPERM ?
				 "; it is for root alone, in a kernel that is not locked down" :
				 "");
	else
		close(fd);
	return ok;
}

static bool has_crc(struct span bytes, u32 crc)
{
	return !bytes.overrun && crc32_z(0, bytes.data, bytes.size) == crc;
}

static bool crash_read_description(struct crash_reader *reader)
{
	const size_t checked = offsetof(struct tw_crash, length);
	struct span rest = reader->memory;
	const struct tw_crash *crash = (const void *)span_take(&rest, sizeof(*crash)).data;

	reader->crash = crash;
	if (rest.overrun || crash->magic != TW_CRASH_MAGIC ||
	    !has_crc(span_slice(reader->memory, checked, crash->length - checked), crash->crc))
		return complain(
			"the flight recorder's memory is damaged: its description fails its checksum");
	if (crash->version != TW_CRASH_VERSION)
		return complain(
			"the crash was saved by another release of Tracewell; read it with that, or " TO_DISMISS);
	reader->sources =
		(const void *)span_take(&rest, crash->nr_sources * sizeof(*reader->sources)).data;
	reader->rings =
		(const void *)span_take(&rest, crash->nr_rings * sizeof(*reader->rings)).data;
	return (!rest.overrun && crash->nr_sources <= MAX_CPUS &&
		crash->nr_rings <= crash->nr_sources) ||
	       complain("the flight recorder's memory is damaged: its description is too long");
}

static bool crash_is_of_this_kernel(const struct tw_crash *crash, const struct build_id *own_id,
				    size_t size)
{
	scoped_string release = FIELD_TEXT(crash->release);
	scoped_string build = FIELD_TEXT(crash->build);
	scoped_string id = FIELD_TEXT(crash->build_id);
	scoped_string name = xasprintf("%s %s, build ID %s", release, build, *id ? id : "unknown");
	scoped_string shown = text_escape(name);
	char text[BUILD_ID_TEXT_SIZE];
	struct utsname own = {};

	uname(&own);
	/* The kernel pads a shorter ID with zeros. */
	if (!strcmp(release, own.release) && !strcmp(build, own.version) &&
	    (!*id || starts_with(id, build_id_text(own_id, size, text))))
		return true;
	return complain("the crash is of another kernel: %s; boot that to read it, or " TO_DISMISS,
			shown);
}

static bool crash_add_source(struct crash_reader *reader, const struct tw_crash_source *source)
{
	struct metadata *metadata = &reader->capture->metadata;
	scoped_string comm = FIELD_TEXT(source->comm);
	struct trace_unit unit = {
		.cpu = (int)source->cpu,
		.config = unit_config_for(source->options),
		.idr0 = source->id.idr0,
		.idr1 = source->id.idr1,
		.idr2 = source->id.idr2,
		.idr8 = source->id.idr8,
		.devarch = source->id.devarch,
		.trace_id = source->trace_id,
		.sink = source->ring + 1,
	};

	if (source->cpu >= MAX_CPUS || source->trace_id >= NR_IDS ||
	    source->ring >= reader->crash->nr_rings)
		return complain(
			"the flight recorder's memory is damaged: it lists an impossible source");
	unit_set_kind(&unit, source->id.ts_source);
	*vec_push(&metadata->units) = unit;
	metadata->unit_of_cpu[unit.cpu] = metadata->units.len;
	reader->capture->options &= source->options;
	if (*comm && source->tid)
		writer_add_comm(reader->records, source->pid, source->tid, comm);
	return true;
}

static struct span ring_unroll(struct span ring, struct ring_part part)
{
	size_t older = min(part.length, ring.size - part.start);
	u8 *trace = xmalloc(part.length);

	memcpy(trace, ring.data + part.start, older);
	memcpy(trace + older, ring.data, part.length - older);
	return (struct span){ trace, part.length };
}

/* A reset need not stop a sink, and one that runs on fills its ring with the new boot's trace. */
static bool ring_is_still(struct crash_reader *reader, const struct tw_crash_ring *ring,
			  struct span bytes)
{
	struct span later;

	if (!reader->later.size && !crash_read_memory(&reader->later))
		return false;
	later = span_slice(reader->later, ring->offset, ring->size);
	return !later.overrun && !memcmp(later.data, bytes.data, bytes.size);
}

/* Returns why the ring is left out, or NULL. */
static const char *crash_read_ring(struct crash_reader *reader, const struct tw_crash_ring *ring,
				   struct capture_buffer *buffer)
{
	struct span bytes = span_slice(reader->memory, ring->offset, ring->size);
	struct ring_part part = { ring->start, ring->length };

	if (bytes.overrun || part.start >= bytes.size || part.length > bytes.size)
		return "is damaged: it lies outside its place";
	if (!(ring->flags & TW_CRASH_SAVED)) {
		if (!ring_is_still(reader, ring, bytes))
			return "is still being overwritten by its sink";
		if (!seam_find(&part, &reader->capture->metadata, buffer->cpu, bytes, buffer->raw))
			return "has wrapped, and no timestamps tell where; they may not be running";
	}
	buffer->trace = ring_unroll(bytes, part);
	if (has_crc(span_slice(buffer->trace, part.length - ring->checked, ring->checked),
		    ring->crc))
		return NULL;
	return "is damaged: its trace fails its checksum";
}

static void crash_add_ring(struct crash_reader *reader, const struct tw_crash_ring *ring, int cpu)
{
	struct capture_buffer buffer = { .cpu = cpu,
					 .raw = ring->flags & TW_CRASH_RAW,
					 .whole = ring->flags & TW_CRASH_WHOLE };
	scoped_string name = FIELD_TEXT(ring->sink);
	scoped_string sink = text_escape(name);
	const char *fault;

	if (!(ring->flags & (TW_CRASH_SAVED | TW_CRASH_DIRECT))) {
		complain(
			"%s was not stopped in time, and its trace was not in memory that outlasts a reset",
			sink);
		return;
	}
	fault = crash_read_ring(reader, ring, &buffer);
	if (fault) {
		reader->complete = complain("the memory of %s %s. It is left out", sink, fault);
		return;
	}
	if (!(ring->flags & TW_CRASH_SAVED))
		complain(
			"%s was not stopped in time, so the last few KiB of its trace may be missing",
			sink);
	if (buffer.trace.size)
		*vec_push(&reader->capture->buffers) = buffer;
}

static bool crash_add_trace(struct crash_reader *reader)
{
	const struct tw_crash *crash = reader->crash;
	struct metadata *metadata = &reader->capture->metadata;

	metadata->kind = TRACE_ETM;
	metadata->pmu_type = PERF_TYPE_MAX;
	/* The times are then those of the crashed kernel's log. */
	if (crash->frequency) {
		metadata->clock =
			(struct clock){ CLOCK_SHIFT,
					((u64)NANOSECONDS << CLOCK_SHIFT) / crash->frequency,
					.mask = UINT64_MAX };
		metadata->clock.zero = crash->nanoseconds -
				       clock_time(&metadata->clock, crash->counter);
	}
	reader->capture->options = UINT64_MAX;
	for (u32 i = 0; i < crash->nr_sources; i++)
		if (!crash_add_source(reader, &reader->sources[i]))
			return false;
	for (u32 ring = 0, i = 0; i < crash->nr_sources; i++)
		if (reader->sources[i].ring == ring)
			crash_add_ring(reader, &reader->rings[ring++], (int)reader->sources[i].cpu);
	return reader->capture->buffers.len ||
	       complain("no trace of the crash is left; to let the recorder go on, " TO_DISMISS);
}

static void crash_add_module(struct crash_reader *reader, struct kernel_copy *copy,
			     const struct tw_crash_module *module, struct span saved)
{
	scoped_string name = FIELD_TEXT(module->name);
	scoped_string bracketed = concat("[", name, "]", NULL);
	struct span code = span_take(&saved, module->size);

	writer_add_mmap(reader->records, UNKNOWN,
			&(struct map_range){ module->address, module->address + module->size },
			bracketed, (struct span){});
	if (!code.overrun)
		kernel_copy_module(copy, (struct memory_dump){ name, module->address, code },
				   saved);
}

static void crash_add_modules(struct crash_reader *reader, struct kernel_copy *copy)
{
	const size_t unchecked = offsetof(struct tw_crash_module, address);
	struct span rest = span_slice(reader->memory, reader->crash->modules_offset,
				      reader->crash->modules_size);
	struct tw_crash_module module;

	while (rest.size >= sizeof(module)) {
		memcpy(&module, rest.data, sizeof(module));
		if (!has_crc(span_slice(rest, unchecked, sizeof(module) - unchecked + module.saved),
			     module.crc)) {
			reader->complete = complain(
				"the memory of a module is damaged: it fails its checksum. It and all older modules are left out");
			return;
		}
		if (!module.freed)
			crash_add_module(reader, copy, &module,
					 span_slice(rest, sizeof(module), module.saved));
		span_take(&rest, sizeof(module) + module.saved +
					 -module.saved % _Alignof(struct tw_crash_module));
	}
}

static void crash_tell(const struct tw_crash *crash)
{
	scoped_string line = FIELD_TEXT(crash->message);
	scoped_string shown = NULL;

	line[strcspn(line, "\n")] = '\0';
	shown = text_escape(line);
	if (crash->state == TW_CRASH_STOPPED)
		complain("CPU %u stopped the trace at: %s", crash->cpu, shown);
	else
		complain("the machine was reset with no notice, as by a watchdog");
}

bool crash_read(struct capture *capture, struct text *records, bool *complete)
{
	/* It lasts until the process exits. */
	static struct kernel_copy copy;
	struct crash_reader reader = { .capture = capture, .records = records, .complete = true };
	struct build_id id;
	size_t id_size = pack_read_build_id(KERNEL_NOTES, &id);
	bool has_image;
	u64 slide;

	if (!crash_is_waiting() || !crash_read_memory(&reader.memory) ||
	    !crash_read_description(&reader) ||
	    !crash_is_of_this_kernel(reader.crash, &id, id_size))
		return false;
	crash_tell(reader.crash);
	if (!crash_add_trace(&reader) ||
	    !kernel_copy_symbols(&copy, EXPANDED(TW_CRASH_ANCHOR), reader.crash->anchor, &slide))
		return false;
	writer_add_mmap(records, UNKNOWN, &copy.image, KERNEL_MAP_NAME,
			(struct span){ id.bytes, id_size });
	has_image = kernel_copy_image(&copy, slide);
	crash_add_modules(&reader, &copy);
	if (has_image)
		kernel_copy_finish(&copy, &capture->kernel_copy);
	*complete = reader.complete && has_image;
	return true;
}

bool crash_dismiss(void)
{
	FILE *file = fopen(RECORDER_FILES "/crash", "w");

	return (file && (fputs("dismiss", file), !fclose(file))) ||
	       complain("cannot dismiss the crash: %s", strerror(errno));
}
