/* spin() runs three times as long for main > outer > inner as for main > other, by a pointer. */
#include "check.h"

static volatile uint64_t sink;

/* What follows each call keeps it from becoming a jump. */
__attribute__((noinline)) static void spin(int rounds)
{
	while (rounds--)
		sink++;
}

__attribute__((noinline)) static void inner(void)
{
	spin(3000);
	sink++;
}

__attribute__((noinline)) static void outer(void)
{
	inner();
	sink++;
}

__attribute__((noinline)) static void other(void)
{
	spin(1000);
	sink++;
}

int main(void)
{
	void (*volatile pointer)(void) = other;

	for (int i = 0; i < 1000; i++) {
		outer();
		pointer();
	}
	return 0;
}
