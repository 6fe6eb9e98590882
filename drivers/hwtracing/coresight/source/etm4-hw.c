// SPDX-License-Identifier: GPL-2.0
/* Reads, programs, starts and stops an ETMv4 or ETE, on its own CPU. */
#include <asm/cputype.h>
#include <asm/sysreg.h>
#include <asm/virt.h>
#include <linux/bitfield.h>
#include <linux/smp.h>

#include "etm4.h"

#define VALUE(member) offsetof(struct etm4_program, member)
#define ZERO	      0

/* Every register that bears on the trace. Most have no known value after a reset. */
static const struct etm4_register {
	u16 offset;
	u16 value;
	enum etm4_group group;
} registers[] = {
	{ TRCPROCSELR, ZERO, ETM4_PROCESSORS },
	{ TRCCONFIGR, VALUE(configr), ETM4_ALWAYS },
	{ TRCAUXCTLR, ZERO, ETM4_ALWAYS },
	{ TRCEVENTCTL0R, ZERO, ETM4_ALWAYS },
	{ TRCEVENTCTL1R, ZERO, ETM4_ALWAYS },
	{ TRCSTALLCTLR, ZERO, ETM4_STALL },
	{ TRCTSCTLR, VALUE(tsctlr), ETM4_TIMESTAMPS },
	{ TRCSYNCPR, VALUE(syncpr), ETM4_SYNC },
	{ TRCCCCTLR, VALUE(ccctlr), ETM4_CYCLES },
	{ TRCBBCTLR, ZERO, ETM4_BROADCAST },
	{ TRCTRACEIDR, VALUE(traceidr), ETM4_ALWAYS },
	{ TRCVICTLR, VALUE(victlr), ETM4_ALWAYS },
	{ TRCVIIECTLR, VALUE(viiectlr), ETM4_FILTERS },
	{ TRCVISSCTLR, VALUE(vissctlr), ETM4_FILTERS },
	{ TRCVIPCSSCTLR, ZERO, ETM4_CPU_COMPARATORS },
	{ TRCCNTRLDVR0, VALUE(cntrldvr), ETM4_COUNTERS },
	{ TRCCNTCTLR0, VALUE(cntctlr), ETM4_COUNTERS },
	{ TRCCNTVR0, VALUE(cntvr), ETM4_COUNTERS },
	{ TRCRSCTLR2, VALUE(rsctlr), ETM4_COUNTERS },
	{ TRCACVR0, VALUE(acvr), ETM4_COMPARATORS },
	{ TRCACATR0, VALUE(acatr), ETM4_COMPARATORS },
};

static_assert(VALUE(count) == ZERO, "no register's value may lie at ZERO");

/* These report a smallest cycle threshold of 256, and can do 4. */
#define MISREPORTED_CCITMIN 256
#define ACTUAL_CCITMIN	    4

static const struct midr_range misreport_ccitmin[] = {
	MIDR_RANGE(MIDR_CORTEX_A76, 0, 0, 4, 0), /* erratum 1490853 */
	MIDR_RANGE(MIDR_CORTEX_A77, 0, 0, 1, 0), /* erratum 1491015 */
	MIDR_REV(MIDR_CORTEX_X1, 0, 0), /* erratum 1502854 */
	MIDR_RANGE(MIDR_NEOVERSE_N1, 0, 0, 4, 0), /* erratum 1490853 */
	MIDR_REV(MIDR_NEOVERSE_V1, 0, 0), /* erratum 1619801 */
	{},
};

/* The ETM of HiSilicon's Hip08 overflows unless its core commits instructions more slowly. */
#define HIP08_PERIPHID	      0xb6d01
#define HIP08_COMMIT	      sys_reg(3, 1, 15, 2, 5)
#define HIP08_COMMIT_SLOWDOWN GENMASK_ULL(13, 12)

