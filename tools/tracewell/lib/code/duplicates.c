// SPDX-License-Identifier: GPL-2.0
#include "code/duplicates.h"

struct duplicate {
	const struct symbol *symbol;
	const char *file; /* empty if it is not known */
};

struct tag {
	const struct symbol *symbol;
	char *text;
};

/* In a symbol table, each source file's name comes before its local symbols. */
static void read_files(struct duplicate *all, const struct symbols *symbols,
		       const struct image *image)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, ".symtab", &header), NULL);
	const char *file = "";
	GElf_Sym sym;

	for (int i = 0; data && gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(image->elf, header.sh_link, sym.st_name) ?: "";
		const struct symbol *symbol;

		if (GELF_ST_TYPE(sym.st_info) == STT_FILE) {
			file = lbasename(name);
			continue;
		}
		if (GELF_ST_BIND(sym.st_info) != STB_LOCAL)
			continue;
		symbol = symbols_find(symbols, sym.st_value, &(u64){ UINT64_MAX });
		if (symbol && !strcmp(symbol->name, name))
			all[symbol - symbols->all.at].file = file;
	}
}

static bool same_name(const struct duplicate *a, const struct duplicate *b)
{
	return !strcmp(a->symbol->name, b->symbol->name);
}

static bool duplicates_same_file(const struct duplicate *a, const struct duplicate *b)
{
	return same_name(a, b) && !strcmp(a->file, b->file);
}

static int duplicates_by_name(const void *left, const void *right)
{
	const struct duplicate *a = left, *b = right;
	int order = strcmp(a->symbol->name, b->symbol->name);

	order = order ?: strcmp(a->file, b->file);
	return order ?: compare(a->symbol->start, b->symbol->start);
}

static void add_tag(struct duplicates *duplicates, const struct symbol *symbol, char *text)
{
	struct tag *tag = hash_add(&duplicates->tags, &symbol, sizeof(symbol), sizeof(*tag));

	tag->text = text;
}

static void tag_all(struct duplicates *duplicates, struct dso *dso)
{
	const struct symbols *symbols = dso_symbols(dso);
	size_t count = symbols->all.len, number = 0;
	struct duplicate *all = XNEWVEC(struct duplicate, count), *end = all + count;

	for (size_t i = 0; i < count; i++)
		all[i] = (struct duplicate){ &symbols->all.at[i], "" };
	if (dso->debug)
		read_files(all, symbols, dso->debug);
	if (dso->image)
		read_files(all, symbols, dso->image);
	qsort(all, count, sizeof(*all), duplicates_by_name);

	for (const struct duplicate *at = all; at < end; at++) {
		bool is_first = at == all, is_last = at + 1 == end;

		number = !is_first && duplicates_same_file(at - 1, at) ? number + 1 : 1;
		if (number > 1 || (!is_last && duplicates_same_file(at, at + 1)))
			add_tag(duplicates, at->symbol,
				xasprintf("%s%s#%zu", at->file, *at->file ? " " : "", number));
		else if (*at->file && ((!is_first && same_name(at - 1, at)) ||
				       (!is_last && same_name(at, at + 1))))
			add_tag(duplicates, at->symbol, xstrdup(at->file));
	}
	free(all);
}

const char *duplicates_tag(struct duplicates *duplicates, struct dso *dso,
			   const struct symbol *symbol)
{
	const struct tag *tag;

	if (!hash_find(&duplicates->dsos, &dso, sizeof(dso))) {
		hash_add(&duplicates->dsos, &dso, sizeof(dso), sizeof(dso));
		tag_all(duplicates, dso);
	}
	tag = hash_find(&duplicates->tags, &symbol, sizeof(symbol));
	return tag ? tag->text : NULL;
}

void duplicates_free(struct duplicates *duplicates)
{
	struct tag *tag;

	hash_for_each(tag, &duplicates->tags)
		free(tag->text);
	hash_free(&duplicates->tags);
	hash_free(&duplicates->dsos);
}
