/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A TMC that writes to system memory: to one flat buffer, or to the 4 KiB
 * pages that a scatter-gather table lists. Its output, if any, is a CATU
 * or a CTCU.
 *
 * Properties:
 *  + "address-bits": the width of its pointers. Only SoC-600's tells it; that
 *    one has no scatter-gather
 *  + "bus-bits": how many of them are wired. It drops the others in silence
 */

#include "qemu/osdep.h"
#include "catu.h"
#include "ctcu.h"
#include "exec/address-spaces.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/units.h"
#include "tmc.h"

#define PART_SOC_600 0x9e8
#define SOC_600_ALIGNMENT (4 * KiB)
#define SG_PAGE_SIZE (4 * KiB)
#define AUTHSTATUS_NON_SECURE_WRITES 0x3

FIELD(DEVID, HAS_WIDTH, 16, 1)
FIELD(DEVID, WIDTH, 17, 7)
FIELD(DEVID, NO_SCATTER_GATHER, 24, 1)
FIELD(SG_ENTRY, TYPE, 0, 2)
FIELD(SG_ENTRY, PAGE, 4, 28)

enum { SG_RESERVED, SG_LAST, SG_NORMAL, SG_LINK };

OBJECT_DECLARE_SIMPLE_TYPE(Etr, CORESIGHT_ETR)

struct Etr {
    Tmc parent_obj;

    uint8_t address_bits;
    uint8_t bus_bits;

    uint32_t axictl;
    uint64_t base;

    /* The stretch of memory being filled: a page, or the flat buffer. */
    uint64_t stretch_end;
    bool last_stretch;
    uint64_t next_entry;
    uint64_t bytes_listed;
};

static bool is_scattered(const Etr *etr)
{
    return etr->axictl & R_AXICTL_SCATTER_GATHER_MASK;
}

static CoreSight *helper_of(CoreSight *etr, const char *type)
{
    return CORESIGHT(object_dynamic_cast(OBJECT(etr->outputs[0].peer), type));
}

static CoreSight *catu_of(Etr *etr)
{
    return helper_of(CORESIGHT(etr), TYPE_CORESIGHT_CATU);
}

static void etr_receive(CoreSight *cs, unsigned input, const TraceData *data)
{
    CoreSight *ctcu = helper_of(cs, TYPE_CORESIGHT_CTCU);

    if (!ctcu || ctcu_passes(ctcu, cs->outputs[0].peer_port, data->id)) {
        tmc_receive(cs, input, data);
    } else {
        cs->audit.bytes_lost += data->size;
    }
}

static uint64_t on_the_bus(const Etr *etr, uint64_t address)
{
    return extract64(address, 0, etr->bus_bits);
}

/* A CATU checks each page instead, as the ETR comes to it. */
static bool check_in_ram(Etr *etr, const char *what, uint64_t address,
                         uint64_t size)
{
    return (catu_of(etr) && !((address + size - 1) >> etr->address_bits)) ||
           coresight_check_dma(CORESIGHT(etr), what, address, size,
                               etr->address_bits);
}

static bool begin_stretch(Etr *etr, uint64_t address, uint64_t size, bool last)
{
    CORESIGHT_TMC(etr)->write_pointer = address;
    etr->stretch_end = address + size;
    etr->last_stretch = last;
    return check_in_ram(etr, "buffer", address, size);
}

/* Returns the type of the next entry, or -1 if it is not in memory. */
static int read_entry(Etr *etr, uint64_t *page)
{
    uint32_t entry;

    if (!check_in_ram(etr, "table entry", etr->next_entry, sizeof(entry))) {
        return -1;
    }
    entry = ldl_le_phys(&address_space_memory,
                        on_the_bus(etr, etr->next_entry));
    etr->next_entry += sizeof(entry);
    *page = FIELD_EX32(entry, SG_ENTRY, PAGE) * (uint64_t)SG_PAGE_SIZE;
    return FIELD_EX32(entry, SG_ENTRY, TYPE);
}

