/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Feeds an ETM's tracer from its CPU. All of this runs on that CPU's thread. */

#include "qemu/osdep.h"
#include "etm.h"
#include "qemu/main-loop.h"
#include "system/cpu-timers.h"
#include "target/arm/internals.h"
#include "target/arm/power-port.h"

FIELD(OSLSR, LOCKED, 1, 1)

#define FAULT_STATUS_ALIGNMENT 0x21

static bool trace_allowed(const Etm *etm, unsigned el)
{
    bool host = arm_hcr_el2_eff(&etm->cpu->env) & HCR_TGE;
    uint32_t trfcr = el == 2 || host ? etm->trfcr_el2 : etm->trfcr_el1;

    if (etm->ete && trbe_prohibits(etm_trbe(etm), el)) {
        return false;
    }
    return trfcr &
           (el ? R_TRFCR_OWN_LEVEL_ALLOWED_MASK : R_TRFCR_EL0_ALLOWED_MASK);
}

static void apply_trace_filter_controls(const Etm *etm, EtmCpuState *state)
{
    state->prohibited |= !trace_allowed(etm, state->context.el);
    if (etm_clock(etm) == TIME_VIRTUAL) {
        state->time_offset = etm->cpu->env.cp15.cntvoff_el2;
    }
    if (!FIELD_EX32(etm->trfcr_el2, TRFCR, CONTEXTIDR_EL2_ALLOWED)) {
        state->context.vmid = 0;
    }
}

/* The CPU is at @pc, and its system registers have taken effect. */
static void resume(Etm *etm, uint64_t pc)
{
    CPUARMState *env = &etm->cpu->env;
    unsigned el = arm_current_el(env);
    EtmCpuState state = {
        .context = { .el = el, .cid = env->cp15.contextidr_el[1] },
        /* The CPU reports no branches from these. */
        .prohibited = !is_a64(env) || !(etm->cpu->trace_levels & BIT(el)),
        .tick_ns = gt_cntfrq_period_ns(etm->cpu),
    };

    if (FIELD_EX32(etm->tracer.config, TRCCONFIGR, VMIDOPT)) {
        state.context.vmid = env->cp15.contextidr_el[2];
    } else {
        state.context.vmid = env->cp15.vttbr_el2 >> 48;
    }
    state.context.vmid &= BIT_ULL(8 * etm->tracer.packets.vmid_size) - 1;
    state.prohibited |= etm_has_fault(etm, FAULT_NO_DEBUG);
    if (etm->system_registers) {
        apply_trace_filter_controls(etm, &state);
    }
    etm_tracer_resume(&etm->tracer, pc, &state);
}

/*
 * A timer interrupts as its count is reached. QEMU leaves that to a thread of
 * its own, which a busy host may hold up while the CPU runs on and fills a
 * sink. Each callback only works out the timer's present state.
 */
static void raise_due_timers(ARMCPU *cpu)
{
    uint64_t now;

    if (icount_enabled()) {
        return;
    }
    now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    for (int i = 0; i < NUM_GTIMERS; i++) {
        QEMUTimer *timer = cpu->gt_timer[i];

        if (timer && timer_expire_time_ns(timer) <= now) {
            timer->cb(timer->opaque);
        }
    }
}

static void on_branch(ARMTracePort *port, uint64_t pc, uint64_t target,
                      ARMBranchKind kind)
{
    Etm *etm = container_of(port, Etm, port);
    EtmTracer *tracer = &etm->tracer;
    bool filling;

    if (kind == ARM_BRANCH_WAIT &&
        !ETM_FIELD(&etm->program, TRCIDR2, WFXMODE)) {
        if (etm->ete) {
            trbe_pass_time(etm_trbe(etm), TRBE_LONG_TIME);
        }
        return;
    }
    etm_lock(etm);
    if (etm->running) {
        if (tracer->run_known) {
            etm_tracer_branch(tracer, pc, target, kind);
        }
        /* After an ISB, and at the first branch since the unit started. */
        if (!tracer->run_known && kind != ARM_BRANCH_ERET) {
            resume(etm, target);
        }
    }
    filling = tracer->packets.level >= ETM_FIFO_HIGH || tracer->triggered;
    etm_unlock(etm);

    if (filling) {
        BQL_LOCK_GUARD();
        etm_drain(etm);
        raise_due_timers(etm->cpu);
    }
    if (etm->ete) {
        trbe_pass_time(etm_trbe(etm),
                       kind == ARM_BRANCH_WAIT ? TRBE_LONG_TIME : 1);
    }
}

/* A TSB CSYNC promises nothing until trace is prohibited. */
static void on_sync(ARMTracePort *port)
{
    Etm *etm = container_of(port, Etm, port);
    bool tracing = etm->tracer.run_known && !etm->tracer.cpu.prohibited;

    if (etm->running && etm->unsynchronized & ETM_WROTE_TRFCR) {
        BQL_LOCK_GUARD();
        coresight_report(CORESIGHT(etm), "unsynchronized",
                         "no ISB between a write to TRFCR and TSB CSYNC");
    }
    if (!etm->ete ||
        (etm->running &&
         (tracing || trace_allowed(etm, arm_current_el(&etm->cpu->env))))) {
        return;
    }
    BQL_LOCK_GUARD();
    coresight_flush_input(CORESIGHT(etm_trbe(etm)), 0);
    trbe_drain(etm_trbe(etm));
    trbe_pass_time(etm_trbe(etm), TRBE_LONG_TIME);
}

