/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tracewell

#if !defined(_TRACE_TRACEWELL_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_TRACEWELL_H

#include <linux/tracepoint.h>

/* In each event, @owner is the process that opened the recording, or 0 for a sysfs capture. */

/* clang-format off */
DECLARE_EVENT_CLASS(tracewell_path,
	TP_PROTO(const char *sink, pid_t owner, unsigned int cpu, u8 id, unsigned int users),
	TP_ARGS(sink, owner, cpu, id, users),
	TP_STRUCT__entry(__array(char, sink, 16)
			 __field(pid_t, owner)
			 __field(unsigned int, source_cpu)
			 __field(unsigned int, id)
			 __field(unsigned int, users)),
	TP_fast_assign(strscpy_pad(__entry->sink, sink, sizeof(__entry->sink));
		       __entry->owner = owner;
		       __entry->source_cpu = cpu;
		       __entry->id = id;
		       __entry->users = users;),
	TP_printk("sink=%s owner=%d cpu=%u id=0x%02x users=%u", __entry->sink, __entry->owner,
		  __entry->source_cpu, __entry->id, __entry->users)
);

/* @users: the references to the ID afterwards */
DEFINE_EVENT(tracewell_path, tracewell_id_take,
	TP_PROTO(const char *sink, pid_t owner, unsigned int cpu, u8 id, unsigned int users),
	TP_ARGS(sink, owner, cpu, id, users));

DEFINE_EVENT(tracewell_path, tracewell_id_release,
	TP_PROTO(const char *sink, pid_t owner, unsigned int cpu, u8 id, unsigned int users),
	TP_ARGS(sink, owner, cpu, id, users));

/* @users: the sources that run into the sink afterwards */
DEFINE_EVENT(tracewell_path, tracewell_path_enable,
	TP_PROTO(const char *sink, pid_t owner, unsigned int cpu, u8 id, unsigned int users),
	TP_ARGS(sink, owner, cpu, id, users));

DEFINE_EVENT(tracewell_path, tracewell_path_disable,
	TP_PROTO(const char *sink, pid_t owner, unsigned int cpu, u8 id, unsigned int users),
	TP_ARGS(sink, owner, cpu, id, users));

DECLARE_EVENT_CLASS(tracewell_bytes,
	TP_PROTO(const char *sink, pid_t owner, u64 bytes),
	TP_ARGS(sink, owner, bytes),
	TP_STRUCT__entry(__array(char, sink, 16)
			 __field(pid_t, owner)
			 __field(u64, bytes)),
	TP_fast_assign(strscpy_pad(__entry->sink, sink, sizeof(__entry->sink));
		       __entry->owner = owner;
		       __entry->bytes = bytes;),
	TP_printk("sink=%s owner=%d bytes=%llu", __entry->sink, __entry->owner, __entry->bytes)
);

DEFINE_EVENT(tracewell_bytes, tracewell_delivered,
	TP_PROTO(const char *sink, pid_t owner, u64 bytes),
	TP_ARGS(sink, owner, bytes));

/* One for each hole, with the bytes dropped as it began. */
DEFINE_EVENT(tracewell_bytes, tracewell_hole,
	TP_PROTO(const char *sink, pid_t owner, u64 bytes),
	TP_ARGS(sink, owner, bytes));

/* A hole begins or grows. @bytes counts what was dropped; what was never collected is unknown. */
DEFINE_EVENT(tracewell_bytes, tracewell_lost,
	TP_PROTO(const char *sink, pid_t owner, u64 bytes),
	TP_ARGS(sink, owner, bytes));
/* clang-format on */

#endif

#include <trace/define_trace.h>
