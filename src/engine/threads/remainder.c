/* The calls that return what they have done so far when a signal is pending. */
#include "engine/threads/remainder.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "engine/threads/timeouts.h"
#include "process/procfs.h"

#define MAX_TRANSFER  0x7ffff000 /* where Linux ends any one by itself */
#define FIRST_ENDLESS 5		 /* the minor numbers from /dev/zero to /dev/urandom */
#define LAST_ENDLESS  9

static struct stat file_of(const struct thread *thread, uint64_t fd)
{
	return procfs_descriptor(thread->task.tid, (int)fd);
}

/* /dev/zero and /dev/urandom give all that is asked for, unless a signal is pending. */
static bool is_endless(struct stat file)
{
	return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
	       minor(file.st_rdev) >= FIRST_ENDLESS && minor(file.st_rdev) <= LAST_ENDLESS;
}

/* Takes what has been done off the argument that says how much to do. */
static bool shorten(struct remainder *rest, unsigned argument)
{
	uint64_t *wanted = &rest->call.args[argument], done = rest->call.result;

	rest->size = *wanted = done < *wanted ? *wanted - done : 0;
	return rest->size;
}

/* The same where the argument before it is an array. */
static bool advance(struct remainder *rest, unsigned argument, size_t item_size)
{
	rest->call.args[argument - 1] += rest->call.result * item_size;
	return shorten(rest, argument);
}

/* What is left of the part that @done ends in; nothing if that cannot be read. */
static struct iovec rest_of_vector(const struct thread *thread, const struct iovec *vector,
				   uint64_t count, uint64_t done)
{
	struct iovec part;

	for (uint64_t i = 0; i < count; i++, done -= part.iov_len) {
		if (!thread_read(thread, (uint64_t)(vector + i), &part, sizeof(part)))
			break;
		if (done < part.iov_len)
			return (struct iovec){ (char *)part.iov_base + done, part.iov_len - done };
	}
	return (struct iovec){ 0 };
}

/* As call @number, which takes a descriptor, one buffer, its size and perhaps @flags. */
static bool as_buffer(struct remainder *rest, uint32_t number, struct iovec buffer, uint64_t flags)
{
	rest->call = (struct syscall){ number,
				       { rest->call.args[0], (uint64_t)buffer.iov_base,
					 buffer.iov_len, flags },
				       .ip = rest->call.ip };
	rest->size = buffer.iov_len;
	return rest->size;
}

static bool from_vector(const struct thread *thread, struct remainder *rest, uint32_t number)
{
	const struct syscall *call = &rest->call;

	return as_buffer(rest, number,
			 rest_of_vector(thread, (void *)call->args[1], call->args[2], call->result),
			 0);
}

static bool from_message(const struct thread *thread, struct remainder *rest, uint32_t number,
			 const struct msghdr *message, uint64_t done, uint64_t flags)
{
	return as_buffer(rest, number,
			 rest_of_vector(thread, message->msg_iov, message->msg_iovlen, done),
			 flags);
}

