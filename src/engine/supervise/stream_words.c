/* Joins a thread's paths to the words that it wrote for them. */
#include "engine/supervise/stream.h"

#define CHUNK_WORDS (WORD_CHUNK_STRIDE / sizeof(uint64_t))

struct joining {
	struct stream *stream;
	struct trace_batch batch;
	struct trace_return returns[TRACE_MAX_BATCH];
};

/* Passes on the steps before @end, whose words end at @words. */
static void pass_on(struct joining *joining, const struct trace_step *end, const uint64_t *words)
{
	struct trace_batch *batch = &joining->batch;

	batch->count = end - batch->steps;
	batch->nr_words = words - batch->words;
	lane_add_batch(joining->stream->lane, batch, joining->stream->cache);
	*batch = (struct trace_batch){ .steps = end, .words = words, .returns = joining->returns };
}

static void cook(struct joining *joining, const struct trace_step *step, uint64_t *words)
{
	struct stream *stream = joining->stream;
	struct path_news news = raw_words_cook(words, step->path->nr_words, &stream->hook);
	struct trace_return *call;

	if (news.sync.kind && !lane_is_alone(stream->lane)) {
		pass_on(joining, step, words);
		lane_add_sync(stream->lane, news.sync);
	}
	if (!news.returned)
		return;
	call = &joining->returns[joining->batch.nr_returns++];
	*call = stream->hook.call;
	call->step = step - joining->batch.steps;
	call->caller = step->target;
}

void stream_deliver_words(struct stream *stream, const struct trace_step *steps, size_t count)
{
	const uint64_t *limit =
		(uint64_t *)((char *)stream->context + word_chunk_offset(stream->chunk)) +
		CHUNK_WORDS;
	const struct trace_step *step = steps;
	uint64_t *words = stream->words;
	struct joining joining;

	joining.stream = stream;
	joining.batch =
		(struct trace_batch){ .steps = steps, .words = words, .returns = joining.returns };
	/* Only a program that has scribbled on its trace can reach the limit. */
	for (; step < steps + count && words + step->path->nr_words <= limit; step++) {
		if (step->path->is_raw)
			cook(&joining, step, words);
		words += step->path->nr_words;
	}
	pass_on(&joining, step, words);
	stream->words = words;
}
