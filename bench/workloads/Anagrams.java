import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

/** Streams, strings and collections: groups the words of each file by their letters. */
class Anagrams {
	static String letters(String word) {
		char[] letters = word.toCharArray();
		Arrays.sort(letters);
		return new String(letters);
	}

	public static void main(String[] files) throws Exception {
		for (String file : files)
			System.out.println(Files.lines(Path.of(file))
				.flatMap(line -> Arrays.stream(line.split(" ")))
				.collect(Collectors.groupingBy(Anagrams::letters, TreeMap::new, Collectors.toSet()))
				.values().stream().filter(words -> words.size() > 1).count());
	}
}
