// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"

static void hash_grow(struct hash *hash, size_t key_size)
{
	struct hash bigger = { .nr_slots = max(hash->nr_slots * 2, 16), .len = hash->len };
	void *entry;

	bigger.slots = xcalloc(bigger.nr_slots, sizeof(void *));
	hash_for_each(entry, hash)
		*hash_slot(&bigger, entry, key_size) = entry;
	free(hash->slots);
	*hash = bigger;
}

void *hash_add(struct hash *hash, const void *key, size_t key_size, size_t entry_size)
{
	void **slot;

	if (hash->len * 2 >= hash->nr_slots)
		hash_grow(hash, key_size);
	slot = hash_slot(hash, key, key_size);
	if (!*slot) {
		*slot = xmemdup(key, key_size, entry_size);
		hash->len++;
	}
	return *slot;
}

void hash_free(struct hash *hash)
{
	void *entry;

	hash_for_each(entry, hash)
		free(entry);
	free(hash->slots);
	*hash = (struct hash){};
}
