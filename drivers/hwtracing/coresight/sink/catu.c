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

/* Firmware, or a kernel before a kexec, may have left it translating. */
static int route(void *io, u32 inputs, u32 outputs)
{
	int err;

	tw_write(io, CATU_CONTROL, 0);
	err = tw_wait(io, CATU_STATUS, CATU_STATUS_READY, CATU_STATUS_READY);
	if (err || !inputs)
		return err;
	tw_write(io, CATU_IRQEN, 0);
	tw_write(io, CATU_MODE, CATU_MODE_PASS_THROUGH);
	tw_write(io, CATU_CONTROL, CATU_CONTROL_ENABLE);
	return 0;
}

int tw_catu_probe(const struct tw_io *io)
{
	static const struct tw_link_ops ops = { route };
	struct tw_component component = { .prefix = "catu", .link = &ops, .nr_inputs = 1 };

	component.priv = devm_kmemdup(io->dev, io, sizeof(*io), GFP_KERNEL);
	component.io = component.priv;
	return component.io ? tw_register(io->dev, &component) : -ENOMEM;
}
