/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRACEWELL_TESTS_PACKET_FUZZ_H
#define TRACEWELL_TESTS_PACKET_FUZZ_H

#include "packet/frame.h"
#include "packet/packet.h"

#define FUZZ_FRAMES 0x80

struct packets {
	struct packet *at;
	size_t len, cap;
};

struct source_bytes {
	u8 *at;
	size_t len, cap;
};

/* One of 128 trace units. */
struct trace_unit fuzz_unit(u8 choice);
struct packets fuzz_parse(const struct trace_unit *unit, struct span trace, size_t piece_size);
/* @sources is indexed by trace ID. */
void fuzz_deformat(struct source_bytes *sources, struct span frames, size_t piece_size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#endif
