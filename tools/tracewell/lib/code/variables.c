// SPDX-License-Identifier: GPL-2.0
#include "code/variables.h"

struct of_dso {
	struct dso *dso;
	struct symbols symbols;
};

static void variables_read_table(struct symbols *symbols, const struct image *image,
				 const char *table)
{
	GElf_Shdr header;
	Elf_Scn *section = image ? image_section(image, table, &header) : NULL;
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym sym;

	for (int i = 0; section && gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(image->elf, header.sh_link, sym.st_name);

		if (name && sym.st_size && sym.st_shndx && GELF_ST_TYPE(sym.st_info) == STT_OBJECT)
			*vec_push(&symbols->all) = (struct symbol){ sym.st_value,
								    sym.st_value + sym.st_size,
								    name, .sized = true };
	}
}

struct symbol *variables_find(struct variables *variables, struct dso *dso, u64 address)
{
	struct of_dso *known = hash_find(&variables->by_dso, &dso, sizeof(dso));
	u64 end = UINT64_MAX;

	/* The kernel places a module's data apart from its code. */
	if (!dso || dso->kind == DSO_MODULE || !dso_image(dso))
		return NULL;
	if (!known) {
		known = hash_add(&variables->by_dso, &dso, sizeof(dso), sizeof(*known));
		variables_read_table(&known->symbols, dso->image, ".symtab");
		variables_read_table(&known->symbols, dso->image, ".dynsym");
		variables_read_table(&known->symbols, dso->debug, ".symtab");
		symbols_sort(&known->symbols);
	}
	return symbols_find(&known->symbols, address, &end);
}

void variables_free(struct variables *variables)
{
	struct of_dso *known;

	hash_for_each(known, &variables->by_dso)
		symbols_free(&known->symbols);
	hash_free(&variables->by_dso);
}
