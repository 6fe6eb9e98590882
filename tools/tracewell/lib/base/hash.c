// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"

#define HUGE_PAGE_SIZE	MIB(2)
#define FIRST_SLOT_BITS 4
#define NR_CHUNKS	31

/* Lookups go all over a table, so huge pages spare most of their TLB misses. */
static void *hash_allocate(size_t size)
{
	bool is_huge = size >= HUGE_PAGE_SIZE;
	void *memory;

	if (posix_memalign(&memory, is_huge ? HUGE_PAGE_SIZE : CACHE_LINE_SIZE, size))
		xmalloc_failed(size);
	if (is_huge)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

static void hash_place(struct hash *hash, struct hash_slot slot)
{
	size_t at = hash_first_slot(hash, slot.tag);

	while (hash->slots[at].number)
		at = hash_next_slot(hash, at);
	hash->slots[at] = slot;
}

static void hash_grow(struct hash *hash)
{
	struct hash_slot *old = hash->slots;
	size_t old_count = old ? BIT(hash->slot_bits) : 0, size;

	hash->slot_bits = old ? hash->slot_bits + 1 : FIRST_SLOT_BITS;
	size = BIT(hash->slot_bits) * sizeof(*old);
	if (hash->slot_bits > NR_CHUNKS)
		xmalloc_failed(size);
	hash->slots = memset(hash_allocate(size), 0, size);
	for (size_t i = 0; i < old_count; i++)
		if (old[i].number)
			hash_place(hash, old[i]);
	free(old);
}

void *hash_insert(struct hash *hash, const void *key, size_t key_size, size_t entry_size)
{
	u32 number = hash->len + 1;
	char **chunk;

	if (!hash->chunks)
		hash->chunks = XCNEWVEC(char *, NR_CHUNKS);
	if (!hash->slots || 2 * hash->len >= BIT(hash->slot_bits))
		hash_grow(hash);
	chunk = &hash->chunks[31 - __builtin_clz(number)];
	if (!*chunk)
		*chunk = hash_allocate(number * entry_size);
	hash->entry_size = entry_size;
	hash->len = number;
	hash_place(hash, (struct hash_slot){ hash_tag(key, key_size), number });
	return memcpy(memset(hash_entry(hash, number), 0, entry_size), key, key_size);
}

void hash_clear(struct hash *hash)
{
	if (hash->len)
		memset(hash->slots, 0, BIT(hash->slot_bits) * sizeof(*hash->slots));
	hash->len = 0;
}

void hash_free(struct hash *hash)
{
	for (int i = 0; hash->chunks && i < NR_CHUNKS; i++)
		free(hash->chunks[i]);
	free(hash->chunks);
	free(hash->slots);
	*hash = (struct hash){};
}
