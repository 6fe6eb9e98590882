// SPDX-License-Identifier: GPL-2.0
/* The options of an arm_spe event: their names in sysfs, and the register values that they mean. */
#include <kunit/visibility.h>

#include "attr.h"
#include "pmu.h"

#define CONFIG_WORDS 5

/* perf's own events name the basic filters, so those are listed even where the CPU lacks them. */
#define ALWAYS_LISTED (PMSIDR_EL1_FE | PMSIDR_EL1_FT | PMSIDR_EL1_FL)

struct option {
	struct device_attribute attr;
	unsigned int word;
	u64 mask;
	size_t reg; /* in struct spe_regs */
	u64 field;
	u64 needs; /* a feature */
	u64 filter; /* the switch in PMSFCR_EL1 that makes the field count */
};

static u64 tw_spe_config_word(const struct perf_event_attr *attr, unsigned int word)
{
	const u64 words[CONFIG_WORDS] = { attr->config, attr->config1, attr->config2,
					  perf_attr_config3(attr), perf_attr_config4(attr) };

	return words[word];
}

static const char *const word_names[CONFIG_WORDS] = { "config", "config1", "config2", "config3",
						      "config4" };

static ssize_t tw_spe_format_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct option *option = container_of(attr, struct option, attr);
	unsigned long mask = option->mask;

	return sysfs_emit(buf, "%s:%*pbl\n", word_names[option->word], 64, &mask);
}

#define OPTION(name, word, mask, reg, field, needs, filter)                            \
	(&(&(struct option){ __ATTR(name, 0444, tw_spe_format_show, NULL), word, mask, \
			     offsetof(struct spe_regs, reg), field, needs, filter })   \
		  ->attr.attr)
#define SWITCH(name, bit, reg, field) OPTION(name, 0, BIT_ULL(bit), reg, field, 0, 0)
#define TYPE_FILTER(name, bit, field, needs) \
	OPTION(name, 0, BIT_ULL(bit), pmsfcr, field, needs, PMSFCR_EL1_FT)

static struct attribute *options[] = {
	SWITCH(ts_enable, 0, pmscr, PMSCR_EL1_TS),
	SWITCH(pa_enable, 1, pmscr, PMSCR_EL1_PA),
	SWITCH(pct_enable, 2, pmscr, PMSCR_EL1_PCT),
	SWITCH(jitter, 16, pmsirr, PMSIRR_EL1_RND),
	TYPE_FILTER(branch_filter, 32, PMSFCR_EL1_B, PMSIDR_EL1_FT),
	TYPE_FILTER(load_filter, 33, PMSFCR_EL1_LD, PMSIDR_EL1_FT),
	TYPE_FILTER(store_filter, 34, PMSFCR_EL1_ST, PMSIDR_EL1_FT),
	OPTION(discard, 0, BIT_ULL(35), pmblimitr,
	       PMBLIMITR_EL1_FM_DISCARD << PMBLIMITR_EL1_FM_SHIFT, SPE_HAS_DISCARD, 0),
	TYPE_FILTER(branch_filter_mask, 36, SPE_FILTER_B_MASK, SPE_HAS_EFT),
	TYPE_FILTER(load_filter_mask, 37, SPE_FILTER_LD_MASK, SPE_HAS_EFT),
	TYPE_FILTER(store_filter_mask, 38, SPE_FILTER_ST_MASK, SPE_HAS_EFT),
	TYPE_FILTER(simd_filter, 39, SPE_FILTER_SIMD, SPE_HAS_EFT),
	TYPE_FILTER(simd_filter_mask, 40, SPE_FILTER_SIMD_MASK, SPE_HAS_EFT),
	TYPE_FILTER(float_filter, 41, SPE_FILTER_FP, SPE_HAS_EFT),
	TYPE_FILTER(float_filter_mask, 42, SPE_FILTER_FP_MASK, SPE_HAS_EFT),
	OPTION(event_filter, 1, U64_MAX, pmsevfr, U64_MAX, PMSIDR_EL1_FE, PMSFCR_EL1_FE),
	OPTION(min_latency, 2, GENMASK_ULL(11, 0), pmslatfr, PMSLATFR_EL1_MINLAT, PMSIDR_EL1_FL,
	       PMSFCR_EL1_FL),
	OPTION(inv_event_filter, 3, U64_MAX, pmsnevfr, U64_MAX, PMSIDR_EL1_FnE, PMSFCR_EL1_FnE),
	OPTION(inv_data_src_filter, 4, U64_MAX, barred_sources, U64_MAX, SPE_HAS_FDS,
	       SPE_FILTER_SOURCES),
	NULL,
};

static const struct option *tw_spe_to_option(const struct attribute *attr)
{
	return container_of_const(attr, struct option, attr.attr);
}

