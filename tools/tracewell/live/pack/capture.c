// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/tracewell/coresight.h>
#include <sys/mman.h>
#include <unistd.h>

#include "packet/frame.h"
#include "file/input.h"
#include "live/pack/capture.h"
#include "live/sysfs.h"

#define DEVARCH_ETE	  0x5a13
#define TS_SOURCE_VIRTUAL 1

static u32 capture_trcconfigr(u64 options)
{
	return (options & BIT(TW_BIT_CONTEXTID1) ? TRCCONFIGR_CID : 0) |
	       (options & BIT(TW_BIT_CONTEXTID2) ? TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT : 0) |
	       (options & BIT(TW_BIT_TIMESTAMP) ? TRCCONFIGR_TS : 0);
}

static bool read_source(struct trace_unit *unit)
{
	u32 ts_source;
	const struct {
		const char *name;
		u32 *value;
	} files[] = {
		{ "trcidr/trcidr0", &unit->idr0 },     { "trcidr/trcidr1", &unit->idr1 },
		{ "trcidr/trcidr2", &unit->idr2 },     { "trcidr/trcidr8", &unit->idr8 },
		{ "mgmt/trcdevarch", &unit->devarch }, { "ts_source", &ts_source },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		u64 value;

		if (!bus_read_number(&value, ETM_PMU "/cpu%d/%s", unit->cpu, files[i].name))
			return false;
		*files[i].value = value;
	}
	unit->protocol = bits(unit->devarch, 15, 0) == DEVARCH_ETE ? PROTOCOL_ETE : PROTOCOL_ETMV4;
	unit->virtual_time = ts_source == TS_SOURCE_VIRTUAL;
	return true;
}

static bool read_units(struct capture *capture, const char *sink, FILE *ids)
{
	struct metadata *metadata = &capture->metadata;
	unsigned int id, cpu, options;
	u64 type, sink_id;

	if (!bus_read_number(&type, ETM_PMU "/type") ||
	    !bus_read_number(&sink_id, ETM_PMU "/sinks/%s", sink))
		return false;
	metadata->kind = TRACE_ETM;
	metadata->pmu_type = type;
	capture->options = UINT64_MAX;
	while (fscanf(ids, "%x %u %x", &id, &cpu, &options) == 3) {
		struct trace_unit *unit = vec_push(&metadata->units);

		*unit = (struct trace_unit){ .cpu = (int)cpu,
					     .config = capture_trcconfigr(options),
					     .trace_id = id,
					     .sink = sink_id };
		capture->options &= options;
		if (!read_source(unit))
			return false;
	}
	return metadata->units.len ||
	       complain("%s has captured nothing; write 1 to its enable_sink, %s", sink,
			"and then to a source's enable_source");
}

/* The kernel tells how its counter becomes perf's time in the first page of any event. */
static void read_clock(struct clock *clock)
{
	int fd = open_dummy_event(0, -1, false);
	const struct perf_event_mmap_page *page;
	u32 sequence;

	if (fd < 0)
		return;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return;
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		*clock = (struct clock){ page->time_shift,
					 page->cap_user_time_zero ? page->time_mult : 0,
					 page->time_zero, page->time_cycles,
					 page->cap_user_time_short ? page->time_mask : UINT64_MAX };
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	munmap((void *)page, getpagesize());
}

static bool read_device(struct span *trace, const char *sink)
{
	char *path = concat("/dev/", sink, NULL);
	int fd = open(path, O_RDONLY);
	bool ok = fd >= 0 && input_spool(fd, trace);

	if (fd < 0 && errno == EBUSY)
		complain("perf is recording into %s; end that first", sink);
	else if (fd < 0)
		complain("cannot open %s: %s", path, strerror(errno));
	else
		close(fd);
	free(path);
	return ok;
}

static bool check_frames(struct span trace, const char *name)
{
	if (!trace.size)
		return complain("%s holds no trace; check the sources' levels and address_range",
				name);
	if (span_starts_with(trace, "PERFILE2"))
		return complain("%s is a perf.data file already", name);
	return !(trace.size % FRAME_SIZE) ||
	       complain("%s is cut short, or no dump: it is not whole frames of %d bytes", name,
			FRAME_SIZE);
}

bool capture_read(struct capture *capture, const char *sink, const char *dump)
{
	FILE *ids = bus_open(sink, "capture_ids");
	u64 whole = 0;
	bool ok;

	if (!ids)
		return complain("there is no sink '%s'; " ETM_PMU "/sinks lists them", sink);
	/*
	 * Open the device first: that stops a running capture, which the sysfs files then describe.
	 */
	ok = (dump ? input_map(dump, &capture->trace) : read_device(&capture->trace, sink)) &&
	     read_units(capture, sink, ids) && check_frames(capture->trace, dump ?: sink) &&
	     bus_read_number(&whole, BUS_DEVICES "/%s/capture_whole", sink);
	fclose(ids);
	capture->whole = whole;
	read_clock(&capture->metadata.clock);
	return ok;
}
