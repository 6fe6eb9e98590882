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

u32 spe_operation(u8 header, u8 payload)
{
	static const u32 linkage[4] = { 0, BIT(OP_CALL), BIT(OP_RETURN) };

	if (header == OPERATION(0))
		return BIT(OP_OTHER) | other_details(payload);
	if (header == OPERATION(1))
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

/* Passes over a payload, which may then have any value in a record of this layout. */
static void take_payload(struct spe_layout *layout, struct span *data, const u8 *start, u8 header)
{
	size_t at = data->data - start;

	span_take(data, payload_size(header));
	if (at + payload_size(header) <= sizeof(layout->mask))
		memset(layout->mask + at, 0, payload_size(header));
}

static int field_of_header(u8 header)
{
	switch (header) {
	case ADDRESS(0)... ADDRESS(4):
		return SPE_PC + header - ADDRESS(0);
	case COUNTER(0)... COUNTER(2):
		return SPE_TOTAL_LATENCY + header - COUNTER(0);
	case CONTEXT(0)... CONTEXT(1):
		return SPE_CONTEXT_EL1 + header - CONTEXT(0);
	case HEADER_TIMESTAMP:
		return SPE_TIMESTAMP;
	default:
		if ((header & 0xcf) == EVENTS(0))
			return SPE_EVENTS;
		return (header & 0xcf) == SOURCE(0) ? SPE_SOURCE : UNKNOWN;
	}
}

static bool has_index(u8 header)
{
	return (header & ~7) == ADDRESS(0) || (header & ~7) == COUNTER(0);
}

/* Finds the layout of the record at the front of @data. Returns SPE_RECORD if it has an end. */
static enum spe_result scan_packets(struct span *data, struct spe_layout *layout)
{
	const u8 *start = data->data;

	while (data->size) {
		u8 header = *data->data;
		int field = field_of_header(header);

		/* A second PC means that the record before it lost its end. */
		if (field == SPE_PC && layout->present & BIT(SPE_PC))
			return SPE_BAD;
		span_take(data, 1);
		if (field != UNKNOWN) {
			layout->at[field] = data->data - start;
			layout->present |= BIT(field);
			take_payload(layout, data, start, header);
			if (field == SPE_TIMESTAMP)
				return data->overrun ? SPE_CUT : SPE_RECORD;
		} else if (header == HEADER_PADDING) {
			skip_padding(data);
		} else if (header == HEADER_END) {
			return SPE_RECORD;
		} else if (header >= OPERATION(0) && header <= OPERATION(2)) {
			layout->operation_at = data->data - start;
			take_payload(layout, data, start, header);
		} else if (has_index(header) || (header & ~3) == CONTEXT(0)) {
			take_payload(layout, data, start, header);
		} else if ((header & ~3) != EXTENSION(0)) {
			return SPE_BAD;
		} else if (data->size && *data->data != HEADER_PADDING) {
			if (!has_index(*data->data))
				return SPE_BAD;
			/* An extended index that is not zero is the vendor's, and is skipped. */
			if (header != EXTENSION(0))
				take_payload(layout, data, start, span_number(data, 1));
		}
	}
	return SPE_CUT;
}

/* Moves the offset of @field back where 64 bits from it would pass the end of the record. */
static struct spe_bits place_bits(struct spe_layout *layout, const u8 *record, enum spe_field field)
{
	size_t at = layout->at[field], size;

	if (!at)
		return (struct spe_bits){};
	size = payload_size(record[at - 1]);
	layout->at[field] = min(at, layout->size - sizeof(u64));
	at -= layout->at[field];
	return (struct spe_bits){ 8 * at, UINT64_MAX >> (64 - 8 * size) };
}

static void match_nothing(struct spe_layout *layout)
{
	layout->mask[0] = 0;
	layout->headers[0] = 1;
}

/* Fills in @layout for the next record, and passes over it only if it is not whole. */
static enum spe_result learn_layout(struct span *data, struct spe_layout *layout)
{
	struct span rest = { data->data, data->size };
	enum spe_result result;

	*layout = (struct spe_layout){ .operation = UNKNOWN };
	memset(layout->mask, 0xff, sizeof(layout->mask));
	result = scan_packets(&rest, layout);
	if (result != SPE_RECORD || !(layout->present & BIT(SPE_PC))) {
		*data = rest;
		return result == SPE_CUT ? SPE_CUT : SPE_BAD;
	}
	layout->size = rest.data - data->data;
	while (layout->size % SPE_BLOCK && layout->size < data->size &&
	       data->data[layout->size] == HEADER_PADDING)
		layout->size++;
	layout->events = place_bits(layout, data->data, SPE_EVENTS);
	layout->source = place_bits(layout, data->data, SPE_SOURCE);
	for (size_t i = 0; i < sizeof(layout->mask); i++) {
		layout->mask[i] = i < layout->size ? layout->mask[i] : 0;
		layout->headers[i] = layout->mask[i] ? data->data[i] : 0;
	}
	return SPE_RECORD;
}

void spe_reader_init(struct spe_reader *reader, struct span data)
{
	reader->data = data;
	reader->last = &reader->layouts[0];
	*reader->last = (struct spe_layout){};
	match_nothing(reader->last);
	reader->nr_learned = 0;
}

/* Sets reader->last to the layout of the next record, if there is a whole one. */
enum spe_result spe_find_layout(struct spe_reader *reader)
{
	size_t nr_known = min(reader->nr_learned, SPE_MAX_LAYOUTS - 1);
	struct spe_layout *layout = &reader->layouts[SPE_MAX_LAYOUTS - 1];
	enum spe_result result;

	skip_padding(&reader->data);
	if (!reader->data.size)
		return SPE_DONE;
	for (size_t i = 0; i < nr_known && reader->data.size >= sizeof(layout->mask); i++) {
		reader->last = &reader->layouts[i];
		if (spe_layout_matches(reader->last, reader->data.data))
			return SPE_RECORD;
	}
	/* The last slot is for a new layout. One that is too long to compare is used only once. */
	reader->last = layout;
	result = learn_layout(&reader->data, layout);
	if (result == SPE_RECORD && layout->size <= sizeof(layout->mask))
		reader->layouts[reader->nr_learned++ % (SPE_MAX_LAYOUTS - 1)] = *layout;
	else
		match_nothing(layout);
	return result;
}

/* Counts the samples that @data opens with, up to @enough. */
static int count_samples(struct span data, int enough)
{
	struct spe_reader reader;
	struct spe_record record;
	int count = 0;

	spe_reader_init(&reader, data);
	while (count < enough && spe_next_record(&reader, &record) == SPE_RECORD && record.ops)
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
