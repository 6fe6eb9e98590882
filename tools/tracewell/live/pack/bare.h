/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers trace that a debugger or bare-metal code captured, on some other machine. */
#ifndef TRACEWELL_LIVE_PACK_BARE_H
#define TRACEWELL_LIVE_PACK_BARE_H

#include "live/pack/writer.h"

#define NR_UNIT_REGISTERS 11
#define MAX_BARE_BUFFER	  INT32_MAX

/* A trace unit's registers, as far as they have been given. It starts as zeros. */
struct unit_registers {
	u32 values[NR_UNIT_REGISTERS];
	u32 given;
};

/* Each of these says why it fails. Registers that decoding has no use for are passed over. */
bool bare_set_register(struct unit_registers *registers, const char *name, const char *value);
/* @text is as TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403. */
bool bare_parse_registers(struct unit_registers *registers, const char *text);

/* The units that follow write to this buffer. Its trace begins at @oldest if it has wrapped. */
bool bare_add_buffer(struct capture *capture, const char *name, struct span trace, bool raw,
		     const u64 *oldest);
bool bare_add_unit(struct capture *capture, const char *name,
		   const struct unit_registers *registers);
/* Call it once all buffers, units and dumps of memory have been added. */
bool bare_finish(struct capture *capture);

#endif
