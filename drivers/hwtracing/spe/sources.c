// SPDX-License-Identifier: GPL-2.0
/* Which encoding a PMU exports, and how an administrator replaces it. */
#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/log.h>

#include "sources.h"

#define MAX_QUOTED 64

void tw_spe_sources_init(struct spe_sources *sources, u64 midr)
{
	memset(sources, 0, sizeof(*sources));
	mutex_init(&sources->lock);
	sources->known = tw_spe_encoding_of(midr);
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_sources_init);

/* Returns NULL if there is no encoding. */
const char *tw_spe_sources_origin(struct spe_sources *sources)
{
	guard(mutex)(&sources->lock);
	if (sources->given.count)
		return "administrator";
	return sources->known ? sources->known->name : NULL;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_sources_origin);

/* Prints a line of the description with its newline, or nothing if there is no such line. */
size_t tw_spe_sources_line(struct spe_sources *sources, unsigned int line, char *buf, size_t size)
{
	const struct tw_spe_code *codes = sources->given.codes;
	size_t length = 0;

	guard(mutex)(&sources->lock);
	if (!sources->given.count && sources->known)
		codes = sources->known->codes;

	for (unsigned int i = 0; codes[i].source; i++)
		if (i / SPE_CODES_PER_LINE == line)
			length += scnprintf(buf + length, size - length, "%s0x%x=%s%s",
					    length ? "," : "", codes[i].code,
					    tw_spe_source_name(codes[i].source),
					    codes[i].flags & TW_SPE_MODIFIED ? "+modified" : "");
	return length ? length + scnprintf(buf + length, size - length, "\n") : 0;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_sources_line);

static int tw_spe_append(struct spe_sources *sources, const char *name, const char *text,
			 size_t length)
{
	struct tw_spe_text bad;
	const char *why;

	/* sysfs cuts a write at a page, so one that fills the text may have lost its end. */
	if (length >= sizeof(sources->text) - sources->length) {
		tw_log("%s: perf's encoding must be under %zu bytes", name, sizeof(sources->text));
		return -EFBIG;
	}
	memcpy(sources->text + sources->length, text, length);
	sources->length += length;

	why = tw_spe_parse_description(sources->text, sources->length, &sources->given, &bad);
	if (why)
		tw_log("%s: perf's encoding is refused at '%*pE': %s", name,
		       min_t(int, bad.end - bad.at, MAX_QUOTED), bad.at, why);
	return why ? -EINVAL : 0;
}

/* Shells write each line by itself, so only offset 0 starts a new description. */
int tw_spe_sources_write(struct spe_sources *sources, const char *name, const char *text,
			 size_t offset, size_t length)
{
	int error;

	guard(mutex)(&sources->lock);
	if (!offset) {
		sources->before = sources->given;
		sources->length = 0;
	} else if (offset != sources->length) {
		return -EINVAL;
	}

	error = tw_spe_append(sources, name, text, length);
	if (error) {
		sources->given = sources->before;
		sources->length = 0;
	}
	return error;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_sources_write);
