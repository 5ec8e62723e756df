/* The one-file HTML page: its markup, style and script around a report's JSON. */
#ifndef SKIDLESS_VIEWS_HTML_PAGE_H
#define SKIDLESS_VIEWS_HTML_PAGE_H

#include <jansson.h>
#include <stdio.h>

/* @report is a Report, as types.js describes it. Its longest strings are cut. */
void page_write(FILE *to, json_t *report);

#endif
