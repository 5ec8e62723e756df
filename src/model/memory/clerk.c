/* Puts a cost on each request that the caches have served, and keeps those that are not plain. */
#include "model/memory/clerk.h"

#include <sys/param.h>

#define FIRST_FACT  3	/* the facts from this bit on decide an access's latency */
#define MAX_TALLIES 512 /* more than there are sets of facts */

static uint32_t work_out_latency(const struct memory_geometry *geometry, unsigned facts)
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

void clerk_init(struct clerk *clerk, const struct memory_geometry *geometry)
{
	clerk->plain_latency = work_out_latency(geometry, ACCESS_L1);
	for (unsigned i = 0; i < NR_COSTS; i++) {
		uint32_t latency = work_out_latency(geometry, i << FIRST_FACT);

		clerk->costs[i] =
			(struct cost){ latency, latency - MIN(latency, clerk->plain_latency) };
	}
}

static inline struct cost cost_of(const struct clerk *clerk, unsigned facts)
{
	return clerk->costs[(facts >> FIRST_FACT) % NR_COSTS];
}

static inline unsigned tag_of(const struct request *request)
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

static inline struct outcome outcome_of(const struct clerk *clerk, const struct request *request,
					unsigned facts)
{
	struct cost cost = cost_of(clerk, facts);

	return (struct outcome){
		request->access & TRACE_ADDRESS_MASK, 1,    request->word, cost.latency,
		cost.stall * (facts & ACCESS_LOAD),   facts
	};
}

/* Each of these writes outcomes from @next on, and returns the end of those that are kept. */

static __always_inline struct outcome *settle_access(const struct clerk *clerk,
						     struct outcome *next,
						     const struct request *request, unsigned facts)
{
	unsigned tag = tag_of(request);

	if (facts == ACCESS_L1 && !(tag & (TAG_LOCKED | TAG_PREFETCH)))
		return next;
	facts |= operation_of(tag) | !!(tag & TAG_LOCKED) * ACCESS_LOCKED;
	*next++ = outcome_of(clerk, request, facts);
	if ((tag & (TAG_LOAD | TAG_STORE | TAG_PREFETCH)) == (TAG_LOAD | TAG_STORE))
		*next++ = outcome_of(clerk, request,
				     PLAIN_STORE | (facts & (ACCESS_LOCKED | ACCESS_SPLIT)));
	return next;
}

/* Most requests: a load or a store, within a line. */
static inline struct outcome *settle_simple(const struct clerk *clerk, struct outcome *next,
					    const struct request *request)
{
	*next = outcome_of(clerk, request,
			   request->facts + ACCESS_LOAD + access_writes(request->access));
	return next + (request->facts != ACCESS_L1);
}

/* A range only loads or only stores. Each of its lines takes at least a cycle. */
static struct outcome *settle_line_of_range(const struct clerk *clerk, struct outcome *next,
					    const struct request *request)
{
	*next = outcome_of(clerk, request, request->facts | operation_of(tag_of(request)));
	next->stall++;
	if (next == clerk->outcomes.items || next[-1].word != next->word ||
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

static unsigned slower(const struct clerk *clerk, unsigned first, unsigned second)
{
	return cost_of(clerk, second).latency > cost_of(clerk, first).latency ? second : first;
}

void clerk_settle(struct clerk *clerk, struct hierarchy *core)
{
	const struct request *request = core->requests, *end = request + core->nr_requests;
	struct outcome *next;

	far_serve(core);
	clerk->outcomes.items = memory_reserve(clerk->outcomes.items, &clerk->outcomes.capacity,
					       clerk->outcomes.count + 2 * core->nr_requests,
					       sizeof(struct outcome));
	for (next = clerk->outcomes.items + clerk->outcomes.count; request < end; request++) {
		if (__builtin_expect(is_simple(request->access), 1)) {
			next = settle_simple(clerk, next, request);
		} else if (tag_of(request) & TAG_RANGE) {
			next = settle_line_of_range(clerk, next, request);
		} else if (access_is_split(request->access)) {
			next = settle_access(
				clerk, next, request,
				ACCESS_SPLIT | slower(clerk, request[0].facts, request[1].facts));
			request++;
		} else {
			next = settle_access(clerk, next, request, request->facts);
		}
	}
	clerk->outcomes.count = next - clerk->outcomes.items;
	core->nr_requests = 0;
}

void clerk_add_empty(struct clerk *clerk, const struct request *range)
{
	struct outcome none = outcome_of(clerk, range, operation_of(tag_of(range)) | ACCESS_L1);

	none.count = 0;
	VECTOR_PUSH(&clerk->outcomes, none);
}

void clerk_tally(struct clerk *clerk, struct span *whole)
{
	size_t nr_outcomes = clerk->outcomes.count, count = 0;
	struct outcome *outcomes, *tallies;
	uint64_t stall = 0;

	outcomes = clerk->outcomes.items =
		memory_reserve(clerk->outcomes.items, &clerk->outcomes.capacity,
			       nr_outcomes + MIN(nr_outcomes, MAX_TALLIES), sizeof(*outcomes));
	tallies = outcomes + nr_outcomes;
	for (size_t i = 0; i < nr_outcomes; i++) {
		const struct outcome *outcome = &outcomes[i];
		uint16_t *index = &clerk->tally_of[outcome->facts];

		stall += outcome->stall * outcome->count;
		if (*index < count && tallies[*index].facts == outcome->facts) {
			tallies[*index].count += outcome->count;
		} else {
			*index = count;
			tallies[count++] = *outcome;
		}
	}
	whole->stall = stall;
	whole->outcomes = tallies;
	whole->nr_outcomes = count;
}
