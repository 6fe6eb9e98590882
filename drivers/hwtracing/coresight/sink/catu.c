// SPDX-License-Identifier: GPL-2.0
/*
 * The CoreSight Address Translation Unit, which stands between an ETR and memory. perf's buffers
 * come in contiguous pieces, so it only has to pass the ETR's writes through.
 */
#include "tmc.h"

#define CATU_CONTROL	    0x000
#define CATU_CONTROL_ENABLE BIT(0)

#define CATU_MODE	       0x004
#define CATU_MODE_PASS_THROUGH 0

#define CATU_IRQEN 0x00c

#define CATU_STATUS	  0x100
#define CATU_STATUS_READY BIT(8)

static int tw_catu_disable(void *io)
{
	tw_write(io, CATU_CONTROL, 0);
	return tw_wait(io, CATU_STATUS, CATU_STATUS_READY, CATU_STATUS_READY);
}

/* Firmware, or a kernel before a kexec, may have left it translating. */
static int tw_catu_enable(void *io)
{
	int err = tw_catu_disable(io);

	if (err)
		return err;
	tw_write(io, CATU_IRQEN, 0);
	tw_write(io, CATU_MODE, CATU_MODE_PASS_THROUGH);
	tw_write(io, CATU_CONTROL, CATU_CONTROL_ENABLE);
	return 0;
}

int tw_catu_probe(const struct tw_io *io)
{
	static const struct tw_helper_ops ops = { .enable = tw_catu_enable,
						  .disable = tw_catu_disable };
	struct tw_component component = { .prefix = "catu", .helper = &ops };

	component.priv = devm_kmemdup(io->dev, io, sizeof(*io), GFP_KERNEL);
	component.io = component.priv;
	return component.io ? tw_register(io->dev, &component) : -ENOMEM;
}
