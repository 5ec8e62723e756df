/* swapcontext returns on another stack than it was called on, so calls and returns do not pair. */
#include "check.h"

static ucontext_t scheduler, coroutines[3];
static uint64_t order;

static void count(int id)
{
	for (;;) {
		order = order * 31 + id + work(id);
		CHECK(swapcontext(&coroutines[id], &scheduler) == 0);
	}
}

static void create(int id)
{
	CHECK(getcontext(&coroutines[id]) == 0);
	coroutines[id].uc_stack.ss_sp = map_pages(16, PROT_READ | PROT_WRITE);
	coroutines[id].uc_stack.ss_size = 16 * PAGE;
	makecontext(&coroutines[id], (void (*)(void))count, 1, id);
}

int main(void)
{
	for (int id = 0; id < COUNT(coroutines); id++)
		create(id);
	for (int i = 0; i < 300; i++)
		CHECK(swapcontext(&scheduler, &coroutines[i % COUNT(coroutines)]) == 0);
	printf("%lx\n", order);
	return 0;
}
