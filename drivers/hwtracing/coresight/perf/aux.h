/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_AUX_H
#define _TW_PERF_AUX_H

#include <linux/tracewell/aux.h>

#include "event.h"
#include "wait.h"

void *tw_cs_aux_setup(struct perf_event *event, void **pages, int nr_pages, bool overwrite);
void tw_cs_aux_drop_backlogs(struct tw_recording *recording, const struct tw_session *session);

/* These come between tw_aux_begin() and tw_aux_end(). */
int tw_cs_aux_choose_target(const struct tw_aux_output *output, struct tw_session *session,
			    struct tw_buffer *window, struct tw_target *target);
bool tw_cs_aux_write_id(struct tw_aux_output *output, struct tw_slot *slot);
void tw_cs_aux_write_trace(struct tw_aux_output *output, struct tw_session *session,
			   struct tw_buffer *buffer);
const struct tw_reader *tw_cs_aux_reader(const struct tw_aux_output *output,
					 const struct tw_recording *recording);
bool tw_cs_aux_write_backlogs(struct tw_aux_output *output, struct tw_slot *slot);
void tw_cs_aux_write_hole(struct tw_aux_output *output, const struct tw_path *path,
			  enum tw_hole cause);

#endif
