// SPDX-License-Identifier: GPL-2.0
/* tracewell pack: makes a perf.data of what a sink captured through sysfs. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "cli/output.h"
#include "etm/job.h"
#include "live/live.h"
#include "live/pack/capture.h"
#include "live/pack/maps.h"
#include "live/pack/writer.h"
#include "live/sysfs.h"

struct thread_search {
	const struct image *program;
	struct hash *tids;
	u64 tid[NR_IDS]; /* the thread that runs on each trace ID; 0 until a context packet */
	bool in_user[NR_IDS];
};

static void thread_search_on_packet(void *context, u8 id, const struct packet *packet)
{
	struct thread_search *thread_search = context;

	if (packet->has_context) {
		thread_search->in_user[id] = packet->context.el == 0;
		/* A capture traces only the register that holds the thread. */
		if (packet->context.has_vmid)
			thread_search->tid[id] = packet->context.vmid;
		else if (packet->context.has_context_id)
			thread_search->tid[id] = packet->context.context_id;
	}
	if (!thread_search->tid[id] || !thread_search->in_user[id] ||
	    packet->type != PACKET_ADDRESS)
		return;
	vec_for_each(code, &thread_search->program->segments)
		if (packet->address - code->address < code->size)
			hash_add(thread_search->tids, &thread_search->tid[id], sizeof(u64),
				 sizeof(u64));
}

/* Adds to @tids, as a u64, each thread that ran at @program's addresses. */
static void pack_find_threads(const struct capture *capture, const struct image *program,
			      struct hash *tids)
{
	const struct span trace = capture->buffers.at->trace;
	const struct fragment fragment = { trace.data, trace.size, .cpu = UNKNOWN };
	struct job job = { &fragment, fragment.data, .size = fragment.size };
	struct thread_search thread_search = { program, tids };
	struct job_reader reader = { .context = &thread_search, .packet = thread_search_on_packet };

	vec_for_each(unit, &capture->metadata.units)
		job.ids |= id_bit(unit->trace_id);
	reader.ids = job_parsable_ids(&capture->metadata, &job);
	job_read_packets(&capture->metadata, &job, &reader);
}

static const struct option_row options[] = {
	{ "input", "DUMP", 'i', "a copy of the sink's last capture (default: read /dev/SINK)" },
	{ "output", "FILE", 'o',
	  "the recording (default: perf.data; an older one becomes FILE.old)" },
	{ "program", "FILE", 'p', "a program at a fixed address, which ran and has exited" },
	HELP_OPTION,
	{},
};

struct request {
	const char *sink, *dump, *output, *program;
};

static bool pack_take(void *shared, int key, const char *text)
{
	struct request *request = shared;

	if (key == 'i')
		request->dump = text;
	else if (key == 'o')
		request->output = text;
	else if (!request->program)
		request->program = text;
	else
		return complain("--program takes one program");
	return true;
}

static bool pack_parse(struct request *request, int argc, char **argv)
{
	usage_parse(&(struct usage){ options, "i:o:h", "SINK ", pack_take }, request, argc, argv);
	if (argc != optind + 1)
		return complain("name one sink, such as tmc_etr0");
	if (!strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		return complain("a recording is not for a terminal");
	/* Its path in /dev or /sys will do too. */
	request->sink = lbasename(argv[optind]);
	return true;
}

static struct image *open_program(const char *name)
{
	char *path = lrealpath(name);
	struct image *image = image_open(path);
	GElf_Ehdr header;

	free(path);
	if (access(name, R_OK))
		complain("cannot read %s: %s", name, strerror(errno));
	else if (!image || !image->is_arm || !image->segments.len)
		complain("%s is not an Arm program", name);
	else if (!gelf_getehdr(image->elf, &header) || header.e_type != ET_EXEC)
		complain("%s has no fixed address; pack while it runs, or link it with -no-pie",
			 name);
	else
		return image;
	if (image)
		image_close(image);
	return NULL;
}

/* Other programs may lie at the same addresses, so a thread that still runs keeps its own maps. */
static void map_exited(struct text *records, const struct capture *capture,
		       const struct image *program)
{
	struct hash tids = {};
	bool found = false;
	u64 *tid;

	pack_find_threads(capture, program, &tids);
	hash_for_each(tid, &tids) {
		if (*tid <= INT32_MAX && kill((pid_t)*tid, 0) && errno == ESRCH) {
			pack_map_program(records, (int)*tid, program);
			found = true;
		}
	}
	if (!found)
		complain("no thread that has exited is seen to run at the addresses of %s",
			 program->path);
	hash_free(&tids);
}

/* Renames an existing output to FILE.old, as perf record does. */
static bool keep_old(const char *path)
{
	char *target = lrealpath(path), *old = concat(target, ".old", NULL);
	struct stat status;
	bool ok = !strcmp(path, "-") || stat(target, &status) || !S_ISREG(status.st_mode) ||
		  !status.st_size || !rename(target, old) ||
		  complain("cannot rename %s to %s: %s", path, old, strerror(errno));

	free(old);
	free(target);
	return ok;
}

static bool pack_write(const struct request *request, const struct image *program)
{
	static struct capture capture;
	struct text records = {};

	if (!capture_read(&capture, request->sink, request->dump))
		return false;
	if (!capture.buffers.at->whole)
		complain("%s lost trace, which is marked as a hole; %s", request->sink,
			 "raise its buffer_size, or narrow levels or address_range");
	pack_map_kernel(&records);
	pack_map_processes(&records);
	if (program)
		map_exited(&records, &capture, program);
	writer_write(stdout, &capture, &records);
	free(records.data);
	return !fflush(stdout) && !ferror(stdout) && keep_old(request->output);
}

int cmd_pack(int argc, char **argv)
{
	struct request request = { .output = "perf.data" };
	struct image *program = NULL;
	bool ok;

	if (!pack_parse(&request, argc, argv))
		usage_refuse(argv[0]);
	ok = bus_check();
	if (ok && request.program) {
		program = open_program(request.program);
		ok = program;
	}
	/* The file gives away every address of the machine, so it is its owner's alone. */
	if (ok && output_open(request.output, request.dump ?: "/dev", 0600)) {
		ok = pack_write(&request, program);
		ok &= output_close(ok);
	} else {
		ok = false;
	}
	if (program)
		image_close(program);
	return ok ? STATUS_DONE : STATUS_UNUSABLE;
}