static bool begin_next_page(Etr *etr)
{
    uint64_t page;
    int type = read_entry(etr, &page);

    if (type == SG_LINK) {
        etr->next_entry = page;
        type = read_entry(etr, &page);
    }
    if (type < 0) {
        return false;
    }
    if (type != SG_NORMAL && type != SG_LAST) {
        coresight_report(CORESIGHT(etr), "bad-table",
                         "the entry at 0x%" PRIx64 " names no page of trace",
                         etr->next_entry - sizeof(uint32_t));
        return false;
    }
    etr->bytes_listed += SG_PAGE_SIZE;
    if (etr->bytes_listed > CORESIGHT_TMC(etr)->size) {
        coresight_report(CORESIGHT(etr), "dma-outside-buffer",
                         "the table goes on past the size in RSZ");
        return false;
    }
    return begin_stretch(etr, page, SG_PAGE_SIZE, type == SG_LAST);
}

static bool etr_rewind(Tmc *tmc)
{
    Etr *etr = CORESIGHT_ETR(tmc);
    bool scattered = is_scattered(etr);

    if (!tmc->size || tmc->size % (scattered ? SG_PAGE_SIZE : FRAME_SIZE) ||
        etr->base % (tmc->soc_600 ? SOC_600_ALIGNMENT : FRAME_SIZE)) {
        coresight_report(CORESIGHT(tmc), "bad-buffer",
                         "%" PRIu64 " bytes at 0x%" PRIx64, tmc->size,
                         etr->base);
        return false;
    }
    if (!scattered) {
        return begin_stretch(etr, etr->base, tmc->size, true);
    }
    etr->next_entry = etr->base;
    etr->bytes_listed = 0;
    return begin_next_page(etr);
}

static bool resume(Etr *etr)
{
    Tmc *tmc = CORESIGHT_TMC(etr);
    uint64_t pointer = tmc->write_pointer;

    if (is_scattered(etr)) {
        coresight_report(CORESIGHT(etr), "bad-config",
                         "no scatter-gather here");
        return false;
    }
    if (!etr_rewind(tmc)) {
        return false;
    }
    if (pointer - etr->base >= tmc->size || pointer % FRAME_SIZE) {
        coresight_report(CORESIGHT(etr), "dma-outside-buffer",
                         "RWP is at no frame of the buffer");
        return false;
    }
    tmc->write_pointer = pointer;
    tmc->level = tmc->full ?
                     tmc->size :
                     (pointer + tmc->size - tmc->read_pointer) % tmc->size;
    return true;
}

static bool etr_begin(Tmc *tmc)
{
    bool begun;

    if (tmc->soc_600) {
        return resume(CORESIGHT_ETR(tmc));
    }
    begun = etr_rewind(tmc);
    tmc->read_pointer = tmc->write_pointer;
    tmc->full = false;
    return begun;
}

static bool etr_store(Tmc *tmc, const uint8_t frame[FRAME_SIZE])
{
    Etr *etr = CORESIGHT_ETR(tmc);
    uint64_t address = tmc->write_pointer;

    if (catu_of(etr) && !catu_translate(catu_of(etr), &address)) {
        return false;
    }
    if (fault_strikes(&CORESIGHT(tmc)->faults, FAULT_ETR_WRITE, FRAME_SIZE)) {
        return false;
    }
    /* A stray write may spoil RAM, but must not reach QEMU's other devices. */
    address_space_write(&address_space_memory, on_the_bus(etr, address),
                        (MemTxAttrs){ .memory = true }, frame, FRAME_SIZE);
    tmc->write_pointer += FRAME_SIZE;
    if (tmc->write_pointer != etr->stretch_end) {
        return true;
    }
    if (!etr->last_stretch) {
        return begin_next_page(etr);
    }
    tmc->full = true;
    return etr_rewind(tmc);
}

