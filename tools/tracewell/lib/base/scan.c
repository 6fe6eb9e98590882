// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <strings.h>

#include "base/scan.h"

void skip_spaces(const char **text)
{
	*text += strspn(*text, " \t");
}

bool take_char(const char **text, char wanted)
{
	skip_spaces(text);
	if (**text != wanted)
		return false;
	*text += !!wanted;
	return true;
}

bool take_number(const char **text, u64 limit, u64 *value)
{
	char *end;

	skip_spaces(text);
	if (!isdigit((u8)(*text)[0]))
		return false;
	*value = strtoull(*text, &end, strncasecmp(*text, "0x", 2) ? 10 : 16);
	*text = end;
	return *value <= limit;
}

/* A double would lose nanoseconds. */
void take_time(const char **text, u64 *time)
{
	const char *start = *text;
	u64 seconds;

	if (!take_number(text, UINT64_MAX / NANOSECONDS - 1, &seconds)) {
		*text = start;
		return;
	}
	*time = seconds * NANOSECONDS;
	if (take_char(text, '.'))
		for (u64 unit = NANOSECONDS / 10; isdigit((u8)(*text)[0]); unit /= 10)
			*time += unit * (*(*text)++ - '0');
}

bool is_word(const char *text, const char *word)
{
	skip_spaces(&text);
	if (strncasecmp(text, word, strlen(word)))
		return false;
	text += strlen(word);
	return take_char(&text, '\0');
}
