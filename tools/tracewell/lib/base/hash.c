// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"

#define LARGEST_CHUNK KIB(64)

struct hash_chunk {
	struct hash_chunk *older;
	size_t size, used;
	max_align_t entries[];
};

/* Returns zeroed memory. A chunk has room for as many entries as exist, up to a limit. */
static void *hash_allocate(struct hash *hash, size_t entry_size)
{
	struct hash_chunk *chunk = hash->chunks;

	if (!chunk || chunk->size - chunk->used < entry_size) {
		size_t size = max(min(hash->len * entry_size, LARGEST_CHUNK), entry_size);

		chunk = xcalloc(1, sizeof(*chunk) + size);
		chunk->older = hash->chunks;
		chunk->size = size;
		hash->chunks = chunk;
	}
	chunk->used += entry_size;
	return (char *)chunk->entries + chunk->used - entry_size;
}

static void hash_grow(struct hash *hash, size_t key_size)
{
	struct hash bigger = { .nr_slots = max(hash->nr_slots * 2, 16),
			       .len = hash->len,
			       .chunks = hash->chunks };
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
		*slot = memcpy(hash_allocate(hash, entry_size), key, key_size);
		hash->len++;
	}
	return *slot;
}

void hash_free(struct hash *hash)
{
	while (hash->chunks) {
		struct hash_chunk *chunk = hash->chunks;

		hash->chunks = chunk->older;
		free(chunk);
	}
	free(hash->slots);
	*hash = (struct hash){};
}
