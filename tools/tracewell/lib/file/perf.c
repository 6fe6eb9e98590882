// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"
#include "base/text.h"
#include "file/input.h"
#include "file/perf.h"

#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE	 16
#define MAX_EVENT_IDS	 (1 << 20)
#define INFLATED_SIZE	 KIB(256)
#define FEATURE_BYTES	 32

/* The fields that end each kernel record. Events may differ in them. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct event_id {
	u64 id;
	u64 trailer;
	u64 place; /* how many IDs the event has, and the position of this one */
};

struct place {
	u64 place;
	int cpu;
};

struct event_target {
	u64 id;
	int cpu, tid;
};

/* An AUXTRACE record whose payload lies in the spool. */
struct spooled {
	struct record record;
	u64 offset, size;
};

struct parser {
	struct perf_client *client;
	bool has_attr;
	u64 trailer; /* of the first event, and of any that is not in ids */
	struct hash ids, places;
	struct hash targets; /* on which the events were opened */
	u64 nr_ids;
	struct inflater inflater;
	u8 *inflated;
	size_t inflated_len;
	struct spool spool;
	DECLARE_VEC(struct spooled) spooled;
};

static void read_attr(struct parser *parser, struct span raw, struct span ids)
{
	struct perf_event_attr attr = {};
	u64 trailer;

	memcpy(&attr, raw.data, min(raw.size, sizeof(attr)));
	span_take(&raw, PERF_ATTR_SIZE_VER7);
	parser->client->attr(parser->client, &attr, raw);
	trailer = attr.sample_id_all ? attr.sample_type & TRAILER_FIELDS : 0;
	if (!parser->has_attr)
		parser->trailer = trailer;
	parser->has_attr = true;

	for (u64 place = ids.size << 32; ids.size && parser->nr_ids++ < MAX_EVENT_IDS; place++) {
		u64 id = span_u64(&ids);
		struct event_id *event = hash_add(&parser->ids, &id, sizeof(id), sizeof(*event));

		event->trailer = trailer;
		event->place = place;
	}
}

static void add_target(struct parser *parser, struct event_target target)
{
	struct event_target *known;

	if (parser->targets.len >= MAX_EVENT_IDS)
		return;
	known = hash_add(&parser->targets, &target.id, sizeof(target.id), sizeof(target));
	*known = target;
}

/* For cs_etm, perf asks for switch records with no CPU. Its index says where each event counts. */
static void read_id_index(struct parser *parser, struct span body)
{
	for (u64 count = span_u64(&body); count; count--) {
		struct event_target target = { span_u64(&body) };

		span_u64(&body);
		target.cpu = (int)span_u64(&body);
		target.tid = (int)span_u64(&body);
		if (body.overrun)
			return;
		add_target(parser, target);
	}
}

/*
 * An old perf writes no index. But it lists each event's IDs in one order of CPUs, and with
 * per-CPU buffers, the record that starts a CPU's trace tells which one that is.
 */
static void find_cpu_by_place(struct parser *parser, u64 key, struct record *record)
{
	struct place *place;

	if (record->type == PERF_RECORD_ITRACE_START && record->cpu != UNKNOWN) {
		place = hash_add(&parser->places, &key, sizeof(key), sizeof(*place));
		place->cpu = record->cpu;
	} else if (record->cpu == UNKNOWN) {
		place = hash_find(&parser->places, &key, sizeof(key));
		if (place)
			record->cpu = place->cpu;
	}
}

static void read_trailer(struct parser *parser, struct record *record)
{
	struct span body = record->body;
	u64 fields = parser->trailer, id = 0;
	const struct event_target *opened;
	const struct event_id *event = NULL;

	if (fields & PERF_SAMPLE_IDENTIFIER && body.size >= sizeof(u64)) {
		id = load_le(body.data + body.size - sizeof(id), sizeof(id));
		event = hash_find(&parser->ids, &id, sizeof(id));
		if (event)
			fields = event->trailer;
	}
	span_take(&body, body.size - sizeof(u64) * __builtin_popcountll(fields));
	if (body.overrun)
		return;
	if (fields & PERF_SAMPLE_TID)
		record->tid = (int)(span_u64(&body) >> 32);
	record->timed = fields & PERF_SAMPLE_TIME;
	if (record->timed)
		record->time = span_u64(&body);
	if (fields & PERF_SAMPLE_ID)
		id = span_u64(&body);
	if (fields & PERF_SAMPLE_STREAM_ID)
		span_u64(&body);
	opened = hash_find(&parser->targets, &id, sizeof(id));
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = (int)span_u32(&body);
	else if (opened)
		record->cpu = opened->cpu;
	if (event && !opened)
		find_cpu_by_place(parser, event->place, record);
	/* With a buffer for each thread, that same record tells whose the event is. */
	if (record->type == PERF_RECORD_ITRACE_START && id && !opened &&
	    !(fields & PERF_SAMPLE_CPU))
		add_target(parser, (struct event_target){ id, UNKNOWN, record->tid });
	/* Once a thread has exited, perf itself may have to write the end of its trace. */
	if (record->type == PERF_RECORD_AUX && opened && opened->cpu == UNKNOWN &&
	    opened->tid != UNKNOWN)
		record->tid = opened->tid;
}

