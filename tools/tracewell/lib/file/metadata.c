// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "file/metadata.h"

#define AUXTRACE_CS_ETM	 3
#define AUXTRACE_ARM_SPE 4

#define MAGIC_ETMV3 0x3030303030303030
#define MAGIC_ETMV4 0x4040404040404040
#define MAGIC_ETE   0x5050505050505050
#define MAGIC_SPE   0x1010101010101010

#define ETMCR_CONTEXT_ID  (BIT(14) | BIT(15))
#define DEVARCH_PRESENT	  BIT(20)
#define DEVARCH_ETE	  0x47705a13
#define TS_SOURCE_VIRTUAL 1
#define NEWEST_VERSION	  2

static struct trace_unit *add_unit(struct metadata *metadata, u64 cpu)
{
	struct trace_unit *unit;

	if (cpu >= MAX_CPUS || metadata->unit_of_cpu[cpu])
		return NULL;
	unit = vec_push(&metadata->units);
	unit->cpu = (int)cpu;
	metadata->unit_of_cpu[cpu] = metadata->units.len;
	return unit;
}

static struct span take_words(struct span *body, u64 count)
{
	return span_take(body, min(count, UINT16_MAX) * sizeof(u64));
}

/*
 * The registers decide, and not the block's label: simpleperf labels as ETE any unit that has a
 * TRCDEVARCH, and a perf that knows no ETE labels that as ETMv4.
 */
void metadata_identify(struct trace_unit *unit)
{
	/* With this major version, TRCIDR1 refers to TRCDEVARCH. */
	if (!(unit->devarch & DEVARCH_PRESENT) && bits(unit->idr1, 11, 8) == 0xf)
		unit->devarch = DEVARCH_ETE;
	unit->protocol = bits(unit->devarch, 15, 0) == bits(DEVARCH_ETE, 15, 0) ? PROTOCOL_ETE :
										  PROTOCOL_ETMV4;
}

static bool read_etm_unit(struct metadata *metadata, struct span *body)
{
	u64 magic = span_u64(body);
	struct trace_unit *unit = add_unit(metadata, span_u64(body));
	u64 count = metadata->version ? span_u64(body) : magic == MAGIC_ETMV3 ? 4 : 7;
	struct span words = take_words(body, count);

	if (!unit)
		return false;
	unit->config = span_u64(&words);
	unit->trace_id = bits(span_u64(&words), 6, 0);
	if (magic == MAGIC_ETMV3) {
		unit->etmccer = span_u64(&words);
		unit->etmidr = span_u64(&words);
		unit->protocol = bits(unit->etmidr, 9, 8) == 3 ? PROTOCOL_PTM : PROTOCOL_ETMV3;
		return !words.overrun;
	}

	unit->idr0 = span_u64(&words);
	unit->idr1 = span_u64(&words);
	unit->idr2 = span_u64(&words);
	unit->idr8 = span_u64(&words);
	span_u64(&words); /* TRCAUTHSTATUS */
	if (magic == MAGIC_ETE)
		unit->devarch = span_u64(&words);
	if (words.size)
		unit->virtual_time = span_u64(&words) == TS_SOURCE_VIRTUAL;
	metadata_identify(unit);
	return !words.overrun && (magic == MAGIC_ETMV4 || magic == MAGIC_ETE);
}

/* If not, the VMID comes from VTTBR_EL2, and identifies a guest and not a thread. */
static bool vmid_is_contextidr(const struct trace_unit *unit)
{
	enum {
		NEVER,
		IF_ASKED,
		ALWAYS
	} option = bits(unit->idr2, 30, 29);

	return option == ALWAYS || (option == IF_ASKED && unit->config & TRCCONFIGR_VMIDOPT);
}

static enum thread_register thread_register(const struct trace_unit *unit)
{
	if (unit->protocol < PROTOCOL_ETMV4)
		return unit->config & ETMCR_CONTEXT_ID ? THREAD_IN_CONTEXT_ID : THREAD_UNTRACED;
	if (unit->config & TRCCONFIGR_VMID && vmid_is_contextidr(unit))
		return THREAD_IN_VMID;
	return unit->config & TRCCONFIGR_CID ? THREAD_IN_CONTEXT_ID : THREAD_UNTRACED;
}

