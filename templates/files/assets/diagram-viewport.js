// Which part of a diagram is in view, and where on the canvas each thing lies.

import { firstWhere } from "./diagram-model.js";

export const AXIS_HEIGHT = 26;
export const ROW_HEIGHT = 20;
/** A lane has its points in a strip above its rows of blocks. */
export const STRIP_HEIGHT = 14;
const LANE_GAP = 5;
const RIGHT_MARGIN = 14;

export class Viewport {
  from = 0;
  to = 1;
  width = 0;
  height = 0;
  scrollTop = 0;
  /** The height of the axis and all lanes together. */
  fullHeight = 0;
  #first = 0;
  #last = 1;

  get span() {
    return this.to - this.from;
  }

  /** The lanes' labels lie to the left of this. */
  get left() {
    return Math.round(Math.min(200, this.width * 0.26));
  }

  get plotWidth() {
    return Math.max(1, this.width - this.left - RIGHT_MARGIN);
  }

  xOf(time) {
    return this.left + ((time - this.from) / this.span) * this.plotWidth;
  }

  timeAt(x) {
    return this.from + ((x - this.left) / this.plotWidth) * this.span;
  }

  topOf(lane) {
    return lane.top - this.scrollTop;
  }

  /** The top of a block's row, or of a point's strip. */
  yOf(item) {
    const top = this.topOf(item.lane);
    return item.kind === "block" ? top + STRIP_HEIGHT + item.depth * ROW_HEIGHT : top;
  }

  /** The two ends of a message's arrow, as `[x1, y1, x2, y2]`. */
  lineOf({ send, receive }) {
    const middle = STRIP_HEIGHT / 2;
    return [
      this.xOf(send.start),
      this.yOf(send) + middle,
      this.xOf(receive.start),
      this.yOf(receive) + middle,
    ];
  }

  lanesBetween(lanes, top, bottom) {
    const first = firstWhere(lanes, (lane) => this.topOf(lane) + lane.height > top);
    const end = firstWhere(lanes, (lane) => this.topOf(lane) > bottom);
    return lanes.slice(first, end);
  }

  /** As the model grows, a view of all of it stays that, and a view of its end moves along. */
  fit(model) {
    this.fullHeight = AXIS_HEIGHT;
    for (const lane of model.lanes) {
      lane.top = this.fullHeight;
      lane.height = STRIP_HEIGHT + Math.max(1, lane.rows.length) * ROW_HEIGHT + LANE_GAP;
      this.fullHeight += lane.height;
    }

    const showsEnd = this.to >= this.#last;
    const showsAll = showsEnd && this.from <= this.#first;
    this.#first = model.first;
    this.#last = Math.max(model.now, model.last);
    if (this.#last - this.#first < this.#shortestSpan()) {
      this.#last = this.#first + Math.max(1, this.#shortestSpan());
    }

    if (showsAll) {
      this.showAll();
    } else {
      this.show(showsEnd ? Infinity : this.from, this.span);
    }
  }

  showAll() {
    this.from = this.#first;
    this.to = this.#last;
  }

  /** Shows so long a time from then on, as nearly as the model's extent allows. */
  show(from, wantedSpan) {
    const span = Math.max(wantedSpan, this.#shortestSpan());
    if (span >= this.#last - this.#first) {
      this.showAll();
    } else if (from + span >= this.#last) {
      this.from = this.#last - span;
      this.to = this.#last;
    } else {
      this.from = Math.max(from, this.#first);
      this.to = this.from + span;
    }
  }

  /** The time `fixed` stays where it is. */
  zoom(factor, fixed) {
    const span = Math.max(this.span / factor, this.#shortestSpan());
    this.show(fixed - ((fixed - this.from) / this.span) * span, span);
  }

  pan(pixels) {
    this.show(this.from + (pixels / this.plotWidth) * this.span, this.span);
  }

  /** Over a shorter span, floats could no longer tell the pixels apart. */
  #shortestSpan() {
    const greatest = Math.max(Math.abs(this.#first), Math.abs(this.#last));
    return Math.max(1e-8, greatest * Number.EPSILON * 100);
  }
}
