/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the function that catch is to watch among a program's binaries, by the name that was typed. */
#ifndef TRACEWELL_LIVE_CATCH_FUNCTION_H
#define TRACEWELL_LIVE_CATCH_FUNCTION_H

#include "code/duplicates.h"

struct candidate {
	struct dso *dso;
	struct symbol *symbol;
};

struct function_search {
	const char *typed;
	char *name, *place; /* the two parts of NAME@PLACE; @place may be NULL */
	struct dsos dsos;
	struct duplicates duplicates;
	struct hash searched;
	DECLARE_VEC(struct dso *) binaries;
};

void function_search_init(struct function_search *search, const char *typed);

/* Adds the program at @path to search->binaries, with the libraries that it needs. */
void function_add_program(struct function_search *search, const char *path);
/*
 * Says why and returns false unless search->binaries have the function just once, or the program
 * @may_load more that could have it.
 */
bool function_check(struct function_search *search, bool may_load);

/* Adds @dso to search->binaries. Returns its function; or NULL if it has none, or several. */
struct symbol *function_in(struct function_search *search, struct dso *dso);
/* Whether the function's first instruction always leads to its second. */
bool function_steps(struct dso *dso, const struct symbol *symbol);

#endif
