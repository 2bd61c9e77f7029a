// Drawing a diagram on its canvas. Where many things share a pixel only the first is drawn, so the
// work for blocks and points follows the canvas's size and not the trace's.

import { firstWhere } from "./diagram-model.js";
import { AXIS_HEIGHT, ROW_HEIGHT, STRIP_HEIGHT } from "./diagram-viewport.js";
import { isWallTime, tickLabel } from "./diagram-wording.js";

const FONT = "12px system-ui, sans-serif";
const CHARACTER_WIDTH = 6.5;
/** A box of fewer pixels has no room for stripes or a label. */
const NARROW = 8;
const TEXT_ON_BLOCKS = "#10171a";
const TICK_DISTANCE = 125;
const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200];
/** More arrows than this would hide the blocks. */
const MOST_ARROWS = 250;

/** Both lists have a colour for each hue, and suit a light page as well as a dark one. */
export const BLOCK_COLOURS = Array.from({ length: 360 }, (_, hue) => `oklch(0.79 0.115 ${hue})`);
const MARK_COLOURS = Array.from({ length: 360 }, (_, hue) => `oklch(0.62 0.15 ${hue})`);

/** A canvas cannot read the style sheet's variables, so an element works them out. */
function readTheme(element) {
  const theme = {};
  for (const name of ["card", "sunken", "line", "control", "text", "muted"]) {
    element.style.color = `var(--${name})`;
    theme[name] = getComputedStyle(element).color;
  }
  return theme;
}

function stripes(context) {
  const tile = new OffscreenCanvas(8, 8);
  const pen = tile.getContext("2d");
  pen.strokeStyle = "rgb(255 255 255 / 55%)";
  pen.lineWidth = 2;
  for (const shift of [-8, 0, 8]) {
    pen.moveTo(shift - 1, 9);
    pen.lineTo(shift + 9, -1);
  }
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((multiple) => multiple * power >= least) ?? 10);
}

function tickStep(viewport) {
  const least = (viewport.span * TICK_DISTANCE) / viewport.plotWidth;
  if (least < 1 || !isWallTime(viewport.from)) return roundStep(least);
  return CLOCK_STEPS.find((step) => step >= least) ?? 86400 * roundStep(Math.max(1, least / 86400));
}

export class Painter {
  /** The arrows of the last drawing, and how many were in view. */
  drawnArrows = [];
  arrowsInView = 0;

  #canvas;
  #context;
  #viewport;
  #stripes;
  #theme;
  #model;
  /** The narrow boxes that wait to be filled, by their colour. */
  #slivers = new Map();

  constructor(canvas, viewport) {
    this.#canvas = canvas;
    this.#context = canvas.getContext("2d");
    this.#viewport = viewport;
    this.#stripes = stripes(this.#context);
    this.readTheme();
  }

  readTheme() {
    this.#theme = readTheme(this.#canvas);
  }

  paint(model, selected) {
    const context = this.#context;
    const viewport = this.#viewport;
    this.#model = model;
    this.#clear();

    const lanes = viewport.lanesBetween(model.lanes, AXIS_HEIGHT, viewport.height);
    const ticks = this.#ticks();
    for (const lane of lanes) this.#paintBackground(lane);
    context.fillStyle = this.#theme.line;
    for (const { x } of ticks) context.fillRect(x, 0, 1, viewport.height);

    for (const lane of lanes) this.#paintRows(lane);
    this.#fillSlivers();
    this.#paintArrows();
    for (const lane of lanes) this.#paintPoints(lane);
    this.#fillSlivers();
    if (selected) this.#paintSelection(selected);

    // These two cover whatever has run over the edges.
    this.#paintLabels(lanes);
    this.#paintAxis(ticks);
  }

  #clear() {
    const { width, height } = this.#viewport;
    const pixelsWide = Math.round(width * devicePixelRatio);
    const pixelsHigh = Math.round(height * devicePixelRatio);
    if (this.#canvas.width !== pixelsWide || this.#canvas.height !== pixelsHigh) {
      this.#canvas.width = pixelsWide;
      this.#canvas.height = pixelsHigh;
    }
    this.#canvas.style.height = `${height}px`;

