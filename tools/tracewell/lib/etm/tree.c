// SPDX-License-Identifier: GPL-2.0
#include "etm/resolve.h"

#define SLICE KIB(1)

struct tree {
	u64 key;
	dcd_tree_handle_t handle;
	struct port {
		const struct tree_client *client;
		u8 id;
		bool made;
		struct speculation speculation;
		struct resolver resolver;
	} ports[NR_IDS];
};

/* OpenCSD keeps its trees in global lists. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

void tree_library_init(void)
{
	/* Its error log is not safe among threads, and its cache of code outlives a process. */
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
	setenv("OPENCSD_MEMACC_CACHE_OFF", "1", 1);
}

const struct trace_unit *tree_unit(const struct metadata *metadata, const struct fragment *fragment,
				   u8 id)
{
	const struct trace_unit *own = metadata_unit(metadata, fragment->cpu), *found = NULL;

	if (fragment->raw)
		return own ?: metadata->units.at;
	if (own && own->announced != metadata->ids_announced)
		own = NULL;
	if (own && own->trace_id == id)
		return own;
	vec_for_each(unit, &metadata->units) {
		if (unit->trace_id != id || unit->announced != metadata->ids_announced ||
		    (own && unit->sink != own->sink))
			continue;
		if (found)
			return NULL;
		found = unit;
	}
	return found;
}

bool job_is_own(const struct metadata *metadata, const struct job *job)
{
	const struct trace_unit *own = metadata_unit(metadata, job->fragment->cpu);
	__uint128_t ids = job->ids;

	return has_one_id(job) &&
	       (!own || tree_unit(metadata, job->fragment, take_id(&ids)) == own);
}

__uint128_t job_etmv4_ids(const struct metadata *metadata, const struct job *job)
{
	__uint128_t rest = job->ids, ids = 0;
	u8 id;

	while ((id = take_id(&rest))) {
		const struct trace_unit *unit = tree_unit(metadata, job->fragment, id);

		if (unit && unit->protocol >= PROTOCOL_ETMV4)
			ids |= id_bit(id);
	}
	return ids;
}

static void tree_on_old_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			       const void *packet, u32 size, const u8 *data)
{
	const struct port *port = context;

	if (op == OCSD_OP_DATA)
		port->client->packet(port->client->context, port->id, index, packet,
				     (struct span){ data, size });
}

static void tree_on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
			   const void *packet, u32 size, const u8 *data)
{
	struct port *port = (struct port *)context;

	if (op == OCSD_OP_DATA && port->speculation.unit->idr8) {
		speculation_packet(&port->speculation, index, packet, (struct span){ data, size });
	} else if (op == OCSD_OP_DATA) {
		resolver_packet(&port->resolver, index, packet, (struct span){ data, size });
	} else if (op == OCSD_OP_RESET) {
		speculation_reset(&port->speculation);
		resolver_reset(&port->resolver);
	}
}

