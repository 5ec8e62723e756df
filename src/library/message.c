/* The worker's side of messages. */
#include "library/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

size_t message_add(struct message *message, const void *data, size_t size)
{
	size_t offset = message->bytes.count, room = roundup(size, sizeof(uint64_t));

	message->bytes.count += room;
	message->bytes.items = memory_reserve(message->bytes.items, &message->bytes.capacity,
					      message->bytes.count, 1);
	memset(message_at(message, offset), 0, room);
	if (data)
		memcpy(message_at(message, offset), data, size);
	return offset;
}

void *message_at(const struct message *message, size_t offset)
{
	return message->bytes.items + offset;
}

void message_link(struct message *message, size_t slot, size_t offset)
{
	VECTOR_PUSH(&message->links, (struct message_link){ slot, offset, false });
}

void message_link_place(struct message *message, size_t slot, size_t number)
{
	VECTOR_PUSH(&message->links, (struct message_link){ slot, number, true });
}

void message_link_text(struct message *message, size_t slot, const char *text)
{
	if (text)
		message_link(message, slot, message_add(message, text, strlen(text) + 1));
}

bool message_send(struct message *message, enum message_kind kind, FILE *caller)
{
	const struct message_head head = { kind, message->bytes.count, message->links.count };

	fwrite(&head, sizeof(head), 1, caller);
	fwrite(message->bytes.items, 1, head.size, caller);
	if (head.nr_links)
		fwrite(message->links.items, sizeof(struct message_link), head.nr_links, caller);
	message->bytes.count = message->links.count = 0;
	return !ferror(caller);
}

void message_free(struct message *message)
{
	free(message->bytes.items);
	free(message->links.items);
}
