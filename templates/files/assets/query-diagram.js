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
import { Model, isDrawable } from "./diagram-model.js";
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

/** The panel shows the lane, the start and the end by itself. */
async function factsAbout(block) {
  return columns.map((name, index) => [name, textOf(block.row[index])]).slice(3);
}

/** A time is a number of seconds, or a timestamp. */
function readTime(cell) {
  if (typeof cell === "number") return cell;
  if (/^-?\d+(\.\d+)?$/.test(cell)) return Number(cell);
  return readTimestamp(cell);
}

function addRow(row) {
  const start = readTime(row[1]);
  const end = row[2] === null ? null : readTime(row[2]);
  if (!isDrawable(start, end)) {
    leftOut.push(row);
    return;
  }

  const lane = textOf(row[0]);
  const name = row.length > 3 ? textOf(row[3]) : lane;
  // A stream has no keys, so a row with the lane, start and name of a box is news of that box.
  const id = settings.query === "continuous" ? `${start} ${name}` : model.size;
  model.put(lane, { kind: "block", id, name, start, end: end ?? Infinity, row });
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
  if (answer.columns.length < 3) {
    diagram.show(model);
    const need = "a diagram needs a SELECT whose first columns are a lane, a start and an end";
    showProblem("columns", need);
    showStatus("");
    return null;
  }

  if (!cursor) startAfresh();
  columns = answer.columns;
  cursor = answer.cursor ?? "";
  for (const row of answer.rows) addRow(row);
  model.arrange();
  const reachesNow = model.isRunning() && isWallTime(model.first);
  model.now = reachesNow ? Math.max(serverTime(), model.last) : model.last;
  diagram.show(model);

  showProblem("warnings", answer.warnings.join("; "));
  showProblem("left out", describeLeftOut());
  const drawn = `${count(model.lanes.length, "lane")}, ${count(model.size, "box", "boxes")}`;
  showStatus(model.size > 0 ? drawn : "The query has given no rows to draw.");

  if (model.size + leftOut.length > MOST_ITEMS) {
    const most = count(MOST_ITEMS, "row");
    showProblem("size", `the query has given ${most}, and is no longer followed`);
    return null;
  }
  return cursor ? CONTINUOUS_PAUSE_MS : REPEAT_PAUSE_MS;
}

follow(update);
