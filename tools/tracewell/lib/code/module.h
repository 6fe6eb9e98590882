/* SPDX-License-Identifier: GPL-2.0 */
/* Where an arm64 kernel puts the code of a module. A recording gives only the start of it all. */
#ifndef TRACEWELL_CODE_MODULE_H
#define TRACEWELL_CODE_MODULE_H

#include <gelf.h>

#include "base/util.h"

struct module_layout {
	u64 text_offset; /* of .text */
	u64 size; /* the size of all code that stays after initialisation */
	bool stubs_first; /* if so, a kernel with the workaround for erratum 843419 moves .text */
};

struct module_layout module_layout(Elf *elf, size_t text_section);

#endif