static EtmException exception_type(ARMCPU *cpu)
{
    uint32_t syndrome = cpu->env.exception.syndrome;

    switch (CPU(cpu)->exception_index) {
    case EXCP_SWI:
    case EXCP_HVC:
    case EXCP_SMC:
        return ETM_CALL;
    case EXCP_IRQ:
    case EXCP_VIRQ:
    case EXCP_NMI:
    case EXCP_VINMI:
        return ETM_IRQ;
    case EXCP_FIQ:
    case EXCP_VFIQ:
    case EXCP_VFNMI:
        return ETM_FIQ;
    case EXCP_VSERR:
        return ETM_SYSTEM_ERROR;
    }

    switch (syn_get_ec(syndrome)) {
    case EC_INSNABORT:
    case EC_INSNABORT_SAME_EL:
        return ETM_INSTRUCTION_FAULT;
    case EC_DATAABORT:
    case EC_DATAABORT_SAME_EL:
        return extract32(syndrome, 0, 6) == FAULT_STATUS_ALIGNMENT ?
                   ETM_ALIGNMENT :
                   ETM_DATA_FAULT;
    case EC_PCALIGNMENT:
    case EC_SPALIGNMENT:
        return ETM_ALIGNMENT;
    case EC_BREAKPOINT:
    case EC_BREAKPOINT_SAME_EL:
    case EC_SOFTWARESTEP:
    case EC_SOFTWARESTEP_SAME_EL:
    case EC_AA64_BKPT:
        return ETM_INSTRUCTION_DEBUG;
    case EC_WATCHPOINT:
    case EC_WATCHPOINT_SAME_EL:
        return ETM_DATA_DEBUG;
    default:
        return ETM_TRAP;
    }
}

static void on_exception(ARMTracePort *port)
{
    Etm *etm = container_of(port, Etm, port);
    int exception = CPU(etm->cpu)->exception_index;
    bool psci = arm_is_psci_call(etm->cpu, exception);
    uint64_t pc = etm->cpu->env.pc;

    /* Semihosting goes on at the next instruction, as if it were a NOP. */
    if (exception == EXCP_SEMIHOST) {
        return;
    }
    etm_lock(etm);
    if (!etm->tracer.run_known) {
        resume(etm, pc);
    }
    etm_tracer_exception(&etm->tracer, exception_type(etm->cpu), pc);

    /* QEMU stands in for firmware, which would run unseen and return. */
    if (psci) {
        etm_tracer_lose_track(&etm->tracer);
        resume(etm, pc);
    }
    etm_unlock(etm);
    etm_drain(etm);
    if (psci && etm->ete) {
        trbe_pass_time(etm_trbe(etm), TRBE_LONG_TIME);
    }
}

static void on_level_change(ARMCPU *cpu, void *opaque)
{
    Etm *etm = opaque;

    if (etm->running) {
        etm_lock(etm);
        resume(etm, cpu->env.pc);
        etm_unlock(etm);
        etm_drain(etm);
    }
}

static void lose_cpu_power(Etm *etm)
{
    etm->trfcr_el1 = cs_garbage() & R_TRFCR_TIME_MASK;
    if (etm_keeps_power(etm)) {
        etm_lock(etm);
        etm_tracer_lose_track(&etm->tracer);
        etm_unlock(etm);
    } else {
        coresight_reset(CORESIGHT(etm));
    }
}

static void on_power_loss(Notifier *notifier, void *data)
{
    Etm *etm = container_of(notifier, Etm, power_loss);
    ARMPowerLoss *loss = data;

    if (!extension_loses_power(&CORESIGHT(etm)->faults, *loss)) {
        return;
    }
    lose_cpu_power(etm);
    etm->cpu_off = *loss == ARM_POWER_OFF;
    if (extension_loses_el2(etm->cpu)) {
        etm->trfcr_el2 = 0;
    }
    if (etm->ete) {
        etm->os_locked = FIELD_EX64(etm->cpu->env.cp15.oslsr_el1, OSLSR,
                                    LOCKED);
    }
}

/* A CPU is reset when it gets power, and the unit shares that power. */
static void on_cpu_reset(ARMTracePort *port)
{
    Etm *etm = container_of(port, Etm, port);

    lose_cpu_power(etm);
    etm->cpu_off = false;
    etm->trfcr_el2 = 0;
    if (etm->ete) {
        coresight_reset(CORESIGHT(etm_trbe(etm)));
    }
}

void etm_attach_cpu(Etm *etm)
{
    etm->port = (ARMTracePort){
        .branch = on_branch,
        .exception = on_exception,
        .sync = on_sync,
        .cpu_reset = on_cpu_reset,
    };
    etm->cpu->trace_port = &etm->port;
    etm->power_loss.notify = on_power_loss;
    arm_power_add_notifier(etm->cpu, &etm->power_loss);
    arm_register_el_change_hook(etm->cpu, on_level_change, etm);
}
