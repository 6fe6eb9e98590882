/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TRACEWELL_HOLE_H
#define _UAPI_LINUX_TRACEWELL_HOLE_H

/*
 * A hole is an AUX record of size 0 with PERF_AUX_FLAG_COLLISION, between the trace before it and
 * the trace after it. Its cause lies in bits of the flags that perf does not use. On a shared sink,
 * OVERRUN, NO_ROOM and HARDWARE may hit every CPU of the sink; the others hit the record's CPU.
 * SPE also gives a cause in the record of a window that a fault has cut short.
 */
#define TW_HOLE_SHIFT 48
#define TW_HOLE_MASK  0xf

enum tw_hole {
	TW_HOLE_UNKNOWN,
	TW_HOLE_OVERRUN, /* the sink wrapped or filled before it was emptied */
	TW_HOLE_NO_ROOM, /* the reader left no room in the ring */
	TW_HOLE_BUSY, /* another recording held a device */
	TW_HOLE_NO_PATH, /* the event has no way from this CPU to a sink */
	TW_HOLE_HARDWARE, /* a device failed, as the log says */
	TW_HOLE_DRAIN, /* kernel code ran untraced while the sink was emptied */
	TW_HOLE_GUEST, /* kernel code ran untraced on the way to a guest and back */
	TW_HOLE_IDLE, /* kernel code ran untraced on the way to deep idle and back */
	TW_HOLE_OFFLINE, /* the CPU went offline, which ends an event for all its tasks */
	TW_HOLE_MULTIPLEXED, /* the event's group waited, as another member found no counter */
	TW_HOLE_THROTTLED, /* the trace was paused, and the events that resume it were throttled */
	TW_HOLE_RESTART, /* kernel code ran untraced while the perf core restarted the event */
	TW_HOLE_WAIT, /* kernel code ran untraced while its task waited, or was about to */
	TW_HOLE_TRIGGER, /* a trigger had stopped the trace */
};

#endif
