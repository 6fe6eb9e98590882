/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How software programs, starts and stops an ETM. */

#include "qemu/osdep.h"
#include "etm.h"
#include "hw/boards.h"
#include "hw/qdev-properties.h"
#include "target/arm/internals.h"
#include "target/arm/power-port.h"

#define AUTHSTATUS_NON_SECURE_TRACE 0xc
#define MPIDR_RES1 BIT(31)

static uint8_t trace_id(const Etm *etm)
{
    return ETM_FIELD(&etm->program, TRCTRACEIDR, ID);
}

static bool is_idle(const Etm *etm)
{
    return !etm->running && !delay_running(&etm->draining) &&
           !etm->tracer.held_up;
}

/* Time passes in branches, so none is spent where the CPU reports none. */
static void hurry_if_unwatched(Etm *etm)
{
    CPUARMState *env = &etm->cpu->env;

    if (etm->ete &&
        !(is_a64(env) && etm->cpu->trace_levels & BIT(arm_current_el(env)))) {
        trbe_pass_time(etm_trbe(etm), TRBE_LONG_TIME);
    }
}

void etm_drain(Etm *etm)
{
    EtmPackets *packets = &etm->tracer.packets;
    uint8_t bytes[ETM_FIFO_SIZE];
    TraceData data = { .id = trace_id(etm), .bytes = bytes };
    unsigned output = etm->ete && etm_feeds_bus(etm) ? ETE_BUS_OUTPUT : 0;
    bool triggered, held_up;

    etm_lock(etm);
    data.size = packets->level;
    etm_unlock(etm);
    held_up = data.size && coresight_stalled(CORESIGHT(etm), output, &data);

    etm_lock(etm);
    etm->tracer.held_up = held_up;
    data.size = held_up ? 0 : packets->level;
    memcpy(bytes, packets->fifo, data.size);
    packets->level -= data.size;
    if (data.size && (etm_is_outrun(etm, data.size) ||
                      fault_strikes(&CORESIGHT(etm)->faults, FAULT_ETM_OVERFLOW,
                                    data.size))) {
        etm->tracer.overflow_due = true;
    }
    triggered = etm->tracer.triggered;
    etm->tracer.triggered = false;
    etm_unlock(etm);

    if (data.size) {
        coresight_send(CORESIGHT(etm), output, &data);
    }
    if (etm->ete) {
        trbe_act_on_trigger(etm_trbe(etm));
    }
    if (triggered) {
        trbe_detect_trigger(etm_trbe(etm));
    }
    hurry_if_unwatched(etm);
}

static bool etm_flush(CoreSight *cs)
{
    Etm *etm = CORESIGHT_ETM(cs);

    etm_lock(etm);
    etm_tracer_flush(&etm->tracer);
    etm_unlock(etm);
    etm_drain(etm);
    return !etm->tracer.held_up;
}

static CoreSight *etm_find_source(CoreSight *cs, unsigned output, uint8_t id)
{
    Etm *etm = CORESIGHT_ETM(cs);

    return !is_idle(etm) && etm_feeds_bus(etm) && trace_id(etm) == id ? cs :
                                                                        NULL;
}

static void start(Etm *etm)
{
    if (!is_idle(etm)) {
        coresight_report(CORESIGHT(etm), "not-idle", "enabled again");
        etm->draining = (Delay){};
        etm_drain(etm);
    }
    coresight_check_claimed(CORESIGHT(etm));
    etm_check_program(etm);

    etm_lock(etm);
    etm_tracer_start(&etm->tracer, &etm->program);
    etm->running = true;
    etm_unlock(etm);
    etm_check_clock(etm);

    arm_trace_set_levels(etm->cpu, etm_filter_levels(&etm->tracer.filter));
    etm_drain(etm);
}

/* The last packets stay in the FIFO until the unit is idle, or is flushed. */
static void stop(Etm *etm)
{
    etm_lock(etm);
    etm_tracer_flush(&etm->tracer);
    etm->running = false;
    etm_unlock(etm);

    arm_trace_set_levels(etm->cpu, 0);
    hurry_if_unwatched(etm);
    delay_start(&etm->draining);
}

static void start_or_stop(Etm *etm)
{
    bool should_run = etm->enabled && !etm->os_locked;

    if (should_run && !etm->running) {
        start(etm);
    } else if (!should_run && etm->running) {
        stop(etm);
    }
}

