/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ways in which a board can be made to go wrong. Faults are armed under
 * the BQL, and a device may look at its own from any thread.
 */

#ifndef HW_CORESIGHT_FAULT_H
#define HW_CORESIGHT_FAULT_H

#include "qemu/bitops.h"

/* The bytes of trace after which an overflow or a failed write comes. */
#define FAULT_INTERVAL 5000

typedef enum Fault {
    /* These are part of how the board is built, and last for the run. */
    FAULT_DEEP_IDLE,
    FAULT_ABSENT_ETM,
    FAULT_BROKEN_ETM,
    FAULT_UNPOWERED,

    FAULT_FIRST_TRANSIENT,
    FAULT_STUCK_IDLE = FAULT_FIRST_TRANSIENT,
    FAULT_STUCK_READY,
    FAULT_STUCK_FLUSH,
    FAULT_DEBUGGER,
    FAULT_NO_DEBUG,
    FAULT_ETM_OVERFLOW,
    FAULT_ETR_WRITE,
    FAULT_TRBE_WRITE,
    FAULT_SPE_WRITE,
    FAULT_SPURIOUS_IRQ,
    FAULTS,
} Fault;

typedef struct FaultSite FaultSite;

/* A part of a device that can go wrong. */
struct FaultSite {
    const char *name;
    int cpu;           /* negative if it belongs to none */
    uint32_t possible; /* a bit for each Fault, as is armed */
    uint32_t armed;
    uint64_t after; /* if set, replaces FAULT_INTERVAL and arms a write fault */
    uint64_t bytes; /* towards the interval */
    void (*on_arming)(FaultSite *site); /* optional */
};

void fault_add_site(FaultSite *site, const char *name, int cpu,
                    uint32_t possible);
/* @request is NAME[:WHERE], or "none" to clear every transient fault. */
bool fault_request(const char *request, Error **errp);
bool fault_armed_on_cpu(int cpu, Fault fault);

static inline bool fault_armed(const FaultSite *site, Fault fault)
{
    return qatomic_read(&site->armed) & BIT(fault);
}

/* Counts @size bytes, unless the interval is over and the fault takes them. */
bool fault_strikes(FaultSite *site, Fault fault, unsigned size);
/* How many of @size bytes come before the interval ends; all, once it has. */
unsigned fault_spares(const FaultSite *site, Fault fault, unsigned size);

#endif
