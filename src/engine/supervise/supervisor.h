/*
 * The supervisor: what it knows about a run and its threads, and how the files of this folder
 * call each other.
 *
 * A thread is in the cache, or native. A native one runs under PTRACE_SYSCALL, so that we still
 * see its system calls, and each of its stops is a chance to bring it back. A released one is
 * detached at its next stop: for good, or to rest until its next window.
 */
#ifndef SKIDLESS_ENGINE_SUPERVISE_SUPERVISOR_H
#define SKIDLESS_ENGINE_SUPERVISE_SUPERVISOR_H

#include <sys/queue.h>

#include "base/clock.h"
#include "engine/supervise/doorbell.h"
#include "engine/supervise/fallback.h"
#include "engine/supervise/space.h"
#include "engine/supervise/stream.h"
#include "process/relay.h"

#define NO_FALLBACK NR_FALLBACK_CAUSES

/* A blocking call that only the tracing has cut short. */
struct blocking {
	uint64_t began; /* TSC */
	uint64_t done;	/* its result when we last made it go on */
	bool restarted;
	bool hides_eintr;  /* until it is made again */
	uint64_t deadline; /* of a restarted call, or 0 */

	bool continuing;	     /* the rest of a transfer is being made by a call of ours */
	struct user_regs_struct cut; /* the program's registers, with the bytes so far in rax */
	uint64_t piece, counter;     /* see struct remainder */
	bool is_polled;
	bool is_over; /* until the next stop: the transfer has raised a signal, and can go no
			 further */
};

/* A timer that fires faster than we can deliver it. */
struct storm {
	unsigned signals; /* that came in quick succession */
	uint64_t entered; /* when the thread last entered the cache */
	int held_back;	  /* the signal that we have blocked, or 0 */
};

/* It waits until none of these signals is on its way to kill a process. */
struct fatal_wait {
	pid_t target; /* that process, or 0 for any */
	uint64_t signals;
	uint64_t deadline;
};

/* A thread's present window. */
struct window {
	bool is_opening, is_open;
	uint64_t deadline;
	double weight; /* the nanoseconds of CPU time that it stands for */
};

struct thread {
	struct supervisor *supervisor;
	LIST_ENTRY(thread) in_all, in_bell;
	struct engine_task task;
	struct tracee tracee;
	struct space *space;	     /* NULL right after exec, and in some released threads */
	struct space *pending_space; /* from a sibling that ended before this thread could stop */
	struct stream stream;

	bool in_cache;
	bool was_attached; /* while it was running this program */
	bool in_vfork;	   /* it has borrowed the memory of a parent that cannot stop */
	uint64_t birth_pc; /* until its first stop, if its parent was in the cache */
	uint64_t alarm;	   /* when to interrupt it, or 0 */

	enum fallback_cause refused;	  /* why it cannot go on in the cache, until it has left */
	enum fallback_cause native_cause; /* why it is running natively, from @native_pc on */
	bool is_starved;		  /* our alarm came before it had run there */
	uint64_t native_pc, native_since;
	uint64_t retry_time;	       /* how long it may, before we try again */
	const char *forbidden_syscall; /* static text: the call of ours that its filter forbids */
	struct fallback_account fallback;

	bool released;
	enum fallback_cause released_for;
	/* It is to stay stopped until no other thread of that process is traced, or, if it @evicts,
	 * until no other of its space is in the cache. */
	pid_t awaited;
	bool evicts;
	bool parked;
	bool in_group_stop;
	uint64_t taking; /* as a set, the signal that it has been resumed with */
	struct fatal_wait fatal;

	bool wants_proxy;   /* we are to make its next system call for it */
	bool wants_reserve; /* of contexts, before it makes that call itself */
	bool forbids_tsc;
	bool filter_is_stale;  /* it has run untraced */
	unsigned restrictions; /* while it is in the cache */

	struct blocking blocking;
	struct storm storm;
	struct window window;
};

/* A new thread can stop before its parent has told us of it. */
struct early_stop {
	pid_t tid;
	int status;
};

/* What is left of the program once its first process has ended. */
struct orphans {
	uint64_t since, last_awake, next_look;
	pid_t exiting[16]; /* a ring of the processes whose threads were the latest to exit */
	unsigned nr_exits;
};

struct supervisor {
	const struct engine_config *config;
	struct engine_result *result;
	struct error *error;
	bool has_failed; /* with that error, so the measurement is to end */
	struct relay relay;
	struct doorbells doorbells;
	/* For the next exec: at the default base and of full size, and the latest that was not. */
	struct code_cache *caches[NR_SEGMENT_KINDS], *odd_caches[NR_SEGMENT_KINDS];
	struct table code_files; /* of struct inode_row: all that have been executable */

