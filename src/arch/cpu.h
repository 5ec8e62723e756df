/* A CPU is a row of facts. Code asks the row and never compares model numbers. */
#ifndef SKIDLESS_ARCH_CPU_H
#define SKIDLESS_ARCH_CPU_H

#include <stdbool.h>
#include <stdint.h>

#define CPU_DEFAULT "spr"

struct cpu;

/* The row called @name, or NULL. */
const struct cpu *cpu_find(const char *name);

#endif
