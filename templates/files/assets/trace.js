// Fills a diagram from the four tables of a trace, as an ordinary consumer.
//
// For each table it takes a continuous query's cursor, reads the latest rows a page at a time, and
// from then on reads only what follows the cursor. A row may so come twice, which its key makes
// harmless.

import {
  MOST_ITEMS,
  Refusal,
  ask,
  follow,
  readTimestamp,
  serverTime,
  settings,
  showProblem,
  showStatus,
  sqlLiteral,
} from "./diagram-feed.js";
import { Model } from "./diagram-model.js";
import { count, isWallTime, moment } from "./diagram-wording.js";
import { Diagram } from "./diagram.js";

/** A smaller page is tried if the server refuses one, as `rgma.max_rows` can be set low. */
const PAGE_SIZES = [20_000, 2000, 200, 20];
/** The list of traces has the same limit. */
const SILENT_AFTER_SECONDS = 15 * 60;
const RUNNING_PAUSE_MS = 1000;
const ENDED_PAUSE_MS = 5000;
const OF_TRACE = `Trace = ${sqlLiteral(settings.trace)}`;

const model = new Model();
const diagram = new Diagram(factsAbout);
let heardAt = -Infinity;
let unusableRows = 0;

function addProcess([process, name, host, start, end, timestamp]) {
  if (start === null) return false;
  model.setProcess(process, { name, host, start, end });
  heardAt = Math.max(heardAt, readTimestamp(timestamp));
  return true;
}

function addBlock([process, id, name, start, ended]) {
  if (start === null || (ended !== null && ended < start)) return false;
  model.put(process, { kind: "block", id, name: name ?? "", start, end: ended ?? Infinity });
  return true;
}

function addMessageSide([id, side, process, name, start]) {
  if (start === null || process === null || !["send", "receive"].includes(side)) return false;
  model.putMessageSide(process, { kind: side, id, name: name ?? "", start, end: start });
  return true;
}

function addEvent([process, id, name, start]) {
  if (start === null) return false;
  model.put(process, { kind: "event", id, name: name ?? "", start, end: start });
  return true;
}

class TableReader {
  #cursor = null;
  #pageSizes = [...PAGE_SIZES];

  /** `add` gets the key's values and then the others, and says whether it could use them. */
  constructor(table, key, others, add) {
    this.table = table;
    this.key = key;
    this.select = `SELECT ${[...key, ...others].join(", ")} FROM ${table} WHERE ${OF_TRACE}`;
    this.add = add;
  }

