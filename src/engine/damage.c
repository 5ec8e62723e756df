/* The error that ends a run whose program has written to our memory. */
#include "engine/damage.h"

#include "process/procfs.h"

void engine_note_damage(struct engine_result *result, const struct engine_task *task,
			const char *what)
{
	if (result->damage.what && !result->damage.is_shared)
		return;
	result->damage = (struct engine_damage){ .what = what, .task = *task };
	procfs_name(task->pid, result->damage.task.name);
}

int damage_explain(const struct engine_damage *damage, struct error *error)
{
	return error_set(error,
			 "'%s' (process %d)%s overwrote memory that skidless keeps in it (%s), "
			 "so %sthere are no results; look for a write through a wild pointer, "
			 "as with -fsanitize=address",
			 damage->task.name, damage->task.pid,
			 damage->is_shared ? ", or another process of the program," : "",
			 damage->what, damage->was_killed ? "it was killed, and " : "");
}