/* Returns false, and leaves @data alone, unless it begins with a whole record. */
static bool take_record(struct span *data, struct record *record)
{
	struct span rest = *data;
	u64 size;

	*record = (struct record){ .tid = UNKNOWN, .cpu = UNKNOWN };
	record->type = span_u32(&rest);
	record->misc = span_number(&rest, sizeof(u16));
	size = span_number(&rest, sizeof(u16));
	record->body = span_take(&rest, size - sizeof(struct perf_event_header));
	if (rest.overrun)
		return false;
	*data = rest;
	return true;
}

static void perf_deliver(struct parser *parser, struct record *record)
{
	struct span body = record->body, attr = body;
	u64 feature;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		parser->client->has_samples = true;
		break;
	case RECORD_ATTR:
		attr = span_take(&body, span_u64(&attr) >> 32);
		read_attr(parser, attr, body);
		break;
	case RECORD_ID_INDEX:
		read_id_index(parser, body);
		break;
	case RECORD_FEATURE:
		feature = span_u64(&body);
		parser->client->feature(parser->client, feature, body);
		break;
	default:
		if (record->type < RECORD_ATTR)
			read_trailer(parser, record);
		parser->client->record(parser->client, record);
	}
}

/* All compressed records form one stream, and the records within may straddle them. */
static void read_compressed(struct parser *parser, struct span in)
{
	long len;

	if (!parser->inflated)
		parser->inflated = xmalloc(INFLATED_SIZE);
	while ((len = inflate_some(&parser->inflater, &in, parser->inflated + parser->inflated_len,
				   INFLATED_SIZE - parser->inflated_len)) > 0) {
		struct span data = { parser->inflated, parser->inflated_len + len };
		struct record record;

		while (take_record(&data, &record))
			perf_deliver(parser, &record);
		if (data.size > UINT16_MAX)
			break;
		memmove(parser->inflated, data.data, data.size);
		parser->inflated_len = data.size;
	}
	if (len) {
		parser->client->reasons[REASON_BAD_RECORD]++;
		parser->inflated_len = 0;
	}
}

/* With -z, simpleperf makes a zstd frame of each payload. perf compresses only records. */
static bool has_compressed_payload(const struct parser *parser, const struct record *record)
{
	return record->type == RECORD_AUXTRACE && parser->inflated &&
	       span_starts_with(record->payload, ZSTD_MAGIC);
}

static void spool_payload(struct parser *parser, const struct record *record)
{
	u64 offset = parser->spool.size;

	parser->client->reasons[REASON_BAD_RECORD] += !spool_inflate(&parser->spool,
								     record->payload);
	*vec_push(&parser->spooled) = (struct spooled){ *record, offset,
							parser->spool.size - offset };
}

static bool deliver_spooled(struct parser *parser)
{
	struct span all;

	if (!spool_map(&parser->spool, &all))
		return false;
	vec_for_each(spooled, &parser->spooled) {
		spooled->record.payload = span_slice(all, spooled->offset, spooled->size);
		perf_deliver(parser, &spooled->record);
	}
	return true;
}

/* Returns whether the records fill @data exactly. */
static bool read_records(struct parser *parser, struct span data)
{
	struct record record;
	bool whole = true;

	while (take_record(&data, &record)) {
		struct span body = record.body;
		u64 size = 0;

		if (record.type == RECORD_AUXTRACE)
			size = span_u64(&body);
		else if (record.type == RECORD_TRACING_DATA)
			size = span_u32(&body);
		whole = size <= data.size;
		record.payload = span_take(&data, min(size, data.size));

		if (record.type == RECORD_COMPRESSED)
			read_compressed(parser, body);
		else if (record.type == RECORD_COMPRESSED2)
			read_compressed(parser, span_take(&body, span_u64(&body)));
		else if (has_compressed_payload(parser, &record))
			spool_payload(parser, &record);
		else
			perf_deliver(parser, &record);
	}
	return whole && !data.size;
}

