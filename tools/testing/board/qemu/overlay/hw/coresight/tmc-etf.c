/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A TMC with its own RAM: a sink, or a link in hardware FIFO mode. */

#include "qemu/osdep.h"
#include "qemu/units.h"
#include "tmc.h"

#define RAM_SIZE (64 * KiB)
#define RRD_EMPTY UINT32_MAX

OBJECT_DECLARE_SIMPLE_TYPE(Etf, CORESIGHT_ETF)

struct Etf {
    Tmc parent_obj;

    uint8_t ram[RAM_SIZE];
};

static bool etf_begin(Tmc *tmc)
{
    tmc->read_pointer = tmc->write_pointer = 0;
    tmc->full = false;
    return true;
}

static bool etf_store(Tmc *tmc, const uint8_t frame[FRAME_SIZE])
{
    memcpy(&CORESIGHT_ETF(tmc)->ram[tmc->write_pointer], frame, FRAME_SIZE);
    tmc->write_pointer = (tmc->write_pointer + FRAME_SIZE) % RAM_SIZE;
    tmc->full |= !tmc->write_pointer;
    return true;
}

static uint32_t read_word(Tmc *tmc)
{
    uint32_t word;

    if (!tmc_check_ready(tmc, A_RRD) || !tmc->level) {
        return RRD_EMPTY;
    }
    word = ldl_le_p(&CORESIGHT_ETF(tmc)->ram[tmc->read_pointer]);
    if (CORESIGHT(tmc)->locked) {
        coresight_report(CORESIGHT(tmc), "locked",
                         "read of RRD, which then does not advance");
    } else {
        tmc->read_pointer = (tmc->read_pointer + 4) % RAM_SIZE;
        tmc->level -= 4;
    }
    return word;
}

static void move_read_pointer(Tmc *tmc, uint32_t pointer)
{
    if (pointer % FRAME_SIZE || pointer >= RAM_SIZE) {
        coresight_report(CORESIGHT(tmc), "bad-buffer",
                         "RRP 0x%x is not at a frame of the RAM", pointer);
        return;
    }
    tmc->read_pointer = pointer;
    tmc->level = (tmc->write_pointer - pointer) % RAM_SIZE;
    if (!tmc->level && tmc->full) {
        tmc->level = RAM_SIZE;
    }
}

static uint32_t etf_read(CoreSight *cs, hwaddr offset)
{
    return offset == A_RRD ? read_word(CORESIGHT_TMC(cs)) :
                             tmc_read(cs, offset);
}

static bool etf_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    Tmc *tmc = CORESIGHT_TMC(cs);

    switch (offset) {
    case A_RRP:
        if (tmc_check_ready(tmc, offset)) {
            move_read_pointer(tmc, value);
        }
        return true;
    case A_RRPHI:
    case A_RWPHI:
        /* Only an ETR has these bits; zero is what RES0 asks for. */
        return !value;
    default:
        return tmc_write(cs, offset, value);
    }
}

static void etf_flush(CoreSight *cs)
{
    if (tmc_forwards(CORESIGHT_TMC(cs))) {
        coresight_flush_input(cs, 0);
    }
}

static CoreSight *etf_find_source(CoreSight *cs, unsigned output, uint8_t id)
{
    return tmc_forwards(CORESIGHT_TMC(cs)) ? coresight_input_source(cs, 0, id) :
                                             NULL;
}

static void etf_reset(CoreSight *cs)
{
    tmc_reset(cs);
    CORESIGHT_TMC(cs)->size = RAM_SIZE;
}

static void etf_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    class->devtype = 0x32;
    class->devid = TMC_DEVID(2);
    class->read = etf_read;
    class->write = etf_write;
    class->reset = etf_reset;
    class->flush = etf_flush;
    class->find_source = etf_find_source;
    CORESIGHT_TMC_CLASS(oc)->begin = etf_begin;
    CORESIGHT_TMC_CLASS(oc)->has_fifo_mode = true;
    CORESIGHT_TMC_CLASS(oc)->store = etf_store;
}

static const TypeInfo etf_types[] = {
    {
        .name = TYPE_CORESIGHT_ETF,
        .parent = TYPE_CORESIGHT_TMC,
        .instance_size = sizeof(Etf),
        .class_init = etf_class_init,
    },
};

DEFINE_TYPES(etf_types)
