/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header. */
#include <linux/kernel.h>
#include <linux/notifier.h>
