// SPDX-License-Identifier: GPL-2.0
/* Capture through sysfs. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/sysfs-capture.h"

static const struct sink *sink;
static int cpu, neighbour;

static void two_cpus(void)
{
	cpu_set_t set;

	allow_two_cpus(cpu, neighbour);
	set = allowed_cpus();
	capture_into(sink);
	for_each_cpu(each, &set) {
		expect_eq(capture_loop_a(each), 0);
		expect_eq(read_number(source_file(each, "enable_source")), 1);
		expect_text(read_text(source_file(each, "users")),
			    text("%s 0x%02x sysfs\n", sink->name, claim_of(sink, each).id));
	}
	expect_eq(ids_held(sink), 2);
	expect_captured(&set);
	expect_nothing_claimed();
}

static void read_while_running(void)
{
	struct haul haul;

	pin(cpu);
	capture_into(sink);
	expect_eq(capture_loop_a(cpu), 0);
	for (unsigned long count = 20 * SHORT_LOOP; count >= SHORT_LOOP; count /= 20) {
		loop_a(count);
		capture_read(sink, &haul);
		expect_eq(captured_id(sink, cpu), claim_of(sink, cpu).id);
		expect(haul.carries[captured_id(sink, cpu)] && !haul.holes);
		/* Each read has only what came since the last. */
		expect_that(haul.bytes, >=, count);
		expect_that(haul.bytes, <, 20 * count);
	}
}

static struct haul capture(const char *levels, const char *range, unsigned long count)
{
	struct haul haul;

	pin(cpu);
	capture_into(sink);
	write_text(source_file(cpu, "levels"), levels);
	write_text(source_file(cpu, "address_range"), range);
	write_text(source_file(cpu, "enable_source"), "1");
	loop_a(count);
	capture_stop(cpu);
	capture_read(sink, &haul);
	return haul;
}

static void filters(void)
{
	const char *a = text("%p %p", loop_a, tick_a), *b = text("%p %p", loop_b, tick_b);
	const char *kernel = "0xff00000000000000 0xffffffffffffffff";
	const size_t count = 20 * SHORT_LOOP, little = SHORT_LOOP;

	expect_that(capture("user", "all", count).bytes, >=, count);
	expect_that(capture("user kernel", a, count).bytes, >=, count);
	expect_that(capture("user kernel", b, count).bytes, <, little);
	expect_that(capture("kernel", a, count).bytes, <, little);
	expect_that(capture("kernel", kernel, 1).bytes, >=, little);
	expect_that(capture("user", kernel, 1).bytes, <, little);
}

static void buffer_size(void)
{
	const char *a = text("%p %p", loop_a, tick_a);
	struct haul haul;

	capture_into(sink);
	/* Both ways, and past the size up to which a buffer is in one piece. */
	for (int i = 0; i < 2; i++) {
		write_text(sink_file(sink, "buffer_size"), "0x10000");
		haul = capture("user", a, LONG_LOOP);
		expect_eq(haul.bytes, 0x10000);
		expect(haul.holes);

		write_text(sink_file(sink, "buffer_size"), text("%lu", 8 * MIB));
		haul = capture("user", a, LONG_LOOP);
		expect_that(haul.bytes, >=, LONG_LOOP);
		expect(!haul.holes);
	}
}

static void expect_reads_back(const char *file, const char *typed, const char *shown)
{
	write_text(file, typed);
	expect_text(read_text(file), shown);
}

static void expect_invalid(const char *file, const char *typed)
{
	const char *before = read_text(file);

	expect_eq(try_write(file, typed), -EINVAL);
	expect_text(read_text(file), before);
}

static void values(void)
{
	const char *levels = source_file(cpu, "levels"), *range = source_file(cpu, "address_range");
	const char *size = sink_file(sink, "buffer_size");

	capture_into(sink);
	expect_reads_back(levels, "  KERNEL,User \r\n", "user kernel\n");
	expect_reads_back(range, " 0X1A00   010000\n", "0x1a00 0x2710\n");
	expect_reads_back(range, "All", "all\n");
	expect_reads_back(size, " 0131072 ", "0x20000\n");

	expect_invalid(levels, "hypervisor");
	expect_invalid(levels, "\n");
	expect_invalid(range, "0x2000 0x1000");
	expect_invalid(range, "0x1000");
	expect_invalid(range, "1 2 3");
	expect_invalid(size, "0");
	expect_invalid(size, "4097");
	expect_invalid(size, "0x10000000000");
	expect_invalid(source_file(cpu, "enable_source"), "on please");

	expect_eq(capture_loop_a(cpu), 0);
	expect_eq(try_write(levels, "user"), -EBUSY);
	expect_eq(try_write(range, "all"), -EBUSY);
	expect_eq(try_write(size, "0x10000"), -EBUSY);
}

static void no_sink(void)
{
	klog_watch();
	expect_eq(try_write(source_file(cpu, "enable_source"), "1"), -ENXIO);
	expect_log("sysfs capture refused", "enable_sink");
}

static void excludes_perf(void)
{
	capture_into(sink);
	expect_eq(capture_loop_a(cpu), 0);
	klog_watch();
	expect_eq(try_open(sink, ANY_THREAD, cpu), -EBUSY);
	expect_log("perf", text("etm%d is held by sysfs", cpu), "enable_source");
	expect_eq(try_open(sink, THIS_THREAD, neighbour), -EBUSY);
	expect_log("perf", "is held by sysfs");
	expect_eq(ids_held(sink), 1);

	capture_stop(cpu);
	expect_eq(try_open(sink, ANY_THREAD, cpu), 0);
}

static void excluded_by_perf(void)
{
	struct event event = prepare(sink, THIS_THREAD, cpu, SMALL_RING);
	const char *holder = text("held by the perf recording of %s", klog_name(getpid()));

	capture_into(sink);
	klog_watch();
	expect_eq(capture_loop_a(cpu), -EBUSY);
	expect_log(text("etm%d is", cpu), holder);
	expect_eq(capture_loop_a(neighbour), -EBUSY);
	expect_log(holder);
	expect(open(text("/dev/%s", sink->name), O_RDONLY) < 0 && errno == EBUSY);
	expect_eq(ids_held(sink), 1);

	event_close(&event);
	expect_eq(capture_loop_a(cpu), 0);
}

int main(void)
{
	const struct sink *usual;

	begin_cases();
	begin_test();
	usual = busiest_sink();
	cpu = nth_cpu(&usual->default_of, 0);
	neighbour = nth_cpu(&usual->default_of, 1);
	require(neighbour >= 0 && usual->kind == ETR, "two CPUs on one ETR");

	for (sink = sinks; sink < sinks + nr_sinks; sink++) {
		if (!CPU_ISSET(cpu, &sink->reached_by) || !CPU_ISSET(neighbour, &sink->reached_by))
			continue;
		run_case(two_cpus, "/dev/%s has the trace of two CPUs, by their IDs", sink->name);
		run_case(read_while_running, "/dev/%s can be read while it captures", sink->name);
	}
	sink = usual;
	run_case(filters, "levels and address_range choose what is traced");
	run_case(buffer_size, "buffer_size bounds a capture, and capture_whole tells of a wrap");
	run_case(values, "values are read as users type them, and bad ones change nothing");
	run_case(no_sink, "a source with no enabled sink gets ENXIO");
	run_case(excludes_perf, "perf gets EBUSY for devices that sysfs holds");
	run_case(excluded_by_perf, "sysfs gets EBUSY for devices that perf holds");
	finish_cases();
}
