/* posix_spawn's child runs on its own stack in shared memory, and reports a failed exec there. */
#include <spawn.h>

#include "check.h"

int main(int argc, char **argv)
{
	char *arguments[] = { argv[0], argv[0], NULL };
	pid_t children[8], failed;

	if (argc > 1)
		return (int)(work(1000) % 100);
	for (int i = 0; i < COUNT(children); i++) {
		CHECK(posix_spawn(&children[i], argv[0], NULL, NULL, arguments, environ) == 0);
		CHECK(posix_spawn(&failed, "missing", NULL, NULL, arguments, environ) == ENOENT);
	}
	for (int i = 0; i < COUNT(children); i++)
		CHECK(join_child(children[i]) == (int)(work(1000) % 100));
	return 0;
}