	LIST_HEAD(, thread) threads, bells[NR_BELLS];
	LIST_HEAD(, thread) resting; /* not traced, and in no other list */
	LIST_HEAD(, interleaver) interleavers;
	struct windows *windows; /* or NULL */
	struct fallback_watches watches;
	struct orphans orphans;
	struct engine_task last_in_cache;
	size_t nr_parked;
	size_t nr_polled; /* threads in the cache that cannot wake us */
	VECTOR(struct early_stop) early_stops;

	bool measuring; /* the delay is over */
	bool is_ending; /* all threads are being released */
	bool gives_up;	/* and the user will not wait for those that are slow to let go */
	bool program_ended;
	uint64_t started, started_tsc;
	uint64_t next_alarm; /* no thread's is earlier */
};

#define FOR_EACH_THREAD(thread, supervisor) LIST_FOREACH(thread, &(supervisor)->threads, in_all)

/* In nanoseconds. Generated code can read only the TSC, whose rate is what it has been so far. */
static inline double tick_length(const struct supervisor *supervisor)
{
	/* In this order, so that being preempted in between can make no timeout end early. */
	uint64_t ticks = __builtin_ia32_rdtsc() - supervisor->started_tsc;

	return (double)(clock_now() - supervisor->started) / (double)ticks;
}

/* An attached run leaves no system call half done, even if it has to stay on for it. */
static inline bool thread_repairs_syscalls(const struct thread *thread)
{
	return !thread->released ||
	       (engine_is_attached(thread->supervisor->config) && !thread->supervisor->gives_up);
}

/* ---- thread.c: the table of threads ---- */

struct thread *thread_new(struct supervisor *supervisor, const struct engine_task *task,
			  const struct thread *parent);
struct thread *thread_find(const struct supervisor *supervisor, pid_t tid);
/* The one that @viewer knows by @id, which differs from ours in a pid namespace. */
struct thread *thread_find_as(const struct thread *viewer, pid_t id);
/* Resting ones too: number @tid of the process, or any if that is 0. */
struct thread *thread_find_known(const struct supervisor *supervisor, pid_t pid, pid_t tid);
/* It has made an exec, and has its leader's id from now on. */
void thread_begin_program(struct thread *thread);
/* For one that is outside the cache. It gets another when it next goes in. */
void thread_return_context(struct thread *thread);
void thread_leave_space(struct thread *thread);
void thread_take_pending_space(struct thread *thread);
void thread_end(struct thread *thread);
/* Moves one that is not traced to the resting ones, and back. */
void thread_rest(struct thread *thread);
void thread_wake(struct thread *thread);
/* For a thread of a program that is running. @sibling is another of its process, or NULL. */
struct thread *thread_meet(struct supervisor *supervisor, pid_t pid, pid_t tid,
			   const struct thread *sibling);

bool thread_read(const struct thread *thread, uint64_t address, void *bytes, size_t size);
bool thread_write(const struct thread *thread, uint64_t address, const void *bytes, size_t size);
/* Tells the observer if its name is new. */
void thread_check_name(struct thread *thread);
/* Tells the observer of a mapping, after what the threads of its space have done so far. */
void thread_announce(const struct thread *thread, const struct mapping *mapping);
void thread_set_alarm(struct thread *thread, uint64_t time);
/* It has run, or is about to run, instructions that we will not see. */
void thread_note_fallback(struct thread *thread, enum fallback_cause cause);
void thread_release(struct thread *thread, enum fallback_cause cause);
/* The same for one whose stop is being handled, and needs no other. */
void thread_release_stopped(struct thread *thread, enum fallback_cause cause);
/* Returns whether it has any thread. */
bool process_release(struct supervisor *supervisor, pid_t pid, enum fallback_cause cause);

/* ---- stops.c: what wait() has to say ---- */

/* Handles all that has happened so far, without waiting. */
void stops_collect(struct supervisor *supervisor);

/* ---- family.c: stops at which threads begin and end. Each resumes or ends its thread. ---- */

/* Returns false if @call is none that we know to make a child. */
bool family_clone_flags(const struct thread *parent, const struct syscall *call, uint64_t *flags);
/* Returns the child, unless it has gone. */
struct thread *family_clone(struct thread *parent);
void family_exec(struct supervisor *supervisor, pid_t pid);
/* Returns a child that it had no time to report, or NULL. */
struct thread *family_exit(struct thread *thread);
/* For a stopped thread whose process has these @maps. Returns why it gets none, or NO_FALLBACK. */
enum fallback_cause family_make_space(struct thread *thread, const struct maps *maps);
/* Gives a stopped thread the space and the context that it lacks, or releases it. */
void family_equip(struct thread *thread);

