# Objects, blocks and hashes: breadth-first searches of a random graph.
Town = Struct.new(:name, :roads)
random = Random.new(1)
towns = Array.new(5000) { |i| Town.new("town #{i}", []) }
towns.each { |town| 4.times { town.roads << towns.sample(random: random) } }
towns.first(ARGV[0].to_i).each do |start|
  hops, queue = { start.name => 0 }, [start]
  while (town = queue.shift)
    town.roads.reject { |other| hops.key?(other.name) }.each do |other|
      hops[other.name] = hops[town.name] + 1
      queue << other
    end
  end
  puts hops.values.tally.max_by(&:last).inspect
end
