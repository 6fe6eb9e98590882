// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the parts that CoreSight and SPE share. */
#include <linux/module.h>

#include "common.h"

static int __init tw_common_init(void)
{
	int err = tw_aux_module_init();

	if (err)
		return err;
	err = tw_cpu_irq_module_init();
	if (err) {
		tw_aux_module_exit();
		return err;
	}
	tw_multiplex_module_init();
	return 0;
}
module_init(tw_common_init);

static void __exit tw_common_exit(void)
{
	tw_aux_module_exit();
	tw_cpu_irq_module_exit();
	tw_multiplex_module_exit();
	tw_log_module_exit();
}
module_exit(tw_common_exit);

MODULE_DESCRIPTION("What Tracewell's CoreSight and SPE drivers share");
MODULE_LICENSE("GPL");
