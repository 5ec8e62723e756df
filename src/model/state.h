/* The model's state, shared by its registers and its retirement logic. */
#ifndef SKIDLESS_MODEL_STATE_H
#define SKIDLESS_MODEL_STATE_H

#include "arch/pebs.h"
#include "model/model.h"
#include "model/predictor.h"

/* Deeper than the LBR, so that the slot after the newest is free to be scribbled on. */
#define LBR_RING_SIZE (2 * LBR_MAX_DEPTH)

struct counter {
	/* 0xff at each kind of trace_path.counts that it adds up; zeros if it counts mispredicts */
	_Alignas(16) uint8_t kind_mask[16];
	int64_t left; /* events until it overflows: 2^width less its value, so never 0 */
	uint8_t bit;  /* in the global registers */

	/* Decoded from the control registers. */
	const struct event_meaning *meaning; /* NULL unless it is set to count user mode */
	bool interrupts, adaptive;

	int64_t left_at_stretch; /* less @left, this is what it has counted since the last gap */
};

struct model {
	struct model_config config;

	struct counter counters[MAX_COUNTERS]; /* by counter_slot() */
	struct counter *running[MAX_COUNTERS];
	unsigned nr_running;
	bool counts_mispredicts;

	uint64_t event_select[MAX_GENERAL];
	uint64_t fixed_control, global_control, global_status, debug_control;
	uint64_t pebs_enable, pebs_data_config, ds_area;
	uint64_t lbr_control, lbr_depth;

	unsigned lbr_kinds; /* those being recorded: none while the LBR is off or frozen */
	unsigned lbr_newest;
	struct lbr_entry lbr[LBR_RING_SIZE];

	struct predictor *predictor; /* NULL until something needs it */

	uint64_t time;
	uint64_t time_at_stretch;
	double time_per_event; /* in the last stretch that had any */
};

/* The @age-th newest entry. */
static inline struct lbr_entry *lbr_entry(struct model *model, unsigned age)
{
	return &model->lbr[(model->lbr_newest - age) % LBR_RING_SIZE];
}

void lbr_clear(struct model *model);
void counter_load(const struct model *model, struct counter *counter, uint64_t value);

#endif
