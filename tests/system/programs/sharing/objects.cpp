// Neighbours from operator new. Both the allocation and the access are inlined from system headers.
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "sharing.h"

struct Counter {
	APART std::atomic<long> value{ 0 };
};

static void count(Counter *counter)
{
	for (long i = 0; i < ROUNDS; i++)
		counter->value.fetch_add(1, std::memory_order_relaxed); /* contends */
}

__attribute__((flatten)) int main()
{
	std::unique_ptr<Counter> counters[3];
	std::vector<std::thread> threads;

	for (auto &counter : counters)
		counter = std::make_unique<Counter>(); /* allocates */
	for (auto &counter : counters)
		threads.emplace_back(count, counter.get());
	for (auto &thread : threads)
		thread.join();
	return 0;
}
