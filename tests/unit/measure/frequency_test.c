/* Frequency mode over five modelled seconds, at steady and changing rates of a branch event. */
#include "rig.h"

#define FREQUENCY 10000
#define SECOND	  ((uint64_t)MODEL_TSC_PER_SECOND)
#define INTERVAL  (SECOND / FREQUENCY)
#define BRANCHES  0x00c4

static uint64_t sum_of_periods;

static void add_period(const struct driver_sample *sample)
{
	sum_of_periods += sample->period;
}

/* Runs branches for @time, one each @gap ticks, and returns how many. */
static uint64_t run_phase(uint64_t time, uint64_t gap)
{
	struct test_path path;
	const struct trace_step step = { make_path(&path, 0x1000, "j"), 0x1000 };

	for (uint64_t i = 0; i < time / gap; i++) {
		model_wait_until(rig.model, model_time(rig.model) + gap - 1);
		model_execute(rig.model, &step, 1);
	}
	return time / gap;
}

static const struct driver_event *start(const char *cpu)
{
	rig_start(cpu);
	rig.check_sample = add_period;
	sum_of_periods = 0;
	return RIG_ADD({ { BRANCHES, .precise = 2 },
			 .frequency = FREQUENCY,
			 .fields = SAMPLE_TIME })
		->events;
}

/* The gap between events changes from @first to @second and back, after each @phase. */
static void check_rates(const char *cpu, uint64_t phase, uint64_t first, uint64_t second)
{
	const struct driver_event *event = start(cpu);
	uint64_t events = 0, wanted;

	for (unsigned i = 0; model_time(rig.model) < 5 * SECOND; i++)
		events += run_phase(phase, i % 2 ? second : first);
	wanted = model_time(rig.model) / INTERVAL;
	assert_int_equal(driver_read(&rig.task->driver, event).count, events);
	assert_in_range(rig.nr_samples, wanted * 95 / 100, wanted * 105 / 100);
	assert_in_range(rig.task->driver.stats.pmis, 1, rig.nr_samples / 25);
	assert_in_range(events - sum_of_periods, 0, driver_period_of(event, event->samples) - 1);
}

static void a_steady_rate_is_kept(void **state)
{
	(void)state;
	check_rates("skx", SECOND, 2000, 2000);
	check_rates("spr", SECOND, 1000, 1000);
	check_rates("spr", SECOND, 40000, 40000);
	check_rates("ptl", SECOND, 7000, 7000);
}

static void a_tenfold_change_is_followed(void **state)
{
	(void)state;
	check_rates("spr", 5 * SECOND / 2, 1000, 10000);
	check_rates("ptl", 5 * SECOND / 2, 10000, 1000);
}

/* A batch lasts 64 intervals. */
static void rates_may_alternate_faster_or_slower_than_a_batch(void **state)
{
	static const unsigned intervals[] = { 1, 7, 30, 64, 100, 200, 400, 700, 1500, 5000 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(intervals); i++)
		check_rates(i % 2 ? "spr" : "ptl", intervals[i] * INTERVAL, 1000, 10000);
}

static void a_short_run_gets_its_samples(void **state)
{
	(void)state;
	start("spr");
	run_phase(50 * INTERVAL, 100);
	driver_flush(&rig.task->driver);
	assert_in_range(rig.nr_samples, 45, 56);
}

/* A batch of nothing but collisions must not seem to have taken no time. */
static void sampling_goes_on_after_a_collision(void **state)
{
	const struct driver_event *event;

	(void)state;
	rig_start("snb");
	event = RIG_ADD({ { BRANCHES, .precise = 1 }, .frequency = FREQUENCY })->events;
	RIG_ADD({ { BRANCHES, .precise = 1 }, .period = 1000000, .first_period = event->armed });
	run_phase(1000 * INTERVAL, 1000);
	driver_flush(&rig.task->driver);
	assert_int_equal(event->lost, 1);
	assert_in_range(event->samples, 950, 1050);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_rate_is_kept),
		cmocka_unit_test(a_tenfold_change_is_followed),
		cmocka_unit_test(rates_may_alternate_faster_or_slower_than_a_batch),
		cmocka_unit_test(a_short_run_gets_its_samples),
		cmocka_unit_test(sampling_goes_on_after_a_collision),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
