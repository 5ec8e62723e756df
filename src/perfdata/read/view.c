/*
 * Mapping and dropping pages takes as long as reading the samples in them, so a second thread does
 * it, one step ahead of the reader and one behind. It only calls madvise(), and cannot fault.
 */
#include "perfdata/read/view.h"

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

struct file_window {
	uint8_t *bytes;
	uint64_t size; /* with the slack */
	volatile sig_atomic_t has_failed;
	struct file_window *next;

	/* Offsets of steps: the reader's, the one that it has left, and the one after its own. */
	uint64_t present, behind, ahead;
	_Atomic uint64_t claimed; /* bytes of @ahead, which both threads may be mapping */
	bool has_helper, is_closing;
	pthread_t helper;
	sem_t has_work, is_idle;
};

static struct file_window *views;
static struct sigaction former_action;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	for (struct file_window *view = views; view; view = view->next) {
		const uint64_t page =
			((uintptr_t)info->si_addr & PAGE_MASK) - (uintptr_t)view->bytes;

		if (info->si_code == BUS_ADRERR && page < view->size &&
		    mmap(view->bytes + page, view->size - page, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
			view->has_failed = true;
			return;
		}
	}
	sigaction(number, &former_action, NULL);
	raise(number);
}

static void guard(struct file_window *view)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	sigset_t bus_error;

	if (!views) {
		sigaction(SIGBUS, &action, &former_action);
		/* A fault kills if its signal is blocked, and we inherit our parent's mask. */
		sigemptyset(&bus_error);
		sigaddset(&bus_error, SIGBUS);
		pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);
	}
	view->next = views;
	views = view;
}

static void unguard(struct file_window *view)
{
	struct file_window **link = &views;

	while (*link != view)
		link = &(*link)->next;
	*link = view->next;
	if (!views)
		sigaction(SIGBUS, &former_action, NULL);
}

static void advise(const struct file_window *view, uint64_t offset, uint64_t size, int advice)
{
	if (offset < view->size)
		madvise(view->bytes + offset, MIN(size, view->size - offset), advice);
}

/* One page brings its neighbours; asking for all would walk each of them, at twice the cost. */
static void map_ahead(struct file_window *view)
{
	for (uint64_t at; (at = atomic_fetch_add(&view->claimed, FAULT_BYTES)) < STEP_BYTES;)
		advise(view, view->ahead + at, PAGE_SIZE, MADV_POPULATE_READ);
}

static void drop(const struct file_window *view, uint64_t step)
{
	advise(view, step, STEP_BYTES, MADV_DONTNEED);
}

static void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue; /* a signal came */
}

static void *help(void *user)
{
	struct file_window *view = user;

	for (take(&view->has_work); !view->is_closing; take(&view->has_work)) {
		drop(view, view->behind);
		map_ahead(view);
		sem_post(&view->is_idle);
	}
	return NULL;
}

struct file_window *view_open(int fd, uint64_t size)
{
	void *bytes = mmap(NULL, size + SLACK_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);
	struct file_window *view;

	if (bytes == MAP_FAILED)
		return NULL;
	view = memory_new(1, sizeof(*view));
	view->bytes = bytes;
	view->size = view->present = view->ahead = size + SLACK_BYTES;
	guard(view);
	/* What has to come from the disk then comes in large pieces, which are cheap to map. */
	advise(view, 0, view->size, MADV_HUGEPAGE);
	sem_init(&view->has_work, 0, 0);
	sem_init(&view->is_idle, 0, 1);
	view->has_helper = size > STEP_BYTES && !pthread_create(&view->helper, NULL, help, view);
	return view;
}

bool view_overlay(struct file_window *view, uint64_t offset, const char *path, uint64_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_mapped;

	if (fd < 0)
		return false;
	is_mapped = !size || mmap(view->bytes + offset, size, PROT_READ, MAP_PRIVATE | MAP_FIXED,
				  fd, 0) != MAP_FAILED;
	close(fd);
	return is_mapped;
}

void view_close(struct file_window *view)
{
	if (view->has_helper) {
		take(&view->is_idle);
		view->is_closing = true;
		sem_post(&view->has_work);
		pthread_join(view->helper, NULL);
	}
	sem_destroy(&view->has_work);
	sem_destroy(&view->is_idle);
	unguard(view);
	munmap(view->bytes, view->size);
	free(view);
}

const uint8_t *view_bytes(const struct file_window *view)
{
	return view->bytes;
}

uint64_t view_visit(struct file_window *view, uint64_t offset)
{
	const uint64_t step = offset - offset % STEP_BYTES;

	if (step == view->present)
		return step + STEP_BYTES;
	map_ahead(view);
	if (view->has_helper)
		take(&view->is_idle);
	if (step != view->ahead)
		drop(view, view->ahead);
	view->behind = view->present;
	view->present = step;
	view->ahead = step + STEP_BYTES;
	view->claimed = 0;
	if (view->has_helper)
		sem_post(&view->has_work);
	else
		drop(view, view->behind);
	return view->ahead;
}

bool view_has_failed(const struct file_window *view)
{
	return view->has_failed;
}
