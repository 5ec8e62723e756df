/* The values of terms: numbers, BIT(n), brackets and C's operators ~ * + - << >> & ^ |. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "events/scanner.h"

#define MAX_DEPTH 16

/* Those of a higher rank bind first. */
static const struct operation {
	const char *sign;
	unsigned rank;
} operations[] = {
	{ "|", 1 },  { "^", 2 }, { "&", 3 }, { "<<", 4 },
	{ ">>", 4 }, { "+", 5 }, { "-", 5 }, { "*", 6 },
};

/* Returns false if bits are lost at the top, or the result is negative. */
static bool apply(char sign, uint64_t *left, uint64_t right)
{
	switch (sign) {
	case '|':
		*left |= right;
		return true;
	case '^':
		*left ^= right;
		return true;
	case '&':
		*left &= right;
		return true;
	case '<':
		return right < 64 && !__builtin_mul_overflow(*left, 1ULL << right, left);
	case '>':
		*left >>= right % 64;
		return right < 64;
	case '+':
		return !__builtin_add_overflow(*left, right, left);
	case '-':
		return !__builtin_sub_overflow(*left, right, left);
	default:
		return !__builtin_mul_overflow(*left, right, left);
	}
}

static int refuse_result(struct scanner *scanner, const char *where)
{
	scanner->next = where;
	return scanner_expected(scanner, "a result that fits 64 unsigned bits");
}

static int read_literal(struct scanner *scanner, uint64_t *value)
{
	const char *end = scanner->next, *suffix;

	while (isalnum(*end))
		end++;
	for (suffix = end; suffix > scanner->next && strchr("uUlL", suffix[-1]);)
		suffix--;
	if (!word_to_number(word_between(scanner->next, suffix), value))
		return scanner_expected(scanner, "a number of up to 64 bits, such as 12 or 0xc4");
	scanner->next = end;
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static int read_ranked(struct scanner *scanner, unsigned rank, unsigned depth, uint64_t *value);

static int read_bracketed(struct scanner *scanner, unsigned depth, uint64_t *value)
{
	if (read_ranked(scanner, 0, depth + 1, value))
		return -1;
	return scanner_accept(scanner, ")") ? 0 : scanner_expected(scanner, "')'");
}

static int read_operand(struct scanner *scanner, unsigned depth, uint64_t *value)
{
	const char *start = scanner->next;
	uint64_t inner = 0;

	if (depth > MAX_DEPTH)
		return scanner_expected(scanner, "at most 16 levels of brackets");
	if (scanner_accept(scanner, "("))
		return read_bracketed(scanner, depth, value);
	if (scanner_accept(scanner, "~")) {
		if (read_operand(scanner, depth + 1, &inner))
			return -1;
		*value = ~inner;
		return 0;
	}
	if (!scanner_accept(scanner, "BIT(") && !scanner_accept(scanner, "BIT_ULL("))
		return read_literal(scanner, value);
	if (read_bracketed(scanner, depth, &inner))
		return -1;
	*value = 1;
	return apply('<', value, inner) ? 0 : refuse_result(scanner, start);
}

static const struct operation *accept_operation(struct scanner *scanner, unsigned rank)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (operations[i].rank > rank && scanner_accept(scanner, operations[i].sign))
			return &operations[i];
	return NULL;
}

/* Stops before an operator of @rank or less. */
static int read_ranked(struct scanner *scanner, unsigned rank, unsigned depth, uint64_t *value)
{
	const struct operation *operation;

	if (read_operand(scanner, depth, value))
		return -1;
	while ((operation = accept_operation(scanner, rank))) {
		const char *sign = scanner->next - strlen(operation->sign);
		uint64_t right = 0;

		if (read_ranked(scanner, operation->rank, depth, &right))
			return -1;
		if (!apply(*sign, value, right))
			return refuse_result(scanner, sign);
	}
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

int scanner_expression(struct scanner *scanner, uint64_t *value)
{
	return read_ranked(scanner, 0, 0, value);
}
