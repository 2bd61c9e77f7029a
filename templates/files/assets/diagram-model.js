// What a time-space diagram shows. All times are in seconds.
//
// A lane has blocks, which last, and points, which do not: events, and the two sides of messages.
// Both have a `start` and an `end`. A block that has not ended has the end `Infinity`.

import { stack } from "./diagram-stacking.js";

/** An earlier time is not one since 1970, but on a clock of the trace's own. */
export const EARLIEST_WALL_TIME = 1e8;

/** No clock gives more, and sums of such times stay finite. */
const GREATEST_TIME = 1e30;

const naturalOrder = new Intl.Collator(undefined, { numeric: true });

/** Whether a stretch of time can be drawn. The end is null if there is none yet. */
export function isDrawable(start, end = null) {
  const isTime = (time) => typeof time === "number" && Math.abs(time) < GREATEST_TIME;
  return isTime(start) && (end === null || (isTime(end) && end >= start));
}

/** Of two blocks that start together, the one that encloses the other comes first. */
function byTime(first, second) {
  if (first.start !== second.start) return first.start - second.start;
  if (first.end === second.end) return first.id < second.id ? -1 : 1;
  return first.end > second.end ? -1 : 1;
}

/** The index of the first item from `from` on that passes a test, which all later ones pass too. */
export function firstWhere(items, passes, from = 0) {
  let low = from;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle])) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

class Lane {
  name = null;
  host = null;
  start = null;
  end = null;
  blocks = [];
  points = [];
  /** The blocks again, in rows within which none overlap. */
  rows = [];
  itemsByKey = new Map();

  constructor(id) {
    this.id = id;
  }

  get label() {
    return this.name ?? this.id;
  }
}

export class Model {
  lanes = [];
  /** Each message that has both sides, as `{send, receive}`. */
  arrows = [];
  counts = { block: 0, event: 0, message: 0 };
  first = Infinity;
  /** The latest time that the data has. */
  last = -Infinity;
  /** Blocks that are still running are drawn up to this time. */
  now = -Infinity;
  /** The program has not been heard of for long, so nobody knows whether it still runs. */
  isSilent = false;
  /** Whether a block that lies within another's time is a part of it, as in a program. */
  isNested = true;

  #lanesById = new Map();
  #messages = new Map();
  #changedLanes = new Set();
  #hues = new Map();

  get size() {
    return this.counts.block + this.counts.event + this.counts.message;
  }

  setProcess(id, { name, host, start, end }) {
    Object.assign(this.#laneToChange(id), { name, host, start, end });
    this.#cover(start, end ?? start);
  }

  /** A block or event replaces the one of its lane that has the same kind and id. */
  put(laneId, fields) {
    const lane = this.#laneToChange(laneId);
    const key = `${fields.kind} ${fields.id}`;
    let item = lane.itemsByKey.get(key);
    if (item) {
      Object.assign(item, fields);
    } else {
      item = fields;
      item.lane = lane;
      lane.itemsByKey.set(key, item);
      (item.kind === "block" ? lane.blocks : lane.points).push(item);
      if (item.kind in this.counts) this.counts[item.kind] += 1;
    }
    item.hue = this.#hueOf(item.name);
    this.#cover(item.start, item.end === Infinity ? item.start : item.end);
    return item;
  }

  /** The point's kind is `send` or `receive`, and its id is the message's. */
  putMessageSide(laneId, fields) {
    let message = this.#messages.get(fields.id);
    if (!message) {
      message = { send: null, receive: null };
      this.#messages.set(fields.id, message);
      this.counts.message += 1;
    }
    const wasWhole = message.send && message.receive;
    const point = this.put(laneId, fields);
    point.message = message;
    message[point.kind] = point;
    if (!wasWhole && message.send && message.receive) this.arrows.push(message);
  }

  /** Call this after changes. It works only on the lanes that they touched. */
  arrange() {
    for (const lane of this.#changedLanes) {
      lane.blocks.sort(byTime);
      lane.points.sort((first, second) => first.start - second.start);
      lane.rows = stack(lane.blocks);
    }
    this.#changedLanes.clear();

    if (this.lanes.length < this.#lanesById.size) {
      this.lanes = [...this.#lanesById.values()];
      this.lanes.sort((first, second) => naturalOrder.compare(first.id, second.id));
    }
  }

  /** Whether a process or a block has yet to end. */
  isRunning() {
    const hasOpenBlock = (lane) => lane.rows.some((row) => row.at(-1).end === Infinity);
    const hasBegun = (lane) => lane.start !== null || hasOpenBlock(lane);
    return this.lanes.some((lane) => lane.end === null && hasBegun(lane));
  }

  /** Where an item is drawn to. A block that has no end stops with its process, or else now. */
  endOf(item) {
    if (item.end !== Infinity) return item.end;
    return Math.max(item.start, item.lane.end ?? this.now);
  }

  /** Why a block has no end: it is `running`, `unfinished` or `silent`. */
  stateOfOpen(block) {
    if (block.lane.end !== null) return "unfinished";
    return this.isSilent ? "silent" : "running";
  }

  /** The block that stands here for one of an earlier model, or null. */
  counterpartOf({ lane, name, start }) {
    const blocks = this.#lanesById.get(lane.id)?.blocks ?? [];
    return blocks.find((block) => block.start === start && block.name === name) ?? null;
  }

  /** Takes over an earlier model's colours, so that they stay when a query is asked again. */
  keepColoursOf(earlier) {
    this.#hues = earlier.#hues;
  }

  #laneToChange(id) {
    let lane = this.#lanesById.get(id);
    if (!lane) {
      lane = new Lane(id);
      this.#lanesById.set(id, lane);
    }
    this.#changedLanes.add(lane);
    return lane;
  }

  #cover(start, end) {
    this.first = Math.min(this.first, start);
    this.last = Math.max(this.last, start, end);
  }

  /** Steps of the golden angle keep the first few names' colours far apart. */
  #hueOf(name) {
    let hue = this.#hues.get(name);
    if (hue === undefined) {
      hue = Math.round(190 + this.#hues.size * 137.5) % 360;
      this.#hues.set(name, hue);
    }
    return hue;
  }
}
