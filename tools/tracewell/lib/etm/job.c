// SPDX-License-Identifier: GPL-2.0
#include "etm/job.h"
#include "packet/resolve.h"

#define SLICE \
	KIB(8) /* of frames; what is left of one is deformatted in vain once a reader is done */

/* The state of one unit's trace. */
struct stream {
	struct job_reader *reader;
	u8 id;
	u32 end; /* the index that corresponds to job->end, once reading has passed that */
	struct parser parser;
	struct resolver resolver;
};

const struct trace_unit *fragment_unit(const struct metadata *metadata,
				       const struct fragment *fragment, u8 id)
{
	const struct trace_unit *own = metadata_unit(metadata, fragment->cpu), *found = NULL;

	if (fragment->raw)
		return own ?: metadata->units.at;
	if (own && own->announced != metadata->ids_announced)
		own = NULL;
	if (own && own->trace_id == id)
		return own;
	vec_for_each(unit, &metadata->units) {
		if (unit->trace_id != id || unit->announced != metadata->ids_announced ||
		    (own && unit->sink != own->sink))
			continue;
		if (found)
			return NULL;
		found = unit;
	}
	return found;
}

bool job_is_own(const struct metadata *metadata, const struct job *job)
{
	const struct trace_unit *own = metadata_unit(metadata, job->fragment->cpu);
	__uint128_t ids = job->ids;

	return job_has_one_id(job) &&
	       (!own || fragment_unit(metadata, job->fragment, take_id(&ids)) == own);
}

__uint128_t job_parsable_ids(const struct metadata *metadata, const struct job *job)
{
	__uint128_t rest = job->ids, ids = 0;
	u8 id;

	while ((id = take_id(&rest))) {
		const struct trace_unit *unit = fragment_unit(metadata, job->fragment, id);

		if (unit && unit->protocol >= PROTOCOL_ETMV4 && parser_supports(unit))
			ids |= id_bit(id);
	}
	return ids;
}

static void job_deliver_bytes(void *context, u8 id, struct span bytes)
{
	struct job_reader *reader = context;

	if (reader->ids & id_bit(id) && !reader->done)
		reader->bytes(reader->context, id, bytes);
}

static void job_read_range(const struct job *job, struct deformatter *deformatter, u32 start,
			   u32 end)
{
	struct job_reader *reader = deformatter->context;

	for (u32 at = start; at < end && !reader->done; at += SLICE) {
		struct span slice = { job->data + at, min(end - at, SLICE) };

		if (job->fragment->raw)
			job_deliver_bytes(reader, RAW_ID, slice);
		else
			frames_deformat(deformatter, slice);
	}
}

void job_read_bytes(const struct job *job, struct job_reader *reader)
{
	struct deformatter deformatter = { job_deliver_bytes, reader, job->first_id };
	u32 end = min(job->end, job->size);

	reader->past_end = false;
	job_read_range(job, &deformatter, job->start, end);
	reader->past_end = true;
	job_read_range(job, &deformatter, end, job->size);
}

static void stream_deliver(void *context, const struct packet *packet)
{
	const struct stream *stream = context;
	struct job_reader *reader = stream->reader;

	if (!reader->done)
		reader->packet(reader->context, stream->id, packet);
}

static void stream_resolve(struct stream *stream, struct packet *packet)
{
	packet->past_end = packet->index >= stream->end;
	resolver_add(&stream->resolver, packet);
}

static void stream_parse(struct stream *stream, struct span data)
{
	const struct job_reader *reader = stream->reader;
	struct packet packet;

	while (data.size && !reader->done) {
		if (*data.data >= FIRST_ATOM_HEADER && reader->shortcut &&
		    parser_is_between_packets(&stream->parser) &&
		    resolver_is_idle(&stream->resolver))
			reader->shortcut(reader->context, stream->id, &stream->parser, &data);
		if (parser_next(&stream->parser, &data, &packet))
			stream_resolve(stream, &packet);
	}
}

/* Reads a job's bytes on behalf of a reader of packets. */
struct streams {
	struct job_reader bytes;
	struct stream by_id[NR_IDS];
};

static void streams_on_bytes(void *context, u8 id, struct span bytes)
{
	struct streams *streams = context;
	struct stream *stream = &streams->by_id[id];

	if (streams->bytes.past_end)
		stream->end = min(stream->end, stream->parser.index);
	stream_parse(stream, bytes);
	streams->bytes.done = stream->reader->done;
}

void job_read_packets(const struct metadata *metadata, const struct job *job,
		      struct job_reader *reader)
{
	struct streams streams;
	__uint128_t ids;
	u8 id;

	if (!reader->ids)
		return;
	streams.bytes = (struct job_reader){ reader->ids, &streams, .bytes = streams_on_bytes };
	for (ids = reader->ids; (id = take_id(&ids));) {
		const struct trace_unit *unit = fragment_unit(metadata, job->fragment, id);
		struct stream *stream = &streams.by_id[id];

		*stream = (struct stream){
			reader, id, UINT32_MAX, { unit }, { unit, stream_deliver, stream }
		};
	}
	job_read_bytes(job, &streams.bytes);
	for (ids = reader->ids; (id = take_id(&ids));) {
		struct stream *stream = &streams.by_id[id];
		struct packet packet;

		if (parser_finish(&stream->parser, &packet))
			stream_resolve(stream, &packet);
		resolver_free(&stream->resolver);
	}
}