    const context = this.#context;
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.font = FONT;
    context.textBaseline = "middle";
    context.fillStyle = this.#theme.card;
    context.fillRect(0, 0, width, height);
  }

  #ticks() {
    const viewport = this.#viewport;
    const step = tickStep(viewport);
    const first = Math.ceil(viewport.from / step);
    const ticks = [];
    for (let index = 0; index <= viewport.span / step; index += 1) {
      const time = (first + index) * step;
      if (viewport.xOf(time) > viewport.xOf(viewport.to) + 1) break;
      ticks.push({ x: Math.round(viewport.xOf(time)), label: tickLabel(time, step) });
    }
    return ticks;
  }

  /** The left and right edge of a stretch of time, kept near the canvas. */
  #edges(start, end) {
    const viewport = this.#viewport;
    const clamp = (x) => Math.min(Math.max(x, viewport.left - 4), viewport.width + 4);
    return [clamp(viewport.xOf(start)), clamp(viewport.xOf(end))];
  }

  /** The lane is shaded for as long as its process lives. */
  #paintBackground(lane) {
    const context = this.#context;
    const top = this.#viewport.topOf(lane);
    if (lane.start !== null) {
      const [left, right] = this.#edges(lane.start, lane.end ?? this.#model.now);
      context.fillStyle = this.#theme.sunken;
      context.fillRect(left, top, right - left, lane.height);
    }
    context.fillStyle = this.#theme.line;
    context.fillRect(0, top + lane.height - 1, this.#viewport.width, 1);
  }

  #paintRows(lane) {
    const viewport = this.#viewport;
    const top = viewport.topOf(lane) + STRIP_HEIGHT;
    const first = Math.max(0, Math.floor(-top / ROW_HEIGHT));
    const end = Math.max(0, Math.ceil((viewport.height - top) / ROW_HEIGHT));
    for (const row of lane.rows.slice(first, end)) {
      this.#eachInView(row, (block) => this.#paintBlock(block));
    }
  }

  /** `paint` returns how far it has drawn. Items that end before that are skipped. */
  #eachInView(items, paint) {
    const viewport = this.#viewport;
    let index = firstWhere(items, (item) => this.#model.endOf(item) >= viewport.from);
    while (index < items.length && items[index].start <= viewport.to) {
      const drawnUntil = viewport.timeAt(paint(items[index]));
      index = firstWhere(items, (item) => item.end >= drawnUntil, index + 1);
    }
  }

  #paintBlock(block) {
    const context = this.#context;
    const [start, end] = this.#edges(block.start, this.#model.endOf(block));
    const left = Math.floor(start);
    const width = Math.max(1, Math.floor(end) - left);
    const top = this.#viewport.yOf(block);
    // A gap parts neighbours of one colour, where there is room for it.
    const box = { left, top, width: width > 3 ? width - 1 : width, height: ROW_HEIGHT - 1 };
    if (width < NARROW) {
      this.#addSliver(BLOCK_COLOURS[block.hue], box);
      return left + width;
    }

    context.fillStyle = BLOCK_COLOURS[block.hue];
    this.#fill(box);
    let label = block.name;
    if (block.end === Infinity) {
      context.fillStyle = this.#stripes;
      this.#fill(box);
      label += ` (${this.#model.stateOfOpen(block)})`;
    }

    const textLeft = Math.max(left, this.#viewport.left) + 4;
    context.fillStyle = TEXT_ON_BLOCKS;
    this.#write(label, textLeft, top + ROW_HEIGHT / 2, left + width - textLeft - 3);
    return left + width;
  }

  /** Changing the colour costs more than a box does, so those of one colour are filled together. */
  #addSliver(colour, box) {
    if (!this.#slivers.has(colour)) this.#slivers.set(colour, []);
    const boxes = this.#slivers.get(colour);
    const last = boxes.at(-1);
    const touchesLast = last?.top === box.top && last.left + last.width >= box.left;
    if (touchesLast) {
      last.width = box.left + box.width - last.left;
    } else {
      boxes.push(box);
    }
  }

  #fillSlivers() {
    for (const [colour, boxes] of this.#slivers) {
      this.#context.fillStyle = colour;
      for (const box of boxes) this.#fill(box);
    }
    this.#slivers.clear();
  }

  #fill({ left, top, width, height }) {
    this.#context.fillRect(left, top, width, height);
  }

  /** Writes as much of a text as has room. */
  #write(text, x, y, room) {
    const most = Math.floor(room / CHARACTER_WIDTH);
    if (most < 4 && text.length > most) return;
    const shown = text.length > most ? `${text.slice(0, most - 1)}…` : text;
    this.#context.fillText(shown, x, y, room);
  }

  #paintPoints(lane) {
    const top = this.#viewport.topOf(lane);
    this.#eachInView(lane.points, (point) => {
      const x = Math.round(this.#viewport.xOf(point.start));
      if (point.kind === "event") {
        const mark = { left: x - 2, top: top + 2, width: 4, height: STRIP_HEIGHT - 3 };
        this.#addSliver(MARK_COLOURS[point.hue], mark);
      } else {
        const dot = { left: x - 1, top: top + STRIP_HEIGHT / 2 - 1, width: 3, height: 3 };
        this.#addSliver(this.#theme.muted, dot);
      }
      return x + 2;
    });
  }

  #paintArrows() {
    const viewport = this.#viewport;
    const isInView = ({ send, receive }) => {
      if (send.start < viewport.from && receive.start < viewport.from) return false;
      if (send.start > viewport.to && receive.start > viewport.to) return false;
      const sendTop = viewport.topOf(send.lane);
      const receiveTop = viewport.topOf(receive.lane);
      return Math.max(sendTop, receiveTop) > 0 && Math.min(sendTop, receiveTop) < viewport.height;
    };
    const inView = this.#model.arrows.filter(isInView);
    const stride = Math.ceil(inView.length / MOST_ARROWS);
    this.arrowsInView = inView.length;
    this.drawnArrows = inView.filter((_, index) => index % stride === 0);

    this.#context.globalAlpha = this.drawnArrows.length > MOST_ARROWS / 3 ? 0.35 : 0.7;
    for (const arrow of this.drawnArrows) this.#paintArrow(arrow, 1);
    this.#context.globalAlpha = 1;
  }

  #paintArrow(arrow, thickness) {
    const context = this.#context;
    const [x1, y1, x2, y2] = this.#viewport.lineOf(arrow);
    const angle = Math.atan2(y2 - y1, x2 - x1);
    const headLength = 6 + thickness;
    context.strokeStyle = this.#theme.text;
    context.fillStyle = this.#theme.text;
    context.lineWidth = thickness;

    context.beginPath();
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
    context.stroke();

    context.beginPath();
    context.moveTo(x2, y2);
    for (const side of [angle - 0.4, angle + 0.4]) {
      context.lineTo(x2 - headLength * Math.cos(side), y2 - headLength * Math.sin(side));
    }
    context.fill();
  }

  #paintSelection(item) {
    if (item.message?.send && item.message.receive) this.#paintArrow(item.message, 2.5);

    const context = this.#context;
    const [left, right] = this.#edges(item.start, this.#model.endOf(item));
    const height = item.kind === "block" ? ROW_HEIGHT - 1 : STRIP_HEIGHT;
    const margin = right - left < 6 ? 4 : 0;
    context.strokeStyle = this.#theme.text;
    context.lineWidth = 2;
    context.strokeRect(left - margin, this.#viewport.yOf(item), right - left + 2 * margin, height);
  }

  #paintLabels(lanes) {
    const context = this.#context;
    const viewport = this.#viewport;
    const width = viewport.left - 4;
    context.fillStyle = this.#theme.card;
    context.fillRect(0, 0, width, viewport.height);

    for (const lane of lanes) {
      const top = viewport.topOf(lane);
      const bottom = top + lane.height;
      context.fillStyle = this.#theme.line;
      context.fillRect(0, bottom - 1, width, 1);

      // The label of a tall lane stays in view for as long as the lane does.
      const y = Math.min(Math.max(top, AXIS_HEIGHT) + 12, bottom - 26);
      context.fillStyle = this.#theme.text;
      this.#write(lane.label, 12, y, width - 14);
      context.fillStyle = this.#theme.muted;
      this.#write(lane.host ?? (lane.name === null ? "" : lane.id), 12, y + 15, width - 14);
    }
  }

  #paintAxis(ticks) {
    const context = this.#context;
    const { width } = this.#viewport;
    context.fillStyle = this.#theme.card;
    context.fillRect(0, 0, width, AXIS_HEIGHT);
    context.fillStyle = this.#theme.control;
    context.fillRect(0, AXIS_HEIGHT - 1, width, 1);

    context.fillStyle = this.#theme.muted;
    for (const { x, label } of ticks) {
      context.fillRect(x, AXIS_HEIGHT - 6, 1, 5);
      const half = context.measureText(label).width / 2;
      if (x + half < width) context.fillText(label, x - half, 11);
    }
  }
}
