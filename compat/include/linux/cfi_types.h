/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header. */
#define SYM_TYPED_FUNC_START SYM_FUNC_START
