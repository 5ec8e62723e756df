/* The cheap predictor that decides which paths pay the mispredict penalty. */
#ifndef SKIDLESS_MODEL_MEMORY_GUESSER_H
#define SKIDLESS_MODEL_MEMORY_GUESSER_H

#include "model/passage.h"

#define GUESS_BITS 13

/* Zeros are a new one. */
struct guesser {
	bool is_surprised; /* by where the last path went */
	uint32_t history;
	uint16_t guesses[1 << GUESS_BITS];
};

/* Fills in the surprises of @passage from its batch. */
void guesser_run(struct guesser *guesser, struct passage *passage);

#endif
