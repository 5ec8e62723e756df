/* A table that sorts and filters all its rows, and draws only the first of them. */

const ROWS_PER_STEP = 200;
const NUMBER_WIDTH = 14, PLACE_WIDTH = 20; /* in characters; names share the rest of the window */

/** @param {Column} column @param {Row} row */
function tableCell(column, row) {
	const value = row[column.key];

	if (value === null || value === undefined)
		return element(column.format ? "td.number.note" : "td.note", "–");
	if (column.format) {
		const cell = element("td.number", column.format(Number(value)));

		cell.classList.toggle("share", column.format === percent);
		cell.style.setProperty("--part", percent(Number(value)));
		return cell;
	}
	const action = column.link?.(row);
	const cell = element(column.link ? "td.place" : "td",
		action ? button("button.link", `${value}`, action) : `${value}`);

	cell.title = `${value}`;
	return cell;
}

/**
 * Missing values go last either way.
 * @param {Row[]} rows @param {string} key @param {number} sign
 */
function sortRows(rows, key, sign) {
	rows.sort((first, second) => {
		const a = first[key] ?? null, b = second[key] ?? null;

		if (a === null || b === null)
			return Number(a === null) - Number(b === null);
		return sign * (Number(a > b) - Number(a < b));
	});
}

/** @implements {View} */
class Table {
	/**
	 * @param {Column[]} columns one that no row has a value for is left out
	 * @param {Row[]} rows
	 * @param {number} limit how many to draw at first
	 */
	constructor(columns, rows, limit = ROWS_PER_STEP) {
		this.columns = columns.filter(({ key }) => rows.some(row => (row[key] ?? null) !== null));
		this.rows = [...rows];
		this.limit = limit;
		this.query = "";
		this.titles = this.columns.map((column, i) =>
			element(column.format ? "th.number" : "th",
				button("button", column.title ?? column.key, () => this.sort(i))));
		this.body = element("tbody");
		this.empty = note("No row matches.");
		this.more = button("button.link.more", "", () => {
			this.limit += ROWS_PER_STEP;
			this.draw();
		});
		this.root = element("div", element("table.data",
			element("thead", element("tr", ...this.titles)), this.body), this.more, this.empty);
		this.shareWidth();
	}

	shareWidth() {
		const numbers = this.columns.filter(column => column.format).length;
		const places = this.columns.filter(column => column.link).length;

		this.root.style.setProperty("--taken", `${(numbers + 1) * NUMBER_WIDTH + places * PLACE_WIDTH}ch`);
		this.root.style.setProperty("--names", `${Math.max(this.columns.length - numbers - places, 1)}`);
	}

	/** @param {number} index */
	sort(index) {
		const column = this.columns[index], before = this.titles[index].ariaSort;
		const descending = before ? before === "ascending" : Boolean(column.format);

		this.titles.forEach(title => title.ariaSort = null);
		this.titles[index].ariaSort = descending ? "descending" : "ascending";
		sortRows(this.rows, column.key, descending ? -1 : 1);
		this.draw();
	}

	/** @param {string} query */
	search(query) {
		this.query = query;
		this.draw();
	}

	draw() {
		const texts = this.columns.filter(column => !column.format);
		const rows = this.rows.filter(row =>
			texts.some(({ key }) => contains(`${row[key] ?? ""}`, this.query)));

		this.body.replaceChildren(...rows.slice(0, this.limit).map(row =>
			element("tr", ...this.columns.map(column => tableCell(column, row)))));
		this.more.textContent = `Show more (${grouped(rows.length - this.limit)} left)`;
		this.more.hidden = rows.length <= this.limit;
		this.empty.hidden = rows.length > 0;
	}
}
