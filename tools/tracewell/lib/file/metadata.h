/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of the hardware that made it: trace units, CPU models and the clock. */
#ifndef TRACEWELL_FILE_METADATA_H
#define TRACEWELL_FILE_METADATA_H

#include <linux/tracewell/coresight.h>

#include "base/cpus.h"
#include "base/span.h"

enum trace_kind {
	TRACE_NONE,
	TRACE_ETM,
	TRACE_SPE,
	TRACE_FOREIGN,
};

enum protocol {
	PROTOCOL_ETMV3,
	PROTOCOL_PTM,
	PROTOCOL_ETMV4,
	PROTOCOL_ETE,
};

#define TRCCONFIGR_INSTP0  (BIT(1) | BIT(2))
#define TRCCONFIGR_BB	   BIT(3)
#define TRCCONFIGR_CCI	   BIT(4)
#define TRCCONFIGR_CID	   BIT(6)
#define TRCCONFIGR_VMID	   BIT(7)
#define TRCCONFIGR_COND	   (BIT(8) | BIT(9) | BIT(10))
#define TRCCONFIGR_TS	   BIT(11)
#define TRCCONFIGR_RS	   BIT(12)
#define TRCCONFIGR_QE	   (BIT(13) | BIT(14))
#define TRCCONFIGR_VMIDOPT BIT(15)

#define TRCIDR0_INSTP0	  (BIT(1) | BIT(2))
#define TRCIDR0_TRCCOND	  BIT(6)
#define TRCIDR0_QSUPP	  (BIT(15) | BIT(16))
#define TRCIDR0_COMMOPT	  BIT(29) /* cycle counts commit nothing */
#define TRCIDR0_COMMTRANS BIT(30) /* the start of a transaction is no P0 element */
#define TRCIDR2_WFXMODE	  BIT(31)

struct trace_unit {
	int cpu;
	enum protocol protocol;
	u32 config; /* TRCCONFIGR or ETMCR */
	u32 idr0, idr1, idr2, idr8, devarch;
	u32 etmccer, etmidr;
	bool virtual_time;
	u8 trace_id;
	bool announced; /* the driver, not perf, gave the ID */
	u32 sink;
	u32 first_record; /* the number of AUX records before this unit first ran */
	u64 midr; /* SPE */
};

enum thread_register {
	THREAD_UNTRACED,
	THREAD_IN_CONTEXT_ID, /* CONTEXTIDR_EL1 */
	THREAD_IN_VMID, /* CONTEXTIDR_EL2 */
};

/* Turns the system counter into perf's nanoseconds. */
struct clock {
	u64 shift, mult, zero;
	u64 epoch, mask;
};

struct metadata {
	enum trace_kind kind;
	u32 version, pmu_type;
	DECLARE_VEC(struct trace_unit) units;
	u16 unit_of_cpu[MAX_CPUS]; /* index + 1 */
	bool ids_announced;
	enum thread_register thread_register;
	u64 midr; /* applies to all CPUs if the units have no MIDR of their own */
	struct clock clock;
};

/* Sets the protocol of an ETMv4 or ETE. */
void metadata_identify(struct trace_unit *unit);

/* A CPU's trace ID, as the driver tells it. */
struct announcement {
	int cpu;
	u8 trace_id;
	u32 sink;
};

static inline struct announcement announced_by_hw_id(int cpu, u64 hw_id)
{
	bool has_sink = bits(hw_id, 59, 56);

	return (struct announcement){ cpu, bits(hw_id, 6, 0), has_sink ? bits(hw_id, 39, 8) : 0 };
}

/* Takes the flags of an AUX record with TW_MARK_TRACE_ID. */
static inline struct announcement announced_by_mark(u64 flags)
{
	u32 value = flags >> TW_MARK_VALUE_SHIFT;

	return (struct announcement){ (int)(value >> TW_MARK_ID_CPU_SHIFT),
				      bits(flags >> TW_MARK_ID_SHIFT, 6, 0), (u16)value };
}

void metadata_announce(struct metadata *metadata, struct announcement id, u32 aux_records);

/* For a perf that knows only CONTEXTIDR_EL1. Returns false if the units can trace no other. */
bool metadata_move_threads_to_vmid(struct metadata *metadata);

/* Each takes the body of a record. Those that can fail say why. */
bool metadata_read_info(struct metadata *metadata, struct span body);
bool metadata_read_hw_id(struct metadata *metadata, int cpu, u64 hw_id, u32 aux_records);
void metadata_read_clock(struct metadata *metadata, struct span body);

static inline struct trace_unit *metadata_unit(const struct metadata *metadata, int cpu)
{
	if (cpu < 0 || cpu >= MAX_CPUS || !metadata->unit_of_cpu[cpu])
		return NULL;
	return &metadata->units.at[metadata->unit_of_cpu[cpu] - 1];
}

static inline bool metadata_has_timestamps(const struct metadata *metadata)
{
	const struct trace_unit *unit = metadata->units.at;

	return unit && unit->protocol >= PROTOCOL_ETMV4 && unit->config & TRCCONFIGR_TS;
}

/* Returns 0 if the file does not say how to convert. */
static inline u64 clock_time(const struct clock *clock, u64 counter)
{
	if (!clock->mult)
		return 0;
	counter = clock->epoch + ((counter - clock->epoch) & clock->mask);
	return clock->zero + (u64)((__uint128_t)counter * clock->mult >> clock->shift);
}

#endif
