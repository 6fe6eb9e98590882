// SPDX-License-Identifier: GPL-2.0
/*
 * Gives seeded random frames and packets to lib/packet and to OpenCSD, which must agree, and to the
 * fuzzer's checks. It aborts at the first difference.
 */
#include <assert.h>
#include <opencsd/c_api/opencsd_c_api.h>

#include "packet-fuzz.h"

#define TRACE_SIZE 512
#define TRACES	   8 /* for each unit */
#define FIRST_ID   0x10

/* The packets that OpenCSD is expected to find next. */
struct expected {
	const struct trace_unit *unit;
	struct packets packets;
	size_t next;
	bool saw_aarch32, saw_two_infos;
};

static u64 types_compared;

static enum packet_type type_of(ocsd_etmv4_i_pkt_type type)
{
	static const u8 types[] = {
		[ETM4_PKT_I_TRACE_INFO] = PACKET_TRACE_INFO,
		[ETM4_PKT_I_TIMESTAMP] = PACKET_TIMESTAMP,
		[ETM4_PKT_I_TRACE_ON] = PACKET_TRACE_ON,
		[ETM4_PKT_I_EXCEPT] = PACKET_EXCEPTION,
		[ETM4_PKT_I_EXCEPT_RTN] = PACKET_EXCEPTION_RETURN,
		[ETE_PKT_I_ITE] = PACKET_INSTRUMENTATION,
		[ETE_PKT_I_TRANS_ST] = PACKET_TRANSACTION_START,
		[ETE_PKT_I_TRANS_COMMIT] = PACKET_TRANSACTION_COMMIT,
		[ETM4_PKT_I_CCNT_F2... ETM4_PKT_I_CCNT_F3] = PACKET_CYCLE_COUNT,
		[ETM4_PKT_I_COMMIT] = PACKET_COMMIT,
		[ETM4_PKT_I_CANCEL_F1... ETM4_PKT_I_CANCEL_F3] = PACKET_CANCEL,
		[ETM4_PKT_I_IGNORE] = PACKET_IGNORE,
		[ETM4_PKT_I_EVENT] = PACKET_EVENT,
		[ETM4_PKT_I_CTXT] = PACKET_CONTEXT,
		[ETM4_PKT_I_ADDR_CTXT_L_32IS0... ETM4_PKT_I_ADDR_CTXT_L_64IS1] = PACKET_ADDRESS,
		[ETE_PKT_I_TS_MARKER] = PACKET_TIMESTAMP_MARKER,
		[ETM4_PKT_I_ADDR_MATCH... ETM4_PKT_I_ADDR_L_64IS1] = PACKET_ADDRESS,
		[ETM4_PKT_I_Q] = PACKET_Q,
		[ETE_PKT_I_SRC_ADDR_MATCH... ETE_PKT_I_SRC_ADDR_L_64IS1] = PACKET_SOURCE_ADDRESS,
		[FIRST_ATOM_HEADER... 0xff] = PACKET_ATOMS,
		[ETM4_PKT_I_ASYNC] = PACKET_ASYNC,
		[ETM4_PKT_I_DISCARD] = PACKET_DISCARD,
		[ETM4_PKT_I_OVERFLOW] = PACKET_OVERFLOW,
		[ETE_PKT_I_PE_RESET] = PACKET_PE_RESET,
		[ETE_PKT_I_TRANS_FAIL] = PACKET_TRANSACTION_FAILURE,
	};

	return types[type];
}

static void compare_context(const struct packet_context *ours, const etmv4_context_t *theirs)
{
	assert(ours->el == theirs->EL && ours->is_aarch64 == theirs->SF);
	assert(ours->has_vmid == theirs->updated_v && ours->has_context_id == theirs->updated_c);
	assert(!ours->has_vmid || ours->vmid == theirs->VMID);
	assert(!ours->has_context_id || ours->context_id == theirs->ctxtID);
}

static void compare_cycles(const struct expected *expected, const struct packet *ours,
			   const ocsd_etmv4_i_pkt *theirs)
{
	/* OpenCSD keeps a threshold that Trace Info omits, and reads three bytes of a count. */
	assert(expected->saw_two_infos || ours->cycles >= BIT(21) ||
	       ours->cycles == theirs->cycle_count);
	/* For format 2 it takes the flag of the commit count from the wrong byte. */
	assert(expected->unit->idr0 & TRCIDR0_COMMOPT || theirs->type == ETM4_PKT_I_CCNT_F2 ||
	       ours->count == theirs->commit_elements);
}

