/* The cheap predictor that decides which paths pay the mispredict penalty. */
#ifndef SKIDLESS_MODEL_BRANCH_COARSE_PREDICTOR_H
#define SKIDLESS_MODEL_BRANCH_COARSE_PREDICTOR_H

#include "model/timing/simulated.h"

#define PREDICTION_BITS 13

/* Zeros are a new one. */
struct coarse_predictor {
	bool is_mispredicted; /* by where the last path went */
	uint32_t history;
	uint16_t predictions[1 << PREDICTION_BITS];
};

/* Fills in the mispredicts of @simulated from its batch. */
void coarse_predictor_run(struct coarse_predictor *coarse_predictor,
			  struct simulated_batch *simulated);

#endif
