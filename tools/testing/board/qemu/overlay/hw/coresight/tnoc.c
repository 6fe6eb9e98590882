/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Qualcomm's trace network on chip, as far as it passes on the trace bus. It
 * has no public manual. Its one switch is at its output, so no input closes.
 */

#include "qemu/osdep.h"
#include "hw/coresight/component.h"
#include "hw/registerfields.h"

REG32(CTRL, 0x008)
FIELD(CTRL, PORT_ENABLE, 0, 1)
REG32(XLD, 0x010)
REG32(SYNCR, 0x020)

OBJECT_DECLARE_SIMPLE_TYPE(Tnoc, CORESIGHT_TNOC)

struct Tnoc {
    CoreSight parent_obj;

    uint32_t regs[R_SYNCR + 1];
};

static bool is_open(CoreSight *cs)
{
    return CORESIGHT_TNOC(cs)->regs[R_CTRL] & R_CTRL_PORT_ENABLE_MASK;
}

static CoreSight *tnoc_find_source(CoreSight *cs, unsigned output, uint8_t id)
{
    CoreSight *source = NULL;

    for (unsigned i = 0; is_open(cs) && i < CORESIGHT_MAX_INPUTS; i++) {
        source = source ?: coresight_input_source(cs, i, id);
    }
    return source;
}

static bool tnoc_stalls(CoreSight *cs, unsigned input, const TraceData *data)
{
    return is_open(cs) && coresight_stalled(cs, 0, data);
}

static void tnoc_receive(CoreSight *cs, unsigned input, const TraceData *data)
{
    if (is_open(cs)) {
        coresight_send(cs, 0, data);
    } else {
        cs->audit.bytes_lost += data->size;
    }
}

/* Like a static funnel, it must answer for a cluster that sleeps. */
static bool tnoc_flush(CoreSight *cs)
{
    bool done = true;

    for (unsigned i = 0; is_open(cs) && i < CORESIGHT_MAX_INPUTS; i++) {
        if (!coresight_sleeps(cs->inputs[i].peer)) {
            done &= coresight_flush_input(cs, i);
        }
    }
    return done;
}

static bool exists(hwaddr offset)
{
    return offset == A_CTRL || offset == A_XLD || offset == A_SYNCR;
}

static uint32_t tnoc_read(CoreSight *cs, hwaddr offset)
{
    return exists(offset) ? CORESIGHT_TNOC(cs)->regs[offset / 4] : 0;
}

static bool tnoc_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    if (exists(offset)) {
        CORESIGHT_TNOC(cs)->regs[offset / 4] = value;
    }
    return exists(offset);
}

static void tnoc_reset(CoreSight *cs)
{
    CORESIGHT_TNOC(cs)->regs[R_CTRL] = 0;
    cs->locked = false;
}

static void tnoc_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    class->designer = 0xf0000;
    class->part = 0xc00;
    class->read = tnoc_read;
    class->write = tnoc_write;
    class->reset = tnoc_reset;
    class->stalls = tnoc_stalls;
    class->receive = tnoc_receive;
    class->flush = tnoc_flush;
    class->find_source = tnoc_find_source;
}

static const TypeInfo tnoc_types[] = {
    {
        .name = TYPE_CORESIGHT_TNOC,
        .parent = TYPE_CORESIGHT,
        .instance_size = sizeof(Tnoc),
        .class_init = tnoc_class_init,
    },
};

DEFINE_TYPES(tnoc_types)
