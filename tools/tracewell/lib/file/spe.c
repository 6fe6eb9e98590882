// SPDX-License-Identifier: GPL-2.0
#include "file/spe.h"

/* Packet headers. Bits 5 and 4 give the size of the payload. */
#define HEADER_PADDING	 0x00
#define HEADER_END	 0x01
#define HEADER_TIMESTAMP 0x71
#define EXTENSION(index) (0x20 | (index))
#define EVENTS(size)	 (0x42 | (size) << 4)
#define SOURCE(size)	 (0x43 | (size) << 4)
#define OPERATION(class) (0x48 | (class))
#define CONTEXT(index)	 (0x64 | (index))
#define COUNTER(index)	 (0x98 | (index))
#define ADDRESS(index)	 (0xb0 | (index))

#define LONGEST_RECORD KIB(2)

const char *const spe_op_names[NR_OPS] = {
	[OP_LOAD] = "load",
	[OP_STORE] = "store",
	[OP_BRANCH] = "branch",
	[OP_OTHER] = "other",
	[OP_GP] = "gp",
	[OP_SIMD] = "simd",
	[OP_UNSPEC] = "unspec",
	[OP_NV_SYSREG] = "nv-sysreg",
	[OP_MTE_TAG] = "mte-tag",
	[OP_MEMCPY] = "memcpy",
	[OP_MEMSET] = "memset",
	[OP_ATOMIC] = "atomic",
	[OP_EXCLUSIVE] = "exclusive",
	[OP_ACQREL] = "acqrel",
	[OP_SVE] = "sve",
	[OP_SME] = "sme",
	[OP_FP] = "fp",
	[OP_PRED] = "pred",
	[OP_GATHER] = "gather",
	[OP_COND] = "cond",
	[OP_INDIRECT] = "indirect",
	[OP_CALL] = "call",
	[OP_RETURN] = "return",
	[OP_GCS] = "gcs",
	[OP_COMMON] = "common",
};

const char *const spe_event_names[NR_EVENTS] = {
	"exception",
	"retired",
	"l1d-access",
	"l1d-refill",
	"tlb-access",
	"tlb-walk",
	"not-taken",
	"mispredicted",
	"llc-access",
	"llc-miss",
	"remote",
	"misaligned",
	NULL,
	NULL,
	NULL,
	NULL,
	"transactional",
	"partial-pred",
	"empty-pred",
	"l2d-access",
	"l2d-miss",
	"modified",
	"recently-fetched",
	"snooped",
	"streaming-sve",
	"shared-sme",
};

static u32 op_if(u8 payload, int bit, enum spe_op op)
{
	return (payload >> bit & 1U) << op;
}

static u32 other_details(u8 payload)
{
	if ((payload & 0xf8) == 0x00)
		return op_if(payload, 0, OP_COND) | op_if(payload, 1, OP_FP) |
		       op_if(payload, 2, OP_SIMD);
	if ((payload & 0x89) == 0x08)
		return BIT(OP_SVE) | op_if(payload, 1, OP_FP) | op_if(payload, 2, OP_PRED);
	if ((payload & 0x89) == 0x88)
		return BIT(OP_SME) | op_if(payload, 1, OP_FP);
	return 0;
}

static u32 access_details(u8 payload)
{
	if ((payload & 0xe2) == 0x02)
		return op_if(payload, 2, OP_ATOMIC) | op_if(payload, 2, OP_LOAD) |
		       op_if(payload, 2, OP_STORE) | op_if(payload, 3, OP_EXCLUSIVE) |
		       op_if(payload, 4, OP_ACQREL);
	if ((payload & 0x0a) == 0x08)
		return BIT(OP_SVE) | op_if(payload, 2, OP_PRED) | op_if(payload, 7, OP_GATHER);
	if ((payload & 0xfa) == 0x40)
		return BIT(OP_GCS) | op_if(payload, 2, OP_COMMON);
	if (payload == 0x25)
		return BIT(OP_MEMSET);
	switch (payload & 0xfe) {
	case 0x00:
		return BIT(OP_GP);
	case 0x04:
		return BIT(OP_SIMD);
	case 0x10:
		return BIT(OP_UNSPEC);
	case 0x14:
		return BIT(OP_MTE_TAG);
	case 0x20:
		return BIT(OP_MEMCPY);
	case 0x30:
		return BIT(OP_NV_SYSREG);
	default:
		return 0;
	}
}

static u32 spe_operation(int class, u8 payload)
{
	static const u32 linkage[4] = { 0, BIT(OP_CALL), BIT(OP_RETURN) };

	if (class == 0)
		return BIT(OP_OTHER) | other_details(payload);
	if (class == 1)
		return BIT(payload & 1 ? OP_STORE : OP_LOAD) | access_details(payload);
	return BIT(OP_BRANCH) | op_if(payload, 0, OP_COND) | op_if(payload, 1, OP_INDIRECT) |
	       op_if(payload, 2, OP_GCS) | linkage[bits(payload, 4, 3)];
}