static u64 tw_spe_value_of(const struct option *option, const struct perf_event_attr *attr)
{
	return (tw_spe_config_word(attr, option->word) & option->mask) >> __ffs64(option->mask);
}

static umode_t tw_spe_format_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	u64 listed = dev_to_spe_pmu(kobj_to_dev(kobj))->model.features | ALWAYS_LISTED;
	unsigned int word = tw_spe_to_option(attr)->word;

	if ((word == 3 && !TW_HAVE_CONFIG3) || (word == 4 && !TW_HAVE_CONFIG4))
		return 0;
	return tw_spe_to_option(attr)->needs & ~listed ? 0 : attr->mode;
}

const struct attribute_group tw_spe_format_group = {
	.name = "format",
	.attrs = options,
	.is_visible = tw_spe_format_mode,
};

static __printf(3, 4) int tw_spe_refuse(struct spe_refusal *refusal, int error, const char *format,
					...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(refusal->why, sizeof(refusal->why), format, args);
	va_end(args);
	return error;
}

static int tw_spe_check_options(const struct perf_event_attr *attr, const struct spe_model *model,
				struct spe_refusal *refusal)
{
	u64 known[CONFIG_WORDS] = {};

	for (struct attribute **entry = options; *entry; entry++) {
		const struct option *option = tw_spe_to_option(*entry);
		bool names_events = option->filter & (PMSFCR_EL1_FE | PMSFCR_EL1_FnE);
		u64 value = tw_spe_value_of(option, attr);

		known[option->word] |= option->mask;
		if (value && (option->needs & ~model->features))
			return tw_spe_refuse(refusal, -EOPNOTSUPP, "the CPU lacks %s; leave it out",
					     (*entry)->name);
		if (names_events && (value & ~model->ids.events))
			return tw_spe_refuse(refusal, -EOPNOTSUPP,
					     "the CPU lacks bits %#llx of %s; choose among %#llx",
					     value & ~model->ids.events, (*entry)->name,
					     model->ids.events);
	}
	for (unsigned int word = 0; word < CONFIG_WORDS; word++)
		if (tw_spe_config_word(attr, word) & ~known[word])
			return tw_spe_refuse(
				refusal, -EINVAL,
				"bits %#llx of %s mean nothing; see the PMU's format folder",
				tw_spe_config_word(attr, word) & ~known[word], word_names[word]);
	return 0;
}

int tw_spe_check_attr(const struct perf_event_attr *attr, const struct spe_model *model,
		      struct spe_refusal *refusal)
{
	if (attr->freq)
		return tw_spe_refuse(
			refusal, -EINVAL,
			"SPE has no frequency mode; give a period with -c in place of -F");
	if (attr->exclude_idle)
		return tw_spe_refuse(refusal, -EOPNOTSUPP,
				     "the idle task cannot be excluded; leave out the I modifier");
	if (attr->exclude_host)
		return tw_spe_refuse(refusal, -EOPNOTSUPP,
				     "guests cannot be profiled; leave out the G modifier");
	if (attr->exclude_user && attr->exclude_kernel)
		return tw_spe_refuse(
			refusal, -EOPNOTSUPP,
			"it excludes both user space and the kernel; use the u or k modifier");
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return tw_spe_refuse(refusal, -EOPNOTSUPP,
				     "SPE keeps no branch stack; leave out -b");
	if (attr->config1 & perf_attr_config3(attr))
		return tw_spe_refuse(
			refusal, -EINVAL,
			"event_filter and inv_event_filter share bits %#llx, so nothing can pass",
			attr->config1 & perf_attr_config3(attr));
	return tw_spe_check_options(attr, model, refusal);
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_check_attr);

/*
 * Under VHE the name PMSCR_EL1 reaches PMSCR_EL2, whose switches for the host's two levels lie in
 * the same bits. Without it EL2 is never profiled, since the buffer belongs to EL1.
 */
void tw_spe_attr_to_regs(const struct perf_event_attr *attr, bool context, struct spe_regs *regs)
{
	u64 period = clamp_t(u64, attr->sample_period, SPE_MIN_PERIOD, SPE_MAX_PERIOD);

	*regs = (struct spe_regs){
		.pmscr = (attr->exclude_user ? 0 : PMSCR_EL1_E0SPE) |
			 (attr->exclude_kernel ? 0 : PMSCR_EL1_E1SPE) |
			 (context ? PMSCR_EL1_CX : 0),
		.pmsirr = period & PMSIRR_EL1_INTERVAL_MASK,
	};
	for (struct attribute **entry = options; *entry; entry++) {
		const struct option *option = tw_spe_to_option(*entry);
		u64 *reg = (void *)regs + option->reg;
		u64 value = tw_spe_value_of(option, attr);

		if (value) {
			*reg |= value << __ffs64(option->field);
			regs->pmsfcr |= option->filter;
		}
	}
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_attr_to_regs);
