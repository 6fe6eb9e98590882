// SPDX-License-Identifier: GPL-2.0
/*
 * Crashes the kernel as it loads, if it is told how, so that the flight recorder has something to show.
 * It must be loaded on CPU 0, and CPU 1 spins during a panic.
 */
#include <linux/arm-smccc.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/workqueue.h>
#include <uapi/linux/psci.h>

/* Enough for the rings of the tests to wrap. */
#define TURNS 400000

static char *how = "";
module_param(how, charp, 0);
MODULE_PARM_DESC(
	how,
	"panic, oops or reset; hang, in which CPU 1 takes no interrupts; or both, in which it then oopses");

static int *nowhere;
static bool spinning;
static unsigned int turns;

static noinline void crasher_turn(void)
{
	WRITE_ONCE(turns, turns + 1);
}

static void crasher_fill_ring(void)
{
	for (unsigned int i = 0; i < TURNS; i++)
		crasher_turn();
}

/* It has few branches for its time, so that it leaves a shared ring to the other CPU's trace. */
static noinline void crasher_slow_turn(void)
{
	asm volatile(".rept 4096; udiv x9, x9, x9; .endr" : : : "x9");
}

static noinline void crasher_spin(struct work_struct *work)
{
	bool both = !strcmp(how, "both");

	if (strcmp(how, "panic"))
		local_irq_disable();
	crasher_fill_ring();
	WRITE_ONCE(spinning, true);
	while (!both || !READ_ONCE(oops_in_progress))
		crasher_slow_turn();
	WRITE_ONCE(*READ_ONCE(nowhere), 1);
}

static DECLARE_WORK(spinner, crasher_spin);

static noinline void crasher_strike(void)
{
	if (!strcmp(how, "oops"))
		WRITE_ONCE(*READ_ONCE(nowhere), 1);
	/* The kernel hears no more of this than it would of a watchdog. */
	if (!strcmp(how, "reset")) {
		crasher_fill_ring();
		arm_smccc_1_1_smc(PSCI_0_2_FN_SYSTEM_RESET, NULL);
	}
	panic("as the crasher was told");
}

static int __init crasher_init(void)
{
	if (!*how)
		return -EINVAL;
	if (strcmp(how, "oops") && strcmp(how, "reset")) {
		queue_work_on(1, system_highpri_wq, &spinner);
		while (!READ_ONCE(spinning))
			msleep(20);
	}
	crasher_strike();
	return -EIO;
}
module_init(crasher_init);

MODULE_DESCRIPTION("Crashes the kernel, to test Tracewell's flight recorder");
MODULE_LICENSE("GPL");
