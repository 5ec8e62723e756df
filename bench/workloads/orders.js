// Closures, maps, JSON and regular expressions: a service's usual mix.
let seed = 1;
const random = (limit) => (seed = (seed * 16807) % 2147483647) % limit;
for (let round = 0; round < process.argv[2]; round++) {
	const orders = Array.from({ length: 20000 }, (_, id) => ({
		id, customer: `c${random(3000).toString(36)}`, prices: [random(100), random(1000)],
	}));
	const totals = new Map();
	for (const { customer, prices } of JSON.parse(JSON.stringify(orders)))
		totals.set(customer, (totals.get(customer) ?? 0) + prices.reduce((a, b) => a + b));
	const best = [...totals].filter(([name]) => /[a-m]\d?$/.test(name)).sort((a, b) => b[1] - a[1]);
	console.log(best[0].join());
}
