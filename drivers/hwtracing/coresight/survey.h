/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SURVEY_H
#define _TW_SURVEY_H

#include "device.h"

int tw_survey_later(struct tw_device *device);
void tw_survey_exit(void);

#endif
