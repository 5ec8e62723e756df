/* Isolates the forked worker from the caller's handlers, streams and locale. */
#include "library/worker.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#include "events/pfm.h"
#include "library/arguments.h"

#define STACK_SIZE (8 << 20)

static struct worker *self; /* NULL in the caller's process */

/* shutdown() gives the caller an EOF even if another of its forks holds a copy of the socket. */
static __attribute__((noreturn)) void end_worker(void)
{
	shutdown(self->socket, SHUT_WR);
	_exit(0);
}

static __attribute__((noreturn)) void out_of_memory(void)
{
	self->outcome->error = (struct skidless_error){ SKIDLESS_NO_MEMORY, "out of memory" };
	end_worker();
}

/* Takes the place of libc's, which prints. The build makes it local, so only our parts get it. */
void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function)
{
	(void)function;
	if (errno == ENOMEM)
		out_of_memory();
	fail(&self->outcome->error, SKIDLESS_WORKER_DIED, "internal error at %s:%u: not so that %s",
	     file, line, assertion);
	end_worker();
}

/*
 * A command starts without the caller's pthread_atfork() handlers. One that made a thread, as
 * ThreadSanitizer does, would have it traced before the exec, which would then never end.
 */
pid_t __wrap_fork(void)
{
	return _Fork();
}

/* Of the libraries below us, some crash when an allocation fails, and others exit. */
static void crash(int signal)
{
	if (errno == ENOMEM)
		out_of_memory();
	self->outcome->signal = signal;
	end_worker();
}

static void intercept_exit(void)
{
	crash(0);
}

static void do_nothing(int signal)
{
	(void)signal;
}

static bool is_crash(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT;
}

/*
 * None of the caller's handlers may run here, but we must survive any signal that it catches. Exec
 * resets a handler but keeps SIG_IGN, so a command starts as if the caller had started it.
 */
static void replace_handlers(void)
{
	for (int signal = 1; signal < NSIG; signal++) {
		const struct sigaction ours = { .sa_handler = is_crash(signal) ? crash : do_nothing,
						.sa_flags = SA_RESTART };
		struct sigaction theirs;

		if (sigaction(signal, NULL, &theirs) || theirs.sa_handler == SIG_IGN)
			continue;
		if (theirs.sa_handler != SIG_DFL || is_crash(signal) || signal == SIGPIPE ||
		    signal == SIGXFSZ)
			sigaction(signal, &ours, NULL);
	}
}

/* As exec would. Otherwise the peer of a pipe that the caller closes would have to wait for us. */
static void close_private_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && fd != self->socket && fd != dirfd(folder) &&
		    fcntl(fd, F_GETFD) & FD_CLOEXEC)
			close(fd);
	}
	closedir(folder);
}

/* The descriptors stay, for the command. What the caller has buffered is never flushed. */
static void silence_streams(void)
{
	FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });

	if (!nowhere || atexit(intercept_exit))
		out_of_memory();
	stdout = stderr = nowhere;
}

/* The caller may have set libpfm4 up for the host's CPU. A look-up of ours resets it. */
static void reset_libpfm(void)
{
	libpfm_encode(cpu_find(CPU_DEFAULT), word_of(""), &(struct event_encoding){ 0 });
}

static void work(void)
{
	FILE *caller;
	int failed;

	if (self->socket <= STDERR_FILENO) /* the caller has closed a standard stream */
		self->socket = fcntl(self->socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	caller = fdopen(self->socket, "w");
	if (!caller)
		crash(0);
	silence_streams();
	close_private_descriptors();
	uselocale(newlocale(LC_ALL_MASK, "C", NULL));
	fesetenv(FE_DFL_ENV);
	reset_libpfm();
	errno = 0;
	failed = self->job(self->request, caller, &self->outcome->error);
	self->outcome->succeeded = !fflush(caller) && !ferror(caller) && !failed;
	end_worker();
}

void worker_main(struct worker *worker)
{
	/* The calling thread may have had a small stack. The lowest page of ours is a guard. */
	void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
	ucontext_t context;

	self = worker;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != worker->parent)
		end_worker();
	if (stack == MAP_FAILED || mprotect(stack, EXEC_PAGESIZE, PROT_NONE))
		out_of_memory();
	replace_handlers();
	getcontext(&context);
	context.uc_link = NULL;
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	context.uc_sigmask = worker->mask;
	makecontext(&context, work, 0);
	setcontext(&context);
	end_worker();
}

static void load_libpfm(void)
{
	libpfm_load(cpu_find(CPU_DEFAULT));
}

/* dlopen() is not safe after a fork, as another thread may have been inside the loader. */
void worker_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_libpfm);
}

void worker_mute(void)
{
	dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
}

int worker_report(struct skidless_error *error, const struct error *cause)
{
	if (cause->kind == ERROR_NO_PROGRAM)
		return fail(error, SKIDLESS_NO_PROGRAM, "%s", cause->message);
	return fail(error,
		    cause->kind == ERROR_CANNOT_EXECUTE ? SKIDLESS_CANNOT_EXECUTE : SKIDLESS_FAILED,
		    "%s", cause->message);
}
