/* System calls that a signal breaks off, even where the kernel would restart them. */
#include "process/deadlock.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

#include "base/clock.h"

#define PULSE	 (100 * MILLISECOND)
#define PATIENCE (2 * SECOND)

static volatile sig_atomic_t is_interrupted;

extern const char deadlock_site[], deadlock_return[];

__asm__(".pushsection .text\n"
	".globl deadlock_syscall, deadlock_site, deadlock_return\n"
	".hidden deadlock_syscall, deadlock_site, deadlock_return\n"
	".type deadlock_syscall, @function\n"
	"deadlock_syscall:\n"
	"	mov %r8, %rax\n"
	"	mov %rcx, %r10\n"
	"	xor %r8d, %r8d\n"
	"deadlock_site:\n"
	"	syscall\n"
	"deadlock_return:\n"
	"	ret\n"
	".size deadlock_syscall, . - deadlock_syscall\n"
	".popsection");

/* A call that is to be restarted has been stepped back to its instruction. */
void deadlock_break(void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (regs[REG_RIP] == (greg_t)deadlock_site) {
		regs[REG_RIP] = (greg_t)deadlock_return;
		regs[REG_RAX] = -EINTR;
	}
}

void deadlock_note_interrupt(void)
{
	is_interrupted = true;
}

bool deadlock_is_overdue(uint64_t began)
{
	return is_interrupted && clock_now() - began > PATIENCE;
}

struct deadlock_pulse deadlock_pulse_start(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCHLD };
	const struct itimerspec times = { { 0, PULSE }, { 0, PULSE } };
	struct deadlock_pulse pulse = { 0 };

	pulse.is_beating = !timer_create(CLOCK_MONOTONIC, &event, &pulse.timer);
	if (pulse.is_beating)
		timer_settime(pulse.timer, 0, &times, NULL);
	return pulse;
}

void deadlock_pulse_stop(struct deadlock_pulse pulse)
{
	if (pulse.is_beating)
		timer_delete(pulse.timer);
	is_interrupted = false;
}
