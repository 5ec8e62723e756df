/*
 * Mapping and dropping pages takes as long as reading the samples in them, so a second thread does
 * it, one step ahead of the reader and one behind. It only calls madvise(), and cannot fault.
 */
#include "perfdata/read/mapped_input.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/memory.h"

#define STEP_BYTES  (4 << 20)  /* whole huge pages */
#define FAULT_BYTES (64 << 10) /* what Linux maps around one fault, by default */
#define SLACK_BYTES (UINT16_MAX + 1)

struct mapped_input {
	uint8_t *bytes;
	uint64_t size; /* with the slack */
	volatile sig_atomic_t has_failed;
	struct mapped_input *next;

	/* Offsets of steps: the reader's, the one that it has left, and the one after its own. */
	uint64_t present, behind, ahead;
	_Atomic uint64_t claimed; /* bytes of @ahead, which both threads may be mapping */
	bool has_helper, is_closing;
	pthread_t helper;
	sem_t has_work, is_idle;
};

static struct mapped_input *inputs;
static struct sigaction former_action;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	for (struct mapped_input *input = inputs; input; input = input->next) {
		const uint64_t page =
			((uintptr_t)info->si_addr & PAGE_MASK) - (uintptr_t)input->bytes;

		if (info->si_code == BUS_ADRERR && page < input->size &&
		    mmap(input->bytes + page, input->size - page, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
			input->has_failed = true;
			return;
		}
	}
	sigaction(number, &former_action, NULL);
	raise(number);
}

static void guard(struct mapped_input *input)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	sigset_t bus_error;

	if (!inputs) {
		sigaction(SIGBUS, &action, &former_action);
		/* A fault kills if its signal is blocked, and we inherit our parent's mask. */
		sigemptyset(&bus_error);
		sigaddset(&bus_error, SIGBUS);
		pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);
	}
	input->next = inputs;
	inputs = input;
}

static void unguard(struct mapped_input *input)
{
	struct mapped_input **link = &inputs;

	while (*link != input)
		link = &(*link)->next;
	*link = input->next;
	if (!inputs)
		sigaction(SIGBUS, &former_action, NULL);
}

static void advise(const struct mapped_input *input, uint64_t offset, uint64_t size, int advice)
{
	if (offset < input->size)
		madvise(input->bytes + offset, MIN(size, input->size - offset), advice);
}

/* One page brings its neighbours; asking for all would walk each of them, at twice the cost. */
static void map_ahead(struct mapped_input *input)
{
	for (uint64_t at; (at = atomic_fetch_add(&input->claimed, FAULT_BYTES)) < STEP_BYTES;)
		advise(input, input->ahead + at, PAGE_SIZE, MADV_POPULATE_READ);
}

static void drop(const struct mapped_input *input, uint64_t step)
{
	advise(input, step, STEP_BYTES, MADV_DONTNEED);
}

static void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue; /* a signal came */
}

static void *help(void *user)
{
	struct mapped_input *input = user;

	for (take(&input->has_work); !input->is_closing; take(&input->has_work)) {
		drop(input, input->behind);
		map_ahead(input);
		sem_post(&input->is_idle);
	}
	return NULL;
}

struct mapped_input *mapped_input_open(int fd, uint64_t size)
{
	void *bytes = mmap(NULL, size + SLACK_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
	struct mapped_input *input;

	if (bytes == MAP_FAILED)
		return NULL;
	input = memory_new(1, sizeof(*input));
	input->bytes = bytes;
	input->size = input->present = input->ahead = size + SLACK_BYTES;
	guard(input);
	/* What has to come from the disk then comes in large pieces, which are cheap to map. */
	advise(input, 0, input->size, MADV_HUGEPAGE);
	sem_init(&input->has_work, 0, 0);
	sem_init(&input->is_idle, 0, 1);
	input->has_helper = size > STEP_BYTES && !pthread_create(&input->helper, NULL, help, input);
	return input;
}

bool mapped_input_overlay(struct mapped_input *input, uint64_t offset, const char *path,
			  uint64_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_mapped;

	if (fd < 0)
		return false;
	is_mapped = !size || mmap(input->bytes + offset, size, PROT_READ, MAP_PRIVATE | MAP_FIXED,
				  fd, 0) != MAP_FAILED;
	close(fd);
	return is_mapped;
}

void mapped_input_close(struct mapped_input *input)
{
	if (input->has_helper) {
		take(&input->is_idle);
		input->is_closing = true;
		sem_post(&input->has_work);
		pthread_join(input->helper, NULL);
	}
	sem_destroy(&input->has_work);
	sem_destroy(&input->is_idle);
	unguard(input);
	munmap(input->bytes, input->size);
	free(input);
}

const uint8_t *mapped_input_bytes(const struct mapped_input *input)
{
	return input->bytes;
}

uint64_t mapped_input_visit(struct mapped_input *input, uint64_t offset)
{
	const uint64_t step = offset - offset % STEP_BYTES;

	if (step == input->present)
		return step + STEP_BYTES;
	map_ahead(input);
	if (input->has_helper)
		take(&input->is_idle);
	if (step != input->ahead)
		drop(input, input->ahead);
	input->behind = input->present;
	input->present = step;
	input->ahead = step + STEP_BYTES;
	input->claimed = 0;
	if (input->has_helper)
		sem_post(&input->has_work);
	else
		drop(input, input->behind);
	return input->ahead;
}

bool mapped_input_has_failed(const struct mapped_input *input)
{
	return input->has_failed;
}
