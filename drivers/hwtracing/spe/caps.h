/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_CAPS_H
#define _TW_SPE_CAPS_H

#include <linux/sysfs.h>

extern const struct attribute_group tw_spe_caps_group;
extern const struct attribute_group tw_spe_pmu_group;

void tw_spe_caps_init(void);

#endif
