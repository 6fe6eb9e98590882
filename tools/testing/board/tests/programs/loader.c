// SPDX-License-Identifier: GPL-2.0
/* Calls a function as soon as its library is loaded. With -DPLUGIN, this is that library. */
#include <dlfcn.h>

[[gnu::noipa]] static int twice(int number)
{
	return 2 * number;
}

#ifdef PLUGIN
int convert(int number)
{
	return twice(number) + 1;
}
#else
int main(void)
{
	void *plugin = dlopen("./libplugin.so", RTLD_NOW);
	int (*convert)(int number) = dlsym(plugin, "convert");

	return convert(twice(0)) - 1;
}
#endif
