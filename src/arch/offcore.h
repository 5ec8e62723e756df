/* What the request and response bits of the offcore response registers select. */
#ifndef SKIDLESS_ARCH_OFFCORE_H
#define SKIDLESS_ARCH_OFFCORE_H

#include <stdbool.h>
#include <stdint.h>

struct cpu;

/* With either fault, the register matches nothing. */
bool offcore_lacks_request(const struct cpu *cpu, uint64_t value);
bool offcore_lacks_response(const struct cpu *cpu, uint64_t value);

/* Whether an access with @facts (enum access_fact) counts while the register holds @value. */
bool offcore_matches(const struct cpu *cpu, uint64_t value, unsigned facts);
/* Whether any access of the model can. */
bool offcore_is_modelled(const struct cpu *cpu, uint64_t value);

#endif
