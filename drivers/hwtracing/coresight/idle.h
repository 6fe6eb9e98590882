/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_IDLE_H
#define _TW_IDLE_H

int tw_idle_init(void);
void tw_idle_exit(void);

#endif
