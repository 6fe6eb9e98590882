/* SPDX-License-Identifier: GPL-2.0 */
/* SPE's format: packets in, a readable record out. It knows nothing of threads or code. */
#ifndef TRACEWELL_FILE_SPE_H
#define TRACEWELL_FILE_SPE_H

#include "base/span.h"

/* In the order of the op column. */
enum spe_op {
	OP_LOAD,
	OP_STORE,
	OP_BRANCH,
	OP_OTHER,
	OP_GP,
	OP_SIMD,
	OP_UNSPEC,
	OP_NV_SYSREG,
	OP_MTE_TAG,
	OP_MEMCPY,
	OP_MEMSET,
	OP_ATOMIC,
	OP_EXCLUSIVE,
	OP_ACQREL,
	OP_SVE,
	OP_SME,
	OP_FP,
	OP_PRED,
	OP_GATHER,
	OP_COND,
	OP_INDIRECT,
	OP_CALL,
	OP_RETURN,
	OP_GCS, /* it uses the guarded control stack, */
	OP_COMMON, /* as part of a call or a return */
	NR_OPS
};

enum spe_event {
	EVENT_EXCEPTION,
	EVENT_RETIRED,
	EVENT_L1D_ACCESS,
	EVENT_L1D_REFILL,
	EVENT_TLB_ACCESS,
	EVENT_TLB_WALK,
	EVENT_NOT_TAKEN,
	EVENT_MISPREDICTED,
	EVENT_LLC_ACCESS,
	EVENT_LLC_MISS,
	EVENT_REMOTE,
	EVENT_L2D_ACCESS = 19,
	EVENT_L2D_MISS,
	EVENT_MODIFIED,
	EVENT_RECENTLY_FETCHED,
	EVENT_SNOOPED,
	NR_EVENTS = 26
};

/* Addresses, counters and contexts each stand in the order of their packets' index. */
enum spe_field {
	SPE_PC,
	SPE_TARGET,
	SPE_VADDR,
	SPE_PADDR,
	SPE_PREVIOUS_TARGET,
	SPE_TOTAL_LATENCY,
	SPE_ISSUE_LATENCY,
	SPE_TRANSLATION_LATENCY,
	SPE_CONTEXT_EL1,
	SPE_CONTEXT_EL2,
	SPE_EVENTS,
	SPE_SOURCE,
	SPE_TIMESTAMP,
	NR_SPE_FIELDS
};

enum spe_result {
	SPE_RECORD,
	SPE_BAD, /* bytes were skipped */
	SPE_CUT, /* the data ends within a record */
	SPE_DONE,
};

#define SPE_BLOCK	64 /* bytes that are compared with a layout at once */
#define SPE_MAX_BLOCKS	2
#define SPE_MAX_LAYOUTS 16
#define SPE_PREFETCH	KIB(2)

/* Where the packets of a record lie. */
struct spe_layout {
	/* A record has this layout if its bytes under @mask, its headers and padding, are @headers. */
	u8 headers[SPE_MAX_BLOCKS * SPE_BLOCK], mask[SPE_MAX_BLOCKS * SPE_BLOCK];
	size_t size;
	size_t at[NR_SPE_FIELDS]; /* the offsets of the payloads */
	u32 present;
	/* These vary in size, so each is some bits of the 64 at its offset. */
	struct spe_bits {
		u64 shift, mask;
	} events, source;
	size_t operation_at; /* 0 if there is no such packet */
	int operation; /* the payload that was last seen there, */
	u32 ops; /* and its meaning */
};

/* It is good until the reader's next one. spe_get() reads its other fields. */
struct spe_record {
	const u8 *data;
	const struct spe_layout *layout;
	u32 present; /* bits of enum spe_field */
	u32 ops; /* bits of enum spe_op */
	u64 pc;
	u64 events; /* 0 if it has none */
	int el;
};

/* A CPU writes its records in a few layouts, so a reader keeps those that it has met. */
struct spe_reader {
	struct span data;
	struct spe_layout *last;
	size_t nr_learned;
	struct spe_layout layouts[SPE_MAX_LAYOUTS];
};

extern const char *const spe_op_names[NR_OPS];
extern const char *const spe_event_names[NR_EVENTS];

