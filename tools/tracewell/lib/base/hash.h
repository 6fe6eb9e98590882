/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table of entries that begin with their key. Keys are whole 64-bit words with no padding.
 * Entries never move, and lookups write nothing, so threads may share a finished table.
 */
#ifndef TRACEWELL_BASE_HASH_H
#define TRACEWELL_BASE_HASH_H

#include "base/util.h"

struct hash {
	void **slots;
	size_t nr_slots, len;
	struct hash_chunk *chunks; /* that hold the entries, the newest first */
};

static inline void **hash_slot(const struct hash *hash, const void *key, size_t key_size)
{
	u64 index = 0, word;

	for (size_t at = 0; at < key_size; at += sizeof(word)) {
		memcpy(&word, (const char *)key + at, sizeof(word));
		index = (index ^ word) * 0x9e3779b97f4a7c15;
		index ^= index >> 32;
	}
	for (;; index++) {
		void **slot = &hash->slots[index & (hash->nr_slots - 1)];

		if (!*slot || !memcmp(*slot, key, key_size))
			return slot;
	}
}

static inline void *hash_find(const struct hash *hash, const void *key, size_t key_size)
{
	return hash->len ? *hash_slot(hash, key, key_size) : NULL;
}

/* Returns the entry for @key. A new one is zeroed apart from its key. All have the same size. */
void *hash_add(struct hash *hash, const void *key, size_t key_size, size_t entry_size);
void hash_free(struct hash *hash);

static inline void *hash_next(const struct hash *hash, size_t *slot)
{
	void *entry = NULL;

	while (!entry && *slot < hash->nr_slots)
		entry = hash->slots[(*slot)++];
	return entry;
}

#define hash_for_each(entry, hash) for (size_t __i = 0; ((entry) = hash_next(hash, &__i));)

#endif
