// SPDX-License-Identifier: GPL-2.0
#include <opencsd/c_api/opencsd_c_api.h>

#include "etm/opencsd.h"

#define VERSION_WITH_RIGHT_Q 0x010505 /* the oldest that we have seen count Q elements rightly */

/* Before this, ETMv4's decoder reads code before it has said whose that is. */
#define VERSION_WITH_PROMPT_CONTEXT 0x010201

/* Debian 11's OpenCSD knows no ETE, and has other names for these. */
#if OCSD_VER_MAJOR < 1
#define ARCH_AA64			ARCH_V8r3
#define OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS OCSD_OPFLG_PKTDEC_ERROR_BAD_PKTS
#define OCSD_BUILTIN_DCD_ETE		"ETE"
#endif

/* A decode tree for the unformatted trace of one unit. */
struct decoder {
	const struct trace_unit *unit;
	dcd_tree_handle_t tree;
	bool usable;

	/* For the current job */
	struct job_reader *reader;
	struct walk *walk;
	u32 index;
	bool synced;
	bool returned; /* the last range ended in a return */
	u64 next; /* the address that must follow the last range, or 0 */
};

/* OpenCSD keeps its trees in global lists. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

void opencsd_init(void)
{
	/* Its error log is not thread-safe, and its cache of code outlives a process. */
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
	setenv("OPENCSD_MEMACC_CACHE_OFF", "1", 1);
}

/* @before has the eight bytes before the address, of which the nearest are the highest. */
static bool follows_call(u64 before, ocsd_isa isa)
{
	u32 last = before >> 32;

	if (isa == ocsd_isa_aarch64)
		return (last & 0xfc000000) == 0x94000000 || (last & 0xfefff000) == 0xd63f0000;
	if (isa == ocsd_isa_thumb2)
		return (last & 0xc000f800) == 0xc000f000 || (last & 0xff870000) == 0x47800000;
	/* BL, both forms of BLX, and MOV LR, PC before any jump. */
	return (last & 0x0f000000) == 0x0b000000 || (last & 0xfe000000) == 0xfa000000 ||
	       (last & 0x0ffffff0) == 0x012fff30 || (before & 0x0fffffff) == 0x01a0e00f;
}

static void check_return(struct check *check, struct flow *flow,
			 const ocsd_generic_trace_elem *range)
{
	const struct fit *source = check->fit;
	u64 before = 0, into;
	size_t size;

	check_begin(check, flow, range->st_addr);
	/* A return from another binary is no evidence, since that binary may be the wrong one. */
	if (check->fit != source)
		return;
	into = range->st_addr - flow->region.start;
	size = min(into, sizeof(before));
	if (size)
		before = load_le(flow->region.code + into - size, size) << (64 - 8 * size);
	if (follows_call(before, range->isa))
		check_agrees(check, flow);
	else
		check_conflicts(check, flow);
}

static bool must_be_taken(const ocsd_generic_trace_elem *range)
{
	return range->isa == ocsd_isa_aarch64 && range->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

/*
 * OpenCSD's decoder does not show address packets, so less can be checked of its ranges: that a
 * return lands after a call, and that a branch which was not taken is conditional and leads to the
 * next instruction.
 */
static void check_element(struct decoder *decoder, const ocsd_generic_trace_elem *element)
{
	struct check *check = &decoder->walk->check;
	struct flow *flow = &decoder->walk->flow;

	if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP ||
	    element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
		return;
	/* A kernel patches its branches, so only our own walk can check it. */
	if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE || flow->context.el > 0) {
		check->fit = NULL;
		return;
	}
	check->after_conflict = false;
	if (check->fit && decoder->returned)
		check_return(check, flow, element);
	else if (check->fit && decoder->next && decoder->next != element->st_addr)
		check_conflicts(check, flow);

	check_begin(check, flow, element->st_addr);
	decoder->next = element->last_instr_exec ? 0 : element->en_addr;
	decoder->returned = element->last_instr_exec &&
			    (element->last_i_subtype == OCSD_S_INSTR_V8_RET ||
			     element->last_i_subtype == OCSD_S_INSTR_V7_IMPLIED_RET);
	if (!element->last_instr_exec && must_be_taken(element))
		check_conflicts(check, flow);
}

