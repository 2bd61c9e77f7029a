// Finding the block or point that a click or an arrow key means.

import { firstWhere } from "./diagram-model.js";
import { AXIS_HEIGHT, ROW_HEIGHT, STRIP_HEIGHT } from "./diagram-viewport.js";

/** A click may miss by this many pixels. */
const REACH = 4;

function gapBetween(model, item, time) {
  return Math.max(0, item.start - time, time - model.endOf(item));
}

/** A track is a lane's points, or one of its rows of blocks. */
function nearestInTrack(model, track, time) {
  const next = firstWhere(track, (item) => item.start > time);
  const before = track[next - 1];
  const after = track[next];
  if (!before || !after) return before ?? after;
  return gapBetween(model, before, time) <= gapBetween(model, after, time) ? before : after;
}

function distanceToLine(x, y, [x1, y1, x2, y2]) {
  const lengthSquared = (x2 - x1) ** 2 + (y2 - y1) ** 2;
  const projected = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / (lengthSquared || 1);
  const along = Math.min(1, Math.max(0, projected));
  return Math.hypot(x - x1 - along * (x2 - x1), y - y1 - along * (y2 - y1));
}

/** The order is that of the drawing: points lie on arrows, and arrows on blocks. */
export function itemAt(model, viewport, arrows, x, y) {
  if (x < viewport.left - REACH || y < AXIS_HEIGHT) return null;
  const [lane] = viewport.lanesBetween(model.lanes, y, y);
  if (!lane) return null;

  const depth = Math.floor((y - viewport.topOf(lane) - STRIP_HEIGHT) / ROW_HEIGHT);
  const track = depth < 0 ? lane.points : (lane.rows[depth] ?? []);
  const time = viewport.timeAt(x);
  const nearest = nearestInTrack(model, track, time);
  const isHit = nearest && gapBetween(model, nearest, time) <= viewport.timeAt(x + REACH) - time;
  if (isHit && depth < 0) return nearest;

  const reach = isHit ? 1.5 : REACH;
  const arrow = arrows.find((arrow) => distanceToLine(x, y, viewport.lineOf(arrow)) <= reach);
  if (arrow) return arrow.send;
  return isHit ? nearest : null;
}

function trackOf(item) {
  return item.kind === "block" ? item.lane.rows[item.depth] : item.lane.points;
}

function allTracks(lanes) {
  return lanes.flatMap((lane) => [lane.points, ...lane.rows]).filter((track) => track.length > 0);
}

/** Where the keys start when nothing is selected. */
export function firstInView(model, viewport) {
  const lanes = viewport.lanesBetween(model.lanes, AXIS_HEIGHT, Infinity);
  const [track] = allTracks(lanes);
  return track ? nearestInTrack(model, track, viewport.from) : null;
}

/** The step is 1 for the next item in time, and -1 for the one before. */
export function neighbourInTime(item, step) {
  const track = trackOf(item);
  return track[track.indexOf(item) + step] ?? item;
}

/** The step is 1 for the track below, and -1 for the one above. */
export function neighbourInSpace(model, viewport, item, step) {
  const tracks = allTracks(model.lanes);
  const track = tracks[tracks.indexOf(trackOf(item)) + step];
  if (!track) return item;
  return nearestInTrack(model, track, Math.max(item.start, viewport.from));
}
