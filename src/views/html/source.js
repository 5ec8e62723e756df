/* Source files, with each line coloured by its share of the samples. */

const CONTEXT_LINES = 6; /* around a line that has samples or matches; the rest is folded */

/** @param {string} path */
function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}

/** @implements {View} */
class SourceView {
	/** @param {Heat[]} heat @param {Source[]} sources */
	constructor(heat, sources) {
		this.files = sources.map((source, index) => {
			const own = heat.filter(([file]) => file === index);

			return {
				...source, share: own.reduce((sum, [, , share]) => sum + share, 0),
				shares: new Map(own.map(([, line, share]) => [line, share])),
			};
		}).filter(file => file.shares.size).sort((a, b) => b.share - a.share);
		this.current = 0;
		this.query = "";
		this.linked = 0; /* the line that a link led to */
		this.list = element("div.files", ...this.files.map((file, i) => button("button",
			`${percent(file.share).padStart(7)}  ${baseName(file.path)}`, () => this.open(i))));
		this.listing = element("div.listing");
		this.root = element("div.sources", this.list, this.listing);
	}

	/** @param {string} label "file.c:12" @returns {[number, number]|undefined} for open() */
	find(label) {
		const [, name, line] = /^(.*):(\d+)$/.exec(label) ?? [];
		const named = this.files.filter(file => baseName(file.path) === name);

		return named.length === 1 ? [this.files.indexOf(named[0]), Number(line)] : undefined;
	}

	/** @param {string} query */
	search(query) {
		this.query = query;
		this.draw();
	}

	/** @param {number} index @param {number} line by default the hottest */
	open(index, line = [...this.files[index].shares.keys()][0]) {
		this.linked = line;
		this.current = index;
		this.draw();
		document.getElementById(`line${line}`)?.scrollIntoView({ block: "center" });
	}

	draw() {
		const file = this.files[this.current];
		const { lines, shares } = file, [hottest] = shares.values();
		const rows = (/** @type {number} */ from, /** @type {number} */ to) =>
			lines.slice(from, to).map((text, i) =>
				this.row(from + i + 1, text, shares.get(from + i + 1) ?? 0, hottest));
		const body = element("tbody");
		let done = 0;

		lines.forEach((text, i) => {
			if (!shares.has(i + 1) && !this.isMatch(text) && i + 1 !== this.linked)
				return;
			const from = Math.max(done, i - CONTEXT_LINES);

			body.append(...this.fold(done, from, rows), ...rows(from, i + CONTEXT_LINES + 1));
			done = i + CONTEXT_LINES + 1;
		});
		body.append(...this.fold(done, lines.length, rows));
		markCurrent(this.list, this.current);
		this.listing.replaceChildren(note(file.path, file.is_newer ?
			" is newer than the program, so its lines may have moved." : ""), element("table", body));
	}

	/** @param {string} text */
	isMatch(text) {
		return this.query !== "" && contains(text, this.query);
	}

	/** @param {number} number @param {string} text @param {number} share @param {number} hottest */
	row(number, text, share, hottest) {
		const row = element("tr", element("td.number", share ? percent(share) : ""),
			element("td.number", `${number}`), element("td", text));

		row.id = `line${number}`;
		row.classList.toggle("match", this.isMatch(text) || number === this.linked);
		if (share)
			row.style.setProperty("--part", `${0.06 + 0.5 * share / hottest}`);
		return row;
	}

	/**
	 * @param {number} from @param {number} to
	 * @param {(from: number, to: number) => HTMLElement[]} rows
	 */
	fold(from, to, rows) {
		if (to - from <= CONTEXT_LINES)
			return rows(from, to);
		const gap = element("tr.gap", element("td"), element("td.number", "⋯"), element("td",
			button("button", `Show ${grouped(to - from)} lines`, () => {
				rows(from, to).forEach(row => gap.before(row));
				gap.remove();
			})));

		return [gap];
	}
}