/* ---- install.c: our memory in the space of a stopped thread ---- */

/* For a space that has these @maps, and nothing of ours unless it @is_copy of one that had. */
enum fallback_cause install_memory(struct thread *thread, const struct maps *maps, bool is_copy);
/* No thread may be in the cache for these two. The first returns false if a filter forbids it. */
bool install_remove(struct thread *thread);
enum fallback_cause install_empty_cache(struct thread *thread);

/* For calls from the cache. */
struct injector install_injector(struct thread *thread);
/* Why such calls have failed with @error, in the user's terms. */
enum fallback_cause install_failure(struct thread *thread, long error);

/* Whether @maps still hold all of our memory, as they do not after an exec. */
bool install_is_in(const struct space *space, const struct maps *maps);
bool install_overlaps(const struct space *space, uint64_t start, uint64_t size);
/* Whether it takes no more than its share of this RLIMIT_AS. */
bool install_fits(const struct space *space, uint64_t limit);

/* The memory of another run. install_memory() clears it away if it is abandoned. */
enum leftovers {
	LEFTOVERS_NONE,
	LEFTOVERS_OWNED,
	LEFTOVERS_OCCUPIED,
	LEFTOVERS_ABANDONED,
};

/* The thread need not be stopped. */
enum leftovers install_leftovers(pid_t tid, const struct maps *maps);

/* ---- proxy.c: system calls that we make for a thread ---- */

/*
 * As syscalls_allow(). An exclusive call waits until no other thread of the space is in the cache,
 * and unless it installs a filter, is made with our memory out of the way.
 */
bool proxy_request(struct thread *thread, const struct syscall *call, bool is_exclusive);
void proxy_cancel(struct thread *thread);
/* For a thread that wants it, and has stopped before the instruction. */
void proxy_make_syscall(struct thread *thread);
/* The same two for a call that only needs the space to have a reserve of contexts first. */
bool proxy_request_reserve(struct thread *thread);
void proxy_reserve(struct thread *thread);
/* @flags are SECCOMP_FILTER_FLAG_*. */
bool proxy_installs_filter(const struct syscall *call, uint64_t *flags);

/* ---- fatal.c: signals that kill a process ---- */

/* It has sent @signal to what it knows as @id: a thread, a process, or any if that is not positive.
 */
void fatal_after_sending(struct thread *thread, pid_t id, int signal);
/* As syscalls_allow(), for an exit or an exec. */
bool fatal_allows_leaving(struct thread *thread);
bool fatal_must_wait(struct thread *thread);

/* ---- writers.c: code that can be changed through the descriptor @fd ---- */

void writers_note_open(struct thread *writer, int fd);
/* Before the regions of an executable mapping of it are known. */
void writers_note_mapping(struct thread *thread, int fd);

/* ---- entry_exit.c: into and out of the cache ---- */

/* Gives a stopped thread the registers of a native run. */
void thread_exit_cache(struct thread *thread, struct recovery *recovery);
/* The same for one whose registers are lost. */
void thread_abandon_cache(struct thread *thread);
/* Sends a stopped, native thread on its way: into the cache if it can go there. May end it. */
void thread_resume(struct thread *thread);
/* Resumes a thread that has stopped in the cache, and stays there. */
void thread_continue(struct thread *thread);
void threads_resume_parked(struct supervisor *supervisor);

/* ---- signals.c ---- */

/* Handles a signal-delivery stop, and resumes the thread. */
void signals_deliver(struct thread *thread, int signal);
/* Unblocks what was held back in a storm. */
void signals_end_pause(struct thread *thread);

/* ---- blocking.c: for a stopped thread with native registers ---- */

/* A call has begun at @tsc, or just now if that is no time of this run. */
void blocking_start_clock(struct thread *thread, uint64_t tsc);
/* Restarts a call that failed with EINTR, unless a handler runs. */
void blocking_restart(struct thread *thread);
/* Leaves a call as it has ended, for job control does that to it natively too. */
void blocking_accept(struct thread *thread);
/* Whether it has just come out of a call that did less than it was asked to. */
bool blocking_fell_short(const struct thread *thread);
/* If so, and there is time left, makes the rest of that call the thread's next instruction. */
void blocking_continue(struct thread *thread);
/* Hides the above. Returns true if that call moved all that it was asked to. */
bool blocking_fold(struct thread *thread);
/* At the entry of a native call. */
void blocking_begin(struct thread *thread);
/* At its exit. */
void blocking_end(struct thread *thread);

/* ---- syscalls.c: the system calls that concern us ---- */

