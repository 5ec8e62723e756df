/*
 * exact_edges FILE PROGRAM [ARGUMENT]...
 *
 * Counts every taken branch of a program that stays in one process, for sampled profiles to be
 * judged against. FILE gets lines of "map START END OFFSET PATH" and "edge FROM TO COUNT", in hex.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "engine/engine.h"

#define TABLE_BITS 20
#define TABLE_SIZE (1U << TABLE_BITS)
#define MAX_EDGES  (TABLE_SIZE / 2)

struct edge {
	uint64_t from, to, count;
};

struct profile {
	FILE *file;
	size_t nr_edges;
	struct edge table[TABLE_SIZE];
};

static void count_edge(struct profile *profile, uint64_t from, uint64_t to)
{
	size_t slot = ((from * 31 + to) * 0x9e3779b97f4a7c15ULL) >> (64 - TABLE_BITS);
	struct edge *table = profile->table;

	while (table[slot].count && (table[slot].from != from || table[slot].to != to))
		slot = (slot + 1) % TABLE_SIZE;
	if (table[slot].count++)
		return;
	table[slot].from = from;
	table[slot].to = to;
	if (++profile->nr_edges > MAX_EDGES)
		errx(EXIT_FAILURE, "the program has more than %u edges", MAX_EDGES);
}

static void *started(void *profile, const struct engine_task *task, void *parent)
{
	if (parent && task->pid != task->parent_pid)
		errx(EXIT_FAILURE, "the program forked, so an address no longer names one branch");
	return profile;
}

static void named(void *profile, const struct engine_task *task, bool exec)
{
	(void)profile, (void)task, (void)exec;
}

static void mapped(void *user, const struct mapping *mapping)
{
	struct profile *profile = user;

	fprintf(profile->file, "map %" PRIx64 " %" PRIx64 " %" PRIx64 " %s\n", mapping->start,
		mapping->end, mapping->offset, mapping->path);
}

static void ended(void *profile)
{
	(void)profile;
}

static void executed(void *profile, const struct trace_step *steps, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct trace_path *path = steps[i].path;

		if (path->taken != TRACE_INSTRUCTION)
			count_edge(profile, path->start + path->last, steps[i].target);
	}
}

/* engine_result.fallbacks says whether anything was lost. */
static void skipped(void *profile, uint64_t events)
{
	(void)profile, (void)events;
}

static const struct engine_observer observer = {
	.started = started,
	.named = named,
	.mapped = mapped,
	.ended = ended,
	.executed = executed,
	.skipped = skipped,
};

int main(int argc, char **argv)
{
	static struct profile profile;
	struct engine_config config = { .mode = ENGINE_TRACE, .observer = &observer };
	struct engine_result result;
	struct error error;

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: exact_edges FILE PROGRAM [ARGUMENT]...");
	profile.file = fopen(argv[1], "we");
	if (!profile.file)
		err(EXIT_FAILURE, "%s", argv[1]);
	config.argv = argv + 2;
	config.user = &profile;
	if (engine_run(&config, &result, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	if (result.fallbacks.count)
		errx(EXIT_FAILURE, "the counts would miss %s",
		     engine_fallback_describe(result.fallbacks.items).text);

	for (const struct edge *edge = profile.table; edge < profile.table + TABLE_SIZE; edge++)
		if (edge->count)
			fprintf(profile.file, "edge %" PRIx64 " %" PRIx64 " %" PRIx64 "\n",
				edge->from, edge->to, edge->count);
	if (fclose(profile.file))
		err(EXIT_FAILURE, "%s", argv[1]);
	return WIFEXITED(result.status) ? WEXITSTATUS(result.status) : EXIT_FAILURE;
}
