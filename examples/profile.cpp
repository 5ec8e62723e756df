/* Adds up a recording by function, from C++: profile perf.data */
#include <iostream>
#include <map>
#include <memory>
#include <skidless.h>
#include <string>

using Profile = std::map<std::string, uint64_t>;

/* An exception must not pass through the library. */
static int add(const skidless_sample *sample, void *profile) noexcept
{
	const char *function = sample->place->function;

	(*static_cast<Profile *>(profile))[function ? function : "?"] += sample->period;
	return 0;
}

int main(int argc, char **argv)
{
	skidless_error error;
	Profile profile;
	std::unique_ptr<skidless_result, decltype(&skidless_result_free)> result(
		skidless_read(argc > 1 ? argv[1] : "perf.data", nullptr, add, &profile, &error),
		skidless_result_free);

	for (const auto &row : profile)
		std::cout << row.second << ' ' << row.first << '\n';
	if (!result)
		std::cerr << error.message << '\n';
	return !result;
}
