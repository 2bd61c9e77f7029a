// The time-space diagram in the frame of `diagram-parts.html`. It joins a model to the canvas, the
// panels and the controls. `trace.js` and `query-diagram.js` fill the model.

import { showDetails } from "./diagram-details.js";
import { listen } from "./diagram-input.js";
import { Model } from "./diagram-model.js";
import { Painter } from "./diagram-painter.js";
import { firstInView, itemAt, neighbourInSpace, neighbourInTime } from "./diagram-picking.js";
import { showRegions } from "./diagram-regions.js";
import { AXIS_HEIGHT, ROW_HEIGHT, Viewport } from "./diagram-viewport.js";
import { count, duration, moment } from "./diagram-wording.js";

/** Measuring regions reads every block, so it waits until a drag or a zoom has paused. */
const REGIONS_DELAY_MS = 120;

export class Diagram {
  #model = new Model();
  #viewport = new Viewport();
  #scroller = document.getElementById("diagram-scroller");
  #painter;
  #factsAbout;
  #selected = null;
  #moreFacts = [];
  #isPaintDue = false;
  #regionsTimer;

  /** `factsAbout` resolves to what else is known of an item, as pairs of a name and a text. */
  constructor(factsAbout) {
    const canvas = this.#scroller.querySelector("canvas");
    this.#painter = new Painter(canvas, this.#viewport);
    this.#factsAbout = factsAbout;

    listen(this, this.#scroller, canvas);
    this.#scroller.addEventListener("scroll", () => this.#paintSoon());
    new ResizeObserver(() => this.#paintSoon()).observe(this.#scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.#painter.readTheme();
      this.#paintSoon();
    });
    this.select(null);
  }

  /** Shows a model that is new or has changed. It must be arranged. */
  show(model) {
    this.#model = model;
    const isEmpty = model.lanes.length === 0;
    this.#scroller.hidden = isEmpty;
    document.getElementById("diagram").classList.toggle("blank", isEmpty);
    if (isEmpty) return;

    this.#viewport.fit(model);
    document.getElementById("diagram-extent").style.height = `${this.#viewport.fullHeight}px`;
    if (this.#selected && !model.lanes.includes(this.#selected.lane)) {
      this.#selected = model.counterpartOf(this.#selected);
    }
    showDetails(model, this.#selected, this.#moreFacts);
    this.#rangeChanged();
  }

  /** With no `x` it closes in on the selection, or else on the running end or the middle. */
  zoom(factor, x) {
    const viewport = this.#viewport;
    const start = this.#selected?.start;
    if (x !== undefined) {
      viewport.zoom(factor, viewport.timeAt(x));
    } else if (start >= viewport.from && start <= viewport.to) {
      viewport.zoom(factor, start);
    } else if (this.#model.isRunning() && viewport.to >= this.#model.now) {
      viewport.show(Infinity, viewport.span / factor);
    } else {
      viewport.zoom(factor, viewport.from + viewport.span / 2);
    }
    this.#rangeChanged();
  }

  pan(pixels) {
    this.#viewport.pan(pixels);
    this.#rangeChanged();
  }

  showAll() {
    this.#viewport.showAll();
    this.#rangeChanged();
  }

  zoomToSelection() {
    const item = this.#selected;
    if (!item) return;
    const times = [item.start, this.#model.endOf(item)];
    for (const side of Object.values(item.message ?? {})) {
      if (side) times.push(side.start);
    }
    const start = Math.min(...times);
    const length = Math.max(...times) - start;
    if (length > 0) {
      this.#viewport.show(start - length * 0.1, length * 1.2);
    } else {
      this.#viewport.zoom(4, start);
    }
    this.#rangeChanged();
  }

  labelAt(x, y) {
    if (x >= this.#viewport.left) return this.#itemAt(x, y)?.name ?? "";
    const [lane] = this.#viewport.lanesBetween(this.#model.lanes, y, y);
    return lane?.label ?? "";
  }

  selectAt(x, y) {
    this.select(this.#itemAt(x, y));
  }

  selectInTime(step) {
    this.#moveSelection((item) => neighbourInTime(item, step));
  }

  selectInSpace(step) {
    this.#moveSelection((item) => neighbourInSpace(this.#model, this.#viewport, item, step));
  }

  async select(item) {
    this.#selected = item;
    this.#moreFacts = [];
    showDetails(this.#model, item, []);
    this.#paintSoon();
    if (!item) return;

    const facts = await this.#factsAbout(item).catch((error) => [["Not loaded", error.message]]);
    if (this.#selected !== item) return;
    this.#moreFacts = facts;
    showDetails(this.#model, item, facts);
  }

  #itemAt(x, y) {
    return itemAt(this.#model, this.#viewport, this.#painter.drawnArrows, x, y);
  }

  #moveSelection(neighbourOf) {
    const selected = this.#selected;
    const item = selected ? neighbourOf(selected) : firstInView(this.#model, this.#viewport);
    if (!item || item === selected) return;
    this.select(item);
    this.#bringIntoView(item);
  }

  #bringIntoView(item) {
    const viewport = this.#viewport;
    if (item.start > viewport.to || this.#model.endOf(item) < viewport.from) {
      viewport.show(item.start - viewport.span / 2, viewport.span);
      this.#rangeChanged();
    }
    viewport.scrollTop = this.#scroller.scrollTop;
    const top = viewport.yOf(item);
    if (top < AXIS_HEIGHT || top + ROW_HEIGHT > viewport.height) {
      this.#scroller.scrollTop += top - viewport.height / 2;
    }
  }

  #reveal(block) {
    this.select(block);
    this.zoomToSelection();
    this.#bringIntoView(block);
    this.#scroller.focus();
  }

  #rangeChanged() {
    this.#paintSoon();
    clearTimeout(this.#regionsTimer);
    this.#regionsTimer = setTimeout(() => {
      showRegions(this.#model, this.#viewport, (block) => this.#reveal(block));
    }, REGIONS_DELAY_MS);
  }

  #paintSoon() {
    if (this.#isPaintDue) return;
    this.#isPaintDue = true;
    requestAnimationFrame(() => {
      this.#isPaintDue = false;
      if (!this.#scroller.hidden) this.#paint();
    });
  }

  #paint() {
    const viewport = this.#viewport;
    viewport.width = this.#scroller.clientWidth;
    viewport.height = this.#scroller.clientHeight;
    viewport.scrollTop = this.#scroller.scrollTop;
    this.#painter.paint(this.#model, this.#selected);

    const from = moment(viewport.from, viewport.span / 100);
    let range = `In view: ${duration(viewport.span)} from ${from}.`;
    const { drawnArrows, arrowsInView } = this.#painter;
    if (drawnArrows.length < arrowsInView) {
      const all = count(arrowsInView, "message");
      range += ` Arrows are drawn for ${drawnArrows.length} of its ${all}; zoom in for all.`;
    }
    document.getElementById("diagram-range").textContent = range;
  }
}
