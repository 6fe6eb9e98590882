/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The contract between the CoreSight framework and the drivers of sources, links, sinks and helpers.
 *
 * Unless it says otherwise, an operation runs with interrupts off, perhaps inside the scheduler, and
 * never beside another operation on the same device. It waits for hardware only with tw_wait(). The
 * operations of a link, sink or helper run on a CPU whose trace can reach the device, since it may
 * have power only while such a CPU is awake.
 */
#ifndef _LINUX_TRACEWELL_CORESIGHT_H
#define _LINUX_TRACEWELL_CORESIGHT_H

#include <linux/bits.h>
#include <linux/device.h>
#include <linux/tracewell/io.h>
#include <linux/tracewell/log.h>
#include <uapi/linux/tracewell/coresight.h>
#include <uapi/linux/tracewell/crash.h>

#define TW_MAX_FILTERS 8
#define TW_FRAME_SIZE  16

/* Only the timestamps that come with sync points and exceptions. */
#define TW_SYNC_TIMESTAMPS 15

struct tw_device;

enum tw_filter_kind {
	TW_FILTER_RANGE,
	TW_FILTER_START,
	TW_FILTER_STOP,
};

struct tw_filter {
	enum tw_filter_kind kind;
	u64 first;
	u64 last; /* of a range, inclusive */
};

struct tw_levels {
	bool user;
	bool kernel;
};

static inline bool tw_any_level(struct tw_levels levels)
{
	return levels.user || levels.kernel;
}

/**
 * struct tw_config - what a source is asked to trace
 * @options: a mask of TW_BIT_* bits
 * @cc_threshold: the fewest cycles worth a packet, or 0 for the default
 * @timestamp_interval: N for a timestamp each 2^(N - 1) cycles, %TW_SYNC_TIMESTAMPS, or 0 for the default
 * @burst_cycles: trace only for this many cycles at a time, unless it is 0
 * @burst_period: then pause for this many times as long
 * @sink_size: of a sink with its own memory, which must hold several sync points; else 0
 * @host: what to trace of the host
 * @guest: what to trace of guests; nothing unless the kernel runs at EL2
 * @in_guest: KVM is about to run a guest, for a source that needs to be told
 * @started: the state of the start and stop filters, which outlives a context switch
 * @burst_phase: the source's record of how near the next burst is, which also outlives a switch
 * @nr_filters: entries in @filters
 * @filters: either ranges, or start and stop addresses
 */
struct tw_config {
	u32 options;
	u16 cc_threshold;
	u16 timestamp_interval;
	u16 burst_cycles;
	u16 burst_period;
	u32 sink_size;
	struct tw_levels host;
	struct tw_levels guest;
	bool in_guest;
	bool started;
	u32 burst_phase;
	unsigned int nr_filters;
	struct tw_filter filters[TW_MAX_FILTERS];
};

/* The size of the part that is in use, which is copied and compared at each context switch. */
static inline size_t tw_config_size(const struct tw_config *config)
{
	return offsetof(struct tw_config, filters) + config->nr_filters * sizeof(*config->filters);
}

/**
 * struct tw_buffer - memory that a sink fills: its own, or a window on its client's AUX buffer
 * @data: the memory, unless the sink reaches a window by DMA
 * @size: its size
 * @is_window: the sink did not allocate it
 * @is_persistent: the window must outlast a reset. The sink writes it in a circle, past any cache,
 *	and raises no interrupt. A virtual one is followed by a view of its own first page.
 * @address: where DMA reaches a window
 * @scratch: with %TW_SINK_VIRTUAL_WINDOW, a page below @data that holds nothing
 * @watermark: the fill level at which the buffer should be emptied
 * @start: where the oldest trace lies, once the sink has stopped
 * @length: how many bytes follow from there, in a circle
 * @wrapped: older trace was overwritten
 * @filled: newer trace was dropped
 * @in_use: for the framework: the buffer is being filled or emptied
 * @kept: for the framework: it is in use, and may stay so for long
 * @sequence: for the framework: how often the sink had started when it began on this buffer
 */
struct tw_buffer {
	void *data;
	size_t size;
	bool is_window;
	bool is_persistent;
	dma_addr_t address;
	void *scratch;
	size_t watermark;
	size_t start;
	size_t length;
	bool wrapped;
	bool filled;
	bool in_use;
	bool kept;
	u64 sequence;
};

