/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the architecture asks of an ETM's registers before it may run. */

#include "qemu/osdep.h"
#include "etm.h"

#define LAST_TRACE_ID 0x6f
#define MIN_SYNC_PERIOD 8
#define MAX_SYNC_PERIOD 20

#define KNOWN_OPTIONS                                                        \
    (R_TRCCONFIGR_RES1_MASK | R_TRCCONFIGR_BB_MASK | R_TRCCONFIGR_CCI_MASK | \
     R_TRCCONFIGR_CID_MASK | R_TRCCONFIGR_VMID_MASK | R_TRCCONFIGR_TS_MASK | \
     R_TRCCONFIGR_RS_MASK | R_TRCCONFIGR_VMIDOPT_MASK)

/* These reset to unknown values, and matter always or with an option. */
static const struct {
    uint16_t offset;
    uint32_t option;
} required[] = {
    { A_TRCCONFIGR },
    { A_TRCEVENTCTL0R },
    { A_TRCEVENTCTL1R },
    { A_TRCSTALLCTLR },
    { A_TRCSYNCPR },
    { A_TRCTRACEIDR },
    { A_TRCVICTLR },
    { A_TRCVIIECTLR },
    { A_TRCVISSCTLR },
    { A_TRCTSCTLR, R_TRCCONFIGR_TS_MASK },
    { A_TRCCCCTLR, R_TRCCONFIGR_CCI_MASK },
    { A_TRCBBCTLR, R_TRCCONFIGR_BB_MASK },
};

static void check_written(Etm *etm, unsigned offset)
{
    if (!test_bit(offset / 4, etm->written)) {
        coresight_report(CORESIGHT(etm), "uninitialized",
                         "%s at 0x%03x is unknown since power-up",
                         etm_find_register(offset, etm->ete)->name, offset);
    }
}

static void check_counters(Etm *etm, const EtmFilter *filter)
{
    for (unsigned n = 0; n < ETM_COUNTERS; n++) {
        if (filter->counters & BIT(n)) {
            check_written(etm, A_TRCCNTRLDVR + 4 * n);
            check_written(etm, A_TRCCNTCTLR + 4 * n);
            check_written(etm, A_TRCCNTVR + 4 * n);
        }
    }
    if (filter->counters >> ETM_FIRST_STATE_OUTPUT) {
        for (unsigned n = 0; n < ETM_STATES - 1; n++) {
            check_written(etm, A_TRCSEQEVR + 4 * n);
        }
        check_written(etm, A_TRCSEQRSTEVR);
        check_written(etm, A_TRCSEQSTR);
    }
}

static void check_comparators(Etm *etm, const EtmFilter *filter)
{
    const uint32_t *words = etm->program.words;

    for (unsigned n = 0; n < ETM_ADDRESS_COMPARATORS; n++) {
        bool in_range = filter->ranges & BIT(n / 2);

        if (in_range || filter->singles & BIT(n)) {
            check_written(etm, A_TRCACVR + 8 * n);
            check_written(etm, A_TRCACATR + 8 * n);
        }
        if (in_range && n % 2 &&
            words[R_TRCACATR + 2 * n] != words[R_TRCACATR + 2 * (n - 1)]) {
            coresight_report(CORESIGHT(etm), "bad-config",
                             "the ends of range %u differ in TRCACATR", n / 2);
        }
    }
}

static uint32_t known_options(const Etm *etm)
{
    bool lacks_vmid = etm->ete && !arm_feature(&etm->cpu->env, ARM_FEATURE_EL2);

    return KNOWN_OPTIONS & ~(lacks_vmid ? R_TRCCONFIGR_VMID_MASK : 0);
}

void etm_check_program(Etm *etm)
{
    CoreSight *cs = CORESIGHT(etm);
    const EtmProgram *program = &etm->program;
    uint32_t options = program->words[R_TRCCONFIGR];
    unsigned id = ETM_FIELD(program, TRCTRACEIDR, ID);
    unsigned period = ETM_FIELD(program, TRCSYNCPR, PERIOD);
    unsigned threshold = ETM_FIELD(program, TRCCCCTLR, THRESHOLD);
    EtmFilter filter;

    for (size_t i = 0; i < ARRAY_SIZE(required); i++) {
        if (!required[i].option || options & required[i].option) {
            check_written(etm, required[i].offset);
        }
    }
    if (etm->ete) {
        check_written(etm, A_TRCRSR);
    }
    /* A TRBE takes no notice of the ID. */
    if (etm_feeds_bus(etm) && (!id || id > LAST_TRACE_ID)) {
        coresight_report(cs, "reserved-id", "0x%02x", id);
    }
    if (options & ~known_options(etm)) {
        coresight_report(cs, "bad-config",
                         "TRCCONFIGR 0x%x asks for what this unit lacks",
                         options);
    }
    if (period && (period < MIN_SYNC_PERIOD || period > MAX_SYNC_PERIOD)) {
        coresight_report(cs, "bad-config", "TRCSYNCPR %u is reserved", period);
    }
    if (options & R_TRCCONFIGR_CCI_MASK &&
        threshold < ETM_MIN_CYCLE_THRESHOLD) {
        coresight_report(cs, "bad-config",
                         "TRCCCCTLR %u is below TRCIDR3.CCITMIN", threshold);
    }
    etm_filter_init(&filter, &etm->program);
    check_counters(etm, &filter);
    check_comparators(etm, &filter);
}
