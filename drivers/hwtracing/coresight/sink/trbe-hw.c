// SPDX-License-Identifier: GPL-2.0
/*
 * Starts and stops a TRBE. At its limit it stops collecting some time before its interrupt comes.
 * So the trigger counter raises the interrupt earlier, at the window's watermark, while collection goes on.
 */
#include <asm/cputype.h>
#include <asm/sysreg.h>
#include <linux/bitfield.h>
#include <linux/kvm_host.h>

#include "trbe.h"

#define MAX_ALIGNMENT SZ_2K

/* Polls come often enough for 1 GB of trace a second, if the window is not tiny. */
#define POLL_NS_PER_BYTE 1
#define MIN_POLL_DELAY	 (20 * NSEC_PER_USEC)

/* The class of a stop that no fault caused. */
#define TRBSR_EC_MANAGED 0

#define TRBLIMITR_RUN                                                     \
	(TRBLIMITR_EL1_E | SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, FM, FILL) | \
	 SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, TM, IRQ))

#define TRBLIMITR_CIRCLE                                                  \
	(TRBLIMITR_EL1_E | SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, FM, CBUF) | \
	 SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, TM, IGNR))

/* Afterwards, all trace so far is in memory. */
static void tw_trbe_hw_disable(void)
{
	tsb_csync();
	dsb(nsh);
	write_sysreg_s(0, SYS_TRBLIMITR_EL1);
	isb();
	kvm_disable_trbe();
}

static void tw_trbe_clear_status(void)
{
	write_sysreg_s(0, SYS_TRBSR_EL1);
	isb();
}

/* Returns why the unit cannot be used, or NULL. */
const char *tw_trbe_identify(struct trbe *trbe)
{
	u64 id;

	if (!SYS_FIELD_GET(ID_AA64DFR0_EL1, TraceBuffer, read_sysreg(id_aa64dfr0_el1)))
		return "it has none, though firmware says so";
	id = read_sysreg_s(SYS_TRBIDR_EL1);
	if (id & TRBIDR_EL1_P)
		return "firmware or a hypervisor keeps it";
	trbe->alignment = BIT(SYS_FIELD_GET(TRBIDR_EL1, Align, id));
	if (trbe->alignment > MAX_ALIGNMENT)
		return "it asks for an alignment that the architecture does not know";
	tw_trbe_apply_errata(trbe, read_cpuid_id());
	if (!trbe->fatal_erratum)
		return NULL;
	snprintf(trbe->refusal, sizeof(trbe->refusal), "erratum %u has no workaround",
		 trbe->fatal_erratum);
	return trbe->refusal;
}

static __always_inline void tw_trbe_hw_enable(const struct trbe_registers *registers)
{
	write_sysreg_s(registers->base, SYS_TRBBASER_EL1);
	write_sysreg_s(registers->pointer, SYS_TRBPTR_EL1);
	write_sysreg_s(registers->trigger, SYS_TRBTRG_EL1);
	write_sysreg_s(registers->status, SYS_TRBSR_EL1);
	isb();
	write_sysreg_s(registers->limit, SYS_TRBLIMITR_EL1);
	kvm_enable_trbe();
	isb();
}

static noinline int tw_trbe_start_circle(const struct tw_buffer *window)
{
	tw_trbe_hw_enable(&(struct trbe_registers){
		.base = (u64)window->data,
		.pointer = (u64)window->data,
		.limit = (u64)(window->data + window->size) | TRBLIMITR_CIRCLE,
	});
	return 0;
}

static int tw_trbe_start(void *priv, struct tw_buffer *window)
{
	if (unlikely(window->is_persistent))
		return tw_trbe_start_circle(window);
	tw_trbe_hw_enable(&(struct trbe_registers){
		.base = (u64)window->scratch,
		.pointer = (u64)window->data,
		.limit = (u64)(window->data + window->size) | TRBLIMITR_RUN,
		.trigger = window->watermark,
		/* As if a trigger had just come, so that the counter runs. */
		.status = TRBSR_EL1_TRG,
	});
	return 0;
}

