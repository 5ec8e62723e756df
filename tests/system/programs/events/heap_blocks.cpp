/* Gets a block from each allocator, prints "PID START SIZE LINE" for it, and stores into its end.
 */
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#define USE(block, size) use(block, size, __LINE__)

struct alignas(256) wide {
	char bytes[768];
};

static __attribute__((noinline)) void *use(void *block, size_t size, int line)
{
	printf("%d %p %zu %d\n", getpid(), block, size, line);
	fflush(stdout);
	for (int i = 0; i < 5000; i++)
		static_cast<volatile char *>(block)[size - 1] = 1;
	return block;
}

int main()
{
	void *placed = nullptr;
	void *inherited = malloc(333);

	free(USE(malloc(24), 24));
	free(USE(malloc(20), 20)); /* at the same address */
	free(USE(calloc(100, 7), 700));
	free(USE(realloc(malloc(8), 1 << 20), 1 << 20));
	free(USE(reallocarray(nullptr, 30, 100), 3000));
	free(USE(aligned_alloc(64, 192), 192));
	free(USE(memalign(128, 130), 130));
	free(USE(strdup("twenty characters..."), 21));
	free(USE(valloc(5000), 5000));
	free(USE(posix_memalign(&placed, 64, 777) ? nullptr : placed, 777));
	delete static_cast<long *>(USE(new long, sizeof(long)));
	delete[] static_cast<char *>(USE(new (std::nothrow) char[99], 99));
	delete static_cast<wide *>(USE(new wide, sizeof(wide)));
	if (fork() == 0)
		use(inherited, 333, 0);
	wait(nullptr);
	free(inherited);
}