static bool read_etm(struct metadata *metadata, struct span body)
{
	u32 nr_cpus = span_u32(&body);

	metadata->pmu_type = span_u32(&body);
	span_u64(&body); /* snapshot mode, which each AUX record also tells */
	while (nr_cpus--)
		if (!read_etm_unit(metadata, &body))
			return false;
	vec_for_each(unit, &metadata->units)
		if ((unit->protocol < PROTOCOL_ETMV4) !=
		    (metadata->units.at->protocol < PROTOCOL_ETMV4))
			return false;
	if (metadata->units.len)
		metadata->thread_register = thread_register(metadata->units.at);
	return metadata->units.len;
}

static bool read_spe(struct metadata *metadata, struct span body)
{
	struct span header = take_words(&body, span_u64(&body) - 2);
	u64 nr_cpus;

	metadata->pmu_type = span_u64(&header);
	nr_cpus = span_u64(&header);
	while (nr_cpus--) {
		u64 magic = span_u64(&body);
		struct trace_unit *unit = add_unit(metadata, span_u64(&body));
		struct span words = take_words(&body, span_u64(&body));

		if (magic != MAGIC_SPE || !unit)
			return false;
		unit->midr = span_u64(&words);
	}
	return !body.overrun && !header.overrun;
}

bool metadata_read_info(struct metadata *metadata, struct span body)
{
	u32 type = span_u64(&body);
	u64 version;

	if (metadata->kind != TRACE_NONE)
		return true;
	if (type != AUXTRACE_CS_ETM && type != AUXTRACE_ARM_SPE) {
		metadata->kind = TRACE_FOREIGN;
		return true;
	}
	metadata->kind = type == AUXTRACE_CS_ETM ? TRACE_ETM : TRACE_SPE;

	/* SPE's first version has no number, and is known by its size. */
	if (metadata->kind == TRACE_SPE && body.size == 2 * sizeof(u64)) {
		metadata->version = 1;
		metadata->pmu_type = span_u64(&body);
		return true;
	}
	version = span_u64(&body);
	if (version > NEWEST_VERSION)
		return complain("trace metadata version %" PRIu64 " is newer than this tool's %d",
				version, NEWEST_VERSION);
	metadata->version = version;
	if (metadata->kind == TRACE_ETM ? read_etm(metadata, body) : read_spe(metadata, body))
		return true;
	return complain("the trace metadata is corrupt, or names a CPU above %d", MAX_CPUS - 1);
}

void metadata_announce(struct metadata *metadata, struct announcement id, u32 aux_records)
{
	struct trace_unit *unit = metadata_unit(metadata, id.cpu);

	if (!unit)
		return;
	metadata->ids_announced = true;
	if (!unit->announced)
		unit->first_record = aux_records;
	unit->announced = true;
	unit->trace_id = id.trace_id;
	unit->sink = id.sink;
}

bool metadata_read_hw_id(struct metadata *metadata, int cpu, u64 hw_id, u32 aux_records)
{
	int major = (int)bits(hw_id, 63, 60);

	if (major)
		return complain("trace ID records of version %d are newer than this tool", major);
	metadata_announce(metadata, announced_by_hw_id(cpu, hw_id), aux_records);
	return true;
}

bool metadata_move_threads_to_vmid(struct metadata *metadata)
{
	struct trace_unit moved = *metadata->units.at;

	moved.config |= TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT;
	if (thread_register(&moved) != THREAD_IN_VMID)
		return false;
	vec_for_each(unit, &metadata->units)
		unit->config |= TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT;
	metadata->thread_register = THREAD_IN_VMID;
	return true;
}

void metadata_read_clock(struct metadata *metadata, struct span body)
{
	struct clock clock;
	bool has_zero = true, wraps = false;

	clock.shift = span_u64(&body);
	clock.mult = span_u64(&body);
	clock.zero = span_u64(&body);
	clock.epoch = span_u64(&body);
	clock.mask = span_u64(&body);
	if (body.size) {
		has_zero = span_number(&body, 1);
		wraps = span_number(&body, 1);
	}
	if (!wraps)
		clock.mask = UINT64_MAX;
	if (has_zero && clock.shift < 64)
		metadata->clock = clock;
}