static enum branch_kind kind_of(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return BRANCH_NONE;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return BRANCH_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return BRANCH_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return BRANCH_ERET;
	default:
		return range->last_instr_cond ? BRANCH_COND : BRANCH_JUMP;
	}
}

static void report_range(struct flow *flow, const ocsd_generic_trace_elem *range)
{
	struct run run = {
		.size = range->en_addr - range->st_addr,
		.thumb = range->isa == ocsd_isa_thumb2 ? (const u8 *)"" : NULL,
		.count = 1,
		.cycles = range->has_cc ? range->cycle_count : 0,
	};

	flow_target(flow, range->st_addr);
	flow_arrive(flow, range->st_addr);
	flow_run(flow, range->st_addr, run);
	flow->last = range->en_addr - range->last_instr_sz;
	if (kind_of(range))
		flow_branch(flow, kind_of(range), range->last_i_type == OCSD_INSTR_BR_INDIRECT);
}

/*
 * A kernel's file may differ from what ran. Only our walk can check that, so OpenCSD gets it only
 * with --opencsd.
 */
static bool needs_lookahead(const struct flow *flow)
{
	struct dso *dso = flow->region.dso;

	return flow->unit->protocol >= PROTOCOL_ETMV4 && !flow->worker->visitor->use_opencsd &&
	       dso->owner != OWNER_USER && (dso->kind == DSO_MODULE || dso_patches(dso)->all.len);
}

static void report_no_sync(struct flow *flow, unsync_info_t why)
{
	if (why == UNSYNC_OVERFLOW)
		flow_gap(flow, REASON_OVERFLOW);
	else if (why == UNSYNC_DISCARD)
		flow_trace_off(flow);
	else if (why == UNSYNC_BAD_PACKET)
		flow_gap(flow, REASON_BAD_PACKET);
}