static bool make_decoder(struct tree *tree, struct port *port, const struct trace_unit *unit)
{
	static const char *const names[] = {
		[PROTOCOL_ETMV3] = OCSD_BUILTIN_DCD_ETMV3,
		[PROTOCOL_PTM] = OCSD_BUILTIN_DCD_PTM,
		[PROTOCOL_ETMV4] = OCSD_BUILTIN_DCD_ETMV4I,
		[PROTOCOL_ETE] = OCSD_BUILTIN_DCD_ETE,
	};
	const ocsd_etmv3_cfg etmv3 = {
		unit->etmidr, unit->config, unit->etmccer, port->id, ARCH_V7, profile_CortexA,
	};
	const ocsd_ptm_cfg ptm = {
		unit->etmidr, unit->config, unit->etmccer, port->id, ARCH_V7, profile_CortexA,
	};
	ocsd_etmv4_cfg etmv4 = {
		unit->idr0,
		unit->idr1,
		unit->idr2,
		unit->idr8,
		.reg_configr = unit->config,
		.reg_traceidr = port->id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	const ocsd_ete_cfg ete = {
		unit->idr0,   unit->idr1, unit->idr2, unit->idr8,      unit->devarch,
		unit->config, port->id,	  ARCH_AA64,  profile_CortexA,
	};
	const void *configs[] = { &etmv3, &ptm, &etmv4, &ete };
	/* Left to recover by itself, OpenCSD 1.3 goes on with elements that it has freed. */
	int flags = port->client->packet ?
			    OCSD_CREATE_FLG_PACKET_PROC :
			    OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
	unsigned char channel;
	enum protocol protocol = unit->protocol;
	ocsd_err_t err;

	/* The C interface has no packet callback for ETE, which the parser knows as version 5. */
	if (protocol == PROTOCOL_ETE && port->client->packet) {
		protocol = PROTOCOL_ETMV4;
		etmv4.reg_idr1 = ETE_ARCH_VERSION << 8 | bits(unit->devarch, 19, 16) << 4;
	}
	pthread_mutex_lock(&library_lock);
	err = ocsd_dt_create_decoder(tree->handle, names[protocol], flags, configs[protocol],
				     &channel);
	if (!err && port->client->packet)
		err = ocsd_dt_attach_packet_callback(
			tree->handle, channel, OCSD_C_API_CB_PKT_MON,
			protocol < PROTOCOL_ETMV4 ? tree_on_old_packet : tree_on_packet, port);
	/* OpenCSD 1.3 gives the callback only to the decoders that exist already. */
	else if (!err)
		err = ocsd_dt_set_gen_elem_outfn(tree->handle, port->client->element,
						 port->client->context);
	pthread_mutex_unlock(&library_lock);
	return !err;
}

/* Formatted trace has a tree for each sink, and raw trace for each CPU. */
static struct tree *get_tree(struct tree_cache *tree_cache, const struct metadata *metadata,
			     const struct fragment *fragment)
{
	const struct trace_unit *own = metadata_unit(metadata, fragment->cpu);
	u64 key = fragment->raw ? BIT(32) | (u32)fragment->cpu : own ? own->sink : UINT64_MAX;
	struct tree *tree = hash_add(&tree_cache->trees, &key, sizeof(key), sizeof(*tree));
	const struct tree_client *client = &tree_cache->client;

	if (tree->handle)
		return tree;
	pthread_mutex_lock(&library_lock);
	tree->handle = ocsd_create_dcd_tree(fragment->raw ? OCSD_TRC_SRC_SINGLE :
							    OCSD_TRC_SRC_FRAME_FORMATTED,
					    OCSD_DFRMTR_FRAME_MEM_ALIGN);
	if (!client->packet)
		ocsd_dt_add_callback_trcid_mem_acc(tree->handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						   client->read, client->context);
	pthread_mutex_unlock(&library_lock);
	return tree;
}

static void tree_restart(struct tree *tree, const struct job *job, u32 at)
{
	/* A frame of padding whose last byte names the ID that was in force. */
	const u8 primer[FRAME_SIZE] = { 1, [14] = job->first_id << 1 | 1 };
	u32 used;

	ocsd_dt_process_data(tree->handle, OCSD_OP_RESET, 0, 0, NULL, NULL);
	if (at && at == job->start && !job->fragment->raw)
		ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, at - FRAME_SIZE, FRAME_SIZE,
				     primer, &used);
}

__uint128_t tree_feed(struct tree_cache *tree_cache, const struct metadata *metadata,
		      const struct job *job, __uint128_t ids, const bool *done,
		      void (*failed)(void *context))
{
	struct tree *tree = get_tree(tree_cache, metadata, job->fragment);
	__uint128_t rest = ids, refused = 0;
	u32 size, used;
	u8 id;

	while ((id = take_id(&rest))) {
		struct port *port = &tree->ports[id];

		port->client = &tree_cache->client;
		port->id = id;
		port->resolver.client = port->client;
		port->resolver.id = id;
		port->speculation.next = &port->resolver;
		port->speculation.unit = tree_unit(metadata, job->fragment, id);
		if (!port->made)
			port->made = make_decoder(tree, port, port->speculation.unit);
		if (!port->made)
			refused |= id_bit(id);
	}
	/* A tree for raw trace passes it to its decoder, without checking that there is one. */
	if (refused == ids)
		return refused;

	tree_restart(tree, job, job->start);
	for (u32 at = job->start; at < job->size && !*done; at += size) {
		size = min(job->size - at, SLICE);
		if (ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, at, size, job->data + at,
					 &used) < OCSD_RESP_FATAL_NOT_INIT)
			continue;
		if (failed)
			failed(tree_cache->client.context);
		size = min(size, (used + FRAME_SIZE) & -FRAME_SIZE);
		tree_restart(tree, job, at + size);
	}
	if (!*done)
		ocsd_dt_process_data(tree->handle, OCSD_OP_EOT, 0, 0, NULL, NULL);
	return refused;
}

void tree_cache_free(struct tree_cache *tree_cache)
{
	struct tree *tree;

	pthread_mutex_lock(&library_lock);
	hash_for_each(tree, &tree_cache->trees) {
		ocsd_destroy_dcd_tree(tree->handle);
		for (int id = 0; id < NR_IDS; id++) {
			speculation_free(&tree->ports[id].speculation);
			resolver_free(&tree->ports[id].resolver);
		}
	}
	pthread_mutex_unlock(&library_lock);
	hash_free(&tree_cache->trees);
}
