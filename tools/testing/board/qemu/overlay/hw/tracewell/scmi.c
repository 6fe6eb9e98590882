/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The least of SCMI (Arm DEN 0056) that gives a stock kernel a clock for each
 * component and one power domain for all. A message lies in shared memory, and
 * is answered within the call that announces it.
 */

#include "qemu/osdep.h"
#include "scmi.h"
#include "exec/address-spaces.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/units.h"
#include "system/device_tree.h"
#include "target/arm/kvm-consts.h"
#include "target/arm/power-port.h"

#define CHANNEL_ADDRESS 0x0a010000
#define CHANNEL_SIZE (4 * KiB)
#define CHANNEL_FREE 1
#define DOORBELL_CALL 0x82000010
#define SMCCC_VERSION 0x80000000
#define SMCCC_1_1 0x10001

#define NAME_SIZE 16
#define CLOCK_HZ 24000000
#define SYNCHRONOUS_POWER BIT(29)
#define POWER_OFF BIT(30)

/* Indices of the channel's words. */
enum { STATUS = 1, LENGTH = 5, HEADER, PAYLOAD };
enum { SUCCESS = 0, NOT_SUPPORTED = -1, NOT_FOUND = -4 };
enum { BASE = 0x10, POWER = 0x11, CLOCK = 0x14 };
enum { VERSION, ATTRIBUTES };
enum { BASE_VENDOR = 3, BASE_SUB_VENDOR, BASE_BUILD, BASE_PROTOCOLS };
enum { POWER_ATTRIBUTES = 3, POWER_SET, POWER_GET };
enum { CLOCK_ATTRIBUTES = 3, CLOCK_RATES, CLOCK_RATE = 6, CLOCK_SET };

typedef struct Message {
    uint8_t id;
    uint32_t arguments[3];
    uint32_t *reply; /* the next word */
} Message;

static struct {
    MemoryRegion channel;
    GPtrArray *gated; /* components, by their clocks' IDs */
    bool powered;
} scmi;

static int reply(Message *m, uint32_t word)
{
    stl_le_p(m->reply++, word);
    return SUCCESS;
}

static int reply_zeros(Message *m, unsigned words)
{
    memset(m->reply, 0, words * sizeof(*m->reply));
    m->reply += words;
    return SUCCESS;
}

static int reply_name(Message *m, const char *name)
{
    strpadcpy((char *)m->reply, NAME_SIZE, name, '\0');
    m->reply += NAME_SIZE / sizeof(*m->reply);
    return SUCCESS;
}

static int serve_base(Message *m)
{
    enum { PROTOCOLS = 2 };

    switch (m->id) {
    case VERSION:
        return reply(m, 0x20000);
    case ATTRIBUTES:
        return reply(m, PROTOCOLS);
    case BASE_VENDOR:
    case BASE_SUB_VENDOR:
        return reply_name(m, "Tracewell");
    case BASE_BUILD:
        return reply(m, 0);
    case BASE_PROTOCOLS:
        reply(m, PROTOCOLS);
        return reply(m, POWER | CLOCK << 8);
    default:
        return NOT_SUPPORTED;
    }
}

static void set_power(bool on)
{
    scmi.powered = on;
    for (guint i = 0; i < scmi.gated->len; i++) {
        CoreSight *cs = g_ptr_array_index(scmi.gated, i);

        cs->power_gated = !on;
        if (!on) {
            coresight_reset(cs);
        }
    }
}

static int serve_power(Message *m)
{
    if (m->id >= POWER_ATTRIBUTES && m->arguments[m->id == POWER_SET]) {
        return NOT_FOUND;
    }
    switch (m->id) {
    case VERSION:
        return reply(m, 0x20000);
    case ATTRIBUTES:
        reply(m, 1);
        return reply_zeros(m, 3); /* no statistics */
    case POWER_ATTRIBUTES:
        reply(m, SYNCHRONOUS_POWER);
        return reply_name(m, "coresight");
    case POWER_SET:
        set_power(!(m->arguments[2] & POWER_OFF));
        return SUCCESS;
    case POWER_GET:
        return reply(m, scmi.powered ? 0 : POWER_OFF);
    default:
        return NOT_SUPPORTED;
    }
}

static int serve_clock(Message *m, CoreSight *cs)
{
    switch (m->id) {
    case CLOCK_ATTRIBUTES:
        reply(m, !cs->clock_gated);
        return reply_name(m, cs->audit.name);
    case CLOCK_RATES:
        reply(m, 1);
        /* fall through */
    case CLOCK_RATE:
        reply(m, CLOCK_HZ);
        return reply(m, 0);
    case CLOCK_SET:
        cs->clock_gated = !(m->arguments[1] & 1);
        return SUCCESS;
    default:
        return NOT_SUPPORTED;
    }
}

static int serve_clocks(Message *m)
{
    switch (m->id) {
    case VERSION:
        return reply(m, 0x10000);
    case ATTRIBUTES:
        return reply(m, scmi.gated->len);
    default:
        return m->arguments[0] < scmi.gated->len ?
                   serve_clock(m,
                               g_ptr_array_index(scmi.gated, m->arguments[0])) :
                   NOT_FOUND;
    }
}

