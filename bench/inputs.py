"""Generates the programs' inputs from fixed seeds. Each function returns a file's content."""

import math
import random
import string
from itertools import accumulate

FRAME_WIDTH, FRAME_HEIGHT = 352, 288

# For each suffix: the start of a source file, a function, and its end.
LANGUAGES = {
    "c": ("#include <stdio.h>\n#include <string.h>\n", """
int count_$n(const char *text, int a, int b)
{
	for (size_t i = 0; i < strlen(text); i++)
		a += text[i] == ' ' && text[i + 1] > $x;
	return printf("%d\\n", $y);
}
""", ""),
    "cpp": ("#include <algorithm>\n#include <map>\n#include <vector>\n", """
struct Item$n { int a, b; };
int rank_$n(std::vector<Item$n> &items, int a, int b)
{
	std::map<int, Item$n> seen;
	items.push_back({ $x, b });
	std::sort(items.begin(), items.end(), [](auto &p, auto &q) { return p.a < q.a; });
	for (auto &item : items)
		seen[item.b + $y] = item;
	return seen.size();
}
""", ""),
    "go": ("package ranks\n", """
type Item$n struct { a, b int }
func Rank$n(items []Item$n, a, b int) map[int][]Item$n {
	seen := map[int][]Item$n{}
	for _, item := range items {
		if item.a > $x { a++ } else { b = $y }
		seen[a] = append(seen[a], Item$n{item.b, b})
	}
	return seen
}
""", ""),
    "java": ("import java.util.*;\nclass Ranks {\n", """
static int rank$n(List<Integer> items, int a, int b) {
	Map<Integer, List<String>> seen = new HashMap<>();
	for (int item : items)
		seen.computeIfAbsent(item + $x, key -> new ArrayList<>()).add("item " + $y);
	return seen.size();
}
""", "}\n"),
}


def text(kilobytes: int) -> bytes:
    """Lines of made-up words, some far more common than others, as in a language."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10)))
             for _ in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    drawn = rng.choices(words, cum_weights=weights, k=kilobytes * 200)
    lines = (" ".join(drawn[start:start + 10]) for start in range(0, len(drawn), 10))
    return "\n".join(lines).encode()[:kilobytes * 1000]


def keys(thousands: int) -> bytes:
    """A random word on each line."""
    return random.Random(2).randbytes(thousands * 6000).hex("\n", 6).encode()


def video(frames: int) -> bytes:
    """Raw 8-bit grey frames of a camera that moves over waves and noise."""
    rng = random.Random(3)
    side = 2 * FRAME_WIDTH
    scene = [bytes(int(120 + 90 * math.sin(x / 17 + math.sin(y / 23)) * math.cos(x * y / 9000))
                   + rng.getrandbits(4) for x in range(side)) for y in range(side)]
    rows = []
    for frame in range(frames):
        top = int(150 + 140 * math.cos(frame / 31))
        for y in range(FRAME_HEIGHT):
            left = int(170 + 160 * math.sin(frame / 40 + y / 300))
            rows.append(scene[top + y][left:left + FRAME_WIDTH])
    return b"".join(rows)


def expression(rng: random.Random, depth: int = 3) -> str:
    """Of the integers a and b, and valid in all the LANGUAGES."""
    if not depth:
        return rng.choice(["a", "b", str(rng.randint(1, 9))])
    return f"({expression(rng, depth - 1)} {rng.choice('+-*&|^')} {expression(rng, depth - 1)})"


def source(suffix: str, functions: int, seed: int = 4) -> bytes:
    rng = random.Random(seed)
    start, function, end = LANGUAGES[suffix]
    body = (string.Template(function).substitute(n=n, x=expression(rng), y=expression(rng))
            for n in range(functions))
    return "".join([start, *body, end]).encode()
