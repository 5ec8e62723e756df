/* Our own signals while a program runs. */
#include "process/relay.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "process/deadlock.h"
#include "process/tracee.h"

/* A signal that reaches both of us within this time was sent to the process group. */
#define SAME_SIGNAL (50 * MILLISECOND)

static const int caught[] = { SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM, SIGUSR1,
			      SIGUSR2, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU };

static uint32_t *bell_word, bell_bit;
static uint64_t received, to_pass_on;

static bool is_interrupt(int signal)
{
	return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

static void receive(int signal, siginfo_t *info, void *context)
{
	/* A terminal signals the whole group, but for a hang-up, which it tells the leader. */
	bool from_terminal = info->si_code == SI_KERNEL && signal != SIGHUP;

	deadlock_break(context);
	if (is_interrupt(signal))
		deadlock_note_interrupt();
	if (signal != SIGCHLD && !from_terminal)
		__atomic_fetch_or(&to_pass_on, signal_bit(signal), __ATOMIC_SEQ_CST);
	if (signal != SIGCHLD)
		__atomic_fetch_or(&received, signal_bit(signal), __ATOMIC_SEQ_CST);
	__atomic_fetch_or(bell_word, bell_bit, __ATOMIC_SEQ_CST);
}

void relay_open(struct relay *relay, uint32_t *bell, uint32_t bit)
{
	const struct sigaction action = { .sa_sigaction = receive,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t child;

	*relay = (struct relay){ 0 };
	bell_word = bell;
	bell_bit = bit;
	received = to_pass_on = 0;
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction *old = &relay->old_actions[caught[i]];

		sigaction(caught[i], NULL, old);
		if (old->sa_handler != SIG_IGN || caught[i] == SIGCHLD)
			sigaction(caught[i], &action, NULL);
	}
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &child, &relay->old_mask);
}

void relay_close(struct relay *relay)
{
	sigprocmask(SIG_SETMASK, &relay->old_mask, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i], &relay->old_actions[caught[i]], NULL);
}

void relay_note_delivery(struct relay *relay, int signal)
{
	relay->seen[signal] = clock_now();
}

static void take(struct relay *relay, int signal)
{
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		relay->stop_signal = signal;
	else if (signal == SIGCONT)
		relay->stop_signal = 0;
	else if (is_interrupt(signal))
		relay->interrupted = signal;
}

/* The program's children may need us for a moment longer, to put the terminal in order. */
static uint64_t stop_with_program(struct relay *relay, uint64_t now)
{
	struct sigaction ours;

	if (!relay->stop_signal || !relay->program_is_stopped) {
		relay->stop_due = 0;
		return UINT64_MAX;
	}
	if (!relay->stop_due)
		relay->stop_due = now + SAME_SIGNAL;
	if (now < relay->stop_due)
		return relay->stop_due;
	sigaction(relay->stop_signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(relay->stop_signal);
	sigaction(relay->stop_signal, &ours, NULL);
	relay->stop_signal = 0;
	return now;
}

uint64_t relay_run(struct relay *relay, uint64_t now)
{
	uint64_t arrived = __atomic_exchange_n(&received, 0, __ATOMIC_SEQ_CST);
	uint64_t owed = __atomic_exchange_n(&to_pass_on, 0, __ATOMIC_SEQ_CST);
	uint64_t next = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		int signal = caught[i];
		uint64_t *due = &relay->due[signal];

		if (arrived & signal_bit(signal))
			take(relay, signal);
		if (owed & signal_bit(signal) && !*due)
			*due = now + SAME_SIGNAL;
		if (*due > now) {
			next = MIN(next, *due);
		} else if (*due) {
			if (relay->program && relay->seen[signal] + 2 * SAME_SIGNAL < *due)
				kill(relay->program, signal);
			*due = 0;
		}
	}
	now = stop_with_program(relay, now);
	return MIN(next, now);
}
