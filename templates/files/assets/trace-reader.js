// Reading one table of a trace, as an ordinary consumer.
//
// The reader takes a continuous query's cursor, reads the latest rows a page at a time, and from
// then on reads only what follows the cursor. A row may come twice, which its key makes harmless.

import { ask, showProblem, sqlLiteral } from "./diagram-feed.js";

/** A smaller page is tried if the server refuses one, as `rgma.max_rows` can be set low. */
const PAGE_SIZES = [20_000, 2000, 200, 20];
/** After an answer of this many rows, more may be waiting, and they are asked for at once. */
const MANY_ROWS = 1000;
/** A program that is quicker than the page must not keep it from drawing. */
const MOST_ROUNDS = 10;
const NOT_FOUND = 404;
const NOT_VALID = 422;

export class TableReader {
  /** The keys of the rows that cannot be drawn as they now are. */
  unusableKeys = new Set();

  #table;
  #select;
  #isFull;
  #cursor = null;
  /** A peer could not be asked for its earlier rows, which no cursor will bring. */
  #hasGap = false;

  /**
   * The table has a `name`, and the columns of its `key` and some `others`. Its `add` gets their
   * values, and says whether it could use them.
   */
  constructor(table, condition, isFull) {
    const columns = [...table.key, ...table.others].join(", ");
    this.#table = table;
    this.#select = `SELECT ${columns} FROM ${table.name} WHERE ${condition}`;
    this.#isFull = isFull;
  }

  /** Resolves to whether there were rows. A table that nobody has made yet has none. */
  async read() {
    try {
      const answers = this.#cursor === null ? this.#allRows() : this.#newRows();
      let hasRows = false;
      for await (const answer of answers) {
        this.#take(answer);
        hasRows ||= answer.rows.length > 0;
      }
      return hasRows;
    } catch (error) {
      if (error.status !== NOT_FOUND) throw error;
      this.#cursor = null;
      return false;
    }
  }

  async *#allRows() {
    const start = await ask({ sql: this.#select, query: "continuous" });
    const sizes = [...PAGE_SIZES];
    let hasGap = start.partial;
    let page;
    do {
      page = await this.#pageAfter(page?.rows.at(-1), sizes);
      hasGap ||= page.partial;
      yield page;
    } while (page.rows.length === sizes[0] && !this.#isFull());

    this.#cursor = start.cursor;
    this.#hasGap = hasGap;
  }

  /** A size that is refused is taken off `sizes`. */
  async #pageAfter(lastRow, sizes) {
    const { key } = this.#table;
    // A grant can hide a key's cell, and then the row has no place in the order.
    const conditions = key.map((column) => `${column} IS NOT NULL`);
    if (lastRow) {
      const lastKey = lastRow.slice(0, key.length).map(sqlLiteral);
      conditions.push(`(${key.join(", ")}) > (${lastKey.join(", ")})`);
    }
    const sql = `${this.#select} AND ${conditions.join(" AND ")} ORDER BY ${key.join(", ")}`;

    for (;;) {
      try {
        return await ask({ sql: `${sql} LIMIT ${sizes[0]}` });
      } catch (error) {
        if (error.status !== NOT_VALID || sizes.length === 1) throw error;
        sizes.shift();
      }
    }
  }

  async *#newRows() {
    for (let round = 0; round < MOST_ROUNDS; round += 1) {
      const answer = await ask({ sql: this.#select, query: "continuous", cursor: this.#cursor });
      yield answer;
      this.#cursor = answer.cursor;
      if (answer.missed > 0) {
        showProblem("missed", "some rows were gone before they were read, so parts may be missing");
      }
      if (this.#hasGap && !answer.partial) yield* this.#allRows();
      if (answer.rows.length < MANY_ROWS) return;
    }
  }

  #take(answer) {
    const { name, key, add } = this.#table;
    showProblem(name, answer.warnings.map((warning) => `${name}: ${warning}`).join("; "));
    for (const row of answer.rows) {
      const values = row.slice(0, key.length);
      if (values.includes(null) || !add(row)) {
        this.unusableKeys.add(JSON.stringify(values));
      } else if (this.unusableKeys.size > 0) {
        this.unusableKeys.delete(JSON.stringify(values));
      }
    }
  }
}
