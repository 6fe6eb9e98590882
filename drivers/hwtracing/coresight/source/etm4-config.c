// SPDX-License-Identifier: GPL-2.0
/* Decides the values of an ETMv4's registers, and touches none. */
#include <kunit/visibility.h>
#include <linux/bitfield.h>

#include "etm4-config.h"

#define SYNC_PERIOD_LOG2     12 /* of the bytes between sync points */
#define LEAST_SYNC_LOG2	     8
#define DEFAULT_CC_THRESHOLD 256
/* Exceptions and sync points bring timestamps too. Those in between come each 4096 cycles. */
#define DEFAULT_TIMESTAMP_INTERVAL 13
#define CONTEXT_ID_BYTES	   4

/* The parts of a burst's phase. Both are 0 when a burst begins. */
#define PHASE_CYCLES	  GENMASK(15, 0)
#define PHASE_PAUSES_LEFT GENMASK(31, 16)

/* perf stores the TRCCONFIGR that it expects by these rules, and decodes by that. */
static const struct {
	unsigned int option;
	u32 configr;
} option_bits[] = {
	{ TW_BIT_BRANCH_BROADCAST, TRCCONFIGR_BB },
	{ TW_BIT_CYCACC, TRCCONFIGR_CCI },
	{ TW_BIT_CONTEXTID1, TRCCONFIGR_CID },
	{ TW_BIT_CONTEXTID2, TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT },
	{ TW_BIT_TIMESTAMP, TRCCONFIGR_TS },
	{ TW_BIT_RETSTACK, TRCCONFIGR_RS },
};

static bool tw_etm4_wants(const struct tw_config *config, unsigned int option)
{
	return config->options & BIT(option);
}

static unsigned int tw_etm4_comparators_needed(const struct tw_config *config)
{
	unsigned int needed = 0;

	for (unsigned int i = 0; i < config->nr_filters; i++)
		needed += config->filters[i].kind == TW_FILTER_RANGE ? 2 : 1;
	return needed;
}

static unsigned int tw_etm4_nr_counters(const struct etm4_features *features)
{
	if (!(features->idr[4] & TRCIDR4_NUMRSPAIR))
		return 0;
	return FIELD_GET(TRCIDR5_NUMCNTR, features->idr[5]);
}

