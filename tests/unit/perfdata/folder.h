/* Each test runs in an empty folder of its own. */
#ifndef SKIDLESS_TESTS_PERFDATA_FOLDER_H
#define SKIDLESS_TESTS_PERFDATA_FOLDER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, folder_enter, folder_remove)

int folder_enter(void **state);
int folder_remove(void **state);

size_t folder_entries(void);
void folder_put(const char *name, const char *text);
void folder_put_bytes(const char *name, const void *bytes, size_t size);
/* The file's bytes and a NUL, valid until the next call or the end of the test. */
const char *folder_get(const char *name, size_t *size);

/* Writes past @bytes fail until the end of the test, as they would on a full disk. */
void folder_limit_file_size(size_t bytes);

#endif
