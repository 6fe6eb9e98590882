/* SPDX-License-Identifier: GPL-2.0 */
/* Every reason why part of a recording may not decode. Layers count them, commands print them. */
#ifndef TRACEWELL_BASE_REASON_H
#define TRACEWELL_BASE_REASON_H

#include <stdbool.h>

enum reason {
	REASON_FILE_CUT,
	REASON_BAD_RECORD,
	REASON_LOST_RECORDS,
	REASON_NO_PAYLOAD,
	REASON_UNKNOWN_ID,
	REASON_UNSUPPORTED,
	REASON_NO_SYNC,
	REASON_WRAPPED, /* the first kind of lost trace */
	REASON_SLOW_READER,
	REASON_BUSY,
	REASON_NO_SINK,
	REASON_DEVICE_FAILED,
	REASON_DRAIN,
	REASON_GUEST_ENTRY,
	REASON_IDLE,
	REASON_OFFLINE,
	REASON_MULTIPLEXED,
	REASON_THROTTLED,
	REASON_RESTART,
	REASON_WAIT,
	REASON_TRIGGER,
	REASON_UNEXPLAINED,
	REASON_OVERFLOW, /* and the last */
	REASON_BAD_PACKET,
	REASON_CUT,
	REASON_NO_IMAGE,
	REASON_NO_MACHINE,
	REASON_AMBIGUOUS,
	REASON_MISMATCH,
	REASON_PATCHED,
	REASON_WRONG_LEVEL,
	REASON_NO_PATH,
	REASON_COLLISION,
	REASON_NO_SYMBOLS,
	REASON_NO_THREAD,
	REASON_OTHER_CLOCK,
	REASON_UNKNOWN_SOURCE,
	REASON_UNTIMED,
	NR_REASONS
};

struct reason_text {
	const char *name;
	const char *counted;
	const char *remedy;
};

extern const struct reason_text reason_texts[NR_REASONS];

/* Whether the trace itself is missing, as opposed to the means to read it. */
static inline bool is_loss(enum reason reason)
{
	return reason >= REASON_WRAPPED && reason <= REASON_OVERFLOW;
}

/* Whether user code may have run in the hole, so that calls and returns may be missing. */
static inline bool loses_any_code(enum reason reason)
{
	if (reason == REASON_DRAIN || reason == REASON_GUEST_ENTRY || reason == REASON_IDLE ||
	    reason == REASON_RESTART || reason == REASON_WAIT)
		return false;
	return is_loss(reason) || reason == REASON_BAD_PACKET || reason == REASON_CUT;
}

#endif