static void serve(void)
{
    uint32_t *channel = memory_region_get_ram_ptr(&scmi.channel);
    uint32_t header = ldl_le_p(&channel[HEADER]);
    Message m = { .id = header, .reply = &channel[PAYLOAD + 1] };
    uint8_t protocol = header >> 10;
    int status;

    for (size_t i = 0; i < ARRAY_SIZE(m.arguments); i++) {
        m.arguments[i] = ldl_le_p(&channel[PAYLOAD + i]);
    }
    status = protocol == BASE  ? serve_base(&m) :
             protocol == POWER ? serve_power(&m) :
             protocol == CLOCK ? serve_clocks(&m) :
                                 NOT_SUPPORTED;
    stl_le_p(&channel[PAYLOAD], status);
    stl_le_p(&channel[LENGTH], (m.reply - &channel[HEADER]) * sizeof(*channel));
    stl_le_p(&channel[STATUS], CHANNEL_FREE);
}

/* Linux makes no call of a vendor's unless the firmware has SMCCC 1.1. */
static bool on_call(ARMCPU *cpu)
{
    uint64_t *registers = cpu->env.xregs;
    uint32_t function = registers[0], argument = registers[1];

    if (function == DOORBELL_CALL) {
        serve();
    } else if (function != SMCCC_VERSION &&
               (function != QEMU_PSCI_1_0_FN_PSCI_FEATURES ||
                argument != SMCCC_VERSION)) {
        return false;
    }
    registers[0] = function == SMCCC_VERSION ? SMCCC_1_1 : 0;
    return true;
}

static uint32_t add_protocol(void *fdt, unsigned id, const char *cells)
{
    g_autofree char *path = g_strdup_printf("/firmware/scmi/protocol@%x", id);
    uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

    qemu_fdt_add_subnode(fdt, path);
    qemu_fdt_setprop_cell(fdt, path, "reg", id);
    qemu_fdt_setprop_cell(fdt, path, cells, 1);
    qemu_fdt_setprop_cell(fdt, path, "phandle", phandle);
    return phandle;
}

static void add_nodes(void *fdt, Supplies *supplies)
{
    g_autofree char *channel = g_strdup_printf("/shmem@%x", CHANNEL_ADDRESS);
    const char *firmware = "/firmware/scmi";

    qemu_fdt_add_subnode(fdt, channel);
    qemu_fdt_setprop_string(fdt, channel, "compatible", "arm,scmi-shmem");
    qemu_fdt_setprop_sized_cells(fdt, channel, "reg", 2, CHANNEL_ADDRESS, 2,
                                 CHANNEL_SIZE);
    qemu_fdt_setprop_cell(fdt, channel, "phandle", qemu_fdt_alloc_phandle(fdt));

    qemu_fdt_add_path(fdt, firmware);
    qemu_fdt_setprop_string(fdt, firmware, "compatible", "arm,scmi-smc");
    qemu_fdt_setprop_cell(fdt, firmware, "arm,smc-id", DOORBELL_CALL);
    qemu_fdt_setprop_phandle(fdt, firmware, "shmem", channel);
    qemu_fdt_setprop_cell(fdt, firmware, "#address-cells", 1);
    qemu_fdt_setprop_cell(fdt, firmware, "#size-cells", 0);
    supplies->gated_clocks = add_protocol(fdt, CLOCK, "#clock-cells");
    supplies->power_domain = add_protocol(fdt, POWER, "#power-domain-cells");
}

void scmi_create(const Graph *graph, void *fdt, Supplies *supplies)
{
    uint32_t *channel;

    scmi.gated = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++) {
        Node *node = g_ptr_array_index(graph->nodes, i);

        if (node_frame(node)) {
            node->clock_id = scmi.gated->len;
            node->device->clock_gated = true;
            node->device->power_gated = true;
            g_ptr_array_add(scmi.gated, node->device);
        }
    }
    memory_region_init_ram(&scmi.channel, NULL, "scmi", CHANNEL_SIZE,
                           &error_fatal);
    memory_region_add_subregion(get_system_memory(), CHANNEL_ADDRESS,
                                &scmi.channel);
    channel = memory_region_get_ram_ptr(&scmi.channel);
    stl_le_p(&channel[STATUS], CHANNEL_FREE);
    arm_power_controller = on_call;
    add_nodes(fdt, supplies);
}

char *scmi_describe(Error **errp)
{
    GString *text;

    if (!scmi.gated) {
        error_setg(errp, "nothing is gated without the machine's gated=on");
        return NULL;
    }
    text = g_string_new(scmi.powered ? "on" : "off");
    for (guint i = 0; i < scmi.gated->len; i++) {
        const CoreSight *cs = g_ptr_array_index(scmi.gated, i);

        if (!cs->clock_gated) {
            g_string_append_printf(text, " %s", cs->audit.name);
        }
    }
    return g_string_free(text, false);
}