/* Returns NULL, or what the unit lacks, in words that follow its name in a message. */
const char *tw_etm4_check(const struct etm4_features *features, const struct tw_config *config)
{
	const u32 *idr = features->idr;

	if (tw_etm4_wants(config, TW_BIT_BRANCH_BROADCAST) && !(idr[0] & TRCIDR0_TRCBB))
		return "cannot broadcast branches; leave out branch_broadcast";
	if (tw_etm4_wants(config, TW_BIT_CYCACC) && !(idr[0] & TRCIDR0_TRCCCI))
		return "cannot count cycles; leave out cycacc";
	if (tw_etm4_wants(config, TW_BIT_RETSTACK) && !(idr[0] & TRCIDR0_RETSTACK))
		return "has no return stack; leave out retstack";
	if (tw_etm4_wants(config, TW_BIT_TIMESTAMP) && !(idr[0] & TRCIDR0_TSSIZE))
		return "has no timestamps; use timestamp=0";
	if (config->timestamp_interval && config->timestamp_interval != TW_SYNC_TIMESTAMPS &&
	    !tw_etm4_nr_counters(features))
		return "has no counter to pace timestamps; leave out timestamp_interval";
	if (tw_etm4_wants(config, TW_BIT_CONTEXTID1) &&
	    FIELD_GET(TRCIDR2_CIDSIZE, idr[2]) != CONTEXT_ID_BYTES)
		return "cannot trace CONTEXTIDR_EL1; use contextid=0";
	if (tw_etm4_wants(config, TW_BIT_CONTEXTID2) && !features->kernel_at_el2)
		return "has no thread in CONTEXTIDR_EL2, as the kernel runs at EL1; use contextid";
	if (tw_etm4_wants(config, TW_BIT_CONTEXTID2) &&
	    (!(idr[2] & TRCIDR2_VMIDOPT) || FIELD_GET(TRCIDR2_VMIDSIZE, idr[2]) < CONTEXT_ID_BYTES))
		return "cannot trace CONTEXTIDR_EL2; use contextid=0";
	if (tw_etm4_comparators_needed(config) > 2 * FIELD_GET(TRCIDR4_NUMACPAIRS, idr[4]))
		return "has too few address comparators; use fewer filters";
	if (config->burst_cycles &&
	    (tw_etm4_nr_counters(features) < 2 || idr[5] & TRCIDR5_REDFUNCNTR))
		return "lacks the two counters that time bursts; leave out autofdo";
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(tw_etm4_check);

/*
 * A host at EL1 shares both its exception levels with guests. One at EL2 shares only EL0, and there
 * TRFCR can tell them apart.
 */
bool tw_etm4_needs_guest_restart(const struct etm4_features *features,
				 const struct tw_config *config)
{
	return !features->kernel_at_el2 ||
	       (!features->has_trfcr && config->host.user != config->guest.user);
}
EXPORT_SYMBOL_IF_KUNIT(tw_etm4_needs_guest_restart);

/* Returns the exception levels to exclude: all that the unit implements and nobody asked for. */
static u32 tw_etm4_excluded_levels(const struct etm4_features *features,
				   const struct tw_config *config)
{
	u32 excluded = FIELD_GET(TRCIDR3_EXLEVEL, features->idr[3]);
	bool el0 = config->in_guest ? config->guest.user : config->host.user;

	if (el0 || (features->has_trfcr && config->guest.user))
		excluded &= ~EXLEVEL_EL0;
	if (config->host.kernel)
		excluded &= features->kernel_at_el2 ? ~EXLEVEL_EL2 : ~EXLEVEL_EL1;
	if (config->guest.kernel)
		excluded &= ~EXLEVEL_EL1;
	return excluded;
}

/* TRCVICTLR alone would let a sync packet show an address of an excluded level. */
static u32 tw_etm4_allowed_levels(struct tw_levels levels)
{
	return (levels.user ? TRFCR_USER : 0) | (levels.kernel ? TRFCR_KERNEL : 0);
}

static void tw_etm4_compile_filters(const struct tw_config *config, u32 excluded,
				    struct etm4_program *program)
{
	unsigned int n = 0;

	for (unsigned int i = 0; i < config->nr_filters; i++) {
		const struct tw_filter *filter = &config->filters[i];

		if (filter->kind == TW_FILTER_START)
			program->vissctlr |= TRCVISSCTLR_START(n);
		else if (filter->kind == TW_FILTER_STOP)
			program->vissctlr |= TRCVISSCTLR_STOP(n);
		else
			program->viiectlr |= BIT(n / 2);

		program->acvr[n++] = filter->first;
		if (filter->kind == TW_FILTER_RANGE)
			program->acvr[n++] = filter->last;
	}
	program->count[ETM4_COMPARATORS] = n;
	while (n--)
		program->acatr[n] = FIELD_PREP(TRCACATR_EXLEVEL, excluded);
}

static void tw_etm4_add_counter(struct etm4_program *program, u32 control, u16 reload, u16 value)
{
	unsigned int n = program->count[ETM4_COUNTERS]++;

	program->cntctlr[n] = control;
	program->cntrldvr[n] = reload;
	program->cntvr[n] = value;
	program->rsctlr[n] = TRCRSCTLR_GROUP_COUNTERS | BIT(n);
}

/* Counter 0 then pulses once in each @period. */
static void tw_etm4_count_cycles(struct etm4_program *program, u16 period, u16 elapsed)
{
	tw_etm4_add_counter(program, TRCCNTCTLR_RLDSELF | RESOURCE_ALWAYS, period - 1,
			    period - 1 - elapsed);
}

static void tw_etm4_compile_timestamps(const struct tw_config *config, struct etm4_program *program)
{
	unsigned int interval = config->timestamp_interval ?: DEFAULT_TIMESTAMP_INTERVAL;

	if (interval == TW_SYNC_TIMESTAMPS)
		return;
	tw_etm4_count_cycles(program, BIT(interval - 1), 0);
	program->tsctlr = RESOURCE_COUNTER(0);
}

/* Counter 1 counts the pulses down. A burst lasts while it rests at 0, until a pulse reloads it. */
static void tw_etm4_compile_bursts(const struct tw_config *config, struct etm4_program *program)
{
	tw_etm4_count_cycles(program, config->burst_cycles,
			     FIELD_GET(PHASE_CYCLES, config->burst_phase));
	tw_etm4_add_counter(program,
			    RESOURCE_COUNTER(0) |
				    FIELD_PREP(TRCCNTCTLR_RLDEVENT, RESOURCE_BOTH_COUNTERS),
			    config->burst_period,
			    FIELD_GET(PHASE_PAUSES_LEFT, config->burst_phase));
	if (tw_etm4_wants(config, TW_BIT_TIMESTAMP))
		program->tsctlr = RESOURCE_BOTH_COUNTERS;
}

/* A sink that has wrapped decodes only from its first sync point, so a small one needs more. */
static unsigned int tw_etm4_sync_period_log2(const struct tw_config *config)
{
	if (!config->sink_size)
		return SYNC_PERIOD_LOG2;
	return clamp_t(int, ilog2(config->sink_size) - 2, LEAST_SYNC_LOG2, SYNC_PERIOD_LOG2);
}

/* @config has passed tw_etm4_check(). */
void tw_etm4_compile(const struct etm4_features *features, const struct tw_config *config,
		     u8 trace_id, struct etm4_program *program)
{
	/* At EL2 the physical count is the host's virtual one, and does not jump in a guest. */
	u32 clock = features->kernel_at_el2 ? TRFCR_TS_PHYSICAL : TRFCR_TS_VIRTUAL;
	u32 excluded = tw_etm4_excluded_levels(features, config);
	const u32 *idr = features->idr;

	*program = (struct etm4_program){
		.count = {
			[ETM4_ALWAYS] = 1,
			[ETM4_PROCESSORS] = !!(idr[3] & TRCIDR3_NUMPROC),
			[ETM4_STALL] = !!(idr[3] & TRCIDR3_STALLCTL),
			[ETM4_TIMESTAMPS] = !!(idr[0] & TRCIDR0_TSSIZE),
			[ETM4_SYNC] = !(idr[3] & TRCIDR3_SYNCPR),
			[ETM4_CYCLES] = tw_etm4_wants(config, TW_BIT_CYCACC),
			[ETM4_BROADCAST] = tw_etm4_wants(config, TW_BIT_BRANCH_BROADCAST) &&
					   (idr[4] & TRCIDR4_NUMACPAIRS),
			[ETM4_FILTERS] = !!(idr[4] & TRCIDR4_NUMACPAIRS),
			[ETM4_CPU_COMPARATORS] = !!(idr[4] & TRCIDR4_NUMPC),
		},
		.syncpr = tw_etm4_sync_period_log2(config),
		.ccctlr = max_t(u16, config->cc_threshold ?: DEFAULT_CC_THRESHOLD,
				features->min_cc_threshold),
		.traceidr = trace_id,
		.victlr = (config->burst_cycles ? RESOURCE_COUNTER(1) : RESOURCE_ALWAYS) | FIELD_PREP(TRCVICTLR_EXLEVEL, excluded) |
			  (config->started ? TRCVICTLR_SSSTATUS : 0),
		.trfcr = FIELD_PREP(TRFCR_TS, clock) | tw_etm4_allowed_levels(config->host) |
			 (tw_etm4_wants(config, TW_BIT_CONTEXTID2) ? TRFCR_CONTEXT : 0),
		.guest_trfcr = FIELD_PREP(TRFCR_TS, clock) | tw_etm4_allowed_levels(config->guest),
	};
	for (unsigned int i = 0; i < ARRAY_SIZE(option_bits); i++)
		if (tw_etm4_wants(config, option_bits[i].option))
			program->configr |= option_bits[i].configr;
	if (config->burst_cycles)
		tw_etm4_compile_bursts(config, program);
	else if (tw_etm4_wants(config, TW_BIT_TIMESTAMP) && tw_etm4_nr_counters(features))
		tw_etm4_compile_timestamps(config, program);
	tw_etm4_compile_filters(config, excluded, program);
}
EXPORT_SYMBOL_IF_KUNIT(tw_etm4_compile);

/* Saves the state of the filters and bursts in @config, so that the next run continues from it. */
void tw_etm4_save_state(const struct etm4_program *program, struct tw_config *config)
{
	config->started = program->victlr & TRCVICTLR_SSSTATUS;
	if (config->burst_cycles)
		config->burst_phase = FIELD_PREP(PHASE_CYCLES,
						 program->cntrldvr[0] - program->cntvr[0]) |
				      FIELD_PREP(PHASE_PAUSES_LEFT, program->cntvr[1]);
}
EXPORT_SYMBOL_IF_KUNIT(tw_etm4_save_state);