void spe_reader_init(struct spe_reader *reader, struct span data);
/* The slow parts of spe_next_record(). */
enum spe_result spe_find_layout(struct spe_reader *reader);
u32 spe_operation(u8 header, u8 payload);

/* Whether @file is bare SPE data, which may begin and end anywhere. */
bool spe_is_buffer(struct span file);

static inline bool spe_has(const struct spe_record *record, enum spe_field field)
{
	return record->present & BIT(field);
}

/* The result has no meaning unless the record has @field. */
static inline u64 spe_get(const struct spe_record *record, enum spe_field field)
{
	const struct spe_layout *layout = record->layout;
	const u8 *payload = record->data + layout->at[field];

	/* The top byte of an address holds a tag or attributes. */
	switch (field) {
	case SPE_PADDR:
		return bits(load_le(payload, sizeof(u64)), 55, 0);
	case SPE_TOTAL_LATENCY ... SPE_TRANSLATION_LATENCY:
		return load_le(payload, sizeof(u16));
	case SPE_CONTEXT_EL1 ... SPE_CONTEXT_EL2:
		return load_le(payload, sizeof(u32));
	case SPE_EVENTS:
		return load_le(payload, sizeof(u64)) >> layout->events.shift & layout->events.mask;
	case SPE_SOURCE:
		return load_le(payload, sizeof(u64)) >> layout->source.shift & layout->source.mask;
	case SPE_TIMESTAMP:
		return load_le(payload, sizeof(u64));
	default:
		return sign_extend(load_le(payload, sizeof(u64)), 55);
	}
}

static inline bool spe_block_matches(const struct spe_layout *layout, const u8 *record, size_t from)
{
	u64 __attribute__((__vector_size__(16))) differences = {}, bytes, mask, headers;

#pragma GCC unroll 4
	for (size_t at = from; at < from + SPE_BLOCK; at += sizeof(bytes)) {
		memcpy(&bytes, record + at, sizeof(bytes));
		memcpy(&mask, layout->mask + at, sizeof(mask));
		memcpy(&headers, layout->headers + at, sizeof(headers));
		differences |= (bytes & mask) ^ headers;
	}
	return !(differences[0] | differences[1]);
}

static inline bool spe_layout_matches(const struct spe_layout *layout, const u8 *record)
{
	return spe_block_matches(layout, record, 0) &&
	       (layout->size <= SPE_BLOCK || spe_block_matches(layout, record, SPE_BLOCK));
}

static __always_inline enum spe_result spe_next_record(struct spe_reader *reader,
						       struct spe_record *record)
{
	struct spe_layout *layout = reader->last;
	const u8 *data = reader->data.data;

	if (reader->data.size < sizeof(layout->mask) || !spe_layout_matches(layout, data)) {
		enum spe_result result = spe_find_layout(reader);

		if (result != SPE_RECORD)
			return result;
		layout = reader->last;
		data = reader->data.data;
	}
	reader->data.data += layout->size;
	reader->data.size -= layout->size;
	__builtin_prefetch(data + min(SPE_PREFETCH, reader->data.size), 0, 0);
	if (data[layout->operation_at] != layout->operation && layout->operation_at) {
		layout->operation = data[layout->operation_at];
		layout->ops = spe_operation(data[layout->operation_at - 1], layout->operation);
	}
	record->data = data;
	record->layout = layout;
	record->present = layout->present;
	record->ops = layout->ops;
	record->pc = spe_get(record, SPE_PC);
	record->events = spe_get(record, SPE_EVENTS);
	record->el = (int)bits(load_le(data + layout->at[SPE_PC], sizeof(u64)), 62, 61);
	return SPE_RECORD;
}

/*
 * For prefetching: the PC of the record that is @count ahead, if those up to it are laid out as the
 * last one that was read. Otherwise the result has no meaning.
 */
static inline u64 spe_peek_pc(const struct spe_reader *reader, size_t count)
{
	size_t at = count * reader->last->size + reader->last->at[SPE_PC];

	if (at + sizeof(u64) > reader->data.size)
		return 0;
	return sign_extend(load_le(reader->data.data + at, sizeof(u64)), 55);
}

#endif
