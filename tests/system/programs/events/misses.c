/* Does one kind of access a known number of times: misses KIND COUNT. The rest of the run is fixed.
 */
#include <stdint.h>
#include <stdlib.h>

#define LINE 64
#define PAGE 4096

typedef uint64_t __attribute__((aligned(1))) loose_word;

static _Alignas(PAGE) char area[64 << 20];

int main(int argc, char **argv)
{
	size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	char kind = argc == 3 ? argv[1][0] : 0;

	for (size_t i = 0; i < count; i++) {
		if (kind == 'r') /* a new line in a new page */
			(void)*(volatile char *)&area[i * (PAGE + LINE)];
		else if (kind == 'w')
			*(volatile char *)&area[i * (PAGE + LINE)] = 1;
		else if (kind == 'l')
			__atomic_fetch_add(area, 1, __ATOMIC_SEQ_CST);
		else
			(void)*(volatile loose_word *)&area[LINE - 4];
	}
	return 0;
}
