/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of tracewell-common need from each other. */
#ifndef _TW_COMMON_H
#define _TW_COMMON_H

#include <linux/perf_event.h>

extern const struct attribute_group tw_units_group;

int tw_aux_module_init(void);
void tw_aux_module_exit(void);
int tw_cpu_irq_module_init(void);
void tw_cpu_irq_module_exit(void);
int tw_units_module_init(void);
void tw_units_module_exit(void);
void tw_multiplex_module_init(void);
void tw_multiplex_module_exit(void);
void tw_log_module_exit(void);

/* Called for each new AUX buffer. If it returns true, tw_multiplex_unwatch() must follow. */
bool tw_multiplex_watch(struct perf_event *event);
void tw_multiplex_unwatch(void);

#endif