/* Returns false if the thread must first stop before the call's instruction. */
bool syscalls_allow(struct thread *thread, const struct syscall *call);
void syscalls_finish(struct thread *thread, const struct syscall *call);

/* ---- vmas.c: what is executable in a thread's space ---- */

/* Forgets the code in a range. */
void vmas_retire(struct thread *thread, uint64_t start, uint64_t size);
void vmas_protect(struct thread *thread, uint64_t start, uint64_t size, int protection);
/* Pages in the range may have gone back to what their file holds. */
void vmas_discard(struct thread *thread, uint64_t start, uint64_t size);
/* More of the space's code may have become writable, in one of the ways of writers.c. */
void vmas_review_writable(struct thread *thread);
/* These two add what is new in a range: of one @mapping, and of all that the kernel has. */
void vmas_add(struct thread *thread, const struct mapping *mapping, uint64_t start, uint64_t end,
	      bool pristine);
void vmas_scan(struct thread *thread, uint64_t start, uint64_t size, bool pristine);
/* These two go through the whole space, and drop what has vanished too. */
void vmas_update(struct thread *thread, const struct maps *maps, bool pristine);
void vmas_rescan(struct thread *thread);
/* Makes the other threads of its space leave the translations that they are in. */
void vmas_serialise(const struct thread *thread);

/* ---- modules.c: the translations of that code ---- */

/* Returns why the code at @pc has to run natively, or NO_FALLBACK once the cache holds it. */
enum fallback_cause modules_translate(struct thread *thread, uint64_t pc, unsigned variant);
/* The same where the version numbered @stale has found that its source has changed. */
enum fallback_cause modules_refresh(struct thread *thread, uint64_t pc, uint32_t stale);
/* For a thread that has just left the cache: does as the kernel does when it preempts one. */
void modules_abort_sequence(struct thread *thread);
/* Gives a full space an empty cache, or evicts it. None of its threads may be in the old one. */
void modules_renew(struct thread *thread);

/* ---- data_maps.c: each does nothing without config.maps_data ---- */

void data_maps_exec(const struct thread *thread);
void data_maps_syscall(const struct thread *thread, const struct syscall *call);
/* For a new thread, which @call has made. */
void data_maps_stack(const struct thread *child, const struct syscall *call);

/* ---- interleavers.c: each does nothing but in ENGINE_MEMORY ---- */

void interleavers_join(struct thread *thread, const struct thread *parent);
/* Delivers all that the thread's process has done, waiting for no one. */
void interleavers_flush(const struct thread *thread);
/* Delivers what is ready. Returns when to call it again if no bell rings, or UINT64_MAX. */
uint64_t interleavers_advance(struct supervisor *supervisor, uint64_t now);

/* ---- orphans.c ---- */

void orphans_note_exit(const struct thread *thread);
/* Once the first process has ended: whether the others are worth following until the next look. */
bool orphans_keep_us(struct supervisor *supervisor, uint64_t now);

/* ---- attach.c ---- */

/* Returns 0 if nothing of an earlier run is in the way in a process, or -1 and the cause. */
int attach_check_room(pid_t pid, struct error *error);
/* Interrupts a thread that tracee_seize() has just taken. */
void attach_stop(struct thread *thread);
/* If we go while finishing a transfer for the thread, has it finish that by itself. */
void guest_leave_transfer(struct thread *thread);
/* Traces every thread of a process that is running. */
void attach_process(struct supervisor *supervisor, pid_t pid);

/* ---- windows.c ---- */

struct windows *windows_new(struct supervisor *supervisor, pid_t pid);
/* Until when it pays to spin, so that a thread in a window never waits for us to wake; or 0. */
uint64_t windows_watch_until(const struct windows *windows);
void windows_free(struct windows *windows);
/* Does what is due. Returns when to call it again, or UINT64_MAX once all has been cleared away. */
uint64_t windows_run(struct windows *windows, uint64_t now);
/* For a thread that has stopped as its window is opening: gives it its space, or releases it. */
void windows_prepare(struct thread *thread);
/* For one that has its context too, and for one that is about to lose it. */
void windows_open(struct thread *thread);
void windows_close(struct thread *thread);

/* ---- integrity.c: what the checks find is in result.damage ---- */

/* For a thread that is in the cache, running or not. */
void integrity_check_thread(struct thread *thread);
void integrity_check_all(struct supervisor *supervisor);
/* After any damage, releases a stopped thread, or kills its process. */
void integrity_release(struct thread *thread);

/* ---- mailbox.c ---- */

/* Does what a running thread has rung for. Returns true if it was waiting for that. */
bool mailbox_serve(struct thread *thread);
/* Lets a thread go on that has been held back, unless its queue is still full. */
void mailbox_make_room(struct thread *thread);

#endif
