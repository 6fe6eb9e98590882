// SPDX-License-Identifier: GPL-2.0
/* What must hold of lib/packet for any input. libFuzzer calls this, and so does packet-test.c. */
#include <assert.h>

#include "packet-fuzz.h"
#include "packet/resolve.h"

struct trace_unit fuzz_unit(u8 choice)
{
	return (struct trace_unit){
		.protocol = choice & 1 ? PROTOCOL_ETE : PROTOCOL_ETMV4,
		.idr0 = 0x08000ea1 | (choice & 2 ? TRCIDR0_COMMOPT : 0) |
			(choice & 4 ? TRCIDR0_QSUPP : 0),
		.idr1 = choice & 8 ? 0x4100f461 : 0x4100f411,
		.idr2 = choice & 16 ? 0x1088 : 0x0488,
		.idr8 = choice & 32 ? 6 :
			choice & 64 ? 40 :
				      0,
	};
}

/* Skipped bytes are left out, since where they are split depends on the pieces. */
struct packets fuzz_parse(const struct trace_unit *unit, struct span trace, size_t piece_size)
{
	struct parser parser = { unit };
	struct packets packets = {};
	struct packet packet;

	while (trace.size) {
		struct span piece = span_take(&trace, min(trace.size, piece_size));
		/* A copy of the exact size lets ASan see a read beyond the piece. */
		u8 *copy = xmemdup(piece.data, piece.size, piece.size);

		for (piece.data = copy; parser_next(&parser, &piece, &packet);)
			if (packet.type != PACKET_UNSYNCED)
				*vec_push(&packets) = packet;
		assert(!piece.size);
		free(copy);
	}
	if (parser_finish(&parser, &packet) && packet.type != PACKET_UNSYNCED)
		*vec_push(&packets) = packet;
	return packets;
}

static void check_pieces(const struct packets *whole, const struct packets *pieces)
{
	assert(whole->len == pieces->len);
	for (size_t i = 0; i < whole->len; i++) {
		const struct packet *a = &whole->at[i], *b = &pieces->at[i];

		assert(a->type == b->type && a->index == b->index && a->address == b->address);
		assert(a->count == b->count && a->cycles == b->cycles);
		assert(a->context.context_id == b->context.context_id);
	}
}

/* The shortcuts of packet.h must agree with the parser. */
static void check_shortcuts(const struct trace_unit *unit, struct span trace)
{
	struct parser parser = { unit };
	struct packet packet;

	while (trace.size >= 9) {
		bool ready = parser_is_between_packets(&parser);
		bool is_atom = count_atom_packets(load_le(trace.data, sizeof(u64)));
		size_t before = trace.size, size;
		u64 address;

		size = parser_peek_address(&parser, trace.data, &address);
		if (!parser_next(&parser, &trace, &packet) || !ready)
			continue;
		assert(is_atom == (packet.type == PACKET_ATOMS));
		assert(!size || (packet.type == PACKET_ADDRESS && packet.address == address &&
				 !packet.has_context && before - trace.size == size));
	}
}

static void count_committed(void *context, const struct packet *packet)
{
	if (packet->type != PACKET_ATOMS)
		return;
	assert(packet->atoms.count && !(packet->atoms.bits >> packet->atoms.count));
	*(u64 *)context += packet->atoms.count;
}

/* No atom is made up, and without speculation none is lost. */
static void check_resolver(const struct trace_unit *unit, const struct packets *packets)
{
	u64 committed = 0, plain = 0, all = 0;
	struct resolver resolver = { unit, count_committed, &committed };

	vec_for_each(packet, packets) {
		resolver_add(&resolver, packet);
		plain += packet->type == PACKET_ATOMS ? packet->atoms.count : 0;
		all += packet->atoms.count;
		assert(resolver.depth <= unit->idr8 || packet->type == PACKET_TRACE_INFO);
	}
	assert(unit->idr8 ? committed <= all : committed == plain);
	resolver_free(&resolver);
}

static void collect_bytes(void *context, u8 id, struct span bytes)
{
	struct source_bytes *sources = context;

	for (size_t i = 0; i < bytes.size; i++)
		*vec_push(&sources[id]) = bytes.data[i];
}

void fuzz_deformat(struct source_bytes *sources, struct span frames, size_t piece_size)
{
	struct deformatter deformatter = { collect_bytes, sources };

	while (frames.size)
		frames_deformat(&deformatter, span_take(&frames, min(frames.size, piece_size)));
}

/* Pieces make no difference, and only the IDs that a scan finds have data. */
static void check_frames(struct span frames, size_t piece_size)
{
	struct source_bytes whole[NR_IDS] = {}, pieces[NR_IDS] = {};
	__uint128_t ids = 0;

	frames.size = frames_scan(frames, &ids, &(u8){ 0 });
	fuzz_deformat(whole, frames, SIZE_MAX);
	fuzz_deformat(pieces, frames, FRAME_SIZE * piece_size);
	for (int id = 0; id < NR_IDS; id++) {
		assert(whole[id].len == pieces[id].len);
		assert(!whole[id].len ||
		       (ids & id_bit(id) && !memcmp(whole[id].at, pieces[id].at, whole[id].len)));
		free(whole[id].at);
		free(pieces[id].at);
	}
}

/* The first byte chooses the unit or the deformatter, and the second a size for pieces. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct span trace = { data, size };
	u8 choice = span_number(&trace, 1);
	size_t piece_size = span_number(&trace, 1) % 40 + 1;
	struct trace_unit unit = fuzz_unit(choice);
	struct packets whole, pieces;

	if (choice & FUZZ_FRAMES) {
		check_frames(trace, piece_size);
		return 0;
	}
	whole = fuzz_parse(&unit, trace, SIZE_MAX);
	pieces = fuzz_parse(&unit, trace, piece_size);
	check_pieces(&whole, &pieces);
	check_shortcuts(&unit, trace);
	check_resolver(&unit, &whole);
	free(whole.at);
	free(pieces.at);
	return 0;
}
