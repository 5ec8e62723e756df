/* Our own process around a run. */
#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/text.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal)
{
	interrupted = signal;
}

static void let_write_fail(int signal)
{
	(void)signal;
}

/* Exec resets a handler but keeps SIG_IGN, so this way the program starts as we did. */
static void catch_unless_ignored(int signal, void (*handler)(int), int flags)
{
	struct sigaction action;

	sigaction(signal, NULL, &action);
	if (action.sa_handler == SIG_IGN)
		return;
	action = (struct sigaction){ .sa_handler = handler, .sa_flags = flags };
	sigaction(signal, &action, NULL);
}

/*
 * A file that took the number of a closed stream would get our messages. What fills the gap can
 * be neither read nor written, and exec closes it again.
 */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

void process_prepare(void)
{
	fill_closed_streams();
	catch_unless_ignored(SIGPIPE, let_write_fail, 0);
	catch_unless_ignored(SIGXFSZ, let_write_fail, 0);
	/* The first lets us finish our output. The second is obeyed, in case that is stuck. */
	catch_unless_ignored(SIGINT, note_interrupt, SA_RESETHAND);
	catch_unless_ignored(SIGQUIT, note_interrupt, SA_RESETHAND);
	catch_unless_ignored(SIGTERM, note_interrupt, SA_RESETHAND);
	catch_unless_ignored(SIGHUP, note_interrupt, SA_RESETHAND);
}

int process_interrupted(void)
{
	return interrupted;
}

void process_warn_of_gap(const char *results, const char *what)
{
	text_say("warning: the %s miss what ran natively: %s", results, what);
}

void process_warn_of_fallbacks(const char *results, const struct engine_fallbacks *fallbacks)
{
	for (size_t i = 0; i < fallbacks->count; i++)
		process_warn_of_gap(results, engine_fallback_describe(&fallbacks->items[i]).text);
}

void process_warn_of_no_region(void)
{
	text_say("warning: the program entered no region, so nothing was measured; put "
		 "SKIDLESS_REGION_BEGIN() of <skidless/regions.h> before the work");
}

void process_warn_of_randomisation(void)
{
	text_say("warning: addresses stay random, so runs may differ a little: personality(2) is "
		 "denied here; a container needs a seccomp profile that allows it");
}

/* What was probably meant by a @program that is not found, or "". */
static const char *advise_on_program(char *const *program)
{
	if (!strchr(program[0], '/') && !access(program[0], X_OK))
		return "; it is not in PATH, so put ./ before it";
	for (char *const *word = program + 1; *word; word++)
		if (!strcmp(*word, "--"))
			return "; if it belongs to the option before it, join the two, as in "
			       "--windows=5 or -e a,b";
	if (strchr(program[0], ' '))
		return "; give a program and its arguments as separate words, or use sh -c";
	return "";
}

int process_fail(const struct error *error, char *const *program)
{
	text_say("%s%s", error->message,
		 error->kind == ERROR_NO_PROGRAM ? advise_on_program(program) : "");
	switch (error->kind) {
	case ERROR_CANNOT_EXECUTE:
		return EXIT_CANNOT_EXECUTE;
	case ERROR_NO_PROGRAM:
		return EXIT_NO_PROGRAM;
	default:
		return EXIT_OUR_FAILURE;
	}
}

int process_flush_output(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_SUCCESS;
	text_say("cannot write standard output: %s", strerror(errno));
	return EXIT_FAILURE;
}

int process_end_like(int status)
{
	int fatal = WTERMSIG(status);
	sigset_t set;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	prctl(PR_SET_DUMPABLE, 0); /* a core file of ours could overwrite the program's */
	signal(fatal, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, fatal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	kill(getpid(), fatal);
	return 128 + fatal; /* the first process of a container cannot kill itself */
}
