/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What all CoreSight components share: a 4 KiB frame with the management
 * registers (Arm IHI 0029), and ports on the trace bus. All of it runs under
 * the BQL. A component's name is its DeviceState.id.
 */

#ifndef HW_CORESIGHT_COMPONENT_H
#define HW_CORESIGHT_COMPONENT_H

#include "hw/coresight/audit.h"
#include "hw/coresight/fault.h"
#include "hw/sysbus.h"

#define TYPE_CORESIGHT "coresight"
OBJECT_DECLARE_TYPE(CoreSight, CoreSightClass, CORESIGHT)

#define TYPE_CORESIGHT_ETM "coresight-etm"
#define TYPE_CORESIGHT_FUNNEL "coresight-funnel"
#define TYPE_CORESIGHT_REPLICATOR "coresight-replicator"
#define TYPE_CORESIGHT_ETF "coresight-etf"
#define TYPE_CORESIGHT_ETR "coresight-etr"
#define TYPE_CORESIGHT_TPIU "coresight-tpiu"
#define TYPE_CORESIGHT_TRBE "coresight-trbe"
#define TYPE_CORESIGHT_CATU "coresight-catu"
#define TYPE_CORESIGHT_CTCU "coresight-ctcu"
#define TYPE_CORESIGHT_TNOC "coresight-tnoc"
#define TYPE_CORESIGHT_SMB "coresight-smb"
#define TYPE_CORESIGHT_INERT "coresight-inert"

#define CORESIGHT_FRAME_SIZE 0x1000
#define CORESIGHT_MAX_INPUTS 8
#define CORESIGHT_MAX_OUTPUTS 2
/* An ETE's output 0 is its TRBE. */
#define ETE_BUS_OUTPUT 1
#define ETR_DEFAULT_BITS 40
#define CTCU_INPUTS 2
#define SMB_MEMORY_SIZE 0x200000
/* The board's own register, by which its firmware opens an SMB's inputs. */
#define SMB_FIRMWARE_SWITCH 0x800

typedef struct CoreSightPort {
    CoreSight *peer;
    unsigned peer_port;
} CoreSightPort;

/* Some bytes from one source, on their way along the bus. */
typedef struct TraceData {
    uint8_t id;
    const uint8_t *bytes;
    size_t size;
} TraceData;

/*
 * A change of state that takes time. The board counts that time in status
 * reads, so that software which does not wait is caught on every run.
 */
typedef struct Delay {
    unsigned reads_left;
} Delay;

static inline void delay_start(Delay *delay)
{
    delay->reads_left = 2;
}

static inline bool delay_running(const Delay *delay)
{
    return delay->reads_left;
}

/* True for the read that ends the delay. */
static inline bool delay_poll(Delay *delay)
{
    return delay->reads_left && !--delay->reads_left;
}

/* Components that have power only while one of some CPUs is awake. */
typedef struct PowerDomain PowerDomain;

struct PowerDomain {
    bool (*is_off)(const PowerDomain *domain);
};

struct CoreSight {
    SysBusDevice parent_obj;

    MemoryRegion frame;
    AuditDevice audit;
    FaultSite faults;
    CoreSightPort inputs[CORESIGHT_MAX_INPUTS];
    CoreSightPort outputs[CORESIGHT_MAX_OUTPUTS];
    uint32_t designer; /* these three start as the class's */
    uint16_t part;
    uint32_t devid;
    bool clock_gated;
    bool power_gated;
    const PowerDomain *domain; /* optional */
    uint8_t walks;             /* along the bus, that are inside it */
    uint8_t claim;
    bool debugger_has_tag;
    bool locked;
};

struct CoreSightClass {
    SysBusDeviceClass parent_class;

    uint32_t designer;
    uint16_t part;
    uint8_t devtype;
    uint32_t devid;
    uint32_t authstatus;
    uint32_t faults; /* beside those of every frame */

    /* All but the shared registers. A write is false if none takes it. */
    uint32_t (*read)(CoreSight *cs, hwaddr offset);
    bool (*write)(CoreSight *cs, hwaddr offset, uint32_t value);
    /* Optional: whether the software lock may drop this write unreported. */
    bool (*harmless_if_locked)(hwaddr offset);
    /* Optional: whether a register is out of reach for want of power. */
    bool (*powered_down)(CoreSight *cs, hwaddr offset);
    void (*reset)(CoreSight *cs);

    /* Optional: whether it would hold @data back, as ATREADY does. */
    bool (*stalls)(CoreSight *cs, unsigned input, const TraceData *data);
    void (*receive)(CoreSight *cs, unsigned input, const TraceData *data);
    /* Sends on all that it and those before it hold. False if some stays. */
    bool (*flush)(CoreSight *cs);
    /* The running source whose trace would leave @output with @id, if any. */
    CoreSight *(*find_source)(CoreSight *cs, unsigned output, uint8_t id);
};

#define coresight_report(cs, ...) audit_report(&(cs)->audit, __VA_ARGS__)

void coresight_connect(CoreSight *from, unsigned output, CoreSight *to,
                       unsigned input);
void coresight_reset(CoreSight *cs);

/* Register access behind the software lock, as system registers have it. */
uint32_t coresight_read(CoreSight *cs, hwaddr offset);
void coresight_write(CoreSight *cs, hwaddr offset, uint32_t value);
/* Reports unless self-hosted software alone holds a claim tag. */
void coresight_check_claimed(CoreSight *cs);

/* Reports unless the range is RAM, and within reach of @bits of address. */
bool coresight_check_dma(CoreSight *cs, const char *what, uint64_t address,
                         uint64_t size, unsigned bits);

static inline bool coresight_sleeps(const CoreSight *cs)
{
    return cs && cs->domain && cs->domain->is_off(cs->domain);
}

/* Whoever can hold trace asks this before sending it. */
bool coresight_stalled(CoreSight *cs, unsigned output, const TraceData *data);
void coresight_send(CoreSight *cs, unsigned output, const TraceData *data);
bool coresight_flush_input(CoreSight *cs, unsigned input);
CoreSight *coresight_input_source(CoreSight *cs, unsigned input, uint8_t id);

#endif