static void compare_fields(struct expected *expected, const struct packet *ours,
			   const ocsd_etmv4_i_pkt *theirs)
{
	assert(ours->has_context == theirs->context.updated);
	if (ours->has_context)
		compare_context(&ours->context, &theirs->context);
	/* OpenCSD clears the upper half of a 32-bit address in AArch32, which it alone decodes. */
	expected->saw_aarch32 |= ours->has_context && !ours->context.is_aarch64;
	assert(!ours->has_address ||
	       !bits(ours->address ^ theirs->v_addr.val, expected->saw_aarch32 ? 31 : 63, 0));
	assert(ours->atoms.count == theirs->atom.num);
	assert(!ours->atoms.count || ours->atoms.bits == theirs->atom.En_bits);

	switch (ours->type) {
	case PACKET_TRACE_INFO:
		expected->saw_two_infos = expected->next > 2;
		assert(ours->count == theirs->curr_spec_depth);
		break;
	case PACKET_TIMESTAMP:
		assert(ours->timestamp == theirs->ts.timestamp);
		break;
	case PACKET_EXCEPTION:
		assert(ours->exception == theirs->exception_info.exceptionType);
		assert(ours->at_target == (theirs->exception_info.addr_interp == 2));
		break;
	case PACKET_CYCLE_COUNT:
		compare_cycles(expected, ours, theirs);
		break;
	case PACKET_COMMIT:
		assert(ours->count == theirs->commit_elements);
		break;
	case PACKET_CANCEL:
		assert(ours->count == theirs->cancel_elements);
		assert(ours->mispredict == (theirs->type != ETM4_PKT_I_CANCEL_F1));
		break;
	case PACKET_Q:
		assert(ours->count == theirs->Q_pkt.q_count);
		assert(ours->has_address == theirs->Q_pkt.addr_present);
		break;
	default:
		break;
	}
}

static void compare_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			   const void *packet, u32 size, const u8 *data)
{
	struct expected *expected = (struct expected *)context;
	const ocsd_etmv4_i_pkt *theirs = packet;
	const struct packet *ours;

	if (op != OCSD_OP_DATA || expected->next == expected->packets.len)
		return;
	ours = &expected->packets.at[expected->next++];
	assert(ours->index == index && ours->type == type_of(theirs->type));
	types_compared |= BIT(ours->type);
	if (ours->type != PACKET_BAD)
		compare_fields(expected, ours, theirs);
}

static void add_parser(dcd_tree_handle_t tree, const struct trace_unit *unit, u8 id, void *callback,
		       void *context)
{
	/* The C interface has no packet callback for ETE, which its parser knows as version 5. */
	const ocsd_etmv4_cfg config = {
		unit->idr0,
		unit->protocol == PROTOCOL_ETE ? 0x530 : unit->idr1,
		unit->idr2,
		unit->idr8,
		.reg_traceidr = id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	u8 channel;

	if (ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_PACKET_PROC,
				   &config, &channel) ||
	    ocsd_dt_attach_packet_callback(tree, channel, OCSD_C_API_CB_PKT_MON, callback, context))
		abort();
}

static void feed_opencsd(dcd_tree_handle_t tree, const u8 *data, size_t size)
{
	ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, data, &(u32){ 0 });
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_destroy_dcd_tree(tree);
}

/*
 * Random bytes soon make a bad packet, so each packet is drawn until our parser accepts it. The
 * last is one that it does not accept, so that OpenCSD checks that verdict too.
 */
