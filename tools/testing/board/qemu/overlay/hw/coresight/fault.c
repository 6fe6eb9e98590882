/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arms faults by name, and times those that wait for some trace to pass. */

#include "qemu/osdep.h"
#include "hw/coresight/fault.h"
#include "hw/qdev-core.h"
#include "qapi/error.h"
#include "qemu/cutils.h"

#define PERMANENT (BIT(FAULT_FIRST_TRANSIENT) - 1)
#define STRIKE_ONCE \
    (BIT(FAULT_ETR_WRITE) | BIT(FAULT_TRBE_WRITE) | BIT(FAULT_SPE_WRITE))

static const char *const names[FAULTS + 1] = {
    [FAULT_DEEP_IDLE] = "deep-idle",
    [FAULT_ABSENT_ETM] = "absent-etm",
    [FAULT_BROKEN_ETM] = "broken-etm",
    [FAULT_UNPOWERED] = "unpowered",
    [FAULT_STUCK_IDLE] = "stuck-idle",
    [FAULT_STUCK_READY] = "stuck-ready",
    [FAULT_STUCK_FLUSH] = "stuck-flush",
    [FAULT_DEBUGGER] = "debugger",
    [FAULT_NO_DEBUG] = "no-debug",
    [FAULT_ETM_OVERFLOW] = "etm-overflow",
    [FAULT_ETR_WRITE] = "etr-write-error",
    [FAULT_TRBE_WRITE] = "trbe-fault",
    [FAULT_SPE_WRITE] = "spe-fault",
    [FAULT_SPURIOUS_IRQ] = "spurious-irq",
};

static GSList *sites;

void fault_add_site(FaultSite *site, const char *name, int cpu,
                    uint32_t possible)
{
    site->name = name;
    site->cpu = cpu;
    site->possible = possible;
    site->armed = site->after ? possible & STRIKE_ONCE : 0;
    sites = g_slist_prepend(sites, site);
}

static bool lies_at(const FaultSite *site, const char *where)
{
    int base = g_str_has_prefix(where, "0x") ? 16 : 10;
    int cpu;

    if (qemu_strtoi(where, NULL, base, &cpu) || cpu < 0) {
        return g_str_equal(site->name, where);
    }
    return site->cpu == cpu;
}

/* @where is NULL for everywhere. */
static bool arm(Fault fault, const char *where, Error **errp)
{
    bool found = false;

    if (BIT(fault) & PERMANENT && phase_check(PHASE_MACHINE_READY)) {
        error_setg(errp, "%s can be given only at boot", names[fault]);
        return false;
    }
    for (GSList *item = sites; item; item = item->next) {
        FaultSite *site = item->data;

        if (site->possible & BIT(fault) && (!where || lies_at(site, where))) {
            found = true;
            qatomic_set(&site->bytes, 0);
            qatomic_or(&site->armed, BIT(fault));
            if (site->on_arming) {
                site->on_arming(site);
            }
        }
    }
    if (!found) {
        error_setg(errp, "%s applies to nothing %s%s", names[fault],
                   where ? "at " : "on this board", where ?: "");
    }
    return found;
}

static void clear_transient(gpointer site, gpointer unused)
{
    qatomic_and(&((FaultSite *)site)->armed, PERMANENT);
}

bool fault_request(const char *request, Error **errp)
{
    g_autofree char *name = g_ascii_strdown(request, -1);
    g_autofree char *known = g_strjoinv(" ", (char **)names);
    char *where = strchr(name, ':');

    if (where) {
        *where++ = '\0';
        g_strstrip(where);
    }
    g_strstrip(name);
    if (g_str_equal(name, "none") && !where) {
        g_slist_foreach(sites, clear_transient, NULL);
        return true;
    }
    for (Fault fault = 0; fault < FAULTS; fault++) {
        if (g_str_equal(name, names[fault])) {
            return arm(fault, where, errp);
        }
    }
    error_setg(errp, "no fault is named '%s'; there are: %s", name, known);
    return false;
}

bool fault_armed_on_cpu(int cpu, Fault fault)
{
    for (GSList *item = sites; item; item = item->next) {
        const FaultSite *site = item->data;

        if (site->cpu == cpu && fault_armed(site, fault)) {
            return true;
        }
    }
    return false;
}

static uint64_t interval(const FaultSite *site)
{
    return site->after ?: FAULT_INTERVAL;
}

bool fault_strikes(FaultSite *site, Fault fault, unsigned size)
{
    if (!fault_armed(site, fault) ||
        qatomic_fetch_add(&site->bytes, size) < interval(site)) {
        return false;
    }
    qatomic_set(&site->bytes, 0);
    qatomic_and(&site->armed, ~(BIT(fault) & STRIKE_ONCE));
    return true;
}

unsigned fault_spares(const FaultSite *site, Fault fault, unsigned size)
{
    uint64_t bytes = qatomic_read(&site->bytes);

    return fault_armed(site, fault) && bytes < interval(site) ?
               MIN(size, interval(site) - bytes) :
               size;
}