/* Passes over the zeros at the front of @data. */
static inline void skip_padding(struct span *data)
{
	while (data->size >= sizeof(u64) && !load_le(data->data, sizeof(u64)))
		span_take(data, sizeof(u64));
	while (data->size && *data->data == HEADER_PADDING)
		span_take(data, 1);
}

static size_t payload_size(u8 header)
{
	return 1 << bits(header, 5, 4);
}

/* Handles an extended header. Those with a non-zero index are vendor-defined, and are skipped. */
static bool take_extension(struct span *data, u8 first)
{
	u8 second = *data->data;

	if (second != HEADER_PADDING && (second & ~7) != ADDRESS(0) && (second & ~7) != COUNTER(0))
		return false;
	if (second != HEADER_PADDING && first & 3)
		span_take(data, 1 + payload_size(second));
	return true;
}

/* The top byte of an address payload holds a tag or attributes. */
static inline void spe_set(struct spe_record *record, enum spe_field field, u64 payload)
{
	if (field == SPE_PADDR)
		payload = bits(payload, 55, 0);
	else if (field <= SPE_PREVIOUS_TARGET)
		payload = sign_extend(payload, 55);
	record->field[field] = payload;
	record->present |= BIT(field);
}

/*
 * Each header has a case of its own so that its size is a constant. The CPU can then start on the
 * next packet before it has loaded this one.
 */
#define PACKET(header, field)                                                    \
	case header:                                                             \
		spe_set(record, field, span_number(data, payload_size(header))); \
		break

/* Returns SPE_RECORD if it came to the end of one. */
static enum spe_result take_packets(struct span *data, struct spe_record *record)
{
	while (data->size) {
		struct span packet = *data;
		u8 header = span_number(data, 1);
		u64 payload;

		switch (header) {
			PACKET(ADDRESS(1), SPE_TARGET);
			PACKET(ADDRESS(2), SPE_VADDR);
			PACKET(ADDRESS(3), SPE_PADDR);
			PACKET(ADDRESS(4), SPE_PREVIOUS_TARGET);
			PACKET(COUNTER(0), SPE_TOTAL_LATENCY);
			PACKET(COUNTER(1), SPE_ISSUE_LATENCY);
			PACKET(COUNTER(2), SPE_TRANSLATION_LATENCY);
			PACKET(CONTEXT(0), SPE_CONTEXT_EL1);
			PACKET(CONTEXT(1), SPE_CONTEXT_EL2);
			PACKET(EVENTS(0), SPE_EVENTS);
			PACKET(EVENTS(1), SPE_EVENTS);
			PACKET(EVENTS(2), SPE_EVENTS);
			PACKET(EVENTS(3), SPE_EVENTS);
			PACKET(SOURCE(0), SPE_SOURCE);
			PACKET(SOURCE(1), SPE_SOURCE);
			PACKET(SOURCE(2), SPE_SOURCE);
			PACKET(SOURCE(3), SPE_SOURCE);
		case ADDRESS(0):
			/* A second PC means that the record before it lost its end. */
			if (spe_has(record, SPE_PC)) {
				*data = packet;
				return SPE_BAD;
			}
			payload = span_u64(data);
			record->el = (int)bits(payload, 62, 61);
			spe_set(record, SPE_PC, payload);
			break;
		case OPERATION(0)... OPERATION(2):
			record->ops = spe_operation(header & 3, span_number(data, 1));
			break;
		case ADDRESS(5)... ADDRESS(7):
		case COUNTER(3)... COUNTER(7):
		case CONTEXT(2)... CONTEXT(3):
			span_take(data, payload_size(header));
			break;
		case EXTENSION(0)... EXTENSION(3):
			if (data->size && !take_extension(data, header))
				return SPE_BAD;
			break;
		case HEADER_PADDING:
			skip_padding(data);
			break;
		case HEADER_TIMESTAMP:
			spe_set(record, SPE_TIMESTAMP, span_u64(data));
			return data->overrun ? SPE_CUT : SPE_RECORD;
		case HEADER_END:
			return SPE_RECORD;
		default:
			return SPE_BAD;
		}
	}
	return SPE_CUT;
}

enum spe_result spe_next_record(struct span *data, struct spe_record *record)
{
	struct span rest = { data->data, data->size };
	enum spe_result result;

	skip_padding(&rest);
	if (!rest.size)
		return SPE_DONE;
	record->ops = 0;
	record->present = 0;
	result = take_packets(&rest, record);
	data->data = rest.data;
	data->size = rest.size;
	return result == SPE_RECORD && !spe_has(record, SPE_PC) ? SPE_BAD : result;
}

/* Counts the samples that @data opens with, up to @enough. */
static int count_samples(struct span data, int enough)
{
	struct spe_record record;
	int count = 0;

	while (count < enough && spe_next_record(&data, &record) == SPE_RECORD && record.ops)
		count++;
	return count;
}

bool spe_is_buffer(struct span file)
{
	if (count_samples(file, 1))
		return true;
	/* It may open with the rest of a record. Other bytes can look like one sample, not three. */
	skip_padding(&file);
	for (u64 left = min(file.size, LONGEST_RECORD); left; left--, span_take(&file, 1))
		if (*file.data != HEADER_PADDING && count_samples(file, 3) == 3)
			return true;
	return false;
}
