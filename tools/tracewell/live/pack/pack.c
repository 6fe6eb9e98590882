// SPDX-License-Identifier: GPL-2.0
/* tracewell pack: makes a perf.data of a capture through sysfs, of a crash, or of bare trace. */
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/scan.h"
#include "cli/output.h"
#include "etm/job.h"
#include "file/input.h"
#include "live/live.h"
#include "live/pack/bare.h"
#include "live/pack/capture.h"
#include "live/pack/crash.h"
#include "live/pack/folder.h"
#include "live/pack/maps.h"
#include "live/pack/writer.h"
#include "live/sysfs.h"

/* Maps need a process, which a reader of bare trace ignores. */
#define BARE_PID 1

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
static void pack_find_threads(const struct capture *capture, const struct capture_buffer *buffer,
			      const struct image *program, struct hash *tids)
{
	const struct span trace = buffer->trace;
	const struct fragment fragment = { trace.data, trace.size, .cpu = buffer->cpu,
					   .raw = buffer->raw };
	struct job job = { &fragment, fragment.data, .size = fragment.size };
	struct thread_search thread_search = { program, tids };
	struct job_reader reader = { .context = &thread_search, .packet = thread_search_on_packet };

	vec_for_each(unit, &capture->metadata.units)
		job.ids |= id_bit(buffer->raw ? RAW_ID : unit->trace_id);
	reader.ids = job_parsable_ids(&capture->metadata, &job);
	job_read_packets(&capture->metadata, &job, &reader);
}

static const struct option_row options[] = {
	{ "input", "DUMP", 'i',
	  "a copy of SINK's last capture; with no SINK, bare trace or a snapshot folder" },
	{ "output", "FILE", 'o',
	  "the recording (default: perf.data; an older one becomes FILE.old)" },
	{ "crash", NULL, 'c',
	  "what the kernel's flight recorder holds of a panic, an oops or a reset" },
	{ "program", "FILE", 'p', "a program at a fixed address, which ran and has exited" },
	{ "registers", "LIST", 'r',
	  "of a source of bare trace, as TRCIDR0=0x28000ea1,...; it may repeat" },
	{ "raw", NULL, 'R', "the bare trace has no formatter frames, as a TRBE's" },
	{ "wrapped-at", "OFFSET", 'w', "where its oldest byte lies, if the buffer wrapped" },
	HELP_OPTION,
	{},
};

struct request {
	const char *sink, *dump, *folder, *output;
	DECLARE_VEC(const char *) programs;
	DECLARE_VEC(struct unit_registers) units;
	bool crash, raw, wrapped;
	u64 oldest;
	bool has_all_of_crash;
};

/* Sources mostly differ in their trace IDs alone, so each starts from the one before. */
static bool pack_take_unit(struct request *request, const char *text)
{
	struct unit_registers unit = {};

	if (request->units.len)
		unit = request->units.at[request->units.len - 1];
	*vec_push(&request->units) = unit;
	return bare_parse_registers(&request->units.at[request->units.len - 1], text);
}

static bool pack_take(void *shared, int key, const char *text)
{
	struct request *request = shared;
	const char *rest = text;

	switch (key) {
	case 'c':
		request->crash = true;
		return true;
	case 'i':
		request->dump = text;
		return true;
	case 'o':
		request->output = text;
		return true;
	case 'r':
		return pack_take_unit(request, text);
	case 'R':
		request->raw = true;
		return true;
	case 'w':
		request->wrapped = true;
		return (scan_number(&rest, UINT64_MAX, &request->oldest) &&
			scan_char(&rest, '\0')) ||
		       complain("--wrapped-at takes a number of bytes, not '%s'", text);
	default:
		*vec_push(&request->programs) = text;
		return true;
	}
}

/* The folder, if @path is one or is its index. */
static const char *snapshot_folder(const char *path)
{
	struct stat status;

	if (!strcmp(lbasename(path), SNAPSHOT_INDEX))
		return dirname(xstrdup(path));
	return !stat(path, &status) && S_ISDIR(status.st_mode) ? path : NULL;
}

