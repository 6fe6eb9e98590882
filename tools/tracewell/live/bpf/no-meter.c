// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "meter.h"

struct meter *meter_open(void)
{
	complain("--watch needs BPF, which this tracewell was built without; %s",
		 "install clang and libbpf-dev (1.0 or later), and make tool again");
	return NULL;
}

void meter_read(struct meter *meter, meter_visit_t visit, void *context)
{
}

void meter_close(struct meter *meter)
{
}
