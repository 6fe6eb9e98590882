/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A second bank of RAM, where a narrow bus master cannot reach it. */

#include "qemu/osdep.h"
#include "high-ram.h"
#include "exec/address-spaces.h"
#include "qapi/error.h"
#include "qemu/units.h"
#include "system/device_tree.h"

#define BANK_SIZE GiB

static MemoryRegion bank;

/* The boot loader drops every memory node that was there before it. */
static void add_node(const struct arm_boot_info *info, void *fdt)
{
    g_autofree char *path = g_strdup_printf("/memory@%" HWADDR_PRIx, bank.addr);

    qemu_fdt_add_subnode(fdt, path);
    qemu_fdt_setprop_string(fdt, path, "device_type", "memory");
    qemu_fdt_setprop_sized_cells(fdt, path, "reg", 2, bank.addr, 2, BANK_SIZE);
}

bool add_high_ram(VirtMachineState *vms, unsigned bit, Error **errp)
{
    hwaddr first_end = vms->memmap[VIRT_MEM].base + MACHINE(vms)->ram_size;

    if (bit != 32 && bit != 40) {
        error_setg(errp, "high-ram takes 32 or 40");
        return false;
    }
    if (first_end > BIT_ULL(bit)) {
        return true;
    }
    if (!memory_region_init_ram(&bank, NULL, "high-ram", BANK_SIZE, errp)) {
        return false;
    }
    memory_region_add_subregion(get_system_memory(), BIT_ULL(bit), &bank);
    vms->bootinfo.modify_dtb = add_node;
    return true;
}