/* An interrupt that is due comes again with the status. */
static int tw_trbe_save(void *priv, struct tw_buffer *buffer)
{
	struct trbe *trbe = priv;

	trbe->saved.limit = read_sysreg_s(SYS_TRBLIMITR_EL1);
	tw_trbe_hw_disable();
	trbe->saved.base = read_sysreg_s(SYS_TRBBASER_EL1);
	trbe->saved.pointer = read_sysreg_s(SYS_TRBPTR_EL1);
	trbe->saved.trigger = read_sysreg_s(SYS_TRBTRG_EL1);
	trbe->saved.status = read_sysreg_s(SYS_TRBSR_EL1);
	return 0;
}

static int tw_trbe_restore(void *priv, struct tw_buffer *buffer)
{
	const struct trbe *trbe = priv;

	tw_trbe_hw_enable(&trbe->saved);
	return 0;
}

static int tw_trbe_stop(void *priv, struct tw_buffer *window)
{
	u64 status, written;
	bool trusted;

	tw_trbe_hw_disable();
	status = read_sysreg_s(SYS_TRBSR_EL1);
	written = read_sysreg_s(SYS_TRBPTR_EL1) - (u64)window->data;
	if (status & TRBSR_EL1_IRQ)
		tw_trbe_clear_status();

	if (status & TRBSR_EL1_WRAP) {
		window->filled = !window->is_persistent;
		window->wrapped = window->is_persistent;
		window->start = window->wrapped ? written % window->size : 0;
		written = window->size;
	}
	/* After an external abort, the ring may still hold its last lap below the pointer. */
	trusted = written <= window->size && !(status & TRBSR_EL1_EA);
	window->length = trusted ? written : 0;
	if (trusted &&
	    (!(status & TRBSR_EL1_S) || SYS_FIELD_GET(TRBSR_EL1, EC, status) == TRBSR_EC_MANAGED))
		return 0;
	tw_log_fault(
		"trbe%u could not write perf's buffer (TRBSR %#llx), so trace is lost; report this",
		smp_processor_id(), status);
	return -EFAULT;
}

const struct tw_sink_ops tw_trbe_ops = {
	.start = tw_trbe_start,
	.stop = tw_trbe_stop,
	.save = tw_trbe_save,
	.restore = tw_trbe_restore,
};

/* A stop may have dealt with the cause while the interrupt was on its way. */
bool tw_trbe_interrupts(void)
{
	return read_sysreg_s(SYS_TRBSR_EL1) & TRBSR_EL1_IRQ;
}

/*
 * Has a unit that records emptied and restarted, and resets any other. That may be running because
 * of firmware or a kernel before a kexec, or have an unknown status after a loss of power.
 */
void tw_trbe_service(struct trbe *trbe)
{
	if (tw_sink_interrupt(&trbe->sink))
		return;
	tw_trbe_hw_disable();
	tw_trbe_clear_status();
}

/* Without an interrupt */

static int tw_trbe_start_polled(void *priv, struct tw_buffer *window)
{
	struct trbe *trbe = priv;

	trbe->poll_delay = window->is_persistent ?
				   NSEC_PER_SEC :
				   clamp_t(u64,
					   (window->size - window->watermark) * POLL_NS_PER_BYTE,
					   MIN_POLL_DELAY, NSEC_PER_MSEC);
	tw_cpu_timer_start(&trbe->timer, trbe->poll_delay);
	return tw_trbe_start(trbe, window);
}

static int tw_trbe_restore_polled(void *priv, struct tw_buffer *window)
{
	struct trbe *trbe = priv;

	tw_cpu_timer_start(&trbe->timer, trbe->poll_delay);
	return tw_trbe_restore(trbe, window);
}

const struct tw_sink_ops tw_trbe_polled_ops = {
	.start = tw_trbe_start_polled,
	.stop = tw_trbe_stop,
	.save = tw_trbe_save,
	.restore = tw_trbe_restore_polled,
};

/* The timer runs out once the unit has stopped. */
void tw_trbe_poll(struct trbe *trbe)
{
	if (tw_trbe_interrupts())
		tw_trbe_service(trbe);
	else if (read_sysreg_s(SYS_TRBLIMITR_EL1) & TRBLIMITR_EL1_E)
		tw_cpu_timer_start(&trbe->timer, trbe->poll_delay);
}