/**
 * struct tw_source_ops - a CPU's trace unit
 * @check: returns why @config cannot be traced, with the remedy, or NULL. Runs at any time.
 * @needs_guest_restart: whether the unit cannot tell a guest from the host, and so must be restarted
 *	with @config->in_guest around each run of a guest. Runs at any time.
 * @enable: starts tracing, from a sync point. Runs on the source's CPU, perhaps in an NMI.
 * @disable: returns once all trace has left the source, and updates the state in @config. Runs on
 *	the source's CPU, perhaps in an NMI.
 * @release: gives up the hardware, which the driver may keep between runs. May sleep.
 * @identify: optional; tells what a decoder must know, for the flight recorder. Runs at any time.
 */
struct tw_source_ops {
	const char *(*check)(void *priv, const struct tw_config *config);
	bool (*needs_guest_restart)(void *priv, const struct tw_config *config);
	int (*enable)(void *priv, const struct tw_config *config, u8 trace_id);
	int (*disable)(void *priv, struct tw_config *config);
	void (*release)(void *priv);
	void (*identify)(void *priv, struct tw_source_id *id);
};

/**
 * struct tw_link_ops - a link that can be programmed; the framework unlocks and claims it
 * @route: opens exactly these ports. Both masks are 0 when the last user leaves.
 */
struct tw_link_ops {
	int (*route)(void *priv, u32 inputs, u32 outputs);
};

/**
 * struct tw_sink_ops - a sink; the framework unlocks and claims it
 * @alloc: returns a zeroed buffer of at most @size bytes, or of the sink's own size. May sleep.
 *	@level is asked only of a buffer that is @polled. A sink without @alloc only takes windows.
 * @free: undoes @alloc. May sleep.
 * @start: starts collecting into an empty @buffer
 * @level: how many bytes @buffer holds so far. A sink without this calls tw_sink_interrupt()
 *	when it has reached @buffer->watermark.
 * @flush: collects what the open links still hold, and goes on. A per-CPU sink needs none.
 * @stop: flushes, stops, and describes the trace in @buffer. On failure that may be none.
 * @has_stopped: for a sink that writes to memory: whether it can write no more, after @stop has
 *	failed. Until then the framework keeps the memory and the path, and asks from time to time.
 * @reset: optional; ends a run that firmware or another kernel began, before a helper is enabled
 * @save: for a sink that may lose power with its CPUs: stops it and keeps its trace, when the last
 *	of them is about to sleep. Unless @restore follows, @buffer is then as after @stop.
 * @restore: lets it add to @buffer again
 */
struct tw_sink_ops {
	struct tw_buffer *(*alloc)(void *priv, size_t size, bool polled);
	void (*free)(void *priv, struct tw_buffer *buffer);
	int (*start)(void *priv, struct tw_buffer *buffer);
	size_t (*level)(void *priv, const struct tw_buffer *buffer);
	int (*flush)(void *priv);
	int (*stop)(void *priv, struct tw_buffer *buffer);
	bool (*has_stopped)(void *priv);
	int (*reset)(void *priv);
	int (*save)(void *priv, struct tw_buffer *buffer);
	int (*restore)(void *priv, struct tw_buffer *buffer);
};

/**
 * struct tw_helper_ops - a device that a sink needs; the framework unlocks and claims it
 * @enable: runs before the sink first starts, and again after a loss of power. Only claim tags show
 *	such a loss, so without registers in its component this runs at each start.
 * @disable: runs when the sink's last path has gone
 *
 * A helper carries no trace. Firmware connects it to the first output of its sink.
 */
struct tw_helper_ops {
	int (*enable)(void *priv);
	int (*disable)(void *priv);
};

/**
 * enum tw_sink_rank - how good a sink is. A CPU's default is the nearest of the highest rank.
 * @TW_SINK_SRAM: it has a small memory of its own
 * @TW_SINK_MEMORY: it writes to system memory
 * @TW_SINK_CPU: so does this, and no other CPU competes for it
 */
enum tw_sink_rank {
	TW_SINK_SRAM = 1,
	TW_SINK_MEMORY,
	TW_SINK_CPU,
};

