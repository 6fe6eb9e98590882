/* SPDX-License-Identifier: GPL-2.0 */
/* OpenCSD's decode trees: making them for a sink's trace units, and feeding them a job. */
#ifndef TRACEWELL_ETM_TREE_H
#define TRACEWELL_ETM_TREE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "etm/etm.h"

#define FRAME_SIZE 16
#define NR_IDS	   128
#define RAW_ID	   1 /* stands in for the ID that unformatted trace lacks */
#define ALL_IDS	   (~(__uint128_t)0)

/* A client sets either @packet, or both @element and @read. */
struct tree_client {
	void (*packet)(void *context, u8 id, u32 index, const void *packet, struct span bytes);
	FnTraceElemIn element;
	Fn_MemAccID_CB read;
	void *context;
};

struct held_packet {
	u32 index;
	ocsd_etmv4_i_pkt packet;
};

/* Trees are kept, since making one is slow and leaks a little within OpenCSD. */
struct tree_cache {
	struct tree_client client;
	struct hash trees;
};

void tree_library_init(void);

/* The unit that writes with @id into @fragment, or NULL. */
const struct trace_unit *tree_unit(const struct metadata *metadata, const struct fragment *fragment,
				   u8 id);

/* Whether all of @job is from the CPU that ended it, and not from another of its sink. */
bool job_is_own(const struct metadata *metadata, const struct job *job);

/* Those of the job's IDs that are ETMv4 or ETE. */
__uint128_t job_etmv4_ids(const struct metadata *metadata, const struct job *job);

/*
 * Feeds the job's trace with @ids to the client, from the start until @done or the end.
 * Returns the IDs that have no decoder. @failed, if given, is called when OpenCSD gives up.
 */
__uint128_t tree_feed(struct tree_cache *tree_cache, const struct metadata *metadata,
		      const struct job *job, __uint128_t ids, const bool *done,
		      void (*failed)(void *context));
void tree_cache_free(struct tree_cache *tree_cache);

static inline __uint128_t id_bit(u8 id)
{
	return (__uint128_t)1 << id;
}

static inline bool has_one_id(const struct job *job)
{
	return job->ids && !(job->ids & (job->ids - 1));
}

/* Removes the lowest ID from @ids and returns it; 0 once there is none. */
static inline u8 take_id(__uint128_t *ids)
{
	u64 low = *ids, high = *ids >> 64;

	*ids &= *ids - 1;
	return low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : 0;
}

static inline bool packet_has_atoms(const ocsd_etmv4_i_pkt *packet)
{
	return packet->type >= ETM4_PKT_I_ATOM_F6 && packet->type < ETM4_PKT_I_ASYNC;
}

/* The exception's address is also the target of the branch before it. */
static inline bool exception_is_at_target(const ocsd_etmv4_i_pkt *packet)
{
	return packet->exception_info.addr_interp == 2;
}

/* Whether the packet is malformed, or of a kind that our walk does not support. */
static inline bool packet_is_bad(const ocsd_etmv4_i_pkt *packet)
{
	return (packet->type >= ETM4_PKT_I_BAD_SEQUENCE && packet->type < ETE_PKT_I_PE_RESET) ||
	       (packet->type >= ETM4_PKT_I_NUM_DS_MKR && packet->type < ETM4_PKT_I_IGNORE) ||
	       packet->type == ETM4_PKT_I_Q;
}

/* It says nothing about whether instructions are being traced. */
static inline bool packet_is_neutral(const ocsd_etmv4_i_pkt *packet)
{
	switch (packet->type) {
	case ETM4_PKT_I_ASYNC:
	case ETM4_PKT_I_TRACE_INFO:
	case ETM4_PKT_I_TIMESTAMP:
	case ETE_PKT_I_TS_MARKER:
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
	case ETM4_PKT_I_IGNORE:
	case ETM4_PKT_I_EVENT:
		return true;
	default:
		return false;
	}
}

static inline bool packet_has_source(const ocsd_etmv4_i_pkt *packet)
{
	return packet->type >= ETE_PKT_I_SRC_ADDR_MATCH &&
	       packet->type <= ETE_PKT_I_SRC_ADDR_L_64IS1;
}

static inline bool packet_has_address(const ocsd_etmv4_i_pkt *packet)
{
	return packet->type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 &&
	       packet->type <= ETM4_PKT_I_ADDR_L_64IS1 && packet->type != ETE_PKT_I_TS_MARKER;
}

#endif
