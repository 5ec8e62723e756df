/* The driver over the model, with a trace of their registers. A fault fails the test. */
#ifndef SKIDLESS_TESTS_MEASURE_RIG_H
#define SKIDLESS_TESTS_MEASURE_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../model/paths.h"
#include "base/memory.h"
#include "driver/driver.h"
#include "model/pmu/pmu.h"

#define RIG_GROUPS  8
#define RIG_MEMBERS 6
#define RIG_KEPT    256

struct rig_group {
	struct driver_group group;
	struct driver_event events[RIG_MEMBERS];
	struct demand demands[RIG_MEMBERS];
};

struct rig_task {
	struct driver_memory memory;
	struct driver driver;
	struct rig_group groups[RIG_GROUPS];
	unsigned nr_groups;
};

struct rig_access {
	char kind; /* 'R' or 'W' */
	uint32_t msr;
	uint64_t value;
};

struct rig {
	struct rig_task tasks[2], *task; /* the one that has the PMU */
	struct cpu cpu;
	struct model *model;

	/* Optional. */
	bool masked; /* interrupts are not delivered */
	void (*check_sample)(const struct driver_sample *sample);
	void (*edit_cpuid)(uint32_t leaf, uint32_t subleaf, union cpuid *value);

	/* The first RIG_KEPT of each are kept. */
	struct driver_sample samples[RIG_KEPT];
	struct rig_access accesses[RIG_KEPT];
	unsigned nr_samples, nr_accesses;
	unsigned idle_writes; /* that left a control register as it was */
	uint64_t draws;
};

extern struct rig rig;

/* Task 0 has the PMU, and no events. */
void rig_start(const char *cpu);
void rig_probe(void);
void rig_switch(void);
/* Opens a group for the present task. If that succeeds, it is the last of the task's groups. */
enum driver_status rig_open(const struct driver_request *requests, unsigned count);
/* Opens and enables one. */
struct rig_group *rig_add(const struct driver_request *requests, unsigned count);
/* See make_path(). */
void rig_run(uint64_t start, const char *code, uint64_t target);
uint64_t rig_msr(uint32_t msr);
/* How often the trace has that access. */
unsigned rig_count(char kind, uint32_t msr);
/* Below @limit, from the seed in @draws. */
uint64_t rig_draw(uint64_t limit);

#define RIG_REQUESTS(...)                                                \
	(const struct driver_request[]){ __VA_ARGS__ },                  \
		sizeof((const struct driver_request[]){ __VA_ARGS__ }) / \
			sizeof(struct driver_request)
#define RIG_OPEN(...) rig_open(RIG_REQUESTS(__VA_ARGS__))
#define RIG_ADD(...)  rig_add(RIG_REQUESTS(__VA_ARGS__))

#endif
