/*
 * Our own signals while a program runs. We stand in for it: a signal that was sent to us alone is
 * passed on, and when job control stops the program we stop too. One relay can be open at a time.
 */
#ifndef SKIDLESS_PROCESS_RELAY_H
#define SKIDLESS_PROCESS_RELAY_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct relay {
	pid_t program;		 /* the caller's to set */
	bool program_is_stopped; /* the caller's to keep true */
	int interrupted;	 /* the last SIGINT, SIGQUIT, SIGTERM or SIGHUP, or 0 */

	sigset_t old_mask;
	struct sigaction old_actions[NSIG];
	uint64_t due[NSIG];  /* when to pass each on, or 0 */
	uint64_t seen[NSIG]; /* when the program last got each */
	int stop_signal;     /* one that we have had, and not yet obeyed */
	uint64_t stop_due;
};

/* From now on, SIGCHLD and the signals that we relay set @bit in the futex @bell. */
void relay_open(struct relay *relay, uint32_t *bell, uint32_t bit);
/* Puts our signals back as they were. A child does this too, before its exec. */
void relay_close(struct relay *relay);

void relay_note_delivery(struct relay *relay, int signal);
/* Does what is due. Returns when to call it again if the bell stays quiet, or UINT64_MAX. */
uint64_t relay_run(struct relay *relay, uint64_t now);

#endif
