/* Intel's own lists, if they lie beside the checkout, against the parser, the model and libpfm4. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glob.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "events/events.h"
#include "events/generic.h"
#include "events/lists.h"
#include "events/pfm.h"

static const char folder[] = CHECKOUT "/../shared/perfmon";
static struct event_list list;
static struct error error;

static void require_lists(void)
{
	if (access(folder, R_OK)) {
		print_message("Intel's lists are not in %s\n", folder);
		skip();
	}
}

static struct catalogue *open_lists(const char *model, bool smt, const char *place)
{
	struct catalogue *catalogue;

	require_lists();
	catalogue = catalogue_open(cpu_find(model), smt, place, &error);
	if (!catalogue)
		fail_msg("%s", error.message);
	return catalogue;
}

static const struct event *parse(struct catalogue *catalogue, const char *text)
{
	events_free(&list);
	if (events_parse(&list, catalogue, text, &error))
		fail_msg("%s", error.message);
	assert_int_equal(list.count, 1);
	return &list.items[0];
}

static void check_event(struct catalogue *catalogue, const char *name)
{
	const struct cpu *cpu = catalogue_cpu(catalogue);
	const struct event *event = parse(catalogue, name);
	enum driver_status status;
	struct demand demand;

	if (event->refusal || !event->from_list)
		fail_msg("%s is not encoded from the list: %s", name, event->refusal);
	status = demand_init(&demand, cpu, catalogue_counters(catalogue), &event->spec);
	if (status != DRIVER_OK && events_explain(event, cpu, status, &error))
		fail_msg("%s", error.message);
}

static void every_listed_event_is_encoded_and_has_a_counter(void **state)
{
	/* Haswell and Alder Lake have no rows, so their nearest relatives stand in. */
	static const struct {
		const char *model, *file;
	} files[] = {
		{ "knl", "knightslanding" },
		{ "skx", "haswell" },
		{ "skx", "skylakex" },
		{ "icx", "icelakex" },
		{ "spr", "sapphirerapids" },
		{ "spr", "alderlake_goldencove" },
		{ "srf", "alderlake_gracemont" },
		{ "gnr", "graniterapids" },
		{ "srf", "sierraforest" },
		{ "lnl", "lunarlake_lioncove" },
		{ "lnl-e", "lunarlake_skymont" },
		{ "ptl", "pantherlake_cougarcove" },
		{ "ptl-e", "pantherlake_darkmont" },
		{ "cwf", "clearwaterforest" },
	};

	(void)state;
	require_lists();
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct catalogue *catalogue;
		char pattern[1024];
		json_t *root, *event;
		glob_t found;
		size_t index;

		snprintf(pattern, sizeof(pattern), "%s/*/events/%s_core.json", folder,
			 files[i].file);
		assert_int_equal(glob(pattern, 0, NULL, &found), 0);
		catalogue = open_lists(files[i].model, true, found.gl_pathv[0]);
		root = json_load_file(found.gl_pathv[0], 0, NULL);
		json_array_foreach(json_object_get(root, "Events"), index, event) check_event(
			catalogue, json_string_value(json_object_get(event, "EventName")));
		assert_true(index > 100);
		json_decref(root);
		globfree(&found);
		catalogue_close(catalogue);
	}
}

