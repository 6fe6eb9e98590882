/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies a tree's components into the board's own, mistakes and all. What ties
 * them to the other machine (addresses, clocks, interrupts, IOMMUs) stays out.
 */

#include "qemu/osdep.h"
#include "tree.h"
#include "system/device_tree.h"
#include <libfdt.h>

/* Far above the phandles that QEMU gives out. */
#define PHANDLE_SHIFT 0x10000000

static const char *const plain[] = {
    "compatible",     "status",      "label", "slave-mode",
    "#address-cells", "#size-cells", NULL,
};
static const char *const references[] = {
    "phandle",
    "remote-endpoint",
    "arm,cs-dev-assoc",
    NULL,
};

static bool leads_to_absent_unit(const Tree *tree, uint32_t phandle)
{
    const Endpoint *remote = tree_endpoint(tree, phandle);

    return remote && !node_is_described(remote->owner->node);
}

static void copy_properties(const Tree *tree, int offset, void *fdt,
                            const char *path, int depth)
{
    int property, size;

    fdt_for_each_property_offset(property, tree->fdt, offset)
    {
        const char *name;
        const void *value = fdt_getprop_by_offset(tree->fdt, property, &name,
                                                  &size);
        uint32_t cell = tree_cell(tree, offset, name);
        bool has_vendor = strchr(name, ',') &&
                          !g_str_has_prefix(name, "linux,");

        if (g_str_equal(name, "cpu")) {
            cpu_to_fdt(fdt, path, tree_cpu(tree, cell));
        } else if (g_strv_contains(references, name)) {
            if (!leads_to_absent_unit(tree, cell)) {
                qemu_fdt_setprop_cell(fdt, path, name, cell + PHANDLE_SHIFT);
            }
        } else if (has_vendor || g_strv_contains(plain, name) ||
                   (depth && g_str_equal(name, "reg"))) {
            qemu_fdt_setprop(fdt, path, name, value, size);
        }
    }
}

static void copy(const Tree *tree, int offset, void *fdt, const char *path,
                 int depth)
{
    g_autoptr(GSList) details = NULL;
    int child;

    copy_properties(tree, offset, fdt, path, depth);
    fdt_for_each_subnode(child, tree->fdt, offset)
    {
        if (depth < TREE_MAX_DEPTH && tree_is_detail(tree, child)) {
            details = g_slist_prepend(details, GINT_TO_POINTER(child));
        }
    }
    for (GSList *item = details; item; item = item->next) {
        g_autofree char *below = NULL;

        child = GPOINTER_TO_INT(item->data);
        below = g_strdup_printf("%s/%s", path,
                                fdt_get_name(tree->fdt, child, NULL));
        qemu_fdt_add_subnode(fdt, below);
        copy(tree, child, fdt, below, depth + 1);
    }
}

/* A new node goes first, so going backwards keeps the tree's order. */
void tree_to_fdt(const Tree *tree, void *fdt, const Supplies *supplies)
{
    for (int i = tree->components->len - 1; i >= 0; i--) {
        const Component *component = g_ptr_array_index(tree->components, i);
        const char *full_name = fdt_get_name(tree->fdt, component->offset,
                                             NULL);
        g_autofree char *name = g_strndup(full_name, strcspn(full_name, "@"));
        g_autofree char *path = NULL;

        if (node_is_described(component->node)) {
            path = node_to_fdt(fdt, supplies, component->node, name,
                               component->node->position);
            copy(tree, component->offset, fdt, path, 0);
        }
    }
}
