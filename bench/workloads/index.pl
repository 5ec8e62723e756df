# Splits, matches and rewrites lines, and counts pairs of words.
my (%pairs, $changed);
while (<>) {
    my @words = split;
    $pairs{"$words[$_ - 1] $words[$_]"}++ for 1 .. $#words;
    $changed += s/\b([aeiou])(\w+)/\u$2$1/g;
}
my @common = sort { $pairs{$b} <=> $pairs{$a} or $a cmp $b } grep { $pairs{$_} > 3 } keys %pairs;
print "$changed @common[0 .. 9]\n";
