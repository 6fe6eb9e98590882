/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header. The tests are not built there. */
#define EXPORT_SYMBOL_IF_KUNIT(...)
#define VISIBLE_IF_KUNIT static
