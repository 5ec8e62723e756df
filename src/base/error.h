/* A failure in words, passed up to whoever can show it. The library itself prints nothing. */
#ifndef SKIDLESS_BASE_ERROR_H
#define SKIDLESS_BASE_ERROR_H

enum error_kind {
	ERROR_FAILED = 1,     /* bad input, or something that we could not do */
	ERROR_CANNOT_EXECUTE, /* the program exists but cannot be run */
	ERROR_NO_PROGRAM,     /* the program does not exist */
	ERROR_NO_PMU,	      /* an event needs a PMU, and this machine has none */
	ERROR_OTHER_BACKEND,  /* the next step is to use another back end */
};

struct error {
	enum error_kind kind;
	char message[1024]; /* names the thing, the cause and the next step; no final newline */
	int cause_length;   /* of the part before the next step, which follows a semicolon */
};

/* Both fill in @error and return -1, so that a caller can return their result. */
int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
int error_set_kind(struct error *error, enum error_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* The same, for an exec of @program that failed with the errno @cause. */
int error_set_exec(struct error *error, const char *program, int cause);

#endif
