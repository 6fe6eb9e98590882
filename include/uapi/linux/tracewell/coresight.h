/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TRACEWELL_CORESIGHT_H
#define _UAPI_LINUX_TRACEWELL_CORESIGHT_H

#include <linux/types.h>

#include "hole.h"

/* Bits of a cs_etm event's config. perf 6.12 has these positions compiled in. */
#define TW_BIT_BRANCH_BROADCAST 8
#define TW_BIT_CYCACC		12
#define TW_BIT_CONTEXTID1	14
#define TW_BIT_CONTEXTID2	15
#define TW_BIT_TIMESTAMP	28
#define TW_BIT_RETSTACK		29

/* Bits of its config1, which override the default. */
#define TW_BIT1_WAIT   0
#define TW_BIT1_NOWAIT 1

/*
 * With TRIGGER in config1, all such events of one process stop their trace together, and mark a hole.
 * They must follow tasks, into overwritten AUX buffers. The count of the first that was opened then
 * says why, and its file gets SIGIO. PERF_EVENT_IOC_RESET on it lets the trace go on. With HOLD, the
 * task that was the trigger waits for that.
 *
 * A signal that will dump core is a trigger. So are these members of an event's group, if they have
 * exclude_kernel and take AUX samples, which hold no trace and need a buffer that never fills:
 *
 * - A breakpoint at a function's entry. A second one, at address 0, is for the driver to move. With
 *   that and a limit in config1, the trigger is a call that lasts more than so many microseconds.
 * - Page faults. A task that has mapped code waits for the reset, but the trace goes on.
 *
 * No task waits for more than five seconds. The first event's config1 holds for all.
 */
#define TW_BIT1_TRIGGER	       2
#define TW_BIT1_HOLD	       3
#define TW_CONFIG1_LIMIT_SHIFT 32

enum tw_trigger_cause {
	TW_TRIGGER_NONE,
	TW_TRIGGER_ENTRY,
	TW_TRIGGER_SLOW_CALL, /* has returned; the value is its microseconds */
	TW_TRIGGER_OVERDUE, /* the same for one that is a second over the limit, and has not */
	TW_TRIGGER_SIGNAL, /* the value is its number */
	TW_TRIGGER_NEW_CODE,
};

#define TW_TRIGGER(cause, tid, value) ((__u64)(cause) << 56 | (__u64)(tid) << 32 | (value))
#define TW_TRIGGER_CAUSE(count)	      ((count) >> 56 & 0xf)
#define TW_TRIGGER_TID(count)	      ((count) >> 32 & 0xffffff)
#define TW_TRIGGER_VALUE(count)	      ((__u32)(count))
#define TW_TRIGGER_READY	      (1ULL << 60) /* all the trace is in the AUX buffers */

/*
 * An AUX record may have a mark, with a value of 32 bits, in flags that perf does not use.
 *
 * A wait's record is empty. It has the task that waited and the time at which it ran again, and its
 * value is the microseconds for which it slept.
 *
 * A piece of trace that does not fit into the AUX buffer comes in parts, perhaps in several buffers.
 * Joined in the order of their values, they are one piece, which ended at the first part's record.
 * The first may be empty. Trace has been lost if any part is missing.
 *
 * Where a module cannot write PERF_RECORD_AUX_OUTPUT_HW_ID, an empty record tells a CPU's trace ID in
 * the top byte of its flags. Its value has the CPU, and the lower half of the sink's ID, which is unique.
 * In a thread's buffer it also says that the records which follow are of that CPU.
 */
#define TW_MARK_SHIFT	    52
#define TW_MARK_MASK	    0xf
#define TW_MARK_VALUE_SHIFT 16
#define TW_MARK(kind, value) \
	((__u64)(kind) << TW_MARK_SHIFT | (__u64)(__u32)(value) << TW_MARK_VALUE_SHIFT)

/* The low bits of a part's value count the parts from 0, and the others tell pieces apart. */
#define TW_PART_BITS 8

enum tw_mark {
	TW_MARK_NONE,
	TW_MARK_WAIT_READER, /* for the reader to make room, or for the sink to be emptied */
	TW_MARK_WAIT_TURN, /* for another recording to leave the path */
	TW_MARK_PART,
	TW_MARK_LAST_PART,
	TW_MARK_TRACE_ID,
};

#define TW_MARK_ID_SHIFT     56
#define TW_MARK_ID_CPU_SHIFT 16
#define TW_MARK_ID(trace_id, cpu, sink_id)       \
	((__u64)(trace_id) << TW_MARK_ID_SHIFT | \
	 TW_MARK(TW_MARK_TRACE_ID, (cpu) << TW_MARK_ID_CPU_SHIFT | (__u16)(sink_id)))

/* The configid of cs_etm/autofdo/, which traces in bursts. It lies in config2's upper half. */
#define TW_CONFIG_AUTOFDO 0xafd0

#endif
