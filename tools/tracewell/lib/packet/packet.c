// SPDX-License-Identifier: GPL-2.0
/* The formats are those of Arm's ETMv4 specification (IHI 0064), and of ETE in the Arm ARM. */
#include "packet/packet.h"

#define ASYNC_ZEROS 11
#define ASYNC_END   0x80

#define ETE_EXCEPTION_RESET		  0x00
#define ETE_EXCEPTION_TRANSACTION_FAILURE 0x18

/* Format 6 is a run of E atoms, or such a run and then one N. */
#define E(run)	{ BIT(run) - 1, (run) }
#define EN(run) { BIT(run) - 1, (run) + 1 }

/* clang-format off */
const struct atoms atoms_of_header[] = {
	/* 0xc0, format 6 */
	E(4), E(5), E(6), E(7), E(8), E(9), E(10), E(11), E(12), E(13), E(14),
	E(15), E(16), E(17), E(18), E(19), E(20), E(21), E(22), E(23), E(24),
	/* 0xd5, format 5 */ { 0x00, 5 }, { 0x0a, 5 }, { 0x15, 5 },
	/* 0xd8, format 2 */ { 0, 2 }, { 1, 2 }, { 2, 2 }, { 3, 2 },
	/* 0xdc, format 4 */ { 0xe, 4 }, { 0x0, 4 }, { 0xa, 4 }, { 0x5, 4 },
	/* 0xe0, format 6 */
	EN(3), EN(4), EN(5), EN(6), EN(7), EN(8), EN(9), EN(10), EN(11), EN(12), EN(13),
	EN(14), EN(15), EN(16), EN(17), EN(18), EN(19), EN(20), EN(21), EN(22), EN(23),
	/* 0xf5, format 5 */ { 0x1e, 5 },
	/* 0xf6, format 1 */ { 0, 1 }, { 1, 1 },
	/* 0xf8, format 3 */ { 0, 3 }, { 1, 3 }, { 2, 3 }, { 3, 3 },
			     { 4, 3 }, { 5, 3 }, { 6, 3 }, { 7, 3 },
};

/* clang-format on */

const struct address_format address_formats[0x100][2] = {
	[0x90] = { [0 ... 1] = { .size = 1, .base = 0 } },
	[0x91] = { [0 ... 1] = { .size = 1, .base = 1 } },
	[0x92] = { [0 ... 1] = { .size = 1, .base = 2 } },
	[0x95] = { { .low = 0x1ff, .size = 2 }, { .low = 0x1ffff, .size = 3 } },
	[0x9a] = { [0 ... 1] = { .high = 0xffff0000, .low = 0xffff, .size = 5 } },
	[0x9d] = { [0 ... 1] = { .high = ~0xffffULL, .low = 0xffff, .size = 9 } },
};

bool parser_supports(const struct trace_unit *unit)
{
	bool loads_and_stores = unit->idr0 & TRCIDR0_INSTP0 && unit->config & TRCCONFIGR_INSTP0;
	bool conditions = unit->idr0 & TRCIDR0_TRCCOND && unit->config & TRCCONFIGR_COND;

	return !loads_and_stores && !conditions;
}

static bool parser_is_ete(const struct parser *parser)
{
	return parser->unit->protocol == PROTOCOL_ETE;
}

/* ETE counts as later than any ETMv4. */
static bool parser_has_minor_version(const struct parser *parser, unsigned int minor)
{
	return parser_is_ete(parser) || bits(parser->unit->idr1, 7, 4) >= minor;
}

static inline u8 take_byte(struct span *data)
{
	return span_number(data, 1);
}

