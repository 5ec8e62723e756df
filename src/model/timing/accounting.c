/* Puts a cost on each request that the caches have served, and keeps those that are not plain. */
#include "model/timing/accounting.h"

#include <sys/param.h>

#define FIRST_FACT 3   /* the facts from this bit on decide an access's latency */
#define MAX_SUMS   512 /* more than there are sets of facts */

static uint32_t latency_of(const struct memory_geometry *geometry, unsigned facts)
{
	const struct part_geometry *parts = geometry->parts;
	uint32_t data = geometry->memory_latency, page = parts[PART_DTLB].latency;

	if (facts & ACCESS_DTLB_MISS)
		page = facts & ACCESS_STLB_MISS ? geometry->walk_latency : parts[PART_STLB].latency;
	if (facts & ACCESS_SNOOP_HITM)
		data = geometry->snoop_latency;
	else if (facts & (ACCESS_L1 | ACCESS_L2))
		data = parts[facts & ACCESS_L1 ? PART_L1 : PART_L2].latency;
	else if (facts & ACCESS_L3)
		data = parts[PART_L3].latency;
	return data + page;
}

void accounting_init(struct latency_accounting *accounting, const struct memory_geometry *geometry)
{
	accounting->plain_latency = latency_of(geometry, ACCESS_L1);
	for (unsigned i = 0; i < NR_COSTS; i++) {
		uint32_t latency = latency_of(geometry, i << FIRST_FACT);

		accounting->costs[i] =
			(struct access_cost){ latency,
					      latency - MIN(latency, accounting->plain_latency) };
	}
}

static inline struct access_cost cost_of(const struct latency_accounting *accounting,
					 unsigned facts)
{
	return accounting->costs[(facts >> FIRST_FACT) % NR_COSTS];
}

static inline unsigned tag_of(const struct line_request *request)
{
	return request->access >> TRACE_TAG_SHIFT;
}

/* What an instruction does first. If it then writes what it has read, that store hits. */
static inline unsigned operation_of(unsigned tag)
{
	if (tag & TAG_PREFETCH)
		return ACCESS_PREFETCH;
	return ACCESS_STORE - !!(tag & TAG_LOAD) * (ACCESS_STORE - ACCESS_LOAD);
}

static inline struct outcome outcome_of(const struct latency_accounting *accounting,
					const struct line_request *request, unsigned facts)
{
	struct access_cost cost = cost_of(accounting, facts);

	return (struct outcome){
		request->access & TRACE_ADDRESS_MASK, 1,    request->memref, cost.latency,
		cost.stall * (facts & ACCESS_LOAD),   facts
	};
}

/* Each of these writes outcomes from @next on, and returns the end of those that are kept. */

static __always_inline struct outcome *account_access(const struct latency_accounting *accounting,
						      struct outcome *next,
						      const struct line_request *request,
						      unsigned facts)
{
	unsigned tag = tag_of(request);

	if (facts == ACCESS_L1 && !(tag & (TAG_LOCKED | TAG_PREFETCH)))
		return next;
	facts |= operation_of(tag) | !!(tag & TAG_LOCKED) * ACCESS_LOCKED;
	*next++ = outcome_of(accounting, request, facts);
	if ((tag & (TAG_LOAD | TAG_STORE | TAG_PREFETCH)) == (TAG_LOAD | TAG_STORE))
		*next++ = outcome_of(accounting, request,
				     PLAIN_STORE | (facts & (ACCESS_LOCKED | ACCESS_SPLIT)));
	return next;
}

/* Most requests: a load or a store, within a line. */
static inline struct outcome *account_simple(const struct latency_accounting *accounting,
					     struct outcome *next,
					     const struct line_request *request)
{
	*next = outcome_of(accounting, request,
			   request->facts + ACCESS_LOAD + access_writes(request->access));
	return next + (request->facts != ACCESS_L1);
}

/* A range only loads or only stores. Each of its lines takes at least a cycle. */
static struct outcome *account_line_of_range(const struct latency_accounting *accounting,
					     struct outcome *next,
					     const struct line_request *request)
{
	unsigned facts = (request->facts ?: ACCESS_L1) | operation_of(tag_of(request));

	*next = outcome_of(accounting, request, facts);
	/* An empty range needs an outcome too, or it would pass for a plain access. */
	next->count = request->facts != 0;
	next->stall++;
	if (next == accounting->outcomes.items || next[-1].memref != next->memref ||
	    next[-1].facts != next->facts)
		return next + 1;
	next[-1].count++;
	return next;
}

static inline bool is_simple(uint64_t access)
{
	unsigned kind = access >> TRACE_TAG_SHIFT & ~(TAG_SIZE_MASK | TAG_CLASS_WRITE);

	return kind - TAG_LOAD <= TAG_STORE - TAG_LOAD && !access_is_split(access);
}

static unsigned slower(const struct latency_accounting *accounting, unsigned a, unsigned b)
{
	return cost_of(accounting, b).latency > cost_of(accounting, a).latency ? b : a;
}

void accounting_add(void *user, const struct line_request *requests, size_t count)
{
	const struct line_request *request = requests, *end = requests + count;
	struct latency_accounting *accounting = user;
	struct outcome *next;

	accounting->outcomes.items =
		memory_reserve(accounting->outcomes.items, &accounting->outcomes.capacity,
			       accounting->outcomes.count + 2 * count, sizeof(struct outcome));
	for (next = accounting->outcomes.items + accounting->outcomes.count; request < end;
	     request++) {
		if (__builtin_expect(is_simple(request->access), 1)) {
			next = account_simple(accounting, next, request);
		} else if (tag_of(request) & TAG_RANGE) {
			next = account_line_of_range(accounting, next, request);
		} else if (access_is_split(request->access)) {
			next = account_access(accounting, next, request,
					      ACCESS_SPLIT | slower(accounting, request[0].facts,
								    request[1].facts));
			request++;
		} else {
			next = account_access(accounting, next, request, request->facts);
		}
	}
	accounting->outcomes.count = next - accounting->outcomes.items;
}

void accounting_sum(struct latency_accounting *accounting, struct step_range *whole)
{
	size_t nr_outcomes = accounting->outcomes.count, count = 0;
	struct outcome *outcomes, *sums;
	uint64_t stall = 0;

	outcomes = accounting->outcomes.items =
		memory_reserve(accounting->outcomes.items, &accounting->outcomes.capacity,
			       nr_outcomes + MIN(nr_outcomes, MAX_SUMS), sizeof(*outcomes));
	sums = outcomes + nr_outcomes;
	for (size_t i = 0; i < nr_outcomes; i++) {
		const struct outcome *outcome = &outcomes[i];
		uint16_t *index = &accounting->sum_of[outcome->facts];

		stall += outcome->stall * outcome->count;
		if (*index < count && sums[*index].facts == outcome->facts) {
			sums[*index].count += outcome->count;
		} else {
			*index = count;
			sums[count++] = *outcome;
		}
	}
	whole->stall = stall;
	whole->outcomes = sums;
	whole->nr_outcomes = count;
}