static size_t invent_trace(const struct trace_unit *unit, u8 *trace)
{
	static const u8 start[] = { [11] = 0x80, 0x01, 0x09, 0x00, 0x07, 0x81, 0x30 };
	struct span data = { start, sizeof(start) };
	struct parser parser = { unit };
	struct packet packet;

	memcpy(trace, start, sizeof(start));
	while (parser_next(&parser, &data, &packet))
		;
	for (;;) {
		bool wants_bad = parser.index >= TRACE_SIZE - 2 * LONGEST_PACKET;
		struct parser attempt = parser;
		u8 *bytes = trace + parser.index;

		/* Small values favour the rarer headers. Fields stay within three bytes. */
		for (int i = 0; i < LONGEST_PACKET; i++)
			bytes[i] = random() & (i % 3 == 2 ? 0x7f : random() % 4 ? 0xff : 0x07);
		if (*bytes == 0x06 && random() % 4 == 0)
			bytes[1] = 0x31; /* a transaction failure */
		data = (struct span){ bytes, LONGEST_PACKET };
		if (!parser_next(&attempt, &data, &packet) ||
		    (packet.type == PACKET_BAD) != wants_bad)
			continue;
		parser = attempt;
		if (wants_bad)
			return parser.index;
	}
}

static void test_packets(u8 choice)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	const struct trace_unit unit = fuzz_unit(choice);
	u8 input[2 + TRACE_SIZE] = { choice, random() }, *trace = input + 2;
	size_t size = invent_trace(&unit, trace);
	struct expected expected = { &unit, fuzz_parse(&unit, (struct span){ trace, size }, size) };

	add_parser(tree, &unit, FIRST_ID, compare_packet, &expected);
	feed_opencsd(tree, trace, size);
	assert(expected.next == expected.packets.len);
	free(expected.packets.at);

	LLVMFuzzerTestOneInput(input, 2 + size);
	/* Again, with a sync packet in the middle of another. */
	memmove(trace + size / 2 + random() % 32, trace, 18);
	LLVMFuzzerTestOneInput(input, 2 + size - random() % 32);
}

/* A parser that finds no sync packet shows all its bytes. */
static void compare_bytes(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			  const void *packet, u32 size, const u8 *data)
{
	struct span ours;

	if (op != OCSD_OP_DATA)
		return;
	ours = span_take((struct span *)context, size);
	assert(!ours.overrun && !memcmp(ours.data, data, size));
}

static void test_frames(int bytes_per_id)
{
	static const u8 ids[] = { FIRST_ID, FIRST_ID, FIRST_ID + 1, 0x00, 0x7d };
	static u8 input[2 + KIB(32)] = { FUZZ_FRAMES };
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED,
						      OCSD_DFRMTR_FRAME_MEM_ALIGN);
	const struct trace_unit unit = fuzz_unit(0);
	struct source_bytes sources[NR_IDS] = {};
	size_t size = sizeof(input) - 2;
	struct span rest[2];
	u8 *frames = input + 2;

	input[1] = random();
	for (size_t at = 0; at < size; at += 2) {
		frames[at] = random() % bytes_per_id ? random() & 0xfe :
						       ids[random() % ARRAY_SIZE(ids)] << 1 | 1;
		frames[at + 1] = random();
		/* OpenCSD gives up at a frame whose last two IDs have no data between them. */
		if (at % FRAME_SIZE == 14 && frames[at - 2] & 1)
			frames[at] &= 0xfe;
	}
	fuzz_deformat(sources, (struct span){ frames, size }, size);
	for (int i = 0; i < 2; i++) {
		rest[i] = (struct span){ sources[FIRST_ID + i].at, sources[FIRST_ID + i].len };
		assert(rest[i].size);
		add_parser(tree, &unit, FIRST_ID + i, compare_bytes, &rest[i]);
	}
	feed_opencsd(tree, frames, size);
	assert(!rest[0].size && !rest[1].size);
	for (int id = 0; id < NR_IDS; id++)
		free(sources[id].at);
	LLVMFuzzerTestOneInput(input, sizeof(input));
}

int main(int argc, char **argv)
{
	srandom(argc > 1 ? strtoul(argv[1], NULL, 0) : 1);
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
	for (int bytes_per_id = 2; bytes_per_id < 500; bytes_per_id *= 2)
		test_frames(bytes_per_id);
	for (int i = 0; i < TRACES * FUZZ_FRAMES; i++)
		test_packets(i % FUZZ_FRAMES);
	/* Every type must have come up, except the two that are not in the architecture. */
	assert((types_compared | BIT(PACKET_UNSYNCED) | BIT(PACKET_INCOMPLETE)) ==
	       BIT(PACKET_IGNORE + 1) - 1);
	return EXIT_SUCCESS;
}