/* For a read that has room left after @done bytes. Takes off what it would not have waited for. */
static bool limit_input(const struct thread *thread, struct remainder *rest, uint64_t done,
			uint64_t flags, bool has_control)
{
	struct descriptor input;
	uint64_t minimum;

	if (flags & (MSG_PEEK | MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
		return false;
	if (is_endless(file_of(thread, rest->call.args[0])))
		return true;
	input = descriptors_inspect(thread->task.tid, (int)rest->call.args[0]);
	minimum = input.minimum;
	/* Without a header, descriptors that came with later bytes would be lost. */
	if (input.keeps_boundaries ||
	    (has_control && (input.domain == AF_UNIX || input.domain == AF_UNSPEC)))
		return false;
	/* TCP wakes no reader for less than the minimum, of which we have now taken a part. */
	rest->is_polled = minimum > 1 && input.domain != AF_UNIX && input.domain != AF_UNSPEC;
	if (!(flags & MSG_WAITALL))
		rest->size =
			MIN(rest->size, done < minimum ? minimum - done : (uint64_t)input.queued);
	rest->call.args[2] = rest->size;
	return rest->size;
}

static bool find_input(const struct thread *thread, struct remainder *rest)
{
	const struct syscall call = rest->call;
	const uint64_t *args = call.args, done = call.result;
	struct msghdr message;

	switch (call.number) {
	case SYS_read:
	case SYS_pread64:
		return advance(rest, 2, 1) && limit_input(thread, rest, done, 0, false);
	case SYS_readv:
	case SYS_preadv:
	case SYS_preadv2:
		return from_vector(thread, rest, SYS_read) &&
		       limit_input(thread, rest, done, 0, false);
	case SYS_recvfrom:
		rest->call.args[4] = rest->call.args[5] = 0;
		return advance(rest, 2, 1) && limit_input(thread, rest, done, args[3], false);
	case SYS_recvmsg:
		return thread_read(thread, args[1], &message, sizeof(message)) &&
		       from_message(thread, rest, SYS_recvfrom, &message, done, args[2]) &&
		       limit_input(thread, rest, done, args[2], message.msg_control);
	case SYS_getrandom:
		return advance(rest, 1, 1);
	default:
		return false;
	}
}

/* On a stream, the last message of a sendmmsg() may have gone only in part. */
static bool from_last_message(const struct thread *thread, struct remainder *rest)
{
	uint64_t address = rest->call.args[1] + (rest->call.result - 1) * sizeof(struct mmsghdr);
	struct mmsghdr last;

	rest->counter = address + offsetof(struct mmsghdr, msg_len);
	return thread_read(thread, address, &last, sizeof(last)) &&
	       from_message(thread, rest, SYS_sendto, &last.msg_hdr, last.msg_len,
			    rest->call.args[3]);
}

static bool find_output(const struct thread *thread, struct remainder *rest)
{
	const struct syscall call = rest->call;
	const uint64_t *args = call.args;
	struct msghdr message;

	switch (call.number) {
	case SYS_sendto: /* only a stream can be cut, and it has no use for an address */
		rest->call.args[4] = rest->call.args[5] = 0;
		/* fall through */
	case SYS_write:
		return advance(rest, 2, 1);
	case SYS_pwritev2:
		return (long)args[3] == -1 && !(int)args[5] && from_vector(thread, rest, SYS_write);
	case SYS_writev:
		return from_vector(thread, rest, SYS_write);
	case SYS_sendmsg:
		return thread_read(thread, args[1], &message, sizeof(message)) &&
		       from_message(thread, rest, SYS_sendto, &message, call.result, args[2]);
	case SYS_sendmmsg:
		return from_last_message(thread, rest);
	case SYS_copy_file_range:
		return shorten(rest, 4);
	/* Into a pipe, these two stop by themselves when that is full. */
	case SYS_sendfile:
		return shorten(rest, 3) && !S_ISFIFO(file_of(thread, args[0]).st_mode);
	case SYS_splice: /* once it has moved anything, it does not wait for its pipe */
		rest->call.args[5] |= SPLICE_F_NONBLOCK;
		return shorten(rest, 4) && !S_ISFIFO(file_of(thread, args[2]).st_mode);
	default:
		return false;
	}
}

static bool find_messages(const struct thread *thread, struct remainder *rest)
{
	uint64_t *args = rest->call.args;
	struct timespec left = { .tv_sec = 1 };

	if (args[4])
		thread_read(thread, args[4], &left, sizeof(left));
	if (args[3] & (MSG_DONTWAIT | MSG_WAITFORONE) || !clock_ns(left))
		return false;
	/* Even if we cannot wait, the next call must be ours: it fails with why this one ended. */
	if (thread->run->is_ending)
		args[3] |= MSG_DONTWAIT;
	return advance(rest, 2, sizeof(struct mmsghdr));
}

/* For the calls that count messages or events. */
static bool find_batch(const struct thread *thread, struct remainder *rest)
{
	const struct syscall call = rest->call;

	switch (call.number) {
	case SYS_recvmmsg:
		return find_messages(thread, rest);
	case SYS_sendmmsg:
		return advance(rest, 2, sizeof(struct mmsghdr));
	case SYS_io_getevents:
	case SYS_io_pgetevents:
		rest->is_wait = true;
		rest->call.args[3] += call.result * sizeof(struct io_event);
		return shorten(rest, 1) && shorten(rest, 2);
	default:
		return false;
	}
}

/*
 * Its result is what it has submitted, however its wait ended. Waiting again does no harm: if the
 * completions have come, the program has not yet taken them. But a timer ends a wait only once.
 */
static bool find_io_uring_wait(const struct thread *thread, struct remainder *rest)
{
	uint64_t *args = rest->call.args;
	bool has_waited = (args[3] & (IORING_ENTER_GETEVENTS | IO_URING_REGISTERED)) ==
				  IORING_ENTER_GETEVENTS &&
			  (uint32_t)args[2] && rest->call.result == (uint32_t)args[1];

	args[1] = 0;
	rest->size = UINT64_MAX;
	rest->is_wait = true;
	return has_waited && !timeouts_completions(thread, &rest->call).timer;
}

static bool find_any(const struct thread *thread, const struct syscall *call,
		     struct remainder *rest)
{
	static bool (*const finders[])(const struct thread *, struct remainder *) = { find_input,
										      find_output,
										      find_batch };

	if (call->number == SYS_io_uring_enter)
		return find_io_uring_wait(thread, rest);
	if (call->result <= 0 || call->result >= MAX_TRANSFER)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(finders); i++) {
		*rest = (struct remainder){ .call = *call };
		if (finders[i](thread, rest))
			return true;
	}
	return false;
}

bool remainder_find(const struct thread *thread, const struct syscall *call, struct remainder *rest)
{
	*rest = (struct remainder){ .call = *call };
	return find_any(thread, call, rest) && filter_allows(thread->tracee.filter, &rest->call);
}
