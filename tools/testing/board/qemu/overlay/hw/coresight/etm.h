/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An instruction trace unit: an ETMv4 (Arm IHI 0064), or Armv9's ETE.
 *
 * Properties:
 *  + "cpu": the CPU that it traces
 *  + "system-registers": that CPU reaches it through system registers, and
 *    has the trace filter controls of Armv8.4
 *  + "ete": it is an ETE, whose first output is its CPU's TRBE
 *  + "hip08": it is HiSilicon's, which its core can outrun
 *  + "kinds": names from etm-kinds.c, joined by ":". The CPUs are divided
 *    among them in order
 *
 * etm.c is the programming model, etm-cpu.c watches the CPU, and
 * etm-sysreg.c adds the system registers.
 */

#ifndef HW_CORESIGHT_ETM_H
#define HW_CORESIGHT_ETM_H

#include "etm-kinds.h"
#include "etm-tracer.h"
#include "hw/coresight/component.h"
#include "trbe.h"

FIELD(TRFCR, EL0_ALLOWED, 0, 1)
FIELD(TRFCR, OWN_LEVEL_ALLOWED, 1, 1)
FIELD(TRFCR, CONTEXTIDR_EL2_ALLOWED, 3, 1)
FIELD(TRFCR, TIME, 5, 2)

enum { TIME_VIRTUAL = 1, TIME_PHYSICAL = 3 };

enum {
    ETM_WROTE_PROGRAM = BIT(0),
    ETM_WROTE_TRFCR = BIT(1),
    ETM_STATUS_DUE = BIT(2), /* TRCSTATR has yet to show a change */
};

OBJECT_DECLARE_SIMPLE_TYPE(Etm, CORESIGHT_ETM)

struct Etm {
    CoreSight parent_obj;

    ARMCPU *cpu;
    bool system_registers;
    bool ete;
    bool hip08;
    char *kinds;
    uint32_t devarch;
    ARMTracePort port;
    Notifier power_loss;
    Notifier context_sync;

    /*
     * The CPU traces without the BQL, and any other may flush or stop the
     * unit. This lock, taken after the BQL, guards the next three fields.
     */
    QemuSpin lock;
    bool running;
    EtmTracer tracer;
    EtmProgram program;

    Delay draining;
    bool enabled;
    bool os_locked;
    bool os_lock_broken; /* since it was set */
    bool keep_power;
    bool lost_power;
    bool cpu_off;
    uint32_t trfcr_el1;
    uint32_t trfcr_el2;
    uint8_t unsynchronized; /* system registers, since the last ISB */
    uint64_t core_commit;   /* a Hip08's */
    unsigned hasty_bytes;
};

/* CPUs share translated code, and with it one CPU's ARMCPRegInfo. */
static inline Etm *etm_of(CPUARMState *env)
{
    return container_of(env_archcpu(env)->trace_port, Etm, port);
}

static inline bool etm_has_fault(const Etm *etm, Fault fault)
{
    return fault_armed(&etm->parent_obj.faults, fault);
}

/* Whether TRCPDCR.PU is set, and the power controller heeds it. */
static inline bool etm_keeps_power(const Etm *etm)
{
    return etm->keep_power && !etm_has_fault(etm, FAULT_DEEP_IDLE);
}

/* The field of the trace filter controls that chooses the timestamps' clock. */
static inline unsigned etm_clock(const Etm *etm)
{
    return FIELD_EX32(etm->trfcr_el2, TRFCR, TIME) ?:
               FIELD_EX32(etm->trfcr_el1, TRFCR, TIME);
}

/* Only an ETE has one. */
static inline Trbe *etm_trbe(const Etm *etm)
{
    return CORESIGHT_TRBE(etm->parent_obj.outputs[0].peer);
}

/* An ETE with a way to the bus takes it while its TRBE is disabled. */
static inline bool etm_feeds_bus(const Etm *etm)
{
    return !etm->ete || (etm->parent_obj.outputs[ETE_BUS_OUTPUT].peer &&
                         !TRBE_FIELD(etm_trbe(etm), TRBLIMITR, E));
}

static inline void etm_lock(Etm *etm)
{
    /* The holder may be a thread that the host has put to sleep. */
    while (qemu_spin_trylock(&etm->lock)) {
        g_thread_yield();
    }
}

static inline void etm_unlock(Etm *etm)
{
    qemu_spin_unlock(&etm->lock);
}

/* Sends the finished packets down the bus. Needs the BQL, and not the lock. */
void etm_drain(Etm *etm);
void etm_set_os_lock(Etm *etm, bool locked);
/* Reports what the architecture forbids in a program about to run. */
void etm_check_program(Etm *etm);
/* Reports a running unit whose timestamps have no clock. */
void etm_check_clock(Etm *etm);
/* Reports a memory-mapped access that the OS lock may turn into an abort. */
void etm_check_os_lock(Etm *etm, hwaddr offset);
void etm_attach_cpu(Etm *etm);
void etm_add_system_registers(Etm *etm);
void etm_make_hip08(Etm *etm);
/* Counts @size bytes of trace, and returns whether the unit now overflows. */
bool etm_is_outrun(Etm *etm, unsigned size);

#endif
