/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * HiSilicon's Hip08 core commits instructions faster than its ETM can trace
 * them, until a register of its own slows it down.
 */

#include "qemu/osdep.h"
#include "etm.h"
#include "target/arm/cpregs.h"

FIELD(CORE_COMMIT, SLOWDOWN, 12, 2)

static uint64_t commit_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    return etm_of(env)->core_commit;
}

/* The other bits stand for settings of firmware's. */
static void commit_write(CPUARMState *env, const ARMCPRegInfo *ri,
                         uint64_t value)
{
    Etm *etm = etm_of(env);

    if ((value ^ etm->core_commit) & ~R_CORE_COMMIT_SLOWDOWN_MASK) {
        coresight_report(CORESIGHT(etm), "bad-config",
                         "other bits of the core's commit control changed");
    }
    etm->core_commit = value;
}

bool etm_is_outrun(Etm *etm, unsigned size)
{
    if (!etm->hip08 || FIELD_EX64(etm->core_commit, CORE_COMMIT, SLOWDOWN)) {
        return false;
    }
    etm->hasty_bytes = etm->hasty_bytes % FAULT_INTERVAL + size;
    return etm->hasty_bytes >= FAULT_INTERVAL;
}

void etm_make_hip08(Etm *etm)
{
    static const ARMCPRegInfo commit = {
        .name = "CORE_COMMIT",
        .state = ARM_CP_STATE_AA64,
        .opc0 = 3,
        .opc1 = 1,
        .crn = 15,
        .crm = 2,
        .opc2 = 5,
        .access = PL1_RW,
        .type = ARM_CP_IO | ARM_CP_NO_RAW,
        .readfn = commit_read,
        .writefn = commit_write,
    };

    CORESIGHT(etm)->designer = 0xb6000;
    CORESIGHT(etm)->part = 0xd01;
    etm->core_commit = cs_garbage() & ~R_CORE_COMMIT_SLOWDOWN_MASK;
    define_one_arm_cp_reg(etm->cpu, &commit);
}
