// SPDX-License-Identifier: GPL-2.0
/* The locks and claim tags that every component has, and waiting for its status bits. */
#include <linux/delay.h>
#include <linux/time64.h>
#include <linux/tracewell/coresight.h>

#define LAR_KEY 0xc5acce55

#define CLAIM_DEBUGGER	  BIT(0)
#define CLAIM_SELF_HOSTED BIT(1)

#define EAGER_READS   8
#define WAIT_LIMIT_US USEC_PER_MSEC

/* System registers have no software lock. */
void tw_unlock(const struct tw_io *io)
{
	if (io->base)
		tw_write(io, TW_LAR, LAR_KEY);
}
EXPORT_SYMBOL_NS_GPL(tw_unlock, TRACEWELL);

void tw_lock(const struct tw_io *io)
{
	if (io->base)
		tw_write(io, TW_LAR, 0);
}
EXPORT_SYMBOL_NS_GPL(tw_lock, TRACEWELL);

bool tw_debugger_has(const struct tw_io *io)
{
	return tw_read(io, TW_CLAIMCLR) & CLAIM_DEBUGGER;
}
EXPORT_SYMBOL_NS_GPL(tw_debugger_has, TRACEWELL);

/* Takes an unlocked component, unless an external debugger has it. */
int tw_claim(const struct tw_io *io)
{
	if (!tw_debugger_has(io)) {
		tw_write(io, TW_CLAIMSET, CLAIM_SELF_HOSTED);
		isb();
		/* If both sides set their tags at once, both must see it. */
		if (!tw_debugger_has(io))
			return 0;
		tw_disclaim(io);
	}
	tw_log_fault("%s is claimed by an external debugger; detach it to let perf trace",
		     dev_name(io->dev));
	return -EACCES;
}
EXPORT_SYMBOL_NS_GPL(tw_claim, TRACEWELL);

/* A component that loses power loses its tags with everything else. */
bool tw_claim_intact(const struct tw_io *io)
{
	return (tw_read(io, TW_CLAIMCLR) & (CLAIM_DEBUGGER | CLAIM_SELF_HOSTED)) ==
	       CLAIM_SELF_HOSTED;
}
EXPORT_SYMBOL_NS_GPL(tw_claim_intact, TRACEWELL);

void tw_disclaim(const struct tw_io *io)
{
	tw_write(io, TW_CLAIMCLR, CLAIM_SELF_HOSTED);
}
EXPORT_SYMBOL_NS_GPL(tw_disclaim, TRACEWELL);

/*
 * Most waits end within a few reads. Later ones are spaced ever wider, so that a slow bus adds little
 * to the limit. This adds up its delays, since it also runs while the clocks are suspended.
 */
int __tw_wait(const struct tw_io *io, u32 offset, const char *name, u32 mask, u32 value)
{
	unsigned int waited_us = 0;
	u32 seen;

	for (unsigned int reads = 0; waited_us < WAIT_LIMIT_US; reads++) {
		if (reads > EAGER_READS) {
			unsigned int delay_us = 1 + waited_us / 8;

			udelay(delay_us);
			waited_us += delay_us;
		}
		/* A system register shows a new status only after a context synchronization. */
		isb();
		seen = tw_read(io, offset);
		if ((seen & mask) == value)
			return 0;
	}
	tw_log_fault("%s timed out with %s at %#x, so perf loses trace; check its clock and power",
		     dev_name(io->dev), name, seen);
	return -ETIMEDOUT;
}
EXPORT_SYMBOL_NS_GPL(__tw_wait, TRACEWELL);
