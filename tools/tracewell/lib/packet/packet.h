/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Parses the instruction trace of one ETMv4 or ETE trace unit into packets, and undoes the
 * compression of their addresses and timestamps. It knows nothing of threads or code.
 */
#ifndef TRACEWELL_PACKET_PACKET_H
#define TRACEWELL_PACKET_PACKET_H

#include "file/metadata.h"

#define LONGEST_PACKET 32
#define EXCEPTION_CALL 2 /* SVC, HVC or SMC */

enum packet_type {
	PACKET_BAD, /* malformed or reserved; parsing resumes at the next A-Sync */
	PACKET_UNSYNCED, /* skipped bytes; @count of them if they precede the first A-Sync */
	PACKET_INCOMPLETE, /* the trace ends inside a packet */
	PACKET_ATOMS,
	PACKET_ADDRESS, /* a target address, or the return address of an exception */
	PACKET_CONTEXT, /* its @address is the last one before it */
	PACKET_SOURCE_ADDRESS,
	PACKET_Q, /* @count instructions ran, or 0 if unknown; without an address, one follows */
	PACKET_EXCEPTION, /* an address follows */
	PACKET_EXCEPTION_RETURN,
	PACKET_PE_RESET,
	PACKET_TRANSACTION_START,
	PACKET_TRANSACTION_COMMIT,
	PACKET_TRANSACTION_FAILURE,
	PACKET_TRACE_ON,
	PACKET_DISCARD,
	PACKET_OVERFLOW,
	PACKET_COMMIT, /* of @count P0 elements */
	PACKET_CANCEL, /* adds its atoms, cancels @count P0 elements, and then may @mispredict */

	/* The rest say nothing about whether instructions are being traced. */
	PACKET_ASYNC,
	PACKET_TRACE_INFO, /* @count is the current speculation depth */
	PACKET_TIMESTAMP,
	PACKET_TIMESTAMP_MARKER,
	PACKET_CYCLE_COUNT, /* also commits @count P0 elements */
	PACKET_EVENT,
	PACKET_INSTRUMENTATION,
	PACKET_IGNORE,
};

/* The oldest atom is bit 0, and E is 1. */
struct atoms {
	u32 bits : 24;
	u32 count : 8;
};

struct packet_context {
	u32 context_id, vmid;
	u8 el;
	bool is_aarch64, has_context_id, has_vmid;
};

/* Fields that its type does not have are zero. */
struct packet {
	u8 type;
	bool has_address, has_context;
	bool is_long; /* the packet gives at least 32 bits of its address */
	bool at_target; /* an exception's address is also the target of the branch before it */
	bool mispredict;
	bool past_end; /* for the caller: it lies beyond the part that is being decoded */
	u16 exception; /* its type */
	u32 index; /* the offset of its first byte in the unit's trace */
	struct atoms atoms;
	u32 count, cycles;
	union {
		u64 address;
		u64 timestamp;
	};
	struct packet_context context;
};

/* Set @unit, and leave the rest zero. */
struct parser {
	const struct trace_unit *unit;
	u32 index; /* of the next byte that it will be given */
	bool synced, ever_synced;
	u8 zeros; /* while not synced: how many came last, and may begin an A-Sync */
	u8 partial_size;
	u8 partial[2 * LONGEST_PACKET]; /* the start of a packet whose rest has not come yet */
	u32 cycle_threshold;
	u64 addresses[3]; /* the newest first */
	u64 timestamp;
};

/* Whether the unit's configuration has only the packets of A-profile instruction trace. */
bool parser_supports(const struct trace_unit *unit);

/*
 * Takes the next packet from @data. Returns false once @data is used up. The trace may be given in
 * pieces of any size.
 */
bool parser_next(struct parser *parser, struct span *data, struct packet *packet);
/* Call this at the end of the trace. Returns whether the last bytes make one more packet. */
bool parser_finish(struct parser *parser, struct packet *packet);

static inline bool packet_is_neutral(const struct packet *packet)
{
	return packet->type >= PACKET_ASYNC;
}

/*
 * Nearly all trace is atom packets and A64 target addresses. What follows lets a caller take those
 * straight from the bytes, with no branch that depends on their format.
 */

#define FIRST_ATOM_HEADER 0xc0

extern const struct atoms atoms_of_header[0x100 - FIRST_ATOM_HEADER];

/* How many atom packets begin @bytes, which are eight bytes of trace in little-endian order. */
static inline unsigned int count_atom_packets(u64 bytes)
{
	u64 others = ~(bytes & bytes << 1) & 0x8080808080808080;

	return others ? __builtin_ctzll(others) / 8 : 8;
}

struct address_format {
	u64 high; /* the bits of the address that are in the same place in the payload */
	u32 low; /* the bits that the first two bytes of the payload give */
	u8 size; /* of the packet; 0 if the header is of another kind */
	u8 base; /* the earlier address that gives the remaining bits */
};

/* By header, and by bit 7 of the next byte. */
extern const struct address_format address_formats[0x100][2];

/* Returns the size of the A64 address packet at @data, or 0 if there is none. Reads nine bytes. */
static inline unsigned int parser_peek_address(const struct parser *parser, const u8 *data,
					       u64 *address)
{
	const struct address_format *format = &address_formats[data[0]][data[1] >> 7];
	u64 payload = load_le(data + 1, sizeof(u64));

	*address = (parser->addresses[format->base] & ~(format->low | format->high)) |
		   (((payload & 0x7f) << 2 | (payload & 0xff00) << 1) & format->low) |
		   (payload & format->high);
	return format->size;
}

static inline void parser_push_address(struct parser *parser, u64 address)
{
	parser->addresses[2] = parser->addresses[1];
	parser->addresses[1] = parser->addresses[0];
	parser->addresses[0] = address;
}

/* Whether the next byte that the parser is given begins a packet. */
static inline bool parser_is_between_packets(const struct parser *parser)
{
	return parser->synced && !parser->partial_size;
}

/* Passes over whole packets that the caller has handled. */
static inline void parser_skip(struct parser *parser, struct span *data, size_t size)
{
	span_take(data, size);
	parser->index += size;
}

#endif
