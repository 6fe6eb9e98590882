// SPDX-License-Identifier: GPL-2.0
/*
 * The program that perf.data beside it traced. Documentation/user/tool.rst says how both are made.
 * It has no C library, so the binary holds this code alone.
 */
#define EXIT 93

static unsigned long step(unsigned long n)
{
	return n % 2 ? 3 * n + 1 : n / 2;
}

static void collatz(unsigned long n)
{
	while (n != 1)
		n = step(n);
}

void _start(void)
{
	for (unsigned long n = 1; n <= 100; n++)
		collatz(n);
	asm volatile("mov x0, 0; mov x8, %0; svc 0" : : "i"(EXIT));
}