static void tw_etm4_slow_core(const struct etm4 *etm, bool slow)
{
	if (unlikely(etm->slows_core))
		write_sysreg_s(u64_replace_bits(read_sysreg_s(HIP08_COMMIT), slow,
						HIP08_COMMIT_SLOWDOWN),
			       HIP08_COMMIT);
}

static bool tw_etm4_cpu_has(u64 dfr0_field)
{
	return read_sysreg(id_aa64dfr0_el1) & dfr0_field;
}

/* A power-down sets both locks again, so each claim begins here. */
static void tw_etm4_unlock(const struct etm4 *etm)
{
	tw_unlock(&etm->io);
	if (etm->has_os_lock) {
		tw_write(&etm->io, TRCOSLAR, 0);
		isb();
	}
}

/*
 * A unit that has lost power has its OS lock set, and may then abort a memory-mapped access to its
 * claim tags. So the lock is asked first.
 */
static bool tw_etm4_is_still_claimed(const struct etm4 *etm)
{
	if (etm->io.base && tw_read(&etm->io, TRCOSLSR) & TRCOSLSR_OSLK)
		return false;
	return tw_claim_intact(&etm->io);
}

static bool tw_etm4_is_denied(u32 authstatus)
{
	return FIELD_GET(TRCAUTHSTATUS_NSNID, authstatus) == TRCAUTHSTATUS_DISABLED;
}

/* Returns why the unit cannot be used, or NULL. */
const char *tw_etm4_identify(struct etm4 *etm)
{
	struct etm4_features *features = &etm->features;
	const struct tw_io *io = &etm->io;

	if (!io->base && !tw_etm4_cpu_has(ID_AA64DFR0_EL1_TraceVer_MASK))
		return "it has none, though firmware says so";
	etm->devarch = tw_read(io, TW_DEVARCH);
	if ((etm->devarch & TRCDEVARCH_ID) != TRCDEVARCH_ETM4 && !tw_is_ete(etm))
		return "TRCDEVARCH shows no ETMv4 or ETE; check the firmware's address and its power";
	etm->has_os_lock = (tw_read(io, TRCOSLSR) & TRCOSLSR_OSLM) == TRCOSLSR_OSLM_TRACE;
	features->has_trfcr = tw_etm4_cpu_has(ID_AA64DFR0_EL1_TraceFilt_MASK);

	tw_etm4_unlock(etm);
	for (unsigned int n = 0; n < 8; n++)
		features->idr[n] = tw_read(io, TRCIDR(n));
	features->idr[8] = tw_read(io, TRCIDR8);
	etm->authstatus = tw_read(io, TW_AUTHSTATUS);
	etm->slows_core = io->base && tw_peripheral_id(io) == HIP08_PERIPHID;
	tw_lock(io);

	features->kernel_at_el2 = is_kernel_in_hyp_mode();
	features->min_cc_threshold = FIELD_GET(TRCIDR3_CCITMIN, features->idr[3]);
	if (features->min_cc_threshold == MISREPORTED_CCITMIN &&
	    this_cpu_in_midr_ranges(misreport_ccitmin))
		features->min_cc_threshold = ACTUAL_CCITMIN;
	return NULL;
}

static u64 tw_etm4_value_of(const struct etm4_program *program, const struct etm4_register *reg,
			    unsigned int n)
{
	const u64 *values = (const void *)program + reg->value;

	return reg->value == ZERO ? 0 : values[n];
}

/* The filter that allows no trace. It keeps the clock, since a field of zero is reserved. */
static u64 tw_etm4_trfcr_prohibit(u64 trfcr)
{
	return trfcr & TRFCR_TS;
}

static void tw_etm4_set_guest_filter(const struct etm4 *etm, u64 trfcr)
{
	if (etm->features.has_trfcr && etm->features.kernel_at_el2)
		write_sysreg_s(trfcr, TRFCR_GUEST);
}

