// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "packet/frame.h"
#include "file/clocks.h"
#include "file/input.h"
#include "live/pack/capture.h"
#include "live/pack/unit.h"
#include "live/sysfs.h"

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
					     .config = unit_config_for(options),
					     .trace_id = id,
					     .sink = sink_id };
		capture->options &= options;
		if (!unit_read_registers(unit))
			return false;
	}
	return metadata->units.len ||
	       complain("%s has captured nothing; write 1 to its enable_sink, %s", sink,
			"and then to a source's enable_source");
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
	struct capture_buffer *buffer = vec_push(&capture->buffers);
	u64 whole = 0;
	bool ok;

	if (!ids)
		return complain("there is no sink '%s'; " ETM_PMU "/sinks lists them", sink);
	/*
	 * Open the device first: that stops a running capture, which the sysfs files then describe.
	 */
	ok = (dump ? input_map(dump, &buffer->trace) : read_device(&buffer->trace, sink)) &&
	     read_units(capture, sink, ids) && check_frames(buffer->trace, dump ?: sink) &&
	     bus_read_number(&whole, BUS_DEVICES "/%s/capture_whole", sink);
	fclose(ids);
	buffer->cpu = ok ? capture->metadata.units.at->cpu : UNKNOWN;
	buffer->whole = whole;
	buffer->stops_when_full = starts_with(sink, "ultra_smb");
	capture->metadata.clock = present_conversion();
	return ok;
}