/* Seven bits a byte, lowest first, for as long as bit 7 is set. Returns false if it is too long. */
static bool take_continued(struct span *data, u32 *value)
{
	*value = 0;
	for (int shift = 0; shift < 32; shift += 7) {
		u32 byte = take_byte(data);

		*value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

static enum packet_type type_if(bool valid, enum packet_type type)
{
	return valid ? type : PACKET_BAD;
}

static u64 replace_low_bits(u64 old, u64 new, int count)
{
	return count < 64 ? old >> count << count | new : new;
}

/* @shift is 2 for A64 and A32, and 1 for T32: the low bits that an address leaves out. */
static void parse_short_address(const struct parser *parser, struct span *data,
				struct packet *packet, int shift)
{
	u64 first = take_byte(data), value = (first & 0x7f) << shift;
	int count = 7 + shift;

	if (first & 0x80) {
		value |= (u64)take_byte(data) << count;
		count += 8;
	}
	packet->address = replace_low_bits(parser->addresses[0], value, count);
}

static void parse_long_address(const struct parser *parser, struct span *data,
			       struct packet *packet, int shift, int size)
{
	u64 payload = size == 8 ? span_u64(data) : span_u32(data);
	u64 low = shift == 2 ? (payload & 0x7f) << 2 | (payload & 0x7f00) << 1 :
			       (payload & 0x7f) << 1 | (payload & 0xff00);

	packet->address = replace_low_bits(parser->addresses[0], payload >> 16 << 16 | low,
					   8 * size);
	packet->is_long = true;
}

/* @format is the low four bits of a target address header. Returns false if it is reserved. */
static bool parse_address(const struct parser *parser, struct span *data, struct packet *packet,
			  u8 format)
{
	switch (format) {
	case 0x0 ... 0x2:
		packet->address = parser->addresses[format];
		break;
	case 0x5 ... 0x6:
		parse_short_address(parser, data, packet, format == 0x5 ? 2 : 1);
		break;
	case 0xa ... 0xb:
		parse_long_address(parser, data, packet, format == 0xa ? 2 : 1, 4);
		break;
	case 0xd ... 0xe:
		parse_long_address(parser, data, packet, format == 0xd ? 2 : 1, 8);
		break;
	default:
		return false;
	}
	packet->has_address = true;
	return true;
}

static enum packet_type parse_source_address(const struct parser *parser, struct span *data,
					     struct packet *packet, u8 header)
{
	/* The same formats as for a target address, in another order. 0xf is reserved. */
	static const u8 formats[] = { 0x0, 0x1, 0x2, 0xf, 0x5, 0x6, 0xa, 0xb, 0xd, 0xe };

	return type_if(parser_is_ete(parser) &&
			       parse_address(parser, data, packet, formats[header & 0xf]),
		       PACKET_SOURCE_ADDRESS);
}

static enum packet_type parse_q(const struct parser *parser, struct span *data,
				struct packet *packet, u8 format)
{
	if (!(parser->unit->idr0 & TRCIDR0_QSUPP))
		return PACKET_BAD;
	if (format == 0xf)
		return PACKET_Q;
	if (format > 0xc || (format < 0xc && !parse_address(parser, data, packet, format)))
		return PACKET_BAD;
	return type_if(take_continued(data, &packet->count), PACKET_Q);
}

static void parse_context(const struct parser *parser, struct span *data, struct packet *packet)
{
	size_t context_id_size = bits(parser->unit->idr2, 9, 5);
	size_t vmid_size = bits(parser->unit->idr2, 14, 10);
	struct packet_context *context = &packet->context;
	u8 info = take_byte(data);

	packet->has_context = true;
	context->el = bits(info, 1, 0);
	context->is_aarch64 = info & BIT(4);
	context->has_vmid = info & BIT(6) && vmid_size && vmid_size <= sizeof(u32);
	context->has_context_id = info & BIT(7) && context_id_size == sizeof(u32);
	if (context->has_vmid)
		context->vmid = span_number(data, vmid_size);
	if (context->has_context_id)
		context->context_id = span_u32(data);
}

static enum packet_type parse_extension(struct span *data)
{
	u8 byte = take_byte(data);
	int zeros = 1;

	if (byte)
		return byte == 0x03 ? PACKET_DISCARD : type_if(byte == 0x05, PACKET_OVERFLOW);
	while (!byte && ++zeros <= ASYNC_ZEROS)
		byte = take_byte(data);
	return type_if(zeros == ASYNC_ZEROS && byte == ASYNC_END, PACKET_ASYNC);
}

/* A bitmap says which sections follow. Leaves the cycle count threshold in packet->cycles. */
static enum packet_type parse_trace_info(struct span *data, struct packet *packet)
{
	enum {
		INFO,
		KEY,
		SPEC,
		CYCT,
		WNDW,
		NR_SECTIONS
	};
	u32 present, sections[NR_SECTIONS] = {};

	if (!take_continued(data, &present))
		return PACKET_BAD;
	for (int i = 0; i < NR_SECTIONS; i++)
		if (present & BIT(i) && !take_continued(data, &sections[i]))
			return PACKET_BAD;
	packet->count = sections[SPEC];
	packet->cycles = sections[CYCT];
	return PACKET_TRACE_INFO;
}

/* The packet replaces the low bits of the last timestamp. A ninth byte gives eight bits. */
static enum packet_type parse_timestamp(const struct parser *parser, struct span *data,
					struct packet *packet, bool has_cycles)
{
	u64 value = 0, byte;
	int count = 0;

	do {
		byte = take_byte(data);
		value |= (count < 56 ? byte & 0x7f : byte) << count;
		count += count < 56 ? 7 : 8;
	} while (byte & 0x80 && count < 64);
	packet->timestamp = replace_low_bits(parser->timestamp, value, count);
	return type_if(!has_cycles || take_continued(data, &packet->cycles), PACKET_TIMESTAMP);
}

static enum packet_type parse_exception(const struct parser *parser, struct span *data,
					struct packet *packet)
{
	u8 info = take_byte(data);
	bool is_continued = info & 0x80;
	u16 type = bits(info, 5, 1) | (is_continued ? bits(take_byte(data), 4, 0) << 5 : 0);

	/* These two have three bytes in all, and no address follows them. */
	if (parser_is_ete(parser) &&
	    (type == ETE_EXCEPTION_RESET || type == ETE_EXCEPTION_TRANSACTION_FAILURE)) {
		span_take(data, !is_continued);
		return type == ETE_EXCEPTION_RESET ? PACKET_PE_RESET : PACKET_TRANSACTION_FAILURE;
	}
	packet->exception = type;
	packet->at_target = (info & 0x41) == 0x40;
	return PACKET_EXCEPTION;
}

static enum packet_type parse_cycle_count(const struct parser *parser, struct span *data,
					  struct packet *packet, u8 header)
{
	bool commits = !(parser->unit->idr0 & TRCIDR0_COMMOPT), known = true;
	u32 count = 0, cycles = 0;

	if (header >= 0x10) { /* format 3 */
		count = bits(header, 3, 2) + 1;
		cycles = bits(header, 1, 0);
	} else if (header <= 0x0d) { /* format 2 */
		u8 byte = take_byte(data);

		/* With bit 0 of the header, the field counts up to the maximum depth. */
		count = header & 1 ? max((u64)parser->unit->idr8 + (byte >> 4), 15) - 15 :
				     (byte >> 4) + 1U;
		cycles = byte & 0xf;
	} else { /* format 1 */
		known = !(header & 1);
		if ((commits && !take_continued(data, &count)) ||
		    (known && !take_continued(data, &cycles)))
			return PACKET_BAD;
	}
	packet->count = commits ? count : 0;
	packet->cycles = known ? parser->cycle_threshold + cycles : 0;
	return PACKET_CYCLE_COUNT;
}

/* The Mispredict packet, and formats 2 and 3 of the Cancel packet. */
static enum packet_type parse_mispredict(struct packet *packet, u8 header)
{
	static const struct atoms atoms[] = { {}, { 1, 1 }, { 3, 2 }, { 0, 1 } };

	packet->mispredict = true;
	packet->atoms = atoms[header & (header < 0x38 ? 3 : 1)];
	packet->count = header < 0x38 ? bits(header, 2, 2) : bits(header, 2, 1) + 2;
	return PACKET_CANCEL;
}

/* Changes no state, since @data may end inside the packet. That sets data->overrun. */
static inline enum packet_type parse_packet(const struct parser *parser, struct span *data,
					    struct packet *packet)
{
	u8 header = take_byte(data);

	switch (header) {
	case 0x00:
		return parse_extension(data);
	case 0x01:
		return parse_trace_info(data, packet);
	case 0x02 ... 0x03:
		return parse_timestamp(parser, data, packet, header & 1);
	case 0x04:
		return PACKET_TRACE_ON;
	case 0x06:
		return parse_exception(parser, data, packet);
	case 0x07:
		return type_if(!parser_is_ete(parser), PACKET_EXCEPTION_RETURN);
	case 0x09:
		if (!parser_is_ete(parser))
			return PACKET_BAD;
		span_take(data, 1 + sizeof(u64)); /* the exception level, and TRCIT's operand */
		return PACKET_INSTRUMENTATION;
	case 0x0a:
		return type_if(parser_is_ete(parser), PACKET_TRANSACTION_START);
	case 0x0b:
		return type_if(parser_is_ete(parser), PACKET_TRANSACTION_COMMIT);
	case 0x0c ... 0x1f:
		return parse_cycle_count(parser, data, packet, header);
	case 0x2d:
		return type_if(take_continued(data, &packet->count), PACKET_COMMIT);
	case 0x2e ... 0x2f:
		packet->mispredict = header & 1;
		return type_if(take_continued(data, &packet->count), PACKET_CANCEL);
	case 0x30 ... 0x3f:
		return parse_mispredict(packet, header);
	case 0x70:
		return type_if(parser_has_minor_version(parser, 3), PACKET_IGNORE);
	case 0x71 ... 0x7f:
		return PACKET_EVENT;
	case 0x80 ... 0x81: /* the first says that the context has not changed */
		if (header & 1)
			parse_context(parser, data, packet);
		packet->address = parser->addresses[0];
		return PACKET_CONTEXT;
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
		parse_address(parser, data, packet, (header & 0xf) + 8);
		parse_context(parser, data, packet);
		return PACKET_ADDRESS;
	case 0x88:
		return type_if(parser_has_minor_version(parser, 6), PACKET_TIMESTAMP_MARKER);
	case 0x90 ... 0x9f:
		return type_if(parse_address(parser, data, packet, header & 0xf), PACKET_ADDRESS);
	case 0xa0 ... 0xaf:
		return parse_q(parser, data, packet, header & 0xf);
	case 0xb0 ... 0xb9:
		return parse_source_address(parser, data, packet, header);
	case FIRST_ATOM_HEADER ... 0xff:
		packet->atoms = atoms_of_header[header - FIRST_ATOM_HEADER];
		return PACKET_ATOMS;
	default:
		return PACKET_BAD;
	}
}

/* Updates the state against which later packets are compressed. @bytes are the packet's. */
static inline void parser_accept(struct parser *parser, struct packet *packet, struct span bytes)
{
	switch (packet->type) {
	case PACKET_BAD:
		*packet = (struct packet){ PACKET_BAD, .index = packet->index };
		parser->synced = false;
		/* Zeros at its end may be the start of the next A-Sync. */
		for (parser->zeros = 0; parser->zeros < min(bytes.size, ASYNC_ZEROS) &&
					!bytes.data[bytes.size - 1 - parser->zeros];)
			parser->zeros++;
		break;
	case PACKET_TRACE_INFO:
		memset(parser->addresses, 0, sizeof(parser->addresses));
		parser->timestamp = 0;
		parser->cycle_threshold = packet->cycles;
		break;
	case PACKET_TIMESTAMP:
		parser->timestamp = packet->timestamp;
		break;
	case PACKET_PE_RESET:
	case PACKET_TRANSACTION_FAILURE:
		parser_push_address(parser, 0);
		break;
	default:
		if (packet->has_address)
			parser_push_address(parser, packet->address);
	}
}

static struct packet parser_skipped(const struct parser *parser, u32 index, u32 size)
{
	return (struct packet){ PACKET_UNSYNCED, .index = index,
				.count = parser->ever_synced ? 0 : size };
}

/* Returns the bytes before the next A-Sync, and then that. Zeros that may begin one are held. */
static bool parser_find_sync(struct parser *parser, struct span *data, struct packet *packet)
{
	u32 start = parser->index - parser->zeros, skipped;
	size_t size = 0;

	while (size < data->size &&
	       !(data->data[size] == ASYNC_END && parser->zeros == ASYNC_ZEROS))
		parser->zeros = data->data[size++] ? 0 : min(parser->zeros + 1, ASYNC_ZEROS);
	parser_skip(parser, data, size);
	skipped = parser->index - parser->zeros - start;
	if (skipped) {
		*packet = parser_skipped(parser, start, skipped);
		return true;
	}
	if (!data->size)
		return false;
	parser_skip(parser, data, 1);
	parser->synced = true;
	parser->ever_synced = true;
	parser->zeros = 0;
	*packet = (struct packet){ PACKET_ASYNC, .index = start };
	return true;
}

bool parser_next(struct parser *parser, struct span *data, struct packet *packet)
{
	size_t held = parser->partial_size, more = min(data->size, LONGEST_PACKET);
	struct span bytes = { data->data, data->size }, rest;

	if (!data->size)
		return false;
	if (!parser->synced)
		return parser_find_sync(parser, data, packet);
	if (held) {
		memcpy(parser->partial + held, data->data, more);
		bytes = (struct span){ parser->partial, held + more };
	}

	rest = bytes;
	*packet = (struct packet){ .index = parser->index - held };
	packet->type = parse_packet(parser, &rest, packet);
	if (rest.overrun) {
		memmove(parser->partial, bytes.data, bytes.size);
		parser->partial_size = bytes.size;
		parser_skip(parser, data, data->size);
		return false;
	}
	bytes.size -= rest.size;
	parser->partial_size = 0;
	parser_skip(parser, data, bytes.size - held);
	parser_accept(parser, packet, bytes);
	return true;
}

bool parser_finish(struct parser *parser, struct packet *packet)
{
	size_t size = parser->partial_size;

	if (!parser->synced) {
		*packet = parser_skipped(parser, parser->index - parser->zeros, parser->zeros);
		return parser->zeros;
	}
	*packet = (struct packet){ PACKET_INCOMPLETE, .index = parser->index - size };
	/* Zeros at the end are padding, and not the start of a cut A-Sync. */
	return size && (parser->partial[0] || parser->partial[size - 1]);
}
