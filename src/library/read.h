/* Reading a recording, for the job that has just made one. */
#ifndef SKIDLESS_LIBRARY_READ_H
#define SKIDLESS_LIBRARY_READ_H

#include <skidless.h>
#include <stdio.h>

/* Sends the samples of @path. Returns 0 or -1. */
int read_samples(const char *path, uint64_t flags, FILE *caller, struct skidless_error *error);

#endif
