// Fills a diagram from any query whose first columns are a lane, a start and an end. A fourth
// column names and colours the boxes.

import {
  MOST_ITEMS,
  ask,
  follow,
  readTimestamp,
  serverTime,
  settings,
  showProblem,
  showStatus,
} from "./diagram-feed.js";
import { Model } from "./diagram-model.js";
import { count, isWallTime } from "./diagram-wording.js";
import { Diagram } from "./diagram.js";

const CONTINUOUS_PAUSE_MS = 1000;
/** Any other query is run whole each time. */
const REPEAT_PAUSE_MS = 5000;

const diagram = new Diagram(factsAbout);
let model = new Model();
let columns = [];
let cursor = "";
let leftOut = [];

const textOf = (cell) => String(cell ?? "NULL");

async function factsAbout(block) {
  return columns.map((name, index) => [name, textOf(block.row[index])]);
}

/** A time is a number of seconds, or a timestamp. */
function readTime(cell) {
  if (typeof cell === "number") return cell;
  if (/^-?\d+(\.\d+)?$/.test(cell)) return Number(cell);
  return readTimestamp(cell);
}

function addRow(row) {
  const start = readTime(row[1]);
  const end = row[2] === null ? Infinity : readTime(row[2]);
  // Beyond this, a difference of two times might not be finite.
  const isInRange = Math.abs(start) < 1e300 && (row[2] === null || end < 1e300);
  if (!isInRange || end < start) {
    leftOut.push(row);
    return;
  }

  const lane = textOf(row[0]);
  const name = row.length > 3 ? textOf(row[3]) : lane;
  // A stream has no keys, so a later row with the same lane, start and name is news of the same box.
  const id = settings.query === "continuous" ? `${start} ${name}` : model.size;
  model.put(lane, { kind: "block", id, name, start, end, row });
}

function startAfresh() {
  const earlier = model;
  model = new Model();
  model.isNested = false;
  model.keepColoursOf(earlier);
  leftOut = [];
}

function describeLeftOut() {
  if (leftOut.length === 0) return null;
  const [, start, end] = leftOut[0].map(textOf);
  return (
    `${count(leftOut.length, "row")} cannot be drawn, such as the one from “${start}” to ` +
    `“${end}”. A start and an end must be seconds or timestamps, in that order`
  );
}

async function update() {
  const { sql, query, since } = settings;
  const answer = await ask({ sql, query, since, cursor });
  if (answer.done || answer.columns.length < 3) {
    diagram.show(model);
    const need = "a diagram needs a SELECT whose first columns are a lane, a start and an end";
    showProblem("columns", answer.done ? `${answer.done}, but ${need}` : need);
    showStatus("");
    return null;
  }

  if (!cursor) startAfresh();
  columns = answer.columns;
  cursor = answer.cursor ?? "";
  for (const row of answer.rows) addRow(row);
  model.arrange();
  model.now = isWallTime(model.first) ? Math.max(serverTime(), model.last) : model.last;
  if (!model.isRunning()) model.now = model.last;
  diagram.show(model);

  showProblem("warnings", answer.warnings.join("; "));
  showProblem("left out", describeLeftOut());
  const drawn = `${count(model.lanes.length, "lane")}, ${count(model.size, "box", "boxes")}`;
  showStatus(model.size > 0 ? drawn : "The query has given no rows to draw.");

  if (model.size + leftOut.length > MOST_ITEMS) {
    showProblem("size", `the query has given ${count(MOST_ITEMS, "row")}, and is not followed on`);
    return null;
  }
  return cursor ? CONTINUOUS_PAUSE_MS : REPEAT_PAUSE_MS;
}

follow(update);