/**
 * enum tw_sink_cap - what a sink can do
 * @TW_SINK_PER_CPU: it takes the trace of one CPU's source, with no links, and only that CPU can
 *	reach its registers and take its interrupt. Any other sink is shared.
 * @TW_SINK_RAW: it stores trace as it comes, without frames or trace IDs
 * @TW_SINK_DMA_WINDOW: it can write to a contiguous window, mapped for DMA by the probed device
 * @TW_SINK_VIRTUAL_WINDOW: it writes to a window through the kernel's page tables
 * @TW_SINK_STOPPED_BY_KVM: KVM itself keeps a guest's trace out of it, where the source cannot
 * @TW_SINK_STOPS_WHEN_FULL: it has a ring of a fixed size, and never overwrites trace that is unread
 */
enum tw_sink_cap {
	TW_SINK_PER_CPU = BIT(0),
	TW_SINK_RAW = BIT(1),
	TW_SINK_DMA_WINDOW = BIT(2),
	TW_SINK_VIRTUAL_WINDOW = BIT(3),
	TW_SINK_STOPPED_BY_KVM = BIT(4),
	TW_SINK_STOPS_WHEN_FULL = BIT(5),
};

/**
 * struct tw_component - a device as its driver describes it
 * @prefix: its name, before a number that the framework adds
 * @priv: the first argument of every operation
 * @io: the registers of a link, sink or helper that has a lock and claim tags, or NULL
 * @forget: optional; tells the driver that those may have lost what it wrote to them
 * @source: set for a source
 * @cpu: the CPU of a source, or of a per-CPU sink
 * @link: set for a programmable link. A component with no operations at all is a static link.
 * @nr_inputs: the input ports of a programmable link
 * @nr_outputs: its output ports
 * @inputs_stay_open: it has one output, and no input closes alone. Its mask has one bit for all.
 * @stop_port: set for a trace port, which nothing here records from: makes it drop its trace
 * @helper: set for a helper
 * @sink: set for a sink, which may be a link too
 * @rank: how good a sink it is
 * @caps: a mask of &enum tw_sink_cap
 * @sram_size: of a sink with its own memory
 * @alignment: of a window's start
 * @granule: the alignment of a virtual window's end, which is a page at most
 * @overshoot: how far the sink may write beyond a virtual window's end
 * @handle: for a sink with an interrupt: where the framework keeps the argument of
 *	tw_sink_interrupt() up to date
 * @groups: the driver's own sysfs files, where dev_get_drvdata() gives @priv
 */
struct tw_component {
	const char *prefix;
	void *priv;
	const struct tw_io *io;
	void (*forget)(void *priv);
	const struct tw_source_ops *source;
	unsigned int cpu;
	const struct tw_link_ops *link;
	unsigned int nr_inputs;
	unsigned int nr_outputs;
	bool inputs_stay_open;
	int (*stop_port)(void *priv);
	const struct tw_helper_ops *helper;
	const struct tw_sink_ops *sink;
	enum tw_sink_rank rank;
	unsigned int caps;
	size_t sram_size;
	size_t alignment;
	size_t granule;
	size_t overshoot;
	struct tw_device **handle;
	const struct attribute_group **groups;
};

/* Completes the component on its CPU. Returns why it cannot be used, or NULL. */
typedef const char *(*tw_describe_t)(struct tw_component *component);

/**
 * tw_register() - put a component on the coresight bus until its driver lets go
 * @parent: the device being probed, whose firmware node has the connections
 * @component: copied
 *
 * Return: 0 or an error, which has been logged.
 */
int tw_register(struct device *parent, const struct tw_component *component);

/**
 * tw_register_on_cpu() - like tw_register(), for a component that belongs to a CPU
 * @parent: the device being probed
 * @component: copied; has its CPU, its operations and their data
 * @describe: completes the copy, once its CPU is online, and returns why it is unusable or NULL
 *
 * Return: 0, also where @describe finds the component unusable, which is logged; or an error.
 */
int tw_register_on_cpu(struct device *parent, const struct tw_component *component,
		       tw_describe_t describe);

/**
 * tw_sink_interrupt() - have a sink emptied that has reached its watermark, or has stopped
 * @handle: as in its component
 *
 * The caller has interrupts off. A per-CPU sink has been stopped and started again by the time that
 * this returns. A shared sink is stopped a little later, once all its CPUs have paused, so its driver
 * silences the interrupt until the next start.
 *
 * Return: false if the sink is not running, or nobody empties it while it runs.
 */
bool tw_sink_interrupt(struct tw_device **handle);

/**
 * tw_firmware_cpu() - find the CPU that a source belongs to
 * @dev: the device being probed
 *
 * Return: the CPU's number, or an error.
 */
int tw_firmware_cpu(struct device *dev);

#endif
