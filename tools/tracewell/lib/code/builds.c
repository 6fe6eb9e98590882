// SPDX-License-Identifier: GPL-2.0
#include <strings.h>
#include <unistd.h>

#include "code/builds.h"

#define SHORTEST_ID 8 /* bytes; a shorter word of hex digits is a name */

struct first_build {
	struct build_key key; /* with no name */
	const struct build *build;
};

const struct build *builds_find(struct builds *builds, struct dso *dso)
{
	struct build_key nameless = { *dso_build_id(dso), dso->owner }, key = nameless;
	struct first_build *first = hash_add(&builds->by_id, &nameless, sizeof(nameless),
					     sizeof(*first));
	struct build *build;

	key.name = strings_add(&builds->names, dso->name);
	build = hash_find(&builds->by_name, &key, sizeof(key));
	if (build)
		return build;
	if (first->build && first->build->seen_in != dso->dsos && build_id_is_set(&key.id))
		return first->build;
	build = hash_add(&builds->by_name, &key, sizeof(key), sizeof(*build));
	build->seen_in = dso->dsos;
	first->build = first->build ?: build;
	return build;
}

void builds_free(struct builds *builds)
{
	hash_free(&builds->by_name);
	hash_free(&builds->by_id);
	strings_free(&builds->names);
}

static struct build_id parse_id(const char *text)
{
	struct build_id id = {};
	size_t len;

	text += strncasecmp(text, "0x", 2) ? 0 : 2;
	len = strspn(text, "0123456789abcdefABCDEF");
	if (len % 2 || len / 2 < SHORTEST_ID || text[len])
		return id;
	for (size_t i = 0; i < min(len / 2, BUILD_ID_SIZE); i++)
		id.bytes[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return id;
}

static char *choice_trimmed(const char *text)
{
	size_t len;

	text += strspn(text, " \t");
	for (len = strlen(text); len && strchr(" \t", text[len - 1]);)
		len--;
	return xstrndup(text, len);
}

struct choice choice_of(const char *name)
{
	struct choice choice = {};
	struct image *image;

	if (!name)
		return choice;
	choice.name = access(name, F_OK) ? choice_trimmed(name) : name;
	image = image_open(choice.name);
	choice.is_file = image && image->is_arm;
	choice.id = choice.is_file ? image->id : parse_id(choice.name);
	if (image)
		image_close(image);
	return choice;
}

bool choice_takes(const struct choice *choice, struct dso *dso)
{
	const struct build_id *id;
	const char *base;

	if (!choice->name || !dso)
		return !choice->name;
	id = dso_build_id(dso_as_linked(dso));
	/* A file that was built again has the right name, and other code. */
	if ((choice->is_file || build_id_is_set(&choice->id)) && build_id_is_set(id))
		return build_id_equal(&choice->id, id);
	base = lbasename(choice->name);
	if (dso == dso->dsos->kernel && starts_with(base, "vmlinux"))
		return true;
	if (dso_is_module_called(dso, choice->name))
		return true;
	return !strcmp(*choice->name == '/' ? dso->name : lbasename(dso->name),
		       *choice->name == '/' ? choice->name : base);
}
