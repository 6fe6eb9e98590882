// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "lib/expect.h"
#include "work.h"

struct link {
	_Alignas(64) void *next;
};

void **make_chain(size_t size)
{
	struct link *links = aligned_alloc(sizeof(*links), size);
	size_t count = size / sizeof(*links);
	uint64_t random = 1;

	expect(links && count);
	links[0].next = links;
	for (size_t i = 1; i < count; i++) {
		struct link *before;

		random = random * 6364136223846793005ULL + 1;
		before = &links[(random >> 33) % i];
		links[i].next = before->next;
		before->next = &links[i];
	}
	return &links->next;
}
