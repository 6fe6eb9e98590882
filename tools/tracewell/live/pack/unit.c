// SPDX-License-Identifier: GPL-2.0
#include <linux/tracewell/coresight.h>

#include "live/pack/unit.h"
#include "live/sysfs.h"

#define DEVARCH_ETE	  0x5a13
#define TS_SOURCE_VIRTUAL 1

u32 unit_config_for(u64 options)
{
	return (options & BIT(TW_BIT_BRANCH_BROADCAST) ? TRCCONFIGR_BB : 0) |
	       (options & BIT(TW_BIT_CONTEXTID1) ? TRCCONFIGR_CID : 0) |
	       (options & BIT(TW_BIT_CONTEXTID2) ? TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT : 0) |
	       (options & BIT(TW_BIT_TIMESTAMP) ? TRCCONFIGR_TS : 0);
}

void unit_set_kind(struct trace_unit *unit, int ts_source)
{
	unit->protocol = bits(unit->devarch, 15, 0) == DEVARCH_ETE ? PROTOCOL_ETE : PROTOCOL_ETMV4;
	unit->virtual_time = ts_source == TS_SOURCE_VIRTUAL;
}

bool unit_read_registers(struct trace_unit *unit)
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
	unit_set_kind(unit, (int)ts_source);
	return true;
}