static void report_element(struct flow *flow, u32 index, const ocsd_generic_trace_elem *element)
{
	const ocsd_pe_context *context = &element->context;
	bool is_v4 = flow->unit->protocol >= PROTOCOL_ETMV4;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		report_range(flow, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		flow_context(flow, index, is_v4 ? context->exception_level : UNKNOWN,
			     context->ctxt_id_valid ? (int)context->context_id : UNKNOWN,
			     context->vmid_valid ? (int)context->vmid : UNKNOWN);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (element->excep_ret_addr)
			flow_exception(flow, element->en_addr, element->exception_number, is_v4);
		else if (flow->state == FLOW_RUNNING && !flow->pending.kind)
			flow_branch(flow, BRANCH_EXCEPTION, false);
		else
			flow_trace_off(flow);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			flow_gap(flow, REASON_OVERFLOW);
		flow_trace_off(flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		report_no_sync(flow, element->unsync_eot_info);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_target(flow, element->st_addr);
		if (flow_locate(flow, element->st_addr) && needs_lookahead(flow))
			flow_gap(flow, REASON_PATCHED);
		else
			flow_no_code(flow, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		flow_gap(flow, REASON_NO_PATH);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		flow_timestamp(flow, index, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
		if (flow->state == FLOW_RUNNING)
			flow_run(flow, flow->last,
				 (struct run){ .size = 4, .cycles = element->cycle_count });
		break;
	default:
		break;
	}
}

/*
 * Returns one instruction at a time, so that OpenCSD caches no code of a process that has left the
 * CPU.
 */
static u32 decoder_read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			     u8 channel, u32 size, u8 *buffer)
{
	struct flow *flow = &((const struct decoder *)context)->walk->flow;
	u64 into;

	if (!flow_locate(flow, address) || needs_lookahead(flow))
		return 0;
	into = address - flow->region.start;
	size = min(size, 4);
	if (flow->region.size - into < 2)
		return 0;
	/* OpenCSD wants four bytes even for a 16-bit Thumb instruction at the end of the code. */
	memset(buffer, 0, size);
	memcpy(buffer, flow->region.code + into, min(size, flow->region.size - into));
	return size;
}

static ocsd_datapath_resp_t decoder_on_element(const void *context, ocsd_trc_index_t index,
					       u8 channel, const ocsd_generic_trace_elem *element)
{
	struct decoder *decoder = (struct decoder *)context;
	struct walk *walk = decoder->walk;

	if (index < walk->left_at)
		return OCSD_RESP_CONT;
	decoder->reader->done |= index > walk->owned_until;
	if (!decoder->reader->done) {
		flow_mute(&walk->flow, walk->flow.job->start && index <= walk->owned_after);
		check_element(decoder, element);
		report_element(&walk->flow, index, element);
	}
	return OCSD_RESP_CONT;
}

/* We have no parser for ETMv3 and PTM, so OpenCSD's tells us of unsynced bytes and a cut end. */
static void decoder_on_old_packet(const void *context, ocsd_datapath_op_t op,
				  ocsd_trc_index_t index, const void *packet, u32 size,
				  const u8 *data)
{
	struct decoder *decoder = (struct decoder *)context;
	bool is_ptm = decoder->unit->protocol == PROTOCOL_PTM;
	struct flow *flow = &decoder->walk->flow;
	const ocsd_etmv3_pkt *etmv3 = packet;
	const ocsd_ptm_pkt *ptm = packet;

	if (op != OCSD_OP_DATA)
		return;
	/* Zeros at the end are padding. The parser of ETMv3 does not report a cut packet. */
	if (is_ptm && ptm->type == PTM_PKT_INCOMPLETE_EOT)
		flow->cut = size && (data[0] || data[size - 1]);
	decoder->synced |= is_ptm ? ptm->type != PTM_PKT_NOTSYNC : etmv3->type != ETM3_PKT_NOTSYNC;
	flow->worker->totals.reasons[REASON_NO_SYNC] += decoder->synced ? 0 : size;
	flow->worker->totals.synced |= decoder->synced;
}

/* For these units OpenCSD gives wrong counts, and no error. */
static bool opencsd_miscounts(const struct trace_unit *unit)
{
	bool cycles_commit = unit->idr8 && unit->config & TRCCONFIGR_CCI &&
			     !(unit->idr0 & TRCIDR0_COMMOPT);
	bool has_q = unit->config & TRCCONFIGR_QE;

	return unit->protocol >= PROTOCOL_ETMV4 &&
	       (cycles_commit || (has_q && ocsd_get_version() < VERSION_WITH_RIGHT_Q));
}

static bool decoder_create(struct decoder *decoder)
{
	static const char *const names[] = {
		[PROTOCOL_ETMV3] = OCSD_BUILTIN_DCD_ETMV3,
		[PROTOCOL_PTM] = OCSD_BUILTIN_DCD_PTM,
		[PROTOCOL_ETMV4] = OCSD_BUILTIN_DCD_ETMV4I,
		[PROTOCOL_ETE] = OCSD_BUILTIN_DCD_ETE,
	};
	const struct trace_unit *unit = decoder->unit;
	const ocsd_etmv3_cfg etmv3 = {
		unit->etmidr, unit->config, unit->etmccer, RAW_ID, ARCH_V7, profile_CortexA,
	};
	const ocsd_ptm_cfg ptm = {
		unit->etmidr, unit->config, unit->etmccer, RAW_ID, ARCH_V7, profile_CortexA,
	};
	const ocsd_etmv4_cfg etmv4 = {
		unit->idr0,
		unit->idr1,
		unit->idr2,
		unit->idr8,
		.reg_configr = unit->config,
		.reg_traceidr = RAW_ID,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
#if OCSD_VER_MAJOR < 1
	const ocsd_etmv4_cfg ete = {};
#else
	const ocsd_ete_cfg ete = {
		unit->idr0,   unit->idr1, unit->idr2, unit->idr8,      unit->devarch,
		unit->config, RAW_ID,	  ARCH_AA64,  profile_CortexA,
	};
#endif
	const void *configs[] = { &etmv3, &ptm, &etmv4, &ete };
	/* Left to recover by itself, OpenCSD 1.3 goes on with elements that it has freed. */
	int flags = OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
	unsigned char channel;

	decoder->tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_dt_add_callback_trcid_mem_acc(decoder->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					   decoder_read_code, decoder);
	if (unit->protocol >= PROTOCOL_ETMV4 && ocsd_get_version() < VERSION_WITH_PROMPT_CONTEXT)
		return false;
	if (opencsd_miscounts(unit) ||
	    ocsd_dt_create_decoder(decoder->tree, names[unit->protocol], flags,
				   configs[unit->protocol], &channel))
		return false;
	if (unit->protocol < PROTOCOL_ETMV4)
		ocsd_dt_attach_packet_callback(decoder->tree, channel, OCSD_C_API_CB_PKT_MON,
					       decoder_on_old_packet, decoder);
	/* OpenCSD 1.3 gives this callback only to the decoders that exist already. */
	return !ocsd_dt_set_gen_elem_outfn(decoder->tree, decoder_on_element, decoder);
}

static void decoder_reset(struct decoder *decoder)
{
	ocsd_dt_process_data(decoder->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static void decoder_on_bytes(void *context, u8 id, struct span bytes)
{
	struct decoder *decoder = ((struct decoder **)context)[id];
	struct walk *walk = decoder->walk;

	while (bytes.size && !decoder->reader->done) {
		/* If our own parser found the packets sound, a failure is OpenCSD's. */
		bool is_sound = decoder->unit->protocol >= PROTOCOL_ETMV4 && !walk->saw_bad_packet;
		u32 used = 0;

		if (ocsd_dt_process_data(decoder->tree, OCSD_OP_DATA, decoder->index, bytes.size,
					 bytes.data, &used) < OCSD_RESP_FATAL_NOT_INIT) {
			used = bytes.size;
		} else {
			used = min(max(used, 1), bytes.size);
			if (decoder->index + used > walk->left_at)
				flow_gap(&walk->flow,
					 is_sound ? REASON_UNSUPPORTED : REASON_BAD_PACKET);
			decoder_reset(decoder);
		}
		span_take(&bytes, used);
		decoder->index += used;
	}
}

static struct decoder *decoder_get(struct opencsd *opencsd, const struct trace_unit *unit)
{
	struct decoder *decoder = hash_add(&opencsd->decoders, &unit, sizeof(unit),
					   sizeof(*decoder));

	if (!decoder->tree) {
		pthread_mutex_lock(&library_lock);
		decoder->usable = decoder_create(decoder);
		pthread_mutex_unlock(&library_lock);
	}
	return decoder;
}

__uint128_t opencsd_decode(struct opencsd *opencsd, const struct job *job, struct walk *walks,
			   __uint128_t ids)
{
	struct decoder *decoders[NR_IDS];
	struct job_reader reader = { .context = decoders, .bytes = decoder_on_bytes };
	__uint128_t rest;
	u8 id;

	for (rest = ids; (id = take_id(&rest));) {
		struct decoder *decoder = decoder_get(opencsd, walks[id].flow.unit);

		if (!decoder->usable)
			continue;
		*decoder = (struct decoder){ decoder->unit, decoder->tree, true, &reader,
					     &walks[id] };
		decoder_reset(decoder);
		decoders[id] = decoder;
		reader.ids |= id_bit(id);
	}
	if (reader.ids)
		job_read_bytes(job, &reader);
	for (rest = reader.ids; (id = take_id(&rest));) {
		if (!reader.done)
			ocsd_dt_process_data(decoders[id]->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
		decoders[id]->reader = NULL;
	}
	return ids & ~reader.ids;
}

void opencsd_free(struct opencsd *opencsd)
{
	struct decoder *decoder;

	pthread_mutex_lock(&library_lock);
	hash_for_each(decoder, &opencsd->decoders)
		ocsd_destroy_dcd_tree(decoder->tree);
	pthread_mutex_unlock(&library_lock);
	hash_free(&opencsd->decoders);
}
