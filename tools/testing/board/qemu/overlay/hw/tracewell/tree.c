/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the CoreSight components of a device tree, and their endpoints. */

#include "qemu/osdep.h"
#include "tree.h"
#include "qapi/error.h"
#include <libfdt.h>

uint32_t tree_cell(const Tree *tree, int offset, const char *name)
{
    int size;
    const fdt32_t *cell = fdt_getprop(tree->fdt, offset, name, &size);

    return cell && size >= sizeof(*cell) ? fdt32_ld(cell) : 0;
}

int tree_cpu(const Tree *tree, uint32_t phandle)
{
    int cpus = fdt_path_offset(tree->fdt, "/cpus"), offset, position = 0;

    if (cpus < 0 || !phandle) {
        return -1;
    }
    fdt_for_each_subnode(offset, tree->fdt, cpus)
    {
        if (fdt_get_phandle(tree->fdt, offset) == phandle) {
            return position;
        }
        position += g_str_has_prefix(fdt_get_name(tree->fdt, offset, NULL),
                                     "cpu@");
    }
    return -1;
}

const Endpoint *tree_endpoint(const Tree *tree, uint32_t phandle)
{
    return g_hash_table_lookup(tree->by_phandle, GUINT_TO_POINTER(phandle));
}

bool tree_is_detail(const Tree *tree, int offset)
{
    return !fdt_getprop(tree->fdt, offset, "compatible", NULL);
}

/* A vendor's block may not say "coresight", but then it has these ports. */
static bool is_component(const void *fdt, int offset)
{
    static const char *const words[] = { "coresight",
                                         "arm,embedded-trace-extension",
                                         "arm,trace-buffer-extension" };
    int size;
    const char *compatible = fdt_getprop(fdt, offset, "compatible", &size);

    if (!compatible) {
        return false;
    }
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (memmem(compatible, size, words[i], strlen(words[i]))) {
            return true;
        }
    }
    return fdt_subnode_offset(fdt, offset, "in-ports") >= 0 ||
           fdt_subnode_offset(fdt, offset, "out-ports") >= 0;
}

/* @above has what the nodes above @parent say. Old trees use "slave-mode". */
static void find_endpoints(Tree *tree, int parent, Endpoint above, int depth)
{
    int offset;

    fdt_for_each_subnode(offset, tree->fdt, parent)
    {
        const char *name = fdt_get_name(tree->fdt, offset, NULL);
        uint32_t phandle = fdt_get_phandle(tree->fdt, offset);
        Endpoint here = above;

        here.input |= g_str_equal(name, "in-ports") ||
                      fdt_getprop(tree->fdt, offset, "slave-mode", NULL);
        if (g_str_has_prefix(name, "endpoint")) {
            Endpoint *endpoint = g_memdup2(&here, sizeof(here));

            endpoint->remote = tree_cell(tree, offset, "remote-endpoint");
            g_ptr_array_add(tree->endpoints, endpoint);
            if (phandle) {
                g_hash_table_insert(tree->by_phandle, GUINT_TO_POINTER(phandle),
                                    endpoint);
            }
        } else if (depth < TREE_MAX_DEPTH && tree_is_detail(tree, offset)) {
            here.port = tree_cell(tree, offset, "reg");
            find_endpoints(tree, offset, here, depth + 1);
        }
    }
}

Tree *tree_load(const char *path, Error **errp)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *fdt = NULL;
    Tree *tree;
    gsize size;
    int offset = 0;

    if (!g_file_get_contents(path, &fdt, &size, &error)) {
        error_setg(errp, "%s", error->message);
        return NULL;
    }
    if (fdt_check_full(fdt, size)) {
        error_setg(errp, "%s is no whole device tree", path);
        return NULL;
    }
    tree = g_new(Tree, 1);
    *tree = (Tree){
        .fdt = g_steal_pointer(&fdt),
        .components = g_ptr_array_new(),
        .endpoints = g_ptr_array_new(),
        .by_phandle = g_hash_table_new(NULL, NULL),
    };
    while ((offset = fdt_next_node(tree->fdt, offset, NULL)) >= 0) {
        if (is_component(tree->fdt, offset)) {
            Component *component = g_new0(Component, 1);

            component->offset = offset;
            g_ptr_array_add(tree->components, component);
            find_endpoints(tree, offset, (Endpoint){ .owner = component }, 1);
        }
    }
    return tree;
}
