// SPDX-License-Identifier: GPL-2.0
#include "base/scan.h"
#include "etm/job.h"
#include "live/pack/bare.h"
#include "packet/frame.h"

#define LAST_TRACE_ID 0x6f
#define PMU_TYPE      PERF_TYPE_MAX

enum unit_register {
	TRCCONFIGR,
	TRCIDR0,
	TRCIDR1,
	TRCIDR2,
	TRCIDR8,
	TRCTRACEIDR,
	TRCDEVARCH,
	ETMCR,
	ETMCCER,
	ETMIDR,
	ETMTRACEIDR,
};

static const char *const register_names[NR_UNIT_REGISTERS] = {
	"TRCCONFIGR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8",     "TRCTRACEIDR",
	"TRCDEVARCH", "ETMCR",	 "ETMCCER", "ETMIDR",  "ETMTRACEIDR",
};

bool bare_set_register(struct unit_registers *registers, const char *name, const char *value)
{
	const char *rest = value;
	u64 number;

	for (int i = 0; i < NR_UNIT_REGISTERS; i++) {
		if (!scan_is_word(name, register_names[i]))
			continue;
		if (!scan_number(&rest, UINT32_MAX, &number) || !scan_char(&rest, '\0'))
			return complain("%s takes 32 bits, as 0x4100f403, not '%s'",
					register_names[i], value);
		registers->values[i] = number;
		registers->given |= BIT(i);
	}
	return true;
}

bool bare_parse_registers(struct unit_registers *registers, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *value;
	bool ok = true;

	while (ok && (value = strsep(&rest, ","))) {
		const char *name = strsep(&value, "=");

		ok = value ? bare_set_register(registers, name, value) :
			     complain("--registers takes NAME=VALUE, joined by commas, not '%s'",
				      name);
	}
	free(copy);
	return ok;
}

bool bare_add_buffer(struct capture *capture, const char *name, struct span trace, bool raw,
		     const u64 *oldest)
{
	if (trace.size > MAX_BARE_BUFFER)
		return complain("%s has 2 GiB or more; cut it into several", name);
	if (span_starts_with(trace, "PERFILE2"))
		return complain("%s is a perf.data file already", name);
	if (oldest && (*oldest >= trace.size || (!raw && *oldest % FRAME_SIZE)))
		return complain("--wrapped-at takes the offset of a %s in %s, below %zu",
				raw ? "byte" : "frame", name, trace.size);
	if (!raw && trace.size % FRAME_SIZE)
		return complain("%s is not whole frames of %d bytes; it is cut short, or raw", name,
				FRAME_SIZE);
	if (oldest) {
		struct text turned = {};

		text_add(&turned, (const char *)trace.data + *oldest, trace.size - *oldest);
		text_add(&turned, (const char *)trace.data, *oldest);
		trace.data = (const u8 *)turned.data;
	}
	*vec_push(&capture->buffers) =
		(struct capture_buffer){ trace, (int)capture->metadata.units.len, raw, !oldest };
	return true;
}

bool bare_add_unit(struct capture *capture, const char *name,
		   const struct unit_registers *registers)
{
	const u32 *values = registers->values;
	const bool is_etmv3 = registers->given & BIT(ETMIDR);
	const bool raw = capture->buffers.at[capture->buffers.len - 1].raw;
	struct metadata *metadata = &capture->metadata;
	enum unit_register id = is_etmv3 ? ETMTRACEIDR : TRCTRACEIDR;
	struct trace_unit unit = {
		.cpu = (int)metadata->units.len,
		.config = values[is_etmv3 ? ETMCR : TRCCONFIGR],
		.idr0 = values[TRCIDR0],
		.idr1 = values[TRCIDR1],
		.idr2 = values[TRCIDR2],
		.idr8 = values[TRCIDR8],
		.devarch = values[TRCDEVARCH],
		.etmccer = values[ETMCCER],
		.etmidr = values[ETMIDR],
		.trace_id = raw ? RAW_ID : bits(values[id], 6, 0),
		.sink = capture->buffers.len,
	};

	for (enum unit_register i = is_etmv3 ? ETMCR : TRCCONFIGR; i < id + !raw; i++)
		if (!(registers->given & BIT(i)))
			return complain(
				"%s lacks %s%s", name, register_names[i],
				i == id ? "; trace that has no frames, as a TRBE's, needs --raw" :
					  "");
	if (!unit.trace_id || unit.trace_id > LAST_TRACE_ID)
		return complain("%s has the reserved trace ID %#x", name, unit.trace_id);
	vec_for_each(other, &metadata->units) {
		if (other->sink == unit.sink && other->trace_id == unit.trace_id)
			return complain("%s cannot be told from another source in its buffer",
					name);
		if ((other->protocol < PROTOCOL_ETMV4) != is_etmv3)
			return complain("one recording cannot hold both ETMv4 and older trace");
	}
	if (unit.cpu == MAX_CPUS)
		return complain("there are over %d trace sources", MAX_CPUS);
	if (!is_etmv3)
		metadata_identify(&unit);
	*vec_push(&metadata->units) = unit;
	metadata->unit_of_cpu[unit.cpu] = metadata->units.len;
	return true;
}

