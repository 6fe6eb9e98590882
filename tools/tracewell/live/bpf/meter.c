// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "meter.h"
#include "object.h"

/* The kernel's counts only grow. Clearing them would lose concurrent additions. */
struct reading {
	struct meter_key key;
	struct meter_counts counts;
};

struct meter {
	struct bpf_object *object;
	DECLARE_VEC(struct bpf_link *) links;
	int map;
	struct hash readings;
};

/* libbpf's warnings are shown only if we have no better advice. */
static struct text warnings;

static int keep_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	char *line = level == LIBBPF_WARN ? xvasprintf(format, args) : NULL;

	if (line)
		text_add(&warnings, line, strlen(line));
	free(line);
	return 0;
}

static const char *meter_remedy(int error)
{
	if (access("/proc/sys/kernel/unprivileged_bpf_disabled", F_OK))
		return "this kernel has no BPF; use one with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS";
	switch (error) {
	case EPERM:
		return "no right to use BPF; run as root, or with CAP_BPF and CAP_PERFMON";
	case ESRCH:
		return "this kernel has no BTF; use one with CONFIG_DEBUG_INFO_BTF";
	case ENOENT:
		return "the driver has no tracepoints; build it for a kernel with CONFIG_TRACEPOINTS";
	default:
		fprintf(stderr, "%.*s", (int)warnings.len, warnings.data ?: "");
		return strerror(error);
	}
}

/* Fails with errno. */
static bool meter_start(struct meter *meter)
{
	const struct reading others = { { .pid = METER_OTHERS }, { .process = "(others)" } };
	struct bpf_program *program;

	meter->object = bpf_object__open_mem(meter_object, meter_object_end - meter_object, NULL);
	if (!meter->object || bpf_object__load(meter->object))
		return false;
	meter->map = bpf_object__find_map_fd_by_name(meter->object, "counts");
	if (bpf_map_update_elem(meter->map, &others.key, &others.counts, BPF_ANY))
		return false;
	bpf_object__for_each_program(program, meter->object) {
		struct bpf_link *link = bpf_program__attach(program);

		if (!link)
			return false;
		*vec_push(&meter->links) = link;
	}
	return true;
}

struct meter *meter_open(void)
{
	struct meter *meter = XCNEW(struct meter);

	libbpf_set_print(keep_warning);
	if (meter_start(meter))
		return meter;
	complain("cannot watch: %s", meter_remedy(errno));
	meter_close(meter);
	return NULL;
}

static bool has_ended(const struct meter_key *key)
{
	return key->pid > 0 && kill((pid_t)key->pid, 0) && errno == ESRCH;
}

/* Returns whether any count grew. */
static bool meter_subtract(struct meter_counts *counts, const struct reading *before)
{
	bool grew = false;

	for (int i = 0; i < NR_METER_COUNTS; i++) {
		counts->of[i] -= before ? before->counts.of[i] : 0;
		grew |= !!counts->of[i];
	}
	return grew;
}

void meter_read(struct meter *meter, meter_visit_t visit, void *context)
{
	struct hash before = meter->readings;
	DECLARE_VEC(struct meter_key) keys = {};
	struct meter_key next;

	for (void *at = NULL; !bpf_map_get_next_key(meter->map, at, &next); at = &next)
		*vec_push(&keys) = next;

	meter->readings = (struct hash){};
	vec_for_each(key, &keys) {
		struct meter_counts total, increase;
		struct reading *reading;

		if (bpf_map_lookup_elem(meter->map, key, &total))
			continue;
		increase = total;
		if (meter_subtract(&increase, hash_find(&before, key, sizeof(*key))))
			visit(context, key, &increase);
		else if (has_ended(key) && !bpf_map_delete_elem(meter->map, key))
			continue;
		reading = hash_add(&meter->readings, key, sizeof(*key), sizeof(*reading));
		reading->counts = total;
	}
	hash_free(&before);
	free(keys.at);
}

void meter_close(struct meter *meter)
{
	vec_for_each(link, &meter->links)
		bpf_link__destroy(*link);
	bpf_object__close(meter->object);
	hash_free(&meter->readings);
	free(meter->links.at);
	free(meter);
}
