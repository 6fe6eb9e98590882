/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a TRBE stores trace, and what it does at a wrap, trigger or fault. */

#include "qemu/osdep.h"
#include "trbe.h"
#include "hw/irq.h"
#include "hw/qdev-properties.h"
#include "qemu/main-loop.h"

#define IGNORE_PACKET 0x70

enum { STATUS_FILLED = 1, STATUS_TRIGGERED };

bool trbe_owned_by_el2(const Trbe *trbe)
{
    CPUARMState *env = &trbe->cpu->env;

    return arm_is_el2_enabled(env) &&
           !FIELD_EX64(env->cp15.mdcr_el2, MDCR_EL2, E2TB);
}

bool trbe_prohibits(const Trbe *trbe, unsigned el)
{
    return TRBE_FIELD(trbe, TRBLIMITR, E) && !trbe_owned_by_el2(trbe) &&
           (el == 2 || arm_hcr_el2_eff(&trbe->cpu->env) & HCR_TGE);
}

static bool is_running(const Trbe *trbe)
{
    return TRBE_FIELD(trbe, TRBLIMITR, E) && !TRBE_FIELD(trbe, TRBSR, S);
}

void trbe_update_irq(Trbe *trbe)
{
    trbe->irq_delay = 0;
    qemu_set_irq(trbe->irq, TRBE_FIELD(trbe, TRBSR, IRQ));
}

void trbe_pass_time(Trbe *trbe, unsigned branches)
{
    if (trbe->irq_delay > branches) {
        trbe->irq_delay -= branches;
    } else if (trbe->irq_delay) {
        BQL_LOCK_GUARD();
        trbe_update_irq(trbe);
    }
}

/* TRBSR changes at once, and keeps the first reason to stop. */
static void manage(Trbe *trbe, TrbeAction action, uint64_t reason)
{
    uint64_t *status = &trbe->regs[TRBSR];

    if (action == TRBE_STOP && is_running(trbe)) {
        *status &= ~(R_TRBSR_EC_MASK | R_TRBSR_MSS_MASK);
        *status |= R_TRBSR_S_MASK | reason;
    }
    if (action != TRBE_GO_ON && !TRBE_FIELD(trbe, TRBSR, IRQ)) {
        *status |= R_TRBSR_IRQ_MASK;
        trbe->irq_delay = TRBE_IRQ_DELAY;
    }
}

static ARMMMUIdx regime(const Trbe *trbe)
{
    bool el2 = trbe_owned_by_el2(trbe);

    if (!TRBE_FIELD(trbe, TRBLIMITR, NVM)) {
        return extension_regime(trbe->cpu, el2);
    }
    return !el2 && arm_hcr_el2_eff(&trbe->cpu->env) & (HCR_VM | HCR_DC) ?
               ARMMMUIdx_Stage2 :
               ARMMMUIdx_Phys_NS;
}

static uint64_t store_line(Trbe *trbe)
{
    if (fault_strikes(&CORESIGHT(trbe)->faults, FAULT_TRBE_WRITE,
                      TRBE_LINE_SIZE)) {
        return extension_unmapped_fault();
    }
    return extension_store(trbe->cpu, regime(trbe), trbe->regs[TRBPTR],
                           trbe->line, TRBE_LINE_SIZE);
}

static void advance(Trbe *trbe)
{
    AuditDevice *audit = &CORESIGHT(trbe)->audit;
    uint64_t *regs = trbe->regs;

    audit->bytes_produced += TRBE_LINE_SIZE;
    trbe->stored += TRBE_LINE_SIZE;
    if (trbe->stored > trbe_limit(trbe) - regs[TRBBASER]) {
        audit->bytes_lost += TRBE_LINE_SIZE;
    }
    if (TRBE_FIELD(trbe, TRBSR, TRG) && regs[TRBTRG]) {
        regs[TRBTRG] -= MIN(regs[TRBTRG], TRBE_LINE_SIZE);
        trbe->trigger_due = !regs[TRBTRG];
    }
    regs[TRBPTR] += TRBE_LINE_SIZE;
    if (regs[TRBPTR] == trbe_limit(trbe)) {
        regs[TRBPTR] = regs[TRBBASER];
        regs[TRBSR] |= R_TRBSR_WRAP_MASK;
        manage(trbe, TRBE_FIELD(trbe, TRBLIMITR, FM), STATUS_FILLED);
    }
}

