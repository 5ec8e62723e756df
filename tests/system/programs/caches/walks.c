/*
 * walks chase|stream|sort KILOBYTES STEPS: goes through so much memory by random pointers, from end
 * to end, or by sorting it. Prints the addresses of that memory, of follow() and of the last node.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
	struct node *next;
	uint64_t rest[7];
};

static uint64_t draw(void)
{
	static uint64_t seed;

	seed = seed * 6364136223846793005 + 1442695040888963407;
	return seed >> 33;
}

/* Sattolo's shuffle leaves one cycle through them all. */
static void link_at_random(struct node *nodes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[i];
	for (size_t i = count - 1; i > 0; i--) {
		struct node *other = &nodes[draw() % i], *next = nodes[i].next;

		nodes[i].next = other->next;
		other->next = next;
	}
}

static void link_in_order(struct node *nodes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[(i + 1) % count];
}

static __attribute__((noinline)) struct node *follow(struct node *node, size_t steps)
{
	while (steps--)
		node = node->next;
	return node;
}

static int compare(const void *left, const void *right)
{
	uint64_t a = (*(struct node *const *)left)->rest[0];
	uint64_t b = (*(struct node *const *)right)->rest[0];

	return (a > b) - (a < b);
}

static void sort(struct node *nodes, size_t count)
{
	struct node **order = calloc(count, sizeof(struct node *));

	for (size_t i = 0; i < count; i++) {
		nodes[i].rest[0] = draw();
		order[i] = &nodes[i];
	}
	qsort(order, count, sizeof(struct node *), compare);
	for (size_t i = 0; i < count; i++)
		order[i]->next = order[(i + 1) % count];
	free(order);
}

int main(int argc, char **argv)
{
	size_t size = argc == 4 ? strtoul(argv[2], NULL, 10) << 10 : 0;
	size_t count = size / sizeof(struct node);
	struct node *nodes = size ? aligned_alloc(4096, size) : NULL;

	if (!nodes)
		return EXIT_FAILURE;
	if (!strcmp(argv[1], "chase"))
		link_at_random(nodes, count);
	else if (!strcmp(argv[1], "stream"))
		link_in_order(nodes, count);
	else
		sort(nodes, count);
	printf("%p %p %p\n", (void *)nodes, (void *)follow,
	       (void *)follow(nodes, strtoul(argv[3], NULL, 10)));
	free(nodes);
	return EXIT_SUCCESS;
}
