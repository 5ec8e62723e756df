/* The model under test, and accesses to its registers that must not fault. Follows cmocka.h. */
#ifndef SKIDLESS_TESTS_MODEL_MSRS_H
#define SKIDLESS_TESTS_MODEL_MSRS_H

#include "model/pmu/pmu.h"

static struct model *model;

static inline void put(uint32_t msr, uint64_t value)
{
	assert_true(model_write_msr(model, msr, value));
}

static inline uint64_t get(uint32_t msr)
{
	uint64_t value = 0;

	assert_true(model_read_msr(model, msr, &value));
	return value;
}

#endif
