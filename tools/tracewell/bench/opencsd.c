// SPDX-License-Identifier: GPL-2.0
/*
 * The peer in the benchmark: OpenCSD's full decode of a one-process recording, with a callback
 * that does nothing but prove that it decoded. The code is given as buffers, its fastest way.
 */
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>

#include "file/recording.h"

static u64 instructions;

static ocsd_datapath_resp_t peer_on_element(const void *context, ocsd_trc_index_t index, u8 id,
					    const ocsd_generic_trace_elem *element)
{
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		instructions += element->num_instr_range;
	return OCSD_RESP_CONT;
}

static void add_code(dcd_tree_handle_t tree, const struct map *map)
{
	const struct image *image = dso_image(map->dso);

	if (!image)
		return;
	vec_for_each(code, &image->segments)
		ocsd_dt_add_buffer_mem_acc(
			tree, code->address + dso_bias(map->dso, code, map->start, map->offset),
			OCSD_MEM_SPACE_ANY, code->data, code->size & ~3);
}

int main(int argc, char **argv)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED,
						      OCSD_DFRMTR_FRAME_MEM_ALIGN |
							      OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	static struct recording recording;
	const struct tasks *tasks = &recording.tasks;
	const struct thread *thread;
	u32 used;
	u8 id;

	if (argc != 3 || !recording_open(&recording, argv[1], &(struct search){ NULL, argv[2] }))
		return EXIT_FAILURE;
	vec_for_each(unit, &recording.metadata.units) {
		ocsd_etmv4_cfg config = {
			unit->idr0,
			unit->idr1,
			unit->idr2,
			.reg_configr = unit->config,
			.reg_traceidr = unit->trace_id,
			.arch_ver = ARCH_AA64,
			.core_prof = profile_CortexA,
		};

		if (unit->announced)
			ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I,
					       OCSD_CREATE_FLG_FULL_DECODER, &config, &id);
	}
	ocsd_dt_set_gen_elem_outfn(tree, peer_on_element, NULL);
	thread = tasks_thread(tasks, recording.aux.fragments.at->tid, (struct window){});
	vec_for_each(map, &tasks_space(tasks, thread, tasks_now(tasks))->maps)
		add_code(tree, map);

	vec_for_each(fragment, &recording.aux.fragments) {
		ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, fragment->size, fragment->data, &used);
	}
	printf("%" PRIu64 "\n", instructions);
	return EXIT_SUCCESS;
}