static void drop_line(Trbe *trbe)
{
    CORESIGHT(trbe)->audit.bytes_lost += trbe->line_level;
    trbe->line_level = 0;
}

static void write_line(Trbe *trbe)
{
    uint64_t fault;

    if (!trbe->line_level || !trbe_check_program(trbe)) {
        drop_line(trbe);
        return;
    }
    memset(trbe->line + trbe->line_level, IGNORE_PACKET,
           TRBE_LINE_SIZE - trbe->line_level);
    fault = store_line(trbe);
    if (fault) {
        drop_line(trbe);
        manage(trbe, TRBE_STOP, fault);
    } else {
        trbe->line_level = 0;
        advance(trbe);
    }
}

/* The trace unit is flushed first, so trace goes on past the count. */
static void act_on_trigger(Trbe *trbe)
{
    TrbeAction action = TRBE_FIELD(trbe, TRBLIMITR, TM);
    bool due = trbe->trigger_due;

    trbe->trigger_due = false;
    if (!due || !is_running(trbe) || action == TRBE_GO_ON) {
        return;
    }
    coresight_flush_input(CORESIGHT(trbe), 0);
    if (action == TRBE_STOP) {
        write_line(trbe);
    }
    manage(trbe, action, STATUS_TRIGGERED);
}

void trbe_detect_trigger(Trbe *trbe)
{
    if (TRBE_FIELD(trbe, TRBLIMITR, E) && !TRBE_FIELD(trbe, TRBSR, TRG)) {
        trbe->regs[TRBSR] |= R_TRBSR_TRG_MASK;
        trbe->trigger_due = !trbe->regs[TRBTRG];
        act_on_trigger(trbe);
    }
}

static void trbe_receive(CoreSight *cs, unsigned input, const TraceData *data)
{
    Trbe *trbe = CORESIGHT_TRBE(cs);
    size_t done = 0;

    while (done < data->size && is_running(trbe)) {
        size_t size = MIN(data->size - done, TRBE_LINE_SIZE - trbe->line_level);

        memcpy(trbe->line + trbe->line_level, data->bytes + done, size);
        done += size;
        trbe->line_level += size;
        if (trbe->line_level == TRBE_LINE_SIZE) {
            write_line(trbe);
        }
    }
    cs->audit.bytes_lost += data->size - done;
    act_on_trigger(trbe);
}

void trbe_drain(Trbe *trbe)
{
    write_line(trbe);
    act_on_trigger(trbe);
}

void trbe_disable(Trbe *trbe)
{
    drop_line(trbe);
    trbe->stored = 0;
}

static void trbe_reset(CoreSight *cs)
{
    Trbe *trbe = CORESIGHT_TRBE(cs);

    trbe_disable(trbe);
    memset(trbe->regs, 0, sizeof(trbe->regs));
    trbe->written = 0;
    trbe_update_irq(trbe);
}

static void on_power_loss(Notifier *notifier, void *data)
{
    CoreSight *cs = CORESIGHT(container_of(notifier, Trbe, power_loss));

    if (extension_loses_power(&cs->faults, *(ARMPowerLoss *)data)) {
        coresight_reset(cs);
    }
}

static void trbe_realize(DeviceState *dev, Error **errp)
{
    Trbe *trbe = CORESIGHT_TRBE(dev);

    qdev_init_gpio_out(dev, &trbe->irq, 1);
    trbe->power_loss.notify = on_power_loss;
    arm_power_add_notifier(trbe->cpu, &trbe->power_loss);
    trbe_add_system_registers(trbe);
}

static const Property trbe_properties[] = {
    DEFINE_PROP_LINK("cpu", Trbe, cpu, TYPE_ARM_CPU, ARMCPU *),
    DEFINE_PROP_UINT64("fault-after", Trbe, parent_obj.faults.after, 0),
};

static void trbe_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    DEVICE_CLASS(oc)->realize = trbe_realize;
    device_class_set_props(DEVICE_CLASS(oc), trbe_properties);
    class->faults = BIT(FAULT_DEEP_IDLE) | BIT(FAULT_TRBE_WRITE);
    class->reset = trbe_reset;
    class->receive = trbe_receive;
}

static const TypeInfo trbe_types[] = {
    {
        .name = TYPE_CORESIGHT_TRBE,
        .parent = TYPE_CORESIGHT,
        .instance_size = sizeof(Trbe),
        .class_init = trbe_class_init,
    },
};

DEFINE_TYPES(trbe_types)
