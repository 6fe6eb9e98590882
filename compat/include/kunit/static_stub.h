/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header. compat.h has what the drivers need of it. */
