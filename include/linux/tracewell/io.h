/* SPDX-License-Identifier: GPL-2.0 */
/* Register access, and the management registers that every CoreSight component has. */
#ifndef _LINUX_TRACEWELL_IO_H
#define _LINUX_TRACEWELL_IO_H

#include <linux/io.h>
#include <linux/tracewell/compat.h>
#include <linux/types.h>

#define TW_CLAIMSET   0xfa0
#define TW_CLAIMCLR   0xfa4
#define TW_LAR	      0xfb0
#define TW_AUTHSTATUS 0xfb8
#define TW_DEVARCH    0xfbc
#define TW_DEVID      0xfc8
#define TW_PIDR0      0xfe0
#define TW_PIDR1      0xfe4
#define TW_PIDR2      0xfe8

/**
 * struct tw_io - the way to a component's registers
 * @dev: names the component in messages
 * @base: its registers, if they are memory-mapped
 * @read: else reads the system register that stands for an offset
 * @write: likewise
 */
struct tw_io {
	struct device *dev;
	void __iomem *base;
	u64 (*read)(unsigned long offset);
	void (*write)(unsigned long offset, u64 value);
};

static inline u32 tw_read(const struct tw_io *io, u32 offset)
{
	return io->base ? readl_relaxed(io->base + offset) : io->read(offset);
}

static inline void tw_write(const struct tw_io *io, u32 offset, u32 value)
{
	if (io->base)
		writel_relaxed(value, io->base + offset);
	else
		io->write(offset, value);
}

static inline void tw_write64(const struct tw_io *io, u32 offset, u64 value)
{
	if (io->base)
		writeq_relaxed(value, io->base + offset);
	else
		io->write(offset, value);
}

/* The designer and the part, as in an AMBA table. */
static inline u32 tw_peripheral_id(const struct tw_io *io)
{
	return (tw_read(io, TW_PIDR2) & 0xf) << 16 | (tw_read(io, TW_PIDR1) & 0xff) << 8 |
	       (tw_read(io, TW_PIDR0) & 0xff);
}

void tw_unlock(const struct tw_io *io);
void tw_lock(const struct tw_io *io);
bool tw_debugger_has(const struct tw_io *io);
int tw_claim(const struct tw_io *io);
bool tw_claim_intact(const struct tw_io *io);
void tw_disclaim(const struct tw_io *io);
int __tw_wait(const struct tw_io *io, u32 offset, const char *name, u32 mask, u32 value);

/**
 * tw_wait() - wait until (@reg & @mask) == @value, for about a millisecond and without sleeping
 * @io: the component
 * @reg: the register's offset, by the name that the log is to give it
 * @mask: the bits that matter
 * @value: what they must be
 *
 * Return: 0, or -ETIMEDOUT, which has been logged.
 */
#define tw_wait(io, reg, mask, value) __tw_wait(io, reg, #reg, mask, value)

#endif
