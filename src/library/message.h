/*
 * A struct and all that it points to, on its way from the worker to the caller. It arrives as one
 * block with its pointers in place, so the caller's side has nothing to decode or to free in parts.
 */
#ifndef SKIDLESS_LIBRARY_MESSAGE_H
#define SKIDLESS_LIBRARY_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"

enum message_kind {
	MESSAGE_ANSWER, /* what the call returns; there is one, before any sample */
	MESSAGE_PLACE,	/* kept until the call ends, so that samples can share it */
	MESSAGE_SAMPLE,
};

/* In the stream, it is followed by the bytes and then the links. */
struct message_head {
	uint64_t kind, size, nr_links;
};

struct message_link {
	uint64_t slot;			/* the offset of a pointer */
	uint64_t target:63, is_place:1; /* an offset, or how many places were sent before */
};

/* Zero is empty. Its parts are known by their offsets, and the first has 0. */
struct message {
	VECTOR(char) bytes;
	VECTOR(struct message_link) links;
};

/* Appends a copy of @data, or zeros for NULL, and returns its offset. */
size_t message_add(struct message *message, const void *data, size_t size);
/* The part at @offset, until the next one is added. */
void *message_at(const struct message *message, size_t offset);

/* Each sets the pointer at the offset @slot. */
void message_link(struct message *message, size_t slot, size_t offset);
void message_link_place(struct message *message, size_t slot, size_t number);
void message_link_text(struct message *message, size_t slot, const char *text); /* takes NULL */

/* Leaves @message empty, for another use. Returns false if the caller has stopped listening. */
bool message_send(struct message *message, enum message_kind kind, FILE *caller);
void message_free(struct message *message);

#endif
