// SPDX-License-Identifier: GPL-2.0
/* A TMC with its own SRAM: the ETB, which is a sink, and the ETF, which can be a link instead. */
#include <linux/slab.h>

#include "tmc.h"

/* Each recording has a copy of the SRAM, which is then free for the next at once. */
static struct tw_buffer *tw_etf_sram_alloc(void *priv, size_t size, bool polled)
{
	const struct tmc *tmc = priv;
	struct tw_buffer *buffer = kvzalloc(sizeof(*buffer) + tmc->sram_size, GFP_KERNEL_ACCOUNT);

	if (buffer)
		*buffer = (struct tw_buffer){ .data = buffer + 1, .size = tmc->sram_size };
	return buffer;
}

static void tw_etf_sram_free(void *priv, struct tw_buffer *buffer)
{
	kvfree(buffer);
}

/* A run starts wherever RWP points, and counts as wrapped once that passes the top of the SRAM. */
static int tw_etf_run_from_the_bottom(struct tmc *tmc, u32 mode)
{
	int err = tw_tmc_prepare(tmc);

	if (err)
		return err;
	tw_write(&tmc->io, TMC_RWP, 0);
	tw_write(&tmc->io, TMC_RRP, 0);
	if (tmc->soc600)
		tw_write(&tmc->io, TMC_STS, 0);
	if (mode == TMC_MODE_HW_FIFO)
		tw_tmc_set(tmc, TMC_SET_BUFWM, 0);
	tw_tmc_run(tmc, mode);
	return 0;
}

static int tw_etf_sram_start(void *priv, struct tw_buffer *buffer)
{
	return tw_etf_run_from_the_bottom(priv, TMC_MODE_CIRCULAR);
}

static size_t tw_etf_sram_level(void *priv, const struct tw_buffer *buffer)
{
	return min(buffer->length + tw_tmc_level(priv, buffer), buffer->size);
}

/* Adds to what @buffer has from before its CPUs last slept, and overwrites the oldest of that. */
static void tw_etf_read_sram(const struct tmc *tmc, struct tw_buffer *buffer)
{
	size_t at = (buffer->start + buffer->length) % buffer->size, size, excess;

	buffer->wrapped |= tw_read(&tmc->io, TMC_STS) & TMC_STS_FULL;
	for (size = 0; size < buffer->size; size += sizeof(u32)) {
		/* No frame holds this word: it would name a reserved ID. */
		u32 word = tw_read(&tmc->io, TMC_RRD);

		if (word == TMC_RRD_EMPTY)
			break;
		*(__le32 *)(buffer->data + (at + size) % buffer->size) = cpu_to_le32(word);
	}
	buffer->length += round_down(size, TW_FRAME_SIZE);
	excess = buffer->length - min(buffer->length, buffer->size);
	buffer->start = (buffer->start + excess) % buffer->size;
	buffer->length -= excess;
	buffer->wrapped |= excess;
}

static int tw_etf_sram_stop(void *priv, struct tw_buffer *buffer)
{
	int err = tw_tmc_flush_and_stop(priv);

	if (!err)
		tw_etf_read_sram(priv, buffer);
	tw_tmc_disable(priv);
	return err;
}

static const struct tw_sink_ops sram_ops = {
	.alloc = tw_etf_sram_alloc,
	.free = tw_etf_sram_free,
	.start = tw_etf_sram_start,
	.level = tw_etf_sram_level,
	.flush = tw_tmc_flush,
	.stop = tw_etf_sram_stop,
	.save = tw_etf_sram_stop,
	.restore = tw_etf_sram_start,
};

static int tw_etf_fifo_route(void *priv, u32 inputs, u32 outputs)
{
	struct tmc *tmc = priv;
	int err;

	if (inputs)
		return tw_etf_run_from_the_bottom(tmc, TMC_MODE_HW_FIFO);
	err = tw_tmc_flush_and_stop(tmc);
	tw_tmc_disable(tmc);
	return err;
}

static const struct tw_link_ops fifo_ops = { .route = tw_etf_fifo_route };

int tw_etb_describe(struct tmc *tmc, struct tw_component *component)
{
	tmc->sram_size = tw_read(&tmc->io, TMC_RSZ) * sizeof(u32);
	if (!tmc->sram_size)
		return dev_err_probe(tmc->io.dev, -ENODEV, "it reports no memory\n");
	component->prefix = "tmc_etb";
	component->sink = &sram_ops;
	component->rank = TW_SINK_SRAM;
	component->sram_size = tmc->sram_size;
	return 0;
}

int tw_etf_describe(struct tmc *tmc, struct tw_component *component)
{
	int err = tw_etb_describe(tmc, component);

	component->prefix = "tmc_etf";
	component->link = &fifo_ops;
	component->nr_inputs = 1;
	component->nr_outputs = 1;
	return err;
}