/* Writes only what the idle unit does not hold yet. */
static void tw_etm4_load_program(struct etm4 *etm, const struct etm4_program *new)
{
	const struct etm4_program *old = &etm->program;

	for (unsigned int row = 0; row < ARRAY_SIZE(registers); row++) {
		const struct etm4_register *reg = &registers[row];

		for (unsigned int n = 0; n < new->count[reg->group]; n++) {
			u64 value = tw_etm4_value_of(new, reg, n);

			if (n < old->count[reg->group] && value == tw_etm4_value_of(old, reg, n))
				continue;
			if (reg->group == ETM4_COMPARATORS)
				tw_write64(&etm->io, reg->offset + n * sizeof(u64), value);
			else
				tw_write(&etm->io, reg->offset + n * sizeof(u32), value);
		}
	}
	etm->program = *new;
}

/* Reads back what the unit changes by itself. The counter that paces timestamps does not matter. */
static void tw_etm4_update_program(struct etm4 *etm)
{
	struct etm4_program *program = &etm->program;

	if (program->vissctlr) {
		program->victlr &= ~TRCVICTLR_SSSTATUS;
		program->victlr |= tw_read(&etm->io, TRCVICTLR) & TRCVICTLR_SSSTATUS;
	}
	for (unsigned int n = 0; etm->config.burst_cycles && n < ETM4_MAX_COUNTERS; n++)
		program->cntvr[n] = tw_read(&etm->io, TRCCNTVR0 + n * sizeof(u32));
}

static void tw_etm4_set_cpu_filter(const struct etm4 *etm, u64 trfcr)
{
	if (etm->features.has_trfcr)
		write_sysreg_s(trfcr, TRFCR);
	isb();
}

static void tw_etm4_request_power(const struct etm4 *etm, bool on)
{
	if (etm->requests_power)
		tw_write(&etm->io, TRCPDCR, on ? TRCPDCR_PU : 0);
}

/* Idle means that all trace has left the unit, and that its registers may be written. */
static int tw_etm4_make_idle(const struct etm4 *etm)
{
	const u32 settled = TRCSTATR_IDLE | TRCSTATR_PMSTABLE;

	tw_write(&etm->io, TRCPRGCTLR, 0);
	return tw_wait(&etm->io, TRCSTATR, settled, settled);
}

static int tw_etm4_stop(const struct etm4 *etm)
{
	/* The unit must have seen every instruction up to here before it is switched off. */
	tw_etm4_set_cpu_filter(etm, tw_etm4_trfcr_prohibit(etm->program.trfcr));
	tsb_csync();
	dsb(sy);
	return tw_etm4_make_idle(etm);
}

static void tw_etm4_disclaim(struct etm4 *etm)
{
	tw_etm4_set_guest_filter(etm, tw_etm4_trfcr_prohibit(etm->program.guest_trfcr));
	tw_disclaim(&etm->io);
	tw_lock(&etm->io);
	etm->claimed = false;
}

static int tw_etm4_check_allowed(const struct etm4 *etm)
{
	if (!tw_etm4_is_denied(tw_read(&etm->io, TW_AUTHSTATUS)))
		return 0;
	tw_log_fault(
		"perf cannot trace CPU %u: firmware has withdrawn non-invasive debug; allow it in the firmware's settings",
		etm->cpu);
	return -EACCES;
}

/* Leaves the unit idle, with nothing known of its registers. */
static int tw_etm4_claim(struct etm4 *etm)
{
	int err;

	etm->program = (struct etm4_program){};
	err = tw_etm4_check_allowed(etm);
	if (err) {
		etm->claimed = false;
		return err;
	}
	tw_etm4_unlock(etm);
	err = tw_claim(&etm->io);
	etm->claimed = !err;
	if (err) {
		tw_lock(&etm->io);
		return err;
	}
	err = tw_etm4_make_idle(etm);
	if (err)
		tw_etm4_disclaim(etm);
	return err;
}

static noinline void tw_etm4_configure(struct etm4 *etm, const struct tw_config *config,
				       u8 trace_id)
{
	struct etm4_program program;

	tw_etm4_compile(&etm->features, config, trace_id, &program);
	tw_etm4_load_program(etm, &program);
	memcpy(&etm->config, config, tw_config_size(config));
}

