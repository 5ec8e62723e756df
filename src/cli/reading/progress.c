/* Progress on standard error, which is a terminal. A short read shows none. */
#include "cli/reading/progress.h"

#include <stdio.h>

#include "base/clock.h"

#define QUIET_MS    500
#define INTERVAL_MS 100

void progress_show(void *user, uint64_t done, uint64_t size)
{
	struct progress *progress = user;
	const uint64_t now = clock_now() / MILLISECOND;

	progress->earlier_passes += done < progress->done;
	progress->done = done;
	progress->due = progress->due ?: now + QUIET_MS;
	if (done == size) {
		progress_clear(progress);
	} else if (now >= progress->due) {
		fprintf(stderr, "\rskidless: reading, pass %u: %.0f%% of %.0f MB\033[K",
			progress->earlier_passes + 1, 100.0 * done / size, size / 1e6);
		progress->is_shown = true;
		progress->due = now + INTERVAL_MS;
	}
}

void progress_clear(struct progress *progress)
{
	if (progress->is_shown)
		fputs("\r\033[K", stderr);
	progress->is_shown = false;
}