void etm_set_os_lock(Etm *etm, bool locked)
{
    etm->os_locked = locked;
    etm->os_lock_broken &= locked;
    start_or_stop(etm);
}

static uint32_t read_status(Etm *etm)
{
    if (etm_has_fault(etm, FAULT_STUCK_IDLE)) {
        return 0;
    }
    if (delay_poll(&etm->draining) || etm->tracer.held_up) {
        etm_drain(etm);
    }
    return is_idle(etm) ? R_TRCSTATR_IDLE_MASK | R_TRCSTATR_PMSTABLE_MASK : 0;
}

static bool is_powered(Etm *etm)
{
    if (etm->cpu_off) {
        return etm_keeps_power(etm);
    }
    return !etm_has_fault(etm, FAULT_DEEP_IDLE) || !arm_power_is_idle(etm->cpu);
}

/*
 * Is asked at each access through the frame. The registers that identify the
 * unit and control its power have a supply apart. The OS lock guards the same
 * domain while it has power.
 */
static bool etm_powered_down(CoreSight *cs, hwaddr offset)
{
    Etm *etm = CORESIGHT_ETM(cs);

    if (is_powered(etm)) {
        etm_check_os_lock(etm, offset);
        return false;
    }
    return offset < A_TRCDEVAFF0 && offset != A_TRCPDCR && offset != A_TRCPDSR;
}

static uint32_t read_power_status(Etm *etm)
{
    uint32_t status = FIELD_DP32(0, TRCPDSR, POWERED, is_powered(etm));

    status = FIELD_DP32(status, TRCPDSR, LOST_POWER, etm->lost_power);
    status = FIELD_DP32(status, TRCPDSR, OS_LOCKED, etm->os_locked);
    etm->lost_power &= CORESIGHT(etm)->locked;
    return status;
}

static uint32_t read_program(Etm *etm, const EtmRegisters *regs, hwaddr offset)
{
    uint32_t value;

    if (regs->access == ETM_STATE && !is_idle(etm)) {
        coresight_report(CORESIGHT(etm), "not-stable", "read of %s",
                         regs->name);
        return cs_garbage() & etm_defined_bits(&etm->program, offset);
    }
    etm_lock(etm);
    value = etm->program.words[offset / 4];
    etm_unlock(etm);
    return value;
}

static uint32_t etm_read(CoreSight *cs, hwaddr offset)
{
    Etm *etm = CORESIGHT_ETM(cs);
    const EtmRegisters *regs = etm_find_register(&etm->program, offset);

    switch (offset) {
    case A_TRCPRGCTLR:
        return etm->enabled;
    case A_TRCSTATR:
        return read_status(etm);
    case A_TRCOSLSR:
        return (etm->ete ? R_TRCOSLSR_CPU_LOCK_MASK :
                           R_TRCOSLSR_OWN_LOCK_MASK) |
               (etm->os_locked ? R_TRCOSLSR_LOCKED_MASK : 0);
    case A_TRCPDCR:
        return etm->keep_power ? R_TRCPDCR_KEEP_POWER_MASK : 0;
    case A_TRCPDSR:
        return read_power_status(etm);
    case A_TRCDEVAFF0:
        return arm_cpu_mp_affinity(etm->cpu) | MPIDR_RES1;
    case A_TRCDEVAFF1:
        return arm_cpu_mp_affinity(etm->cpu) >> 32;
    }
    if (etm_in_program(regs)) {
        return read_program(etm, regs, offset);
    }
    if (!regs || etm_has_fault(etm, FAULT_BROKEN_ETM)) {
        return 0;
    }
    if (offset == A_TRCDEVARCH) {
        return etm->devarch;
    }
    return offset < sizeof(etm->program.words) ?
               etm->program.words[offset / 4] :
               0;
}

static bool write_program(Etm *etm, hwaddr offset, uint32_t value)
{
    const EtmRegisters *regs = etm_find_register(&etm->program, offset);

    if (!etm_in_program(regs)) {
        return false;
    }
    if (is_idle(etm)) {
        etm->program.words[offset / 4] = value |
                                         etm_fixed_bits(&etm->program, offset);
        set_bit(offset / 4, etm->program.written);
    } else {
        coresight_report(CORESIGHT(etm), "not-idle", "write to %s", regs->name);
    }
    return true;
}

