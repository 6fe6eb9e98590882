/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What the flight recorder keeps in memory that outlasts a reset, as /dev/tracewell_recorder gives it.
 *
 * It begins with a description: struct tw_crash, and its sources and rings. The modules and the
 * trace follow. Offsets count from the start of the memory, and each checksum is zlib's CRC-32.
 */
#ifndef _UAPI_LINUX_TRACEWELL_CRASH_H
#define _UAPI_LINUX_TRACEWELL_CRASH_H

#include <linux/types.h>

#define TW_CRASH_DEVICE "tracewell_recorder"

#define TW_CRASH_MAGIC	 0x4853415243575454ULL /* "TTWCRASH" */
#define TW_CRASH_VERSION 1

/* The function whose address tells where KASLR has put the kernel. */
#define TW_CRASH_ANCHOR panic

/**
 * enum tw_crash_state - what the recorder was doing when it last wrote the description
 * @TW_CRASH_IDLE: nothing, and there is no trace
 * @TW_CRASH_RUNNING: tracing; a later boot that finds this follows a reset with no notice
 * @TW_CRASH_STOPPED: it had stopped at an oops or a panic
 */
enum tw_crash_state {
	TW_CRASH_IDLE,
	TW_CRASH_RUNNING,
	TW_CRASH_STOPPED,
};

/**
 * struct tw_crash - the start of the description. Its first seven fields never change their places.
 * @magic: %TW_CRASH_MAGIC
 * @crc: of the rest of the description
 * @length: of the whole description
 * @version: %TW_CRASH_VERSION
 * @state: an &enum tw_crash_state
 * @address: the physical address of the memory
 * @size: its size
 * @anchor: the address of %TW_CRASH_ANCHOR
 * @counter: the system counter, at some moment
 * @nanoseconds: the scheduler's clock at that moment
 * @frequency: of the counter, in Hz
 * @cpu: that stopped the trace
 * @nr_sources: how many &struct tw_crash_source follow
 * @nr_rings: how many &struct tw_crash_ring follow those
 * @modules_offset: where a row of &struct tw_crash_module lies
 * @modules_size: in bytes
 * @release: the kernel's, as uname gives it
 * @build: its version, likewise
 * @build_id: its build ID in hex, or empty
 * @message: the first line of the oops or panic
 */
struct tw_crash {
	__u64 magic;
	__u32 crc;
	__u32 length;
	__u32 version;
	__u32 state;
	__u64 address;
	__u64 size;
	__u64 anchor;
	__u64 counter;
	__u64 nanoseconds;
	__u32 frequency;
	__u32 cpu;
	__u32 nr_sources;
	__u32 nr_rings;
	__u32 modules_offset;
	__u32 modules_size;
	char release[72];
	char build[72];
	char build_id[48];
	char message[160];
};

/* What a decoder must know of an ETMv4 or ETE. @ts_source is as its file in sysfs. */
struct tw_source_id {
	__u32 idr0, idr1, idr2, idr8, devarch;
	__s32 ts_source;
};

/**
 * struct tw_crash_source - a CPU's trace unit
 * @cpu: its CPU
 * @ring: the index of the ring that it writes to
 * @trace_id: its ID there
 * @options: a mask of TW_BIT_* bits
 * @id: its ID registers
 * @pid: the process that ran when the trace stopped
 * @tid: the thread
 * @comm: its name; empty if the CPU did not answer
 */
struct tw_crash_source {
	__u32 cpu;
	__u32 ring;
	__u32 trace_id;
	__u32 options;
	struct tw_source_id id;
	__s32 pid;
	__s32 tid;
	char comm[16];
};

/**
 * enum tw_crash_ring_flag - what is known of a ring
 * @TW_CRASH_RAW: it has one source's bytes, with no frames
 * @TW_CRASH_DIRECT: the sink writes to it, from its start and in a circle, over zeros. Any other ring
 *	holds nothing until it is saved.
 * @TW_CRASH_SAVED: its sink has stopped, and its start and length are valid
 * @TW_CRASH_WHOLE: it was saved, and no trace was lost
 */
enum tw_crash_ring_flag {
	TW_CRASH_RAW = 1 << 0,
	TW_CRASH_DIRECT = 1 << 1,
	TW_CRASH_SAVED = 1 << 2,
	TW_CRASH_WHOLE = 1 << 3,
};

/**
 * struct tw_crash_ring - the memory for one sink's trace
 * @offset: where it lies
 * @size: its size
 * @start: where in it the oldest trace lies
 * @length: how many bytes follow from there, in a circle
 * @checked: how many of those, at their end, the checksum covers
 * @crc: that checksum
 * @flags: a mask of &enum tw_crash_ring_flag
 * @sink: the sink's name
 */
struct tw_crash_ring {
	__u32 offset;
	__u32 size;
	__u32 start;
	__u32 length;
	__u32 checked;
	__u32 crc;
	__u32 flags;
	char sink[24];
};

/**
 * struct tw_crash_module - the code of a module, or its init code. The next one follows, aligned.
 * @freed: 1 if it has been freed, so that other code may have come to lie there
 * @crc: of the rest of this, and of what is saved
 * @address: where it lay
 * @size: its size
 * @saved: 0 if there was no room. Else this many bytes follow: the code, and then its symbols as
 *	lines of /proc/kallsyms.
 * @name: the module's, with ".init" for init code
 */
struct tw_crash_module {
	__u32 freed;
	__u32 crc;
	__u64 address;
	__u32 size;
	__u32 saved;
	char name[64];
};

#endif
