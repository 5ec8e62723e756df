/*
 * A JIT compiler that tells of its code in jit-PID.dump. It runs first() and then second() at one
 * address, and then moves second() and runs it there. Each spins twice
 * as long as the one before. Usage: jitdump ROUNDS
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static const char loop[8] = "\x48\xff\xcf\x75\xfb\xc3"; /* 1: dec %rdi; jnz 1b; ret */
static int dump;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static uint64_t pair(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

static void put(const void *bytes, size_t size)
{
	CHECK(write(dump, bytes, size) == (ssize_t)size);
}

/* Each is on a fresh mapping, at which the model takes in all that has run so far. */
static void install(char *code)
{
	CHECK(mmap(code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == code);
	memcpy(code, loop, sizeof(loop));
}

static void load(char *code, const char *name, uint64_t index)
{
	install(code);

	const uint64_t record[] = { pair(0, 56 + strlen(name) + 1 + sizeof(loop)),
				    now(),
				    pair(getpid(), gettid()),
				    (uint64_t)code,
				    (uint64_t)code,
				    sizeof(loop),
				    index };

	put(record, sizeof(record));
	put(name, strlen(name) + 1);
	put(loop, sizeof(loop));
}

static void move(const char *from, char *to, uint64_t index)
{
	install(to);

	const uint64_t record[] = { pair(1, 64),  now(),	  pair(getpid(), gettid()),
				    (uint64_t)to, (uint64_t)from, (uint64_t)to,
				    sizeof(loop), index };

	put(record, sizeof(record));
}

int main(int argc, char **argv)
{
	const uint64_t header[] = { pair(0x4a695444, 1), pair(40, EM_X86_64), pair(0, getpid()),
				    now(), 0 };
	char *code = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char name[32];
	long rounds;

	CHECK(argc == 2 && code != MAP_FAILED);
	rounds = strtol(argv[1], NULL, 10);
	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600);
	put(header, sizeof(header));
	CHECK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) != MAP_FAILED);

	load(code, "first", 1);
	((void (*)(long))code)(rounds);
	load(code, "second", 2);
	((void (*)(long))code)(2 * rounds);
	move(code, code + PAGE, 2);
	((void (*)(long))(code + PAGE))(4 * rounds);
	return 0;
}
