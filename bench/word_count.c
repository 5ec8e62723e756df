/*
 * word_count THREADS ROUNDS
 *
 * The threaded workload. Each thread fills a hash table of its own with words of a text that they
 * all read, and now and then adds to a total under a lock.
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 1024
#define TEXT_WORDS  (1 << 18)
#define TABLE_BITS  15
#define TURN_WORDS  4096

static uint32_t text[TEXT_WORDS];
static unsigned long nr_rounds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t total;

static uint64_t count_words(uint32_t *table, const uint32_t *words)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < TURN_WORDS; i++)
		sum += ++table[words[i] * 0x9e3779b1 >> (32 - TABLE_BITS)];
	return sum;
}

static void *work(void *unused)
{
	uint32_t *table = calloc(1 << TABLE_BITS, sizeof(*table));

	if (!table)
		err(EXIT_FAILURE, "calloc");
	for (size_t at = 0; at < nr_rounds * TEXT_WORDS; at += TURN_WORDS) {
		uint64_t sum = count_words(table, text + at % TEXT_WORDS);

		pthread_mutex_lock(&lock);
		total += sum;
		pthread_mutex_unlock(&lock);
	}
	free(table);
	return unused;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	unsigned long count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	uint64_t seed = 1;

	if (!count || count > MAX_THREADS)
		errx(EXIT_FAILURE, "usage: word_count THREADS ROUNDS, with at most %d threads",
		     MAX_THREADS);
	nr_rounds = strtoul(argv[2], NULL, 10);
	/* Some words are far more common than others. */
	for (size_t i = 0; i < TEXT_WORDS; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		text[i] = seed >> (48 + (seed >> 32) % 16);
	}
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			errx(EXIT_FAILURE, "cannot start thread %zu", i);
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%" PRIu64 "\n", total);
	return EXIT_SUCCESS;
}