static bool pack_parse(struct request *request, int argc, char **argv)
{
	usage_parse(&(struct usage){ options, "i:o:h", "[SINK] ", pack_take }, request, argc, argv);
	if (request->crash && (argc > optind || request->dump))
		return complain("--crash reads the flight recorder, and takes no sink and no -i");
	if (!request->crash && (argc > optind + 1 || (argc == optind && !request->dump)))
		return complain("name one sink, such as tmc_etr0, or bare trace with -i");
	if (!strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		return complain("a recording is not for a terminal");
	/* Its path in /dev or /sys will do too. */
	if (argc > optind)
		request->sink = lbasename(argv[optind]);
	else if (request->dump)
		request->folder = snapshot_folder(request->dump);
	if ((request->sink || request->crash) && request->programs.len > 1)
		return complain("--program takes one program");
	if (request->sink || request->folder || request->crash)
		return (!request->units.len && !request->raw && !request->wrapped) ||
		       complain(
			       "%s describes its own trace, and takes no --registers, --raw or --wrapped-at",
			       request->sink	       ?:
				       request->folder ?:
							 "a crash");
	return request->units.len ||
	       complain("name the sink that captured %s, or give its source's --registers",
			request->dump);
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
		       const struct image *program, bool all_exited)
{
	struct hash tids = {};
	bool found = false;
	u64 *tid;

	vec_for_each(buffer, &capture->buffers)
		pack_find_threads(capture, buffer, program, &tids);
	hash_for_each(tid, &tids) {
		if (*tid <= INT32_MAX && (all_exited || (kill((pid_t)*tid, 0) && errno == ESRCH))) {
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

static bool pack_from_sink(const struct request *request, struct capture *capture,
			   struct text *records)
{
	struct image *program = request->programs.len ? open_program(*request->programs.at) : NULL;
	bool ok = (program || !request->programs.len) &&
		  capture_read(capture, request->sink, request->dump);

	if (ok && !capture->buffers.at->whole)
		complain("%s lost trace, which is marked as a hole; %s", request->sink,
			 "narrow levels or address_range, or raise an ETR's buffer_size");
	if (ok) {
		pack_map_kernel(records);
		pack_map_processes(records);
	}
	if (ok && program)
		map_exited(records, capture, program, false);
	if (program)
		image_close(program);
	return ok;
}

static bool pack_from_crash(struct request *request, struct capture *capture, struct text *records)
{
	struct image *program = request->programs.len ? open_program(*request->programs.at) : NULL;
	bool ok = (program || !request->programs.len) &&
		  crash_read(capture, records, &request->has_all_of_crash);

	if (ok && program)
		map_exited(records, capture, program, true);
	if (program)
		image_close(program);
	return ok;
}

/* The next crash may come at any time, so this one is given up only once its file is synced. */
static bool pack_finish_crash(const struct request *request)
{
	struct stat status;

	if (request->has_all_of_crash && !fstat(STDOUT_FILENO, &status) &&
	    S_ISREG(status.st_mode) && !syncfs(STDOUT_FILENO))
		return crash_dismiss();
	complain("the recorder keeps the crash until you write dismiss to " RECORDER_FILES
		 "/crash");
	return true;
}

static bool read_bare_dump(const struct request *request, struct capture *capture)
{
	struct span trace;
	bool ok = input_map(request->dump, &trace) &&
		  bare_add_buffer(capture, request->dump, trace, request->raw,
				  request->wrapped ? &request->oldest : NULL);

	vec_for_each(unit, &request->units)
		ok = ok && bare_add_unit(capture, "--registers", unit);
	return ok;
}

/* Bare trace has one address space, so nothing would tell which of two programs ran there. */
static bool map_bare_programs(const struct request *request, struct text *records)
{
	DECLARE_VEC(struct image *) programs = {};
	bool ok = true;

	vec_for_each(name, &request->programs) {
		struct image *program = ok ? open_program(*name) : NULL;

		ok = program;
		if (!ok)
			break;
		vec_for_each(other, &programs)
			vec_for_each(code, &program->segments)
				vec_for_each(theirs, &(*other)->segments)
					if (ok && code->address < theirs->address + theirs->size &&
					    theirs->address < code->address + code->size)
						ok = complain(
							"%s and %s have code at the same addresses",
							(*other)->path, program->path);
		pack_map_code(records, BARE_PID, program);
		*vec_push(&programs) = program;
	}
	vec_for_each(program, &programs)
		image_close(*program);
	free(programs.at);
	return ok;
}

static bool pack_from_bare(const struct request *request, struct capture *capture,
			   struct text *records)
{
	if (!(request->folder ? folder_read(capture, request->folder) :
				read_bare_dump(request, capture)) ||
	    !bare_finish(capture) || !map_bare_programs(request, records))
		return false;
	if (!capture->dumps.len && !request->programs.len)
		complain("no code is known, so none of the trace will decode; add --program");
	return true;
}

int cmd_pack(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct request request = { .output = "perf.data" };
	static struct capture capture;
	struct text records = {};
	bool ok;

	if (!pack_parse(&request, argc, argv))
		usage_refuse(argv[0]);
	/* The file gives away every address of the machine, so it is its owner's alone. */
	if ((request.sink && !bus_check()) ||
	    !output_open(request.output, request.dump ?: "/dev", 0600))
		return STATUS_UNUSABLE;
	ok = request.crash ? pack_from_crash(&request, &capture, &records) :
	     request.sink  ? pack_from_sink(&request, &capture, &records) :
			     pack_from_bare(&request, &capture, &records);
	if (ok)
		writer_write(stdout, &capture, &records);
	free(records.data);
	ok = ok && !fflush(stdout) && !ferror(stdout) && keep_old(request.output);
	ok = output_close(ok) && ok && (!request.crash || pack_finish_crash(&request));
	return ok ? STATUS_DONE : STATUS_UNUSABLE;
}
