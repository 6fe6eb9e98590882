// SPDX-License-Identifier: GPL-2.0
/*
 * The archives of elfutils 0.192, which Debian 13 has, call six functions that they leave out
 * (sourceware bug 32293). Each takes a tree that begins with the root of a tsearch(3) tree. No lock
 * is needed, since one thread at a time uses a binary's handles.
 */
#include <elfutils/version.h>
#include <search.h>
#include <stdlib.h>

#if _ELFUTILS_VERSION == 192

/* A vendor's mended archives take precedence. */
#pragma weak eu_search_tree_init
#pragma weak eu_search_tree_fini
#pragma weak eu_tdestroy
#pragma weak eu_tsearch
#pragma weak eu_tfind
#pragma weak eu_tdelete
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void eu_search_tree_fini(void **root, void (*release)(void *))
{
	tdestroy(*root, release);
	eu_search_tree_init(root);
}

void eu_tdestroy(void **root, void (*release)(void *))
{
	eu_search_tree_fini(root, release);
}

void *eu_tsearch(const void *key, void **root, comparison_fn_t order)
{
	return tsearch(key, root, order);
}

void *eu_tfind(const void *key, void **root, comparison_fn_t order)
{
	return tfind(key, root, order);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t order)
{
	return tdelete(key, root, order);
}

#endif