static uint32_t etr_read(CoreSight *cs, hwaddr offset)
{
    Etr *etr = CORESIGHT_ETR(cs);
    Tmc *tmc = CORESIGHT_TMC(cs);

    switch (offset) {
    case A_RRD:
        coresight_report(cs, "not-modelled", "reading an ETR through RRD");
        return UINT32_MAX;
    case A_CBUFLEVEL:
        return is_scattered(etr) ? tmc_invalid_read(tmc, offset) :
                                   tmc_read(cs, offset);
    case A_RRPHI:
        return tmc_read_pointer(tmc, offset, tmc->read_pointer) >> 32;
    case A_RWPHI:
        return tmc_read_pointer(tmc, offset, tmc->write_pointer) >> 32;
    case A_AXICTL:
        return etr->axictl;
    case A_DBALO:
        return etr->base;
    case A_DBAHI:
        return etr->base >> 32;
    default:
        return tmc_read(cs, offset);
    }
}

static void write_half(Tmc *tmc, hwaddr offset, uint64_t *field, bool high,
                       uint32_t value)
{
    if (tmc_check_disabled(tmc, offset)) {
        *field = deposit64(*field, high ? 32 : 0, 32, value);
    }
}

static bool etr_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    Etr *etr = CORESIGHT_ETR(cs);
    Tmc *tmc = CORESIGHT_TMC(cs);

    switch (offset) {
    case A_RSZ:
        if (tmc_check_disabled(tmc, offset)) {
            tmc->size = (uint64_t)value * 4;
        }
        break;
    case A_AXICTL:
        if (tmc_check_disabled(tmc, offset)) {
            etr->axictl = value;
        }
        break;
    case A_DBALO:
    case A_DBAHI:
        write_half(tmc, offset, &etr->base, offset == A_DBAHI, value);
        break;
    case A_RRP:
    case A_RRPHI:
        write_half(tmc, offset, &tmc->read_pointer, offset == A_RRPHI, value);
        break;
    case A_RWPHI:
        write_half(tmc, offset, &tmc->write_pointer, true, value);
        break;
    default:
        return tmc_write(cs, offset, value);
    }
    return true;
}

static void etr_reset(CoreSight *cs)
{
    Etr *etr = CORESIGHT_ETR(cs);

    tmc_reset(cs);
    CORESIGHT_TMC(cs)->size = extract64(cs_garbage(), 0, 31) * 4;
    etr->axictl = cs_garbage();
    etr->base = extract64(cs_garbage(), 0, etr->address_bits);
}

static void etr_realize(DeviceState *dev, Error **errp)
{
    Etr *etr = CORESIGHT_ETR(dev);
    CoreSight *cs = CORESIGHT(dev);
    unsigned bits = etr->address_bits;

    if (bits != 32 && (bits < 40 || bits > 52 || bits % 4)) {
        error_setg(errp, "an ETR has 32, 40, 44, 48 or 52 address bits");
    } else if (etr->bus_bits < 32 || etr->bus_bits > 64) {
        error_setg(errp, "an ETR's bus has 32 to 64 bits");
    } else if (CORESIGHT_TMC(dev)->soc_600) {
        cs->part = PART_SOC_600;
        cs->devid |= R_DEVID_HAS_WIDTH_MASK | bits << R_DEVID_WIDTH_SHIFT |
                     R_DEVID_NO_SCATTER_GATHER_MASK;
    }
}

static const Property etr_properties[] = {
    DEFINE_PROP_UINT8("address-bits", Etr, address_bits, ETR_DEFAULT_BITS),
    DEFINE_PROP_UINT8("bus-bits", Etr, bus_bits, 64),
};

static void etr_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    DEVICE_CLASS(oc)->realize = etr_realize;
    device_class_set_props(DEVICE_CLASS(oc), etr_properties);
    class->devtype = 0x21;
    class->devid = TMC_DEVID(1);
    class->authstatus = AUTHSTATUS_NON_SECURE_WRITES;
    class->faults |= BIT(FAULT_ETR_WRITE);
    class->read = etr_read;
    class->write = etr_write;
    class->reset = etr_reset;
    class->receive = etr_receive;
    CORESIGHT_TMC_CLASS(oc)->begin = etr_begin;
    CORESIGHT_TMC_CLASS(oc)->store = etr_store;
}

static const TypeInfo etr_types[] = {
    {
        .name = TYPE_CORESIGHT_ETR,
        .parent = TYPE_CORESIGHT_TMC,
        .instance_size = sizeof(Etr),
        .class_init = etr_class_init,
    },
};

DEFINE_TYPES(etr_types)