static struct span take_section(struct span *table, struct span file)
{
	u64 offset = span_u64(table), size = span_u64(table);

	return table->overrun ? *table : span_slice(file, offset, size);
}

/* The sections after the data. @table has an entry for each bit that is set in @present. */
struct features {
	struct span file, table, present;
};

static bool has_feature(const struct features *features, u64 feature)
{
	return features->present.data[feature / 8] & BIT(feature % 8);
}

static struct span feature_data(const struct features *features, u64 feature)
{
	struct span table = features->table;

	for (u64 before = 0; before < feature; before++)
		if (has_feature(features, before))
			span_take(&table, SECTION_SIZE);
	return take_section(&table, features->file);
}

static void read_build_ids(struct parser *parser, struct span data)
{
	struct record record;

	while (take_record(&data, &record)) {
		record.type = RECORD_BUILD_ID;
		perf_deliver(parser, &record);
	}
}

static void read_features(struct parser *parser, const struct features *features)
{
	bool whole = true;

	for (u64 feature = 0; feature < 8 * features->present.size; feature++) {
		struct span data;

		if (!has_feature(features, feature))
			continue;
		data = feature_data(features, feature);
		if (data.overrun)
			whole = false;
		else if (feature == FEATURE_BUILD_ID)
			read_build_ids(parser, data);
		else
			parser->client->feature(parser->client, feature, data);
	}
	parser->client->reasons[REASON_FILE_CUT] += !whole;
}

static bool read_file(struct parser *parser, struct span file, struct span header)
{
	u64 attr_size = span_u64(&header);
	struct span attrs = take_section(&header, file), rest = file, data;
	u64 data_offset = span_u64(&header), data_size = span_u64(&header);
	u64 *corrupt = &parser->client->reasons[REASON_BAD_RECORD];
	struct features features = { file };

	span_take(&header, SECTION_SIZE);
	features.present = span_take(&header, FEATURE_BYTES);
	span_take(&rest, data_offset);
	if (header.overrun || attrs.overrun || rest.overrun ||
	    attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return false;

	while (attrs.size >= attr_size) {
		struct span attr = span_take(&attrs, attr_size - SECTION_SIZE);

		read_attr(parser, attr, take_section(&attrs, file));
	}

	/* perf writes the size last, so a recording that was killed has none. */
	if (!data_size || data_size > rest.size) {
		read_records(parser, rest);
		parser->client->reasons[REASON_FILE_CUT]++;
		return true;
	}
	data = span_take(&rest, data_size);
	features.table = rest;
	/* With -a, simpleperf saves the first maps and names apart from the other records. */
	if (has_feature(&features, FEATURE_INIT_MAP))
		*corrupt += !read_records(parser, feature_data(&features, FEATURE_INIT_MAP));
	*corrupt += !read_records(parser, data);
	read_features(parser, &features);
	return true;
}

static const char *what_else(struct span file)
{
	if (!file.size)
		return "is empty";
	if (span_starts_with(file, "2ELIFREP"))
		return "was recorded on a big-endian machine, which is not supported";
	if (span_starts_with(file, "\x1f\x8b"))
		return "is compressed with gzip; use zcat FILE | tracewell COMMAND -i -";
	if (span_starts_with(file, "\3757zXZ"))
		return "is compressed with xz; use xzcat FILE | tracewell COMMAND -i -";
	if (span_starts_with(file, "BZh"))
		return "is compressed with bzip2; use bzcat FILE | tracewell COMMAND -i -";
	return "is not a perf.data file, nor SPE records; a sink's dump needs tracewell pack";
}

bool perf_read(struct span file, const char *name, struct perf_client *client)
{
	struct parser parser = { .client = client };
	struct span header = file;
	bool ok = true;
	u64 size;

	if (!span_starts_with(span_take(&header, sizeof(u64)), PERF_MAGIC))
		return complain("%s %s", name, what_else(file));
	size = span_u64(&header);
	if (size == PIPE_HEADER_SIZE)
		client->reasons[REASON_FILE_CUT] += !read_records(&parser, header);
	else
		ok = size >= FILE_HEADER_SIZE && read_file(&parser, file, header);
	if (!ok)
		complain("%s: the header is corrupt or cut short", name);
	ok &= deliver_spooled(&parser);

	free(parser.spooled.at);
	hash_free(&parser.ids);
	hash_free(&parser.places);
	hash_free(&parser.targets);
	inflate_end(&parser.inflater);
	free(parser.inflated);
	return ok;
}
