/* Nearly all its work is at the bottom of a recursion that fits in an LBR. */
static volatile unsigned long sink;

__attribute__((noinline)) static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		for (int i = 0; i < 1000; i++)
			sink++;
	sink++;
}

int main(void)
{
	for (int i = 0; i < 1000; i++)
		descend(8);
	return 0;
}