static bool etm_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    Etm *etm = CORESIGHT_ETM(cs);

    switch (offset) {
    case A_TRCPRGCTLR:
        etm->enabled = value & R_TRCPRGCTLR_EN_MASK;
        start_or_stop(etm);
        return true;
    case A_TRCOSLAR:
        etm_set_os_lock(etm, value & 1);
        return true;
    case A_TRCPDCR:
        etm->keep_power = value & R_TRCPDCR_KEEP_POWER_MASK;
        return true;
    default:
        return write_program(etm, offset, value);
    }
}

/* A unit whose OS lock stayed set shows it: it never leaves the idle state. */
static bool etm_harmless_if_locked(hwaddr offset)
{
    return offset == A_TRCOSLAR;
}

static void etm_reset(CoreSight *cs)
{
    Etm *etm = CORESIGHT_ETM(cs);

    etm_lock(etm);
    cs->audit.bytes_lost += etm->tracer.packets.level;
    etm->running = false;
    etm->tracer = (EtmTracer){};
    etm_reset_program(&etm->program);
    etm_unlock(etm);

    /* A reset or a loss of power rebuilds the CPU's flags afterwards. */
    etm->cpu->trace_levels = 0;
    etm->draining = (Delay){};
    etm->enabled = false;
    etm->os_locked = true;
    etm->os_lock_broken = false;
    etm->keep_power = false;
    etm->lost_power = true;
}

static bool choose_kind(Etm *etm, Error **errp)
{
    g_auto(GStrv) names = g_strsplit(etm->kinds ?: "own", ":", 0);
    unsigned share = CPU(etm->cpu)->cpu_index * g_strv_length(names) /
                     current_machine->smp.cpus;
    EtmKind kind = etm_own_kind(etm->ete, etm->system_registers ? 4 : 2,
                                arm_feature(&etm->cpu->env, ARM_FEATURE_EL2));

    if (!etm_find_kind(names[share] ?: "", &kind, errp)) {
        return false;
    }
    memcpy(&etm->program.words[R_TRCIDR0], kind.idr, sizeof(kind.idr));
    etm->program.words[R_TRCIDR8] = kind.idr8;
    etm->devarch = kind.devarch;
    return true;
}

static void etm_realize(DeviceState *dev, Error **errp)
{
    Etm *etm = CORESIGHT_ETM(dev);

    if (!choose_kind(etm, errp)) {
        return;
    }
    qemu_spin_init(&etm->lock);
    etm_attach_cpu(etm);
    if (etm->system_registers) {
        etm_add_system_registers(etm);
    }
    if (etm->hip08) {
        etm_make_hip08(etm);
    }
}

static const Property etm_properties[] = {
    DEFINE_PROP_LINK("cpu", Etm, cpu, TYPE_ARM_CPU, ARMCPU *),
    DEFINE_PROP_BOOL("system-registers", Etm, system_registers, false),
    DEFINE_PROP_BOOL("ete", Etm, ete, false),
    DEFINE_PROP_BOOL("hip08", Etm, hip08, false),
    DEFINE_PROP_STRING("kinds", Etm, kinds),
};

static void etm_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    DEVICE_CLASS(oc)->realize = etm_realize;
    device_class_set_props(DEVICE_CLASS(oc), etm_properties);
    class->part = 0xd0c; /* an ETM has its CPU's: Neoverse N1 */
    class->devtype = 0x13;
    class->authstatus = AUTHSTATUS_NON_SECURE_TRACE;
    class->faults = BIT(FAULT_DEEP_IDLE) | BIT(FAULT_ABSENT_ETM) |
                    BIT(FAULT_BROKEN_ETM) | BIT(FAULT_STUCK_IDLE) |
                    BIT(FAULT_DEBUGGER) | BIT(FAULT_NO_DEBUG) |
                    BIT(FAULT_ETM_OVERFLOW);
    class->read = etm_read;
    class->write = etm_write;
    class->harmless_if_locked = etm_harmless_if_locked;
    class->powered_down = etm_powered_down;
    class->reset = etm_reset;
    class->flush = etm_flush;
    class->find_source = etm_find_source;
}

static const TypeInfo etm_types[] = {
    {
        .name = TYPE_CORESIGHT_ETM,
        .parent = TYPE_CORESIGHT,
        .instance_size = sizeof(Etm),
        .class_init = etm_class_init,
    },
};

DEFINE_TYPES(etm_types)
