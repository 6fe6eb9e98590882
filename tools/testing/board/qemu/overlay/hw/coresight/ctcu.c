/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CTCU has a bit for each trace ID of each ETR. None is set at reset. */

#include "qemu/osdep.h"
#include "ctcu.h"

#define FIRST_FILTER 0xf8
#define WORDS_PER_ETR 4

OBJECT_DECLARE_SIMPLE_TYPE(Ctcu, CORESIGHT_CTCU)

struct Ctcu {
    CoreSight parent_obj;

    uint32_t filters[CTCU_INPUTS * WORDS_PER_ETR];
};

bool ctcu_passes(CoreSight *cs, unsigned port, uint8_t id)
{
    return CORESIGHT_CTCU(cs)->filters[port * WORDS_PER_ETR + id / 32] &
           BIT(id % 32);
}

static uint32_t *filter_at(CoreSight *cs, hwaddr offset)
{
    Ctcu *ctcu = CORESIGHT_CTCU(cs);
    hwaddr index = (offset - FIRST_FILTER) / 4;

    return index < ARRAY_SIZE(ctcu->filters) ? &ctcu->filters[index] : NULL;
}

static uint32_t ctcu_read(CoreSight *cs, hwaddr offset)
{
    return filter_at(cs, offset) ? *filter_at(cs, offset) : 0;
}

static bool ctcu_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    if (filter_at(cs, offset)) {
        *filter_at(cs, offset) = value;
    }
    return filter_at(cs, offset);
}

static void ctcu_reset(CoreSight *cs)
{
    memset(CORESIGHT_CTCU(cs)->filters, 0, sizeof_field(Ctcu, filters));
}

static void ctcu_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    class->read = ctcu_read;
    class->write = ctcu_write;
    class->reset = ctcu_reset;
}

static const TypeInfo ctcu_types[] = {
    {
        .name = TYPE_CORESIGHT_CTCU,
        .parent = TYPE_CORESIGHT,
        .instance_size = sizeof(Ctcu),
        .class_init = ctcu_class_init,
    },
};

DEFINE_TYPES(ctcu_types)
