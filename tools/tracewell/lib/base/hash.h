/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table of entries that begin with their key. Keys are whole 64-bit words with no padding.
 * Entries never move, and lookups write nothing, so threads may share a finished table.
 *
 * In a large table, the time goes on cache misses. So a slot holds enough of the hash that neither
 * a collision nor growth reads an entry, and entries lie in the order in which they were added.
 */
#ifndef TRACEWELL_BASE_HASH_H
#define TRACEWELL_BASE_HASH_H

#include "base/util.h"

struct hash_slot {
	u32 tag; /* the hash of the key, whose high bits choose the first slot to try */
	u32 number; /* of the entry, from 1; or 0 if the slot is vacant */
};

struct hash {
	struct hash_slot *slots;
	char **chunks; /* chunk N holds the entries from 2^N on */
	size_t len;
	u32 entry_size, slot_bits;
};

static inline u32 hash_tag(const void *key, size_t key_size)
{
	u64 mixed = 0, word;

#pragma GCC unroll 8
	for (size_t at = 0; at < key_size; at += sizeof(word)) {
		memcpy(&word, (const char *)key + at, sizeof(word));
		mixed = (mixed ^ mixed >> 32 ^ word) * 0x9e3779b97f4a7c15;
	}
	return mixed >> 32;
}

static inline size_t hash_first_slot(const struct hash *hash, u32 tag)
{
	return (u64)tag << hash->slot_bits >> 32;
}

static inline size_t hash_next_slot(const struct hash *hash, size_t at)
{
	return (at + 1) & (BIT(hash->slot_bits) - 1);
}

/* Entries are numbered from 1, in the order in which they were added. */
static inline void *hash_entry(const struct hash *hash, u32 number)
{
	int chunk = 31 - __builtin_clz(number);

	return hash->chunks[chunk] + (number - BIT(chunk)) * hash->entry_size;
}

static inline void *hash_find(const struct hash *hash, const void *key, size_t key_size)
{
	u32 tag = hash_tag(key, key_size);

	if (!hash->len)
		return NULL;
	for (size_t at = hash_first_slot(hash, tag);; at = hash_next_slot(hash, at)) {
		struct hash_slot slot = hash->slots[at];

		if (!slot.number)
			return NULL;
		if (slot.tag == tag && !memcmp(hash_entry(hash, slot.number), key, key_size))
			return hash_entry(hash, slot.number);
	}
}

/*
 * Many lookups overlap their cache misses if they go in steps: hash_prefetch() for all of them, then
 * hash_guess() for all, and only then a comparison of keys.
 */
static inline void hash_prefetch(const struct hash *hash, u32 tag)
{
	if (hash->len)
		__builtin_prefetch(&hash->slots[hash_first_slot(hash, tag)]);
}

/* Returns the first entry with @tag, or NULL, and starts to load it. */
static inline void *hash_guess(const struct hash *hash, u32 tag)
{
	size_t at = hash_first_slot(hash, tag);
	void *entry;

	if (!hash->len)
		return NULL;
	while (hash->slots[at].tag != tag && hash->slots[at].number)
		at = hash_next_slot(hash, at);
	if (!hash->slots[at].number)
		return NULL;
	entry = hash_entry(hash, hash->slots[at].number);
	__builtin_prefetch(entry);
	return entry;
}

/* Adds an entry for @key, which must have none. It is zeroed apart from its key. */
void *hash_insert(struct hash *hash, const void *key, size_t key_size, size_t entry_size);

/* Returns the entry for @key, which may be new. All entries have the same size. */
static inline void *hash_add(struct hash *hash, const void *key, size_t key_size, size_t entry_size)
{
	return hash_find(hash, key, key_size) ?: hash_insert(hash, key, key_size, entry_size);
}

/* Removes all entries, and keeps their memory for new ones. */
void hash_clear(struct hash *hash);
void hash_free(struct hash *hash);

/* In the order in which they were added. */
#define hash_for_each(entry, hash) \
	for (size_t __i = 1; __i <= (hash)->len && ((entry) = hash_entry(hash, __i), true); __i++)

#endif
