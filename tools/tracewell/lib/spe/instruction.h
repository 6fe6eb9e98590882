/* SPDX-License-Identifier: GPL-2.0 */
/* Whether an A64 instruction can be the one that an SPE record describes. */
#ifndef TRACEWELL_SPE_INSTRUCTION_H
#define TRACEWELL_SPE_INSTRUCTION_H

#include "file/spe.h"

enum agreement {
	NO_EVIDENCE,
	AGREES,
	CONFLICTS,
};

/* @code begins at the record's PC. Its branches have their final targets if it @is_linked. */
enum agreement instruction_agrees(const struct spe_record *record, const u8 *code, size_t size,
				  bool is_linked);

#endif
