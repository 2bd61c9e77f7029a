// Fills a diagram from the four tables of a trace, and says what state the trace is in.

import {
  MOST_ITEMS,
  ask,
  follow,
  readTimestamp,
  serverTime,
  settings,
  showProblem,
  showStatus,
  sqlLiteral,
} from "./diagram-feed.js";
import { Model, isDrawable } from "./diagram-model.js";
import { count, isWallTime, moment } from "./diagram-wording.js";
import { Diagram } from "./diagram.js";
import { TableReader } from "./trace-reader.js";

/** The list of traces has the same limit. */
const SILENT_AFTER_SECONDS = 15 * 60;
const RUNNING_PAUSE_MS = 1000;
const ENDED_PAUSE_MS = 5000;
const OF_TRACE = `Trace = ${sqlLiteral(settings.trace)}`;

const TABLES = [
  {
    name: "TraceProcess",
    key: ["Process"],
    others: ["Name", "Host", "Started", "Ended", "RgmaTimestamp", "RgmaOrigin"],
    add: addProcess,
  },
  {
    name: "TraceBlock",
    key: ["Process", "Block"],
    others: ["Region", "Started", "Ended"],
    add: addBlock,
  },
  {
    name: "TraceMessage",
    key: ["Message", "Side"],
    others: ["Process", "Name", "Occurred"],
    add: addMessageSide,
  },
  { name: "TraceEvent", key: ["Process", "Event"], others: ["Name", "Occurred"], add: addEvent },
];

const diagram = new Diagram(factsAbout);
let model;
let readers;
let heardAt;
/** These stand for the producers that the processes have come from. */
let origins;
/** Only a producer beyond this many can have replaced an earlier one unnoticed. */
let checkedOrigins;

function startAfresh() {
  model = new Model();
  readers = TABLES.map((table) => new TableReader(table, OF_TRACE, () => model.size > MOST_ITEMS));
  heardAt = -Infinity;
  origins = new Set();
  checkedOrigins = 1;
}

function addProcess([process, name, host, start, end, timestamp, origin]) {
  origins.add(origin);
  if (!isDrawable(start, end)) return false;
  model.setProcess(process, { name, host, start, end });
  heardAt = Math.max(heardAt, readTimestamp(timestamp));
  return true;
}

function addBlock([process, id, name, start, ended]) {
  if (!isDrawable(start, ended)) return false;
  model.put(process, { kind: "block", id, name: name ?? "", start, end: ended ?? Infinity });
  return true;
}

function addMessageSide([id, side, process, name, start]) {
  const isSide = side === "send" || side === "receive";
  if (!isSide || process === null || !isDrawable(start)) return false;
  model.putMessageSide(process, { kind: side, id, name: name ?? "", start, end: start });
  return true;
}

function addEvent([process, id, name, start]) {
  if (!isDrawable(start)) return false;
  model.put(process, { kind: "event", id, name: name ?? "", start, end: start });
  return true;
}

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
  model.isSilent = false;
  if (!model.isRunning()) return "Ended";
  if (!isWallTime(model.first)) return "Running";

  const lastSign = Math.max(heardAt, model.last);
  if (serverTime() - lastSign > SILENT_AFTER_SECONDS) {
    model.now = lastSign;
    model.isSilent = true;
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

/** A trace may be deleted and its name used again, and then the two runs must not mix. */
async function hasLostProducer() {
  const sql = `SELECT DISTINCT RgmaOrigin FROM TraceProcess WHERE ${OF_TRACE}`;
  const answer = await ask({ sql });
  return !answer.partial && !origins.isSubsetOf(new Set(answer.rows.flat()));
}

/** Resolves to whether there were new rows. */
async function readTables() {
  // All must have finished before the next round, even if one fails.
  const outcomes = await Promise.allSettled(readers.map((reader) => reader.read()));
  model.arrange();
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (failure) {
    // What the other tables gave is still shown.
    model.now = Math.max(model.now, model.last);
    diagram.show(model);
    throw failure.reason;
  }

  if (origins.size > checkedOrigins && (await hasLostProducer())) {
    startAfresh();
    return readTables();
  }
  checkedOrigins = Math.max(1, origins.size);
  return outcomes.some((outcome) => outcome.value);
}

function describeUnusable() {
  const rows = readers.reduce((sum, reader) => sum + reader.unusableKeys.size, 0);
  if (rows === 0) return null;
  const causes = "a value is hidden, an end is before its start, or Side is not send or receive";
  return `${count(rows, "row")} cannot be drawn: ${causes}`;
}

async function update() {
  const hasNews = await readTables();
  const nowBefore = model.now;
  const state = settleNow();
  const isMoving = hasNews || model.lanes.length === 0 || model.now !== nowBefore;
  if (isMoving) diagram.show(model);
  showStatus(describe(state));
  showProblem("unusable", describeUnusable());

  if (model.size > MOST_ITEMS) {
    const most = count(MOST_ITEMS, "item");
    showProblem("size", `the trace has more than ${most}, and the rest is not loaded`);
    return null;
  }
  return isMoving ? RUNNING_PAUSE_MS : ENDED_PAUSE_MS;
}

startAfresh();
follow(update);
