// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "live/bus.h"
#include "live/holders.h"

static int by_place(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	int order = strcmp(a->sink, b->sink) ?: compare(a->id, b->id);

	return order ?: compare(a->pid, b->pid);
}

static void read_users(struct holders *holders, FILE *users)
{
	struct holder holder = {};

	/* Only one space comes before the name, which may begin with more. */
	while (fscanf(users, "%31s %x%*c%31[^\n]", holder.sink, &holder.id, holder.name) == 3) {
		char *pid = strrchr(holder.name, '[');

		holder.pid = pid ? (int)strtol(pid + 1, NULL, 10) : 0;
		if (pid)
			*pid = '\0';
		*vec_push(&holders->all) = holder;
	}
}

struct holders holders_read(void)
{
	scoped_paths sources = bus_find("users");
	struct holders holders = {};
	size_t kept = 0;

	vec_for_each(source, &sources) {
		FILE *users = bus_open(*source, "users");

		holders.denied |= !users && errno == EACCES;
		if (!users)
			continue;
		read_users(&holders, users);
		fclose(users);
	}

	vec_sort(&holders.all, by_place);
	vec_for_each(holder, &holders.all)
		if (!kept || by_place(&holders.all.at[kept - 1], holder))
			holders.all.at[kept++] = *holder;
	holders.all.len = kept;
	return holders;
}
