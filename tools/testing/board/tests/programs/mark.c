// SPDX-License-Identifier: GPL-2.0
/* A shared library for calls.c. Its one instruction makes a count of instructions one of calls. */
#include "mark.h"

void mark(void)
{
}
