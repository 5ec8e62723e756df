/*
 * An exec or an exit of the process waits for us to let its other threads die. Until then the
 * kernel blocks a PTRACE_SEIZE of the thread in exec, and a wait for the leader. It restarts both
 * after any signal, so we make them in a way that our handler can break off.
 */
#ifndef SKIDLESS_PROCESS_DEADLOCK_H
#define SKIDLESS_PROCESS_DEADLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A system call whose fifth argument is 0. Returns -errno if it fails, -EINTR if broken off. */
long deadlock_syscall(long first, long second, long third, long fourth, long number);
/* For a signal handler, with its third argument. */
void deadlock_break(void *context);

/* For the same handler: the user wants us to end. */
void deadlock_note_interrupt(void);
/* Whether a wait that @began then has gone on for as long as that user should put up with. */
bool deadlock_is_overdue(uint64_t began);

/* A dying thread's SIGCHLD may come before such a call begins, so more follow while this lasts. */
struct deadlock_pulse {
	timer_t timer;
	bool is_beating;
};

struct deadlock_pulse deadlock_pulse_start(void);
void deadlock_pulse_stop(struct deadlock_pulse pulse);

#endif
