/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_HOTPLUG_H
#define _TW_HOTPLUG_H

int tw_hotplug_init(void);
void tw_hotplug_exit(void);

#endif
