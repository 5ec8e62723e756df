/* Reads a passage: in bulk with vectors, or one access at a time. */
#include "model/passage.h"

#include <string.h>
#include <sys/param.h>

#include "model/words.h"
#include "trace/sum.h"

#define LOAD_SHIFT  (TRACE_TAG_SHIFT + __builtin_ctz(TAG_LOAD))
#define STORE_SHIFT (TRACE_TAG_SHIFT + __builtin_ctz(TAG_STORE))

static size_t add_paths(const struct trace_step *steps, size_t count, struct trace_counts *counts)
{
	struct path_sum sum = { 0 };

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		path_sum_add(&sum, steps[i].path);
	path_sum_pay(sum, counts);
	return path_sum_words(sum);
}

size_t paths_sum(const struct trace_step *steps, size_t count, struct trace_counts *counts)
{
	size_t nr_words = 0;

	*counts = (struct trace_counts){ 0 };
	for (size_t done = 0; done < count; done += PATH_SUM_CAPACITY)
		nr_words += add_paths(steps + done, MIN(count - done, PATH_SUM_CAPACITY), counts);
	return nr_words;
}

/* Takes every word for plain. */
FOR_EACH_VECTOR_WIDTH static struct plain_accesses count_tags(const uint64_t *words, size_t count)
{
	uint64_t WORD_VECTOR some, loads = { 0 }, stores = { 0 };
	struct plain_accesses sum = { 0 };
	size_t i = 0;

	for (; i + WORDS_IN_VECTOR <= count; i += WORDS_IN_VECTOR) {
		memcpy(&some, words + i, sizeof(some));
		loads += some >> LOAD_SHIFT & 1;
		stores += some >> STORE_SHIFT & 1;
	}
	for (; i < count; i++) {
		sum.loads += words[i] >> LOAD_SHIFT & 1;
		sum.stores += words[i] >> STORE_SHIFT & 1;
	}
	for (i = 0; i < WORDS_IN_VECTOR; i++) {
		sum.loads += loads[i];
		sum.stores += stores[i];
	}
	return sum;
}

struct plain_accesses passage_count_plain(const struct passage *passage, const struct span *span)
{
	const uint64_t *words = passage->batch.words;
	struct plain_accesses sum =
		span == &passage->whole
			? passage->accesses
			: count_tags(words + span->from.word, span->to.word - span->from.word);
	uint32_t previous = UINT32_MAX;

	for (size_t i = span->from.outcome; i < span->to.outcome; i++) {
		uint32_t index = passage->outcomes[i].word;
		uint64_t is_first = index != previous;

		sum.loads -= words[index] >> LOAD_SHIFT & is_first;
		sum.stores -= words[index] >> STORE_SHIFT & is_first;
		previous = index;
	}
	return sum;
}

uint64_t passage_pass_words(const struct passage *passage, struct place *place, size_t nr_words)
{
	const struct outcome *outcomes = passage->outcomes;
	size_t i = place->outcome, end = place->word + nr_words;
	uint64_t stall = 0;

	for (; i < passage->nr_outcomes && outcomes[i].word < end; i++)
		stall += outcomes[i].stall * outcomes[i].count;
	place->word = end;
	place->outcome = i;
	return stall;
}

void passage_sum(const struct passage *passage, struct place from, size_t count, struct span *span)
{
	size_t nr_words = paths_sum(passage->batch.steps + from.step, count, &span->counts);

	span->from = span->to = from;
	span->to.step += count;
	span->stall = passage_pass_words(passage, &span->to, nr_words) +
		      passage_penalty(passage, from.step, count);
	span->outcomes = passage->outcomes + from.outcome;
	span->nr_outcomes = span->to.outcome - from.outcome;
}

static bool outcome_is_next(const struct access_reader *reader)
{
	const struct passage *passage = reader->passage;

	return reader->place.outcome < passage->nr_outcomes &&
	       passage->outcomes[reader->place.outcome].word == reader->place.word;
}

/* The next part of the present word. It may have a count of 0. */
static struct outcome next_part(struct access_reader *reader)
{
	const struct passage *passage = reader->passage;
	uint64_t word = passage->batch.words[reader->place.word];
	struct outcome part = { .address = word & TRACE_ADDRESS_MASK,
				.latency = passage->plain_latency };

	if (outcome_is_next(reader)) {
		part = passage->outcomes[reader->place.outcome++];
		reader->place.word += !outcome_is_next(reader);
		return part;
	}
	part.facts = reader->has_read ? PLAIN_STORE : PLAIN_LOAD;
	part.count = word >> (reader->has_read ? STORE_SHIFT : LOAD_SHIFT) & 1;
	reader->place.word += reader->has_read;
	reader->has_read = !reader->has_read;
	return part;
}

bool passage_next_access(struct access_reader *reader, struct outcome *access)
{
	while (reader->place.word < reader->end) {
		*access = next_part(reader);
		if (access->count)
			return true;
	}
	return false;
}
