// SPDX-License-Identifier: GPL-2.0
/* The module of Documentation/user/recipes.rst. Reading its parameter makes a known number of calls. */
#include <linux/module.h>
#include <linux/sysfs.h>

#define GREETINGS 1234

static noinline void hello_greet(void)
{
	barrier();
}

static int hello_get(char *buffer, const struct kernel_param *parameter)
{
	for (int i = 0; i < GREETINGS; i++)
		hello_greet();
	return sysfs_emit(buffer, "%d\n", GREETINGS);
}

static const struct kernel_param_ops hello_ops = { .get = hello_get };
module_param_cb(greetings, &hello_ops, NULL, 0444);

MODULE_DESCRIPTION("Something to trace");
MODULE_LICENSE("GPL");