struct sync_search {
	struct job_reader reader;
	u8 zeros[NR_IDS];
};

/* Each protocol's sync is 0x80 after at least five zeros. */
static void sync_search_on_bytes(void *context, u8 id, struct span bytes)
{
	struct sync_search *search = context;

	for (size_t i = 0; i < bytes.size; i++) {
		search->reader.done |= bytes.data[i] == 0x80 && search->zeros[id] == 5;
		search->zeros[id] = bytes.data[i] ? 0 : min(search->zeros[id] + 1, 5);
	}
}

/* With wrong trace IDs, or the wrong idea of its framing, a buffer has none. */
static bool buffer_has_sync(const struct capture *capture, const struct capture_buffer *buffer)
{
	struct fragment fragment = { .raw = buffer->raw };
	struct job job = { &fragment, buffer->trace.data, .size = buffer->trace.size };
	struct sync_search search = { { .context = &search, .bytes = sync_search_on_bytes } };

	vec_for_each(unit, &capture->metadata.units)
		if (unit->sink == capture->metadata.units.at[buffer->cpu].sink)
			search.reader.ids |= id_bit(unit->trace_id);
	job_read_bytes(&job, &search.reader);
	return search.reader.done;
}

static int dumps_by_address(const void *left, const void *right)
{
	const struct memory_dump *a = left, *b = right;

	return compare(a->address, b->address)		     ?:
		       compare(b->bytes.size, a->bytes.size) ?:
							       strcmp(a->name, b->name);
}

/* Each core usually lists the same ones. */
static bool merge_dumps(struct capture *capture)
{
	struct memory_dump *last = NULL;
	size_t kept = 0;

	vec_sort(&capture->dumps, dumps_by_address);
	vec_for_each(dump, &capture->dumps) {
		u64 offset = last ? dump->address - last->address : 0;
		size_t shared = last && offset < last->bytes.size ?
					min(last->bytes.size - offset, dump->bytes.size) :
					0;

		if (shared && last->bytes.data + offset != dump->bytes.data &&
		    memcmp(last->bytes.data + offset, dump->bytes.data, shared))
			return complain(
				"%s and %s differ at the addresses that they share, from %#" PRIx64
				"; keep the one that ran",
				last->name, dump->name, dump->address);
		if (shared < dump->bytes.size) {
			last = &capture->dumps.at[kept++];
			*last = *dump;
		}
	}
	capture->dumps.len = kept;
	return true;
}

bool bare_finish(struct capture *capture)
{
	bool has_sync = false;
	size_t kept = 0;

	vec_for_each(buffer, &capture->buffers) {
		has_sync = has_sync || buffer_has_sync(capture, buffer);
		if (buffer->trace.size)
			capture->buffers.at[kept++] = *buffer;
	}
	capture->buffers.len = kept;
	if (!kept)
		return complain("the trace is empty");
	if (!has_sync)
		return complain(
			"no source has a sync point in the trace; check the trace IDs, and whether it has frames or is raw");
	capture->is_bare = true;
	capture->metadata.kind = TRACE_ETM;
	capture->metadata.pmu_type = PMU_TYPE;
	return merge_dumps(capture);
}
