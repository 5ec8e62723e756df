/* C++ exceptions. The unwinder looks up each return address, so it must find native ones. */
#include <stdexcept>

#include "check.h"

static int destroyed;

struct guard {
	~guard()
	{
		destroyed++;
	}
};

__attribute__((noinline)) static void descend(int depth)
{
	const guard held;

	if (depth < 0)
		return;
	if (depth == 0)
		throw std::runtime_error("bottom");
	try {
		descend(depth - 1);
	} catch (const std::logic_error &) {
		fail(__FILE__, __LINE__, "only a matching handler runs");
	} catch (...) {
		throw;
	}
}

int main()
{
	int caught = 0;

	for (int i = 0; i < 20; i++) {
		try {
			descend(4);
		} catch (const std::exception &error) {
			caught += static_cast<int>(strcmp(error.what(), "bottom") == 0);
		}
	}
	CHECK(caught == 20 && destroyed == 100);
	return 0;
}
