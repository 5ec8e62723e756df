/* Starts a worker, takes its messages and waits for it. */
#include "library/call.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library/arguments.h"
#include "library/message.h"

enum ending {
	ENDING_NOT_YET,
	ENDING_BY_WORKER,
	ENDING_BY_CALLBACK,
	ENDING_NO_MEMORY,
};

struct listener {
	const struct worker_call *call;
	void *answer;
	void **places;
	size_t nr_places, room_for_places;

	int socket;
	size_t at, filled;
	char buffer[64 << 10];
};

/* Returns false at the end of the stream. */
static bool receive(struct listener *listener, void *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		if (listener->at == listener->filled) {
			ssize_t got = TEMP_FAILURE_RETRY(
				read(listener->socket, listener->buffer, sizeof(listener->buffer)));

			if (got <= 0)
				return false;
			listener->at = 0;
			listener->filled = got;
		}
		part = MIN(size - done, listener->filled - listener->at);
		memcpy((char *)to + done, listener->buffer + listener->at, part);
		listener->at += part;
	}
	return true;
}

static bool receive_body(struct listener *listener, const struct message_head *head, char *body)
{
	if (!receive(listener, body, head->size))
		return false;
	for (uint64_t i = 0; i < head->nr_links; i++) {
		struct message_link link;

		if (!receive(listener, &link, sizeof(link)) ||
		    (link.is_place && link.target >= listener->nr_places))
			return false;
		*(void **)(body + link.slot) =
			link.is_place ? listener->places[link.target] : body + link.target;
	}
	return true;
}

static bool keep_place(struct listener *listener, void *place)
{
	if (listener->nr_places == listener->room_for_places) {
		size_t room = 2 * listener->room_for_places + 1;
		void **places = reallocarray(listener->places, room, sizeof(*places));

		if (!places)
			return false;
		listener->places = places;
		listener->room_for_places = room;
	}
	listener->places[listener->nr_places++] = place;
	return true;
}

static enum ending take_message(struct listener *listener)
{
	enum ending ending = ENDING_NOT_YET;
	struct message_head head;
	void *body;

	if (!receive(listener, &head, sizeof(head)))
		return ENDING_BY_WORKER;
	body = malloc(head.size);
	if (!body)
		return ENDING_NO_MEMORY;
	if (!receive_body(listener, &head, body)) {
		ending = ENDING_BY_WORKER;
	} else if (head.kind == MESSAGE_ANSWER) {
		listener->answer = body;
		return ending;
	} else if (head.kind == MESSAGE_PLACE) {
		if (keep_place(listener, body))
			return ending;
		ending = ENDING_NO_MEMORY;
	} else if (listener->call->on_sample(body, listener->call->user)) {
		ending = ENDING_BY_CALLBACK;
	}
	free(body);
	return ending;
}

static int cannot_start(struct skidless_error *error)
{
	return fail(error, errno == ENOMEM ? SKIDLESS_NO_MEMORY : SKIDLESS_FAILED,
		    "cannot start a worker process: %s", strerrordesc_np(errno));
}

/* Returns its ID, or -1. No handler of the caller's may run in it before it has replaced them. */
static pid_t start(struct listener *listener, struct worker_outcome *outcome,
		   struct skidless_error *error)
{
	struct worker worker = { listener->call->job, listener->call->request, outcome,
				 .parent = getpid() };
	int sockets[2];
	sigset_t all;
	pid_t pid;

	worker_prepare();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return cannot_start(error);
	listener->socket = sockets[0];
	worker.socket = sockets[1];
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &worker.mask);
	pid = __real_fork();
	if (pid < 0)
		cannot_start(error);
	if (pid <= 0)
		close(listener->socket);
	if (!pid)
		worker_main(&worker);
	close(worker.socket);
	pthread_sigmask(SIG_SETMASK, &worker.mask, NULL);
	return pid;
}

/* @status is 0 if the caller has reaped the worker itself, or ignores SIGCHLD. */
static int explain(const struct worker_outcome *outcome, int status, struct skidless_error *error)
{
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : outcome->signal;

	if (outcome->error.cause)
		return fail(error, outcome->error.cause, "%s", outcome->error.message);
	if (signal)
		return fail(error, SKIDLESS_WORKER_DIED, "the worker process died of signal %d",
			    signal);
	return fail(error, SKIDLESS_WORKER_DIED, "the worker process ended before its work did");
}

static int converse(struct listener *listener, struct worker_outcome *outcome,
		    struct skidless_error *error)
{
	pid_t pid = start(listener, outcome, error);
	enum ending ending;
	int status = 0;

	if (pid < 0)
		return -1;
	while (!(ending = take_message(listener)))
		;
	shutdown(listener->socket, SHUT_RDWR); /* a worker that is still sending gives up */
	close(listener->socket);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));

	if (ending == ENDING_NO_MEMORY)
		return fail(error, SKIDLESS_NO_MEMORY, "out of memory");
	if (ending == ENDING_BY_CALLBACK || outcome->succeeded)
		return 0;
	return explain(outcome, status, error);
}

static void *listen_to_worker(struct listener *listener, struct skidless_error *error)
{
	struct worker_outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
					      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int failed;

	if (outcome == MAP_FAILED) {
		cannot_start(error);
		return NULL;
	}
	failed = converse(listener, outcome, error);
	munmap(outcome, sizeof(*outcome));
	for (size_t i = 0; i < listener->nr_places; i++)
		free(listener->places[i]);
	free(listener->places);
	if (!failed)
		return listener->answer;
	free(listener->answer);
	return NULL;
}

void *call_run(const struct worker_call *call, struct skidless_error *error)
{
	struct listener *listener = calloc(1, sizeof(*listener));
	void *answer;
	int state;

	if (!listener) {
		cannot_start(error);
		return NULL;
	}
	listener->call = call;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	answer = listen_to_worker(listener, error);
	pthread_setcancelstate(state, NULL);
	free(listener);
	return answer;
}