static int tw_etm4_disable(void *priv, struct tw_config *config)
{
	struct etm4 *etm = priv;
	int err;

	/* It failed to start again after deep idle. */
	if (!etm->claimed)
		return 0;
	err = tw_etm4_stop(etm) ?: tw_etm4_check_allowed(etm);
	tw_etm4_request_power(etm, false);
	tw_etm4_slow_core(etm, false);
	if (err) {
		tw_etm4_disclaim(etm);
		return err;
	}
	tw_etm4_update_program(etm);
	tw_etm4_save_state(&etm->program, &etm->config);
	tw_etm4_save_state(&etm->program, config);
	return 0;
}

static int tw_etm4_start(struct etm4 *etm)
{
	int err;

	tw_etm4_request_power(etm, true);
	tw_etm4_slow_core(etm, true);
	if (tw_is_ete(etm))
		tw_write(&etm->io, TRCRSR, TRCRSR_TA);
	/* The filters are the CPU's, which can lose them while the unit keeps its power. */
	tw_etm4_set_guest_filter(etm, etm->program.guest_trfcr);
	tw_etm4_set_cpu_filter(etm, etm->program.trfcr);
	/* The links and the sink must be open before any trace arrives. */
	dsb(sy);
	tw_write(&etm->io, TRCPRGCTLR, TRCPRGCTLR_EN);
	err = tw_wait(&etm->io, TRCSTATR, TRCSTATR_IDLE, 0);
	if (err)
		tw_etm4_disable(etm, &etm->config);
	dsb(sy);
	isb();
	return err;
}

static int tw_etm4_enable(void *priv, const struct tw_config *config, u8 trace_id)
{
	struct etm4 *etm = priv;

	if (!etm->claimed || !tw_etm4_is_still_claimed(etm)) {
		int err = tw_etm4_claim(etm);

		if (err)
			return err;
	}
	/* No trace ID is 0, as it is in an unknown program. */
	if (trace_id != etm->program.traceidr ||
	    memcmp(config, &etm->config, tw_config_size(config)))
		tw_etm4_configure(etm, config, trace_id);
	return tw_etm4_start(etm);
}

static void tw_etm4_release_here(void *priv)
{
	struct etm4 *etm = priv;

	if (tw_etm4_is_still_claimed(etm))
		tw_etm4_disclaim(etm);
}

/* The unit of a CPU that has gone offline is claimed afresh if it comes back. */
static void tw_etm4_release(void *priv)
{
	struct etm4 *etm = priv;

	if (etm->claimed)
		smp_call_function_single(etm->cpu, tw_etm4_release_here, etm, true);
	etm->claimed = false;
}

static bool tw_etm4_unit_needs_guest_restart(void *priv, const struct tw_config *config)
{
	struct etm4 *etm = priv;

	return tw_etm4_needs_guest_restart(&etm->features, config);
}

static const char *tw_etm4_check_unit(void *priv, const struct tw_config *config)
{
	struct etm4 *etm = priv;

	if (tw_etm4_is_denied(etm->authstatus))
		return "may not trace, as firmware denies non-invasive debug; allow that in its settings, and reboot";
	return tw_etm4_check(&etm->features, config);
}

static void tw_etm4_tell_id(void *priv, struct tw_source_id *id)
{
	const struct etm4 *etm = priv;
	const u32 *idr = etm->features.idr;

	*id = (struct tw_source_id){ idr[0], idr[1],	   idr[2],
				     idr[8], etm->devarch, tw_etm4_ts_source(etm) };
}

const struct tw_source_ops tw_etm4_ops = {
	.check = tw_etm4_check_unit,
	.needs_guest_restart = tw_etm4_unit_needs_guest_restart,
	.enable = tw_etm4_enable,
	.disable = tw_etm4_disable,
	.release = tw_etm4_release,
	.identify = tw_etm4_tell_id,
};
