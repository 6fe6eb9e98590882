/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_CRASH_MODULES_H
#define _TW_CRASH_MODULES_H

#include <uapi/linux/tracewell/crash.h>

/**
 * struct tw_module_listener - the flight recorder, as the modules' side knows it
 * @coming: a module has come, and none of its code has run. It runs under tw_mutex.
 * @live: one has finished its init. It runs without that lock.
 * @is_recording: whether what was last saved is in use, and not yet part of a crash
 */
struct tw_module_listener {
	void (*coming)(void);
	void (*live)(void);
	bool (*is_recording)(void);
};

#if defined(CONFIG_MODULES) && defined(CONFIG_KALLSYMS)

int tw_crash_modules_init(const struct tw_module_listener *listener);
void tw_crash_modules_exit(void);
/* Writes a row of struct tw_crash_module, and returns its size. It needs tw_mutex. */
size_t tw_crash_modules_save(void *to, size_t room);

#else

static inline int tw_crash_modules_init(const struct tw_module_listener *listener)
{
	return 0;
}

static inline void tw_crash_modules_exit(void)
{
}

static inline size_t tw_crash_modules_save(void *to, size_t room)
{
	return 0;
}

#endif
#endif
