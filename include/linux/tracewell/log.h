/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_TRACEWELL_LOG_H
#define _LINUX_TRACEWELL_LOG_H

#include <linux/compiler.h>
#include <linux/types.h>

__printf(1, 2) bool tw_log(const char *format, ...);
__printf(1, 2) bool tw_log_fault(const char *format, ...);

#endif