static void fields_become_encodings_and_places(void **state)
{
	enum {
		RSP_0 = 1 << SHARED_OFFCORE_0,
		RSP_1 = 1 << SHARED_OFFCORE_1
	};
	static const struct {
		const char *model, *text;
		uint64_t config, config1, counters;
		unsigned registers;
		bool alone, no_smt;
	} cases[] = {
		{ "spr", "INST_RETIRED.ANY", 0xc0, .counters = BIT(32) },
		{ "spr", "inst_retired.prec_dist", 0x100, .counters = BIT(32) },
		{ "spr", "cpu_clk_unhalted.thread", 0x3c, .counters = BIT(33) },
		{ "spr", "cpu_clk_unhalted.thread/cmask=1/", 0x100003c, .counters = 0 },
		{ "spr", "cpu_clk_unhalted.ref_tsc", 0x300, .counters = BIT(34) },
		{ "spr", "inst_retired.any_p", 0xc0, .counters = 0xff },
		{ "spr", "inst_retired.any_p:pp", 0xc0, .counters = 0xfe },
		{ "spr", "ocr.demand_data_rd.any_response", 0x12a, 0x10001, 0xf,
		  .registers = RSP_0 | RSP_1 },
		{ "spr", "frontend_retired.dsb_miss", 0x1c6, 0x11, 0xff, 1 << SHARED_FRONTEND,
		  .alone = true },
		{ "skx", "cpu_clk_unhalted.thread_any", 0x20003c, .counters = BIT(33) },
		{ "skx", "uops_issued.stall_cycles", 0x180010e, .counters = 0xf },
		{ "skx", "uops_issued.stall_cycles", 0x180010e, .counters = 0xff, .no_smt = true },
		{ "lnl", "br_inst_retired.cond", 0x100000011c4, .counters = 0x3ff },
		{ "lnl-e", "topdown_retiring.all", 0x2c2, .counters = BIT(38) },
		{ "knl", "offcore_response.full_streaming_stores.any_response", 0x2b7, 0x10800, 0x3,
		  .registers = RSP_0 | RSP_1 },
		{ "knl", "offcore_response.partial_writes.any_response", 0x2b7, 0x10100, 0x3,
		  .registers = RSP_1 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct catalogue *catalogue = open_lists(cases[i].model, !cases[i].no_smt, folder);
		const struct event *event = parse(catalogue, cases[i].text);

		assert_int_equal(event->spec.config, cases[i].config);
		assert_int_equal(event->spec.config1, cases[i].config1);
		assert_int_equal(event->spec.listed_counters, cases[i].counters);
		assert_int_equal(event->spec.listed_registers, cases[i].registers);
		assert_int_equal(event->taken_alone, cases[i].alone);
		catalogue_close(catalogue);
	}
}

static struct name_table load(const struct cpu *cpu, bool matrix)
{
	struct name_table table = { .origin = NAME_LISTED };
	struct list_files files;

	require_lists();
	assert_int_equal(lists_find(&files, folder, cpu, &error), 0);
	if (files.core[0])
		assert_int_equal(
			lists_load(&table, matrix ? files.matrix : files.core, cpu, true, &error),
			0);
	return table;
}

static void the_matrix_gives_every_pair_and_agrees_with_the_list(void **state)
{
	struct name_table core = load(cpu_find("knl"), false), pairs = load(cpu_find("knl"), true);
	struct catalogue *catalogue = open_lists("knl", true, folder);
	unsigned compared = 0;

	(void)state;
	for (const struct named_event *pair = pairs.items; pair < pairs.items + pairs.count;
	     pair++) {
		const struct named_event *listed = names_find(&core, word_of(pair->name));

		if (pair->refusal)
			assert_non_null(strstr(parse(catalogue, pair->name)->refusal, "registers"));
		else
			check_event(catalogue, pair->name);
		/* The list sets bit 4 in some requests, and gives one pair a request of its own. */
		if (listed && strcmp(pair->name, "offcore_response.any_request.l2_miss") != 0)
			assert_int_equal(listed->encoding.config1 & ~BIT(4),
					 pair->encoding.config1);
		compared += listed != NULL;
	}
	assert_true(compared > 200);
	names_free(&core);
	names_free(&pairs);
	catalogue_close(catalogue);
}

static unsigned compare_meanings(const struct cpu *cpu, const struct name_table *intel)
{
	struct name_table ours = { .origin = intel->origin };
	unsigned count;

	generic_add_meanings(&ours, cpu);
	for (count = 0; intel->count && count < ours.count; count++) {
		const struct named_event *event = &ours.items[count];
		const struct named_event *listed = names_find(intel, word_of(event->name));

		if (!listed || listed->encoding.config != event->encoding.config ||
		    listed->encoding.config1 != event->encoding.config1)
			fail_msg("%s: %s is not so in the list", cpu->name, event->name);
	}
	names_free(&ours);
	return count;
}

static void the_models_names_have_the_lists_encodings(void **state)
{
	unsigned compared = 0;

	(void)state;
	for (const struct cpu *cpu = cpus; cpu->name; cpu++) {
		struct name_table table = load(cpu, false);

		compared += compare_meanings(cpu, &table);
		names_free(&table);
	}
	assert_true(compared > 600);
}

static bool same(const struct event_encoding *a, const struct event_encoding *b)
{
	return a->config == b->config && a->config1 == b->config1;
}

/* Returns how many names both know, and prints those on which they differ to @differing. */
static unsigned compare_with_libpfm(const struct cpu *cpu, FILE *differing)
{
	struct name_table table = load(cpu, false), corrected = { .origin = NAME_LIBPFM };
	unsigned compared = 0;

	libpfm_add_names(&corrected, cpu);
	for (size_t i = 0; i < table.count; i++) {
		const struct named_event *ours = &table.items[i];
		const struct named_event *used = names_find(&corrected, word_of(ours->name));
		struct event_encoding theirs;

		if (!used)
			continue;
		compared++;
		assert_true(libpfm_encode(cpu, word_of(used->name), &theirs));
		if (!same(&theirs, &ours->encoding) || !same(&used->encoding, &ours->encoding))
			fprintf(differing, "%s %s%s\n", cpu->name, ours->name,
				same(&used->encoding, &ours->encoding) ? " (corrected)" : "");
	}
	names_free(&table);
	names_free(&corrected);
	return compared;
}

static void encodings_agree_with_libpfm4s(void **state)
{
	static const char exceptions[] =
		/* libpfm4 adds cmask=1 to the edge, which counts the same. */
		"knl page_walks.d_side_walks\n"
		"knl page_walks.i_side_walks\n"
		"knl page_walks.walks\n"
		"skx uops_retired.stall_cycles (corrected)\n"
		"skx uops_retired.total_cycles (corrected)\n"
		"icx topdown.backend_bound_slots (corrected)\n"
		"icx mem_load_misc_retired.uc (corrected)\n"
		/* 0x01c0 there, but the model's table answers first. */
		"spr inst_retired.any\n"
		"spr topdown.backend_bound_slots (corrected)\n"
		"spr topdown.bad_spec_slots (corrected)\n"
		"spr topdown.br_mispredict_slots (corrected)\n"
		"spr topdown.memory_bound_slots (corrected)\n"
		"spr int_misc.unknown_branch_cycles (corrected)\n"
		"spr arith.idiv_active (corrected)\n"
		"spr arith.int_divider_active (corrected)\n"
		"spr exe.amx_busy (corrected)\n"
		"spr uops_retired.ms (corrected)\n"
		"spr mem_trans_retired.store_sample (corrected)\n";
	char found[4096] = "";
	unsigned compared = 0;
	FILE *differing;

	(void)state;
	require_lists();
	differing = fmemopen(found, sizeof(found) - 1, "w");
	for (const struct cpu *cpu = cpus; cpu->name; cpu++)
		compared += compare_with_libpfm(cpu, differing);
	fclose(differing);
	assert_true(compared > 1000);
	/* A later libpfm4 may have fewer. */
	for (char *rest = found, *line; *(line = strsep(&rest, "\n"));) {
		const char *place = strstr(exceptions, line);

		if (!place || place[strlen(line)] != '\n')
			fail_msg("libpfm4 differs on %s", line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_listed_event_is_encoded_and_has_a_counter),
		cmocka_unit_test(fields_become_encodings_and_places),
		cmocka_unit_test(the_matrix_gives_every_pair_and_agrees_with_the_list),
		cmocka_unit_test(the_models_names_have_the_lists_encodings),
		cmocka_unit_test(encodings_agree_with_libpfm4s),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
