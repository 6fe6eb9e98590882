// SPDX-License-Identifier: GPL-2.0
/* What the recipes of the manual's export.rst optimise. export.test knows each line's count. */
#include <stdio.h>

#define ROUNDS 30000

[[gnu::noinline]] static unsigned int rare(unsigned int value)
{
	return value * 2654435761U;
}

[[gnu::noinline]] static unsigned int common(unsigned int value)
{
	return value ^ value >> 3;
}

[[gnu::noinline]] static unsigned int hot(unsigned int round, unsigned int value)
{
	if (round % 10 == 0)
		return rare(value) + 1;
	return common(value) + round;
}

int main(void)
{
	unsigned int value = 1;

	for (unsigned int round = 0; round < ROUNDS; round++)
		value = hot(round, value);
	printf("%u\n", value);
	return 0;
}
