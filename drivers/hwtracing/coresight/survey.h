/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SURVEY_H
#define _TW_SURVEY_H

/* These stand around the probes of a driver that loads. */
void tw_survey_hold(void);
void tw_survey_release(void);

void tw_survey_soon(void);
void tw_survey_exit(void);

#endif
