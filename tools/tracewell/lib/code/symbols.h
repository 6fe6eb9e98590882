/* SPDX-License-Identifier: GPL-2.0 */
/* Function names by address, and reading them from ELF files and kallsyms. */
#ifndef TRACEWELL_CODE_SYMBOLS_H
#define TRACEWELL_CODE_SYMBOLS_H

#include "code/image.h"

struct symbol {
	u64 start, end;
	const char *name;
	const char *readable; /* set at first use, by any thread; often @name itself */
	int rank; /* among aliases, the lowest names the function */
	bool sized;
};

struct symbols {
	DECLARE_VEC(struct symbol) all; /* after symbols_sort(): sorted, without overlaps */
	DECLARE_VEC(char *) strings;
};

/* A function in kallsyms. */
struct kallsym {
	u64 address;
	bool is_global;
	const char *name;
	const char *module; /* NULL in the kernel itself */
};

/* Returns false unless @path is a regular file that can be read. */
bool file_read_lines(const char *path, void (*take)(void *context, char *line), void *context);
void span_read_lines(struct span text, void (*take)(void *context, char *line), void *context);
/* Returns false unless @line, which @symbol then points into, is of a function. */
bool kallsym_parse(struct kallsym *symbol, char *line);

/* Takes over @name. */
void symbols_add(struct symbols *symbols, u64 start, u64 size, char *name);
void symbols_add_kallsym(struct symbols *symbols, const struct kallsym *symbol, u64 base);

/* Each returns whether there was such a table. */
bool symbols_read_elf(struct symbols *symbols, const struct image *image, u32 section_type);
bool symbols_read_kallsyms(struct symbols *symbols, const char *path); /* less the modules */
void symbols_parse_kallsyms(struct symbols *symbols, struct span text);
void symbols_read_plt(struct symbols *symbols, const struct image *image);

/* Call this before symbols_sort(), which drops aliases. Returns 0 if there is no such symbol. */
u64 symbols_address_of(const struct symbols *symbols, const char *name);
void symbols_sort(struct symbols *symbols);
void symbols_free(struct symbols *symbols);

/* Also lowers @end to the first address for which the result differs. */
struct symbol *symbols_find(const struct symbols *symbols, u64 address, u64 *end);

/* Demangled; empty for NULL. */
const char *symbol_name(struct symbol *symbol);
/* Whether @typed is its linked name, or what name_matches() takes. @symbol may be NULL. */
bool symbol_is_called(struct symbol *symbol, const char *typed);

/* Reads the names of generated code from perf-PID.map. Returns whether the file exists. */
bool perf_map_read(struct symbols *symbols, const char *path);

#endif
