// SPDX-License-Identifier: GPL-2.0
/*
 * Qualcomm's TMC control unit, which lets an ETR store only the trace IDs that it has been given. The
 * links already decide what reaches each ETR, so here all IDs pass.
 */
#include "tmc.h"

/* A bit for each of 128 IDs. */
#define CTCU_WORDS_PER_ETR 4

struct ctcu {
	struct tw_io io;
	const struct ctcu_layout *layout;
};

static void tw_ctcu_set_filters(const struct ctcu *ctcu, u32 ids)
{
	tw_unlock(&ctcu->io);
	for (unsigned int n = 0; n < ctcu->layout->nr_etrs * CTCU_WORDS_PER_ETR; n++)
		tw_write(&ctcu->io, ctcu->layout->filters + n * sizeof(u32), ids);
	tw_lock(&ctcu->io);
}

/* It has no claim tags, so a filter itself shows whether it has lost power. */
static int tw_ctcu_enable(void *priv)
{
	const struct ctcu *ctcu = priv;

	if (tw_read(&ctcu->io, ctcu->layout->filters) != U32_MAX)
		tw_ctcu_set_filters(ctcu, U32_MAX);
	return 0;
}

static int tw_ctcu_disable(void *ctcu)
{
	tw_ctcu_set_filters(ctcu, 0);
	return 0;
}

int tw_ctcu_probe(const struct tw_io *io, const struct ctcu_layout *layout)
{
	static const struct tw_helper_ops ops = { .enable = tw_ctcu_enable,
						  .disable = tw_ctcu_disable };
	struct ctcu *ctcu = devm_kzalloc(io->dev, sizeof(*ctcu), GFP_KERNEL);

	if (!ctcu)
		return -ENOMEM;
	*ctcu = (struct ctcu){ *io, layout };
	return tw_register(io->dev, &(struct tw_component){
					    .prefix = "ctcu", .priv = ctcu, .helper = &ops });
}
