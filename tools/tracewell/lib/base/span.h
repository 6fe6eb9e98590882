/* SPDX-License-Identifier: GPL-2.0 */
/* Reads untrusted little-endian bytes. A read past the end returns zero and sets @overrun. */
#ifndef TRACEWELL_BASE_SPAN_H
#define TRACEWELL_BASE_SPAN_H

#include <endian.h>

#include "base/util.h"

struct span {
	const u8 *data;
	size_t size;
	bool overrun;
};

static inline struct span span_take(struct span *span, u64 size)
{
	struct span head = { span->data, size };

	if (size > span->size) {
		span->size = 0;
		span->overrun = true;
		return *span;
	}
	span->data += size;
	span->size -= size;
	return head;
}

static inline struct span span_slice(struct span span, u64 offset, u64 size)
{
	span_take(&span, offset);
	return span.overrun ? span : span_take(&span, size);
}

static inline u64 load_le(const u8 *data, size_t size)
{
	u64 value = 0;

	memcpy(&value, data, size);
	return le64toh(value);
}

static inline u64 span_number(struct span *span, size_t size)
{
	struct span field = span_take(span, size);

	return field.overrun ? 0 : load_le(field.data, size);
}

static inline u32 span_u32(struct span *span)
{
	return span_number(span, sizeof(u32));
}

static inline u64 span_u64(struct span *span)
{
	return span_number(span, sizeof(u64));
}

static inline bool span_starts_with(struct span span, const char *magic)
{
	return span.size >= strlen(magic) && !memcmp(span.data, magic, strlen(magic));
}

/* A copy of the text up to its NUL or the end of the span. */
static inline char *span_strdup(struct span span)
{
	size_t len = strnlen((const char *)span.data, span.size);

	return xmemdup(span.data, len, len + 1);
}

#endif
