/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands for a component that is not modelled. It only identifies itself. */

#include "qemu/osdep.h"
#include "hw/coresight/component.h"

static void inert_receive(CoreSight *cs, unsigned input, const TraceData *data)
{
    cs->audit.bytes_lost += data->size;
}

static uint32_t inert_read(CoreSight *cs, hwaddr offset)
{
    return 0;
}

static bool inert_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    return false;
}

static void inert_reset(CoreSight *cs)
{
}

static void inert_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    class->read = inert_read;
    class->write = inert_write;
    class->reset = inert_reset;
    class->receive = inert_receive;
}

static const TypeInfo inert_types[] = {
    {
        .name = TYPE_CORESIGHT_INERT,
        .parent = TYPE_CORESIGHT,
        .class_init = inert_class_init,
    },
};

DEFINE_TYPES(inert_types)
