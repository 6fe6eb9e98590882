/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_TRBE_H
#define _TW_TRBE_H

#include <linux/tracewell/coresight.h>
#include <linux/tracewell/cpu-timer.h>

/* What an erratum does, and so what is done about it. */
enum trbe_flaw {
	/* A full buffer spills onto its base. That is always a scratch page here. */
	TRBE_SPILLS_ON_BASE = BIT(0),
	/* A full buffer spills past its limit, so a window ends a page early. */
	TRBE_SPILLS_PAST_LIMIT = BIT(1),
	/* It can corrupt data or deadlock the CPU, so it is refused. */
	TRBE_UNUSABLE = BIT(2),
};

struct trbe_registers {
	u64 base, pointer, limit, trigger, status;
};

/**
 * struct trbe - a CPU's trace buffer unit; only that CPU touches its registers
 * @alignment: of its write pointer
 * @flaws: from its errata
 * @fatal_erratum: the number of one that has no workaround, or 0
 * @refusal: names that erratum
 * @sink: the handle for tw_sink_interrupt()
 * @saved: its registers during deep idle
 * @timer: stands in for an interrupt that is not known
 * @poll_delay: of @timer, for the window that the unit fills
 */
struct trbe {
	size_t alignment;
	unsigned int flaws;
	unsigned int fatal_erratum;
	char refusal[40];
	struct tw_device *sink;
	struct trbe_registers saved;
	struct tw_cpu_timer timer;
	u64 poll_delay;
};

/* trbe-errata.c */
void tw_trbe_apply_errata(struct trbe *trbe, u32 midr);

/* trbe-hw.c: all run on the unit's CPU */
extern const struct tw_sink_ops tw_trbe_ops, tw_trbe_polled_ops;
const char *tw_trbe_identify(struct trbe *trbe);
bool tw_trbe_interrupts(void);
void tw_trbe_service(struct trbe *trbe);
void tw_trbe_poll(struct trbe *trbe);

#endif