  /** Resolves to whether there were rows. A table that nobody has made yet has none. */
  async read() {
    try {
      return await (this.#cursor === null ? this.#readAll() : this.#readNew());
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      this.#cursor = null;
      return false;
    }
  }

  async #readAll() {
    const { cursor } = await ask({ sql: this.select, query: "continuous" });
    let lastRow = null;
    let isWhole = true;
    for (;;) {
      const answer = await this.#pageAfter(lastRow);
      this.#take(answer);
      isWhole &&= !answer.partial;
      lastRow = answer.rows.at(-1) ?? lastRow;
      if (answer.rows.length < this.#pageSizes[0] || model.size > MOST_ITEMS) break;
      showStatus(`Loading… ${model.size.toLocaleString("en")} so far`);
    }
    // What a peer could not give is not after the cursor, so all must be read again.
    if (isWhole) this.#cursor = cursor;
    return lastRow !== null;
  }

  async #pageAfter(lastRow) {
    const key = this.key.join(", ");
    let sql = `${this.select} AND ${this.key.map((name) => `${name} IS NOT NULL`).join(" AND ")}`;
    if (lastRow) {
      const values = lastRow.slice(0, this.key.length).map(sqlLiteral);
      sql += ` AND (${key}) > (${values.join(", ")})`;
    }
    for (;;) {
      try {
        return await ask({ sql: `${sql} ORDER BY ${key} LIMIT ${this.#pageSizes[0]}` });
      } catch (error) {
        if (error.status !== 422 || this.#pageSizes.length === 1) throw error;
        this.#pageSizes.shift();
      }
    }
  }

  async #readNew() {
    const answer = await ask({ sql: this.select, query: "continuous", cursor: this.#cursor });
    this.#take(answer);
    this.#cursor = answer.cursor;
    if (answer.missed > 0) {
      showProblem("missed", "some rows were gone before they were read, so parts may be missing");
    }
    return answer.rows.length > 0;
  }

  #take(answer) {
    showProblem(this.table, answer.warnings.map((text) => `${this.table}: ${text}`).join("; "));
    for (const row of answer.rows) {
      const hasKey = !row.slice(0, this.key.length).includes(null);
      if (!hasKey || !this.add(row)) unusableRows += 1;
    }
  }
}

const readers = [
  new TableReader(
    "TraceProcess",
    ["Process"],
    ["Name", "Host", "Started", "Ended", "RgmaTimestamp"],
    addProcess,
  ),
  new TableReader("TraceBlock", ["Process", "Block"], ["Region", "Started", "Ended"], addBlock),
  new TableReader(
    "TraceMessage",
    ["Message", "Side"],
    ["Process", "Name", "Occurred"],
    addMessageSide,
  ),
  new TableReader("TraceEvent", ["Process", "Event"], ["Name", "Occurred"], addEvent),
];

/** Details can be long, so each is fetched only when its item is selected. */
async function factsAbout(item) {
  const id = sqlLiteral(item.id);
  const process = `Process = ${sqlLiteral(item.lane.id)}`;
  let rows = `TraceMessage WHERE Message = ${id}`;
  if (item.kind === "block") rows = `TraceBlock WHERE ${process} AND Block = ${id}`;
  if (item.kind === "event") rows = `TraceEvent WHERE ${process} AND Event = ${id}`;

  const sql = `SELECT DISTINCT Detail FROM ${rows} AND ${OF_TRACE} AND Detail IS NOT NULL`;
  const answer = await ask({ sql });
  const facts = answer.rows.map(([detail]) => ["Detail", detail]);
  if (item.lane.host !== null) facts.unshift(["Host", item.lane.host]);
  return facts;
}

/** Sets how far running blocks reach, and returns the trace's state in words. */
function settleNow() {
  model.now = model.last;
  if (!model.isRunning()) return "Ended";
  if (!isWallTime(model.first)) return "Running";

  const lastSign = Math.max(heardAt, model.last);
  if (serverTime() - lastSign > SILENT_AFTER_SECONDS) {
    model.now = lastSign;
    return `Silent since ${moment(lastSign, 1)}`;
  }
  model.now = Math.max(serverTime(), model.last);
  return "Running";
}

function describe(state) {
  if (model.lanes.length === 0) {
    return (
      "This trace has no rows that you can read. " +
      "Its program may not have started yet, or its rows may have expired."
    );
  }
  const parts = [
    count(model.lanes.length, "process", "processes"),
    count(model.counts.block, "block"),
    count(model.counts.message, "message"),
    count(model.counts.event, "event"),
  ];
  return `${state}: ${parts.join(", ")}`;
}

async function update() {
  // All must have finished before the next round, even if one fails.
  const outcomes = await Promise.allSettled(readers.map((reader) => reader.read()));
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  const hasNews = outcomes.some((outcome) => outcome.value);

  model.arrange();
  if (failure) {
    model.now = Math.max(model.now, model.last);
    diagram.show(model);
    throw failure.reason;
  }
  const state = settleNow();
  if (hasNews || state !== "Ended" || model.lanes.length === 0) diagram.show(model);
  showStatus(describe(state));

  if (unusableRows > 0) {
    const causes = "a value is hidden, an end is before its start, or Side is not send or receive";
    showProblem("unusable", `${count(unusableRows, "row")} cannot be drawn: ${causes}`);
  }
  if (model.size > MOST_ITEMS) {
    const most = count(MOST_ITEMS, "item");
    showProblem("size", `the trace has more than ${most}, and the rest is not loaded`);
    return null;
  }
  const hasEnded = state === "Ended" && model.lanes.length > 0;
  return hasEnded && !hasNews ? ENDED_PAUSE_MS : RUNNING_PAUSE_MS;
}

follow(update);
