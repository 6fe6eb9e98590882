// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <strings.h>

#include "base/scan.h"

void scan_spaces(const char **text)
{
	*text += strspn(*text, " \t");
}

bool scan_char(const char **text, char wanted)
{
	scan_spaces(text);
	if (**text != wanted)
		return false;
	*text += !!wanted;
	return true;
}

bool scan_number(const char **text, u64 limit, u64 *value)
{
	char *end;

	scan_spaces(text);
	if (!isdigit((u8)(*text)[0]))
		return false;
	*value = strtoull(*text, &end, strncasecmp(*text, "0x", 2) ? 10 : 16);
	*text = end;
	return *value <= limit;
}

/* A double would lose nanoseconds. */
void scan_time(const char **text, u64 *time)
{
	const char *start = *text;
	u64 seconds;

	if (!scan_number(text, UINT64_MAX / NANOSECONDS - 1, &seconds)) {
		*text = start;
		return;
	}
	*time = seconds * NANOSECONDS;
	if (scan_char(text, '.'))
		for (u64 unit = NANOSECONDS / 10; isdigit((u8)(*text)[0]); unit /= 10)
			*time += unit * (*(*text)++ - '0');
}

bool scan_is_word(const char *text, const char *word)
{
	scan_spaces(&text);
	if (strncasecmp(text, word, strlen(word)))
		return false;
	text += strlen(word);
	return scan_char(&text, '\0');
}
