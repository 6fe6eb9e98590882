// SPDX-License-Identifier: GPL-2.0
/*
 * A TMC's states, in the order of a run:
 *
 *   Disabled --run--> Running --flush_and_stop--> Stopped --disable--> Disabled
 *
 * It is programmed while Disabled, and its trace and pointers are read while Stopped.
 */
#include "tmc.h"

#define FFCR_ARMED (TMC_FFCR_FORMAT | TMC_FFCR_STOP_ON_FLUSH)

static const u16 offsets[TMC_NR_SETTINGS] = {
	[TMC_SET_RSZ] = TMC_RSZ,       [TMC_SET_MODE] = TMC_MODE,   [TMC_SET_BUFWM] = TMC_BUFWM,
	[TMC_SET_AXICTL] = TMC_AXICTL, [TMC_SET_DBALO] = TMC_DBALO, [TMC_SET_DBAHI] = TMC_DBAHI,
	[TMC_SET_FFCR] = TMC_FFCR,
};

void __tw_tmc_set(struct tmc *tmc, enum tmc_setting setting, u32 value)
{
	tw_write(&tmc->io, offsets[setting], value);
	tmc->settings[setting] = value;
	tmc->known |= BIT(setting);
}

void tw_tmc_forget(void *priv)
{
	struct tmc *tmc = priv;

	tmc->known = 0;
}

static int tw_tmc_wait_ready(const struct tmc *tmc)
{
	return tw_wait(&tmc->io, TMC_STS, TMC_STS_READY, TMC_STS_READY);
}

/* Firmware, or a kernel before a kexec, may have left it running. */
int tw_tmc_prepare(void *priv)
{
	struct tmc *tmc = priv;

	if (tw_read(&tmc->io, TMC_CTL) & TMC_CTL_CAPTURE) {
		tw_tmc_flush_and_stop(tmc);
		tw_tmc_disable(tmc);
	}
	return tw_tmc_wait_ready(tmc);
}

/* A FIFO must not stop when the sink behind it flushes. */
void tw_tmc_run(struct tmc *tmc, u32 mode)
{
	tw_tmc_set(tmc, TMC_SET_MODE, mode);
	tw_tmc_set(tmc, TMC_SET_FFCR, mode == TMC_MODE_CIRCULAR ? FFCR_ARMED : TMC_FFCR_FORMAT);
	tw_write(&tmc->io, TMC_CTL, TMC_CTL_CAPTURE);
}

size_t tw_tmc_level(void *priv, const struct tw_buffer *buffer)
{
	const struct tmc *tmc = priv;

	if (tw_read(&tmc->io, TMC_STS) & (TMC_STS_FULL | TMC_STS_MEMERR))
		return buffer->size;
	return tw_read(&tmc->io, TMC_CBUFLEVEL) * sizeof(u32);
}

/* Whether it stops must be settled before the flush begins. */
static int tw_tmc_flush_with(struct tmc *tmc, u32 ffcr)
{
	tw_tmc_set(tmc, TMC_SET_FFCR, ffcr);
	tw_write(&tmc->io, TMC_FFCR, ffcr | TMC_FFCR_FLUSH);
	return tw_wait(&tmc->io, TMC_FFCR, TMC_FFCR_FLUSH, 0);
}

int tw_tmc_flush(void *priv)
{
	return tw_tmc_flush_with(priv, TMC_FFCR_FORMAT);
}

int tw_tmc_flush_and_stop(struct tmc *tmc)
{
	return tw_tmc_flush_with(tmc, FFCR_ARMED) ?: tw_tmc_wait_ready(tmc);
}

void tw_tmc_disable(const struct tmc *tmc)
{
	tw_write(&tmc->io, TMC_CTL, 0);
}
