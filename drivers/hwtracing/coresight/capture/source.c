// SPDX-License-Identifier: GPL-2.0
/*
 * A source that traces its whole CPU until it is stopped, across deep idle and guests. Capture through
 * sysfs and the flight recorder both run theirs so.
 */
#include <asm/virt.h>
#include <linux/smp.h>
#include <linux/sysfs.h>

#include "../core/guest.h"
#include "source.h"

#define SEPARATORS " ,\t\r\n"

/* The run whose path is enabled on each CPU, or NULL. */
static DEFINE_PER_CPU(struct tw_source_run *, tw_run_on_cpu);

/* The arguments and the results of a call to a source's CPU. */
struct tw_run_call {
	struct tw_source_run *run;
	struct tw_conflict *conflict;
	struct tw_buffer *buffer;
	int err;
};

static bool tw_run_take_word(const char **text, const char *word)
{
	if (strcspn(*text, SEPARATORS) != strlen(word) || strncasecmp(*text, word, strlen(word)))
		return false;
	*text += strlen(word);
	return true;
}

bool tw_run_parse_levels(const char *text, struct tw_levels *host, bool *guests)
{
	*host = (struct tw_levels){};
	*guests = false;
	while (*(text += strspn(text, SEPARATORS))) {
		if (tw_run_take_word(&text, "user"))
			host->user = true;
		else if (tw_run_take_word(&text, "kernel"))
			host->kernel = true;
		else if (tw_run_take_word(&text, "guest"))
			*guests = true;
		else
			return false;
	}
	return tw_any_level(*host);
}

int tw_run_show_levels(char *page, struct tw_levels host, bool guests)
{
	return sysfs_emit(page, "%s%s%s\n", host.user ? "user" : "kernel",
			  host.user && host.kernel ? " kernel" : "", guests ? " guest" : "");
}

/* Nobody asks for options, so a run has those that help a decoder, where the source can. */
const char *tw_run_configure(struct tw_config *config, const struct tw_device *source, bool guests,
			     u32 more_options)
{
	const struct tw_component *component = &source->component;
	unsigned long wanted = more_options | BIT(TW_BIT_TIMESTAMP);
	unsigned int option;

	config->guest = guests ? config->host : (struct tw_levels){};
	if (tw_guest_drop_if_ambiguous(config) || (guests && !is_kernel_in_hyp_mode()))
		return "could not tell guests from the host; that needs a kernel at EL2 (VHE), and user only with kernel and no address_range";
	if (IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR))
		wanted |= BIT(is_kernel_in_hyp_mode() ? TW_BIT_CONTEXTID2 : TW_BIT_CONTEXTID1);
	config->options = 0;
	for_each_set_bit(option, &wanted, BITS_PER_TYPE(config->options)) {
		config->options |= BIT(option);
		if (component->source->check(component->priv, config))
			config->options &= ~BIT(option);
	}
	return component->source->check(component->priv, config);
}

struct tw_source_run *tw_run_here(void)
{
	return __this_cpu_read(tw_run_on_cpu);
}

static int tw_run_start_source(struct tw_source_run *run)
{
	int err;

	if (run->halted)
		return 0;
	run->config.in_guest = run->in_guest;
	err = tw_path_start_source(run->path, &run->config);
	run->tracing = !err;
	return err;
}

/* One that did not start again after deep idle has lost power, and must not be touched. */
static void tw_run_stop_source(struct tw_source_run *run)
{
	if (run->tracing)
		tw_path_stop_source(run->path, &run->config);
	run->tracing = false;
}

/* Stops the source for good, and takes no lock. Its path stays as it is. */
void tw_run_halt(struct tw_source_run *run)
{
	run->halted = true;
	tw_run_stop_source(run);
}

void tw_run_idle(bool entering)
{
	struct tw_source_run *run = tw_run_here();

	if (!run)
		return;
	if (entering) {
		tw_run_stop_source(run);
		tw_path_sleep(run->path);
		return;
	}
	tw_path_wake(run->path);
	if (tw_run_start_source(run))
		WRITE_ONCE(run->path->session->failed, true);
}

void tw_run_guest(bool entering)
{
	struct tw_source_run *run = tw_run_here();

	if (!run || run->in_guest == entering ||
	    !tw_path_needs_guest_restart(run->path, &run->config))
		return;
	run->in_guest = entering;
	tw_run_stop_source(run);
	if ((!entering || tw_guest_is_traced_near(&run->config)) && tw_run_start_source(run))
		WRITE_ONCE(run->path->session->failed, true);
}

struct tw_buffer *tw_run_stop_here(void)
{
	struct tw_source_run *run = tw_run_here();
	struct tw_buffer *buffer;

	if (!run)
		return NULL;
	__this_cpu_write(tw_run_on_cpu, NULL);
	tw_run_stop_source(run);
	raw_spin_lock(&tw_path_sink(run->path)->run_lock);
	buffer = tw_path_disable(run->path);
	raw_spin_unlock(&tw_path_sink(run->path)->run_lock);
	return buffer;
}

static void tw_run_stop_call(void *arg)
{
	struct tw_run_call *call = arg;

	if (tw_run_here() == call->run)
		call->buffer = tw_run_stop_here();
}

struct tw_buffer *tw_run_stop(struct tw_source_run *run)
{
	struct tw_run_call call = { run };

	smp_call_function_single(tw_path_cpu(run->path), tw_run_stop_call, &call, true);
	return call.buffer;
}

static void tw_run_start_call(void *arg)
{
	struct tw_run_call *call = arg;
	struct tw_source_run *run = call->run;
	struct tw_buffer *buffer;

	if (run->halted)
		return;
	raw_spin_lock(&tw_path_sink(run->path)->run_lock);
	call->err = tw_path_enable(run->path, &(struct tw_target){ call->buffer }, call->conflict);
	raw_spin_unlock(&tw_path_sink(run->path)->run_lock);
	if (call->err)
		return;
	run->in_guest = false;
	__this_cpu_write(tw_run_on_cpu, run);
	call->err = tw_run_start_source(run);
	buffer = call->err ? tw_run_stop_here() : NULL;
	if (buffer)
		tw_buffer_emptied(buffer);
}

/* With no @window, the sink fills the session's own buffer. */
int tw_run_start(struct tw_source_run *run, struct tw_buffer *window, struct tw_conflict *conflict)
{
	struct tw_run_call call = { run, conflict, window };

	return smp_call_function_single(tw_path_cpu(run->path), tw_run_start_call, &call, true) ?:
		       call.err;
}
