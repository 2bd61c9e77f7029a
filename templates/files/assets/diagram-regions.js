// The table of the time that is spent in each region, within the stretch that is in view.

import { BLOCK_COLOURS } from "./diagram-painter.js";
import { count, duration } from "./diagram-wording.js";

const MOST_SHOWN = 100;

/** A region's own time is its total, less what the blocks inside its blocks cover. */
function measure(model, from, to) {
  const regions = new Map();
  for (const lane of model.lanes) {
    const enclosing = [];
    for (const block of lane.blocks) {
      if (block.start > to) break;
      const blockEnd = model.endOf(block);
      if (blockEnd < from) continue;

      const start = Math.max(block.start, from);
      const end = Math.min(blockEnd, to);
      const region = addBlock(regions, model, block, end - start);

      while (enclosing.length > 0 && enclosing.at(-1).blockEnd < blockEnd) enclosing.pop();
      const parent = enclosing.at(-1);
      if (parent) {
        // Asynchronous blocks can overlap inside their parent, and must not count twice.
        parent.region.own -= Math.max(0, end - Math.max(start, parent.coveredUntil));
        parent.coveredUntil = Math.max(parent.coveredUntil, end);
      }
      enclosing.push({ region, blockEnd, coveredUntil: start });
    }
  }
  return [...regions.values()].sort((first, second) => second.total - first.total);
}

function addBlock(regions, model, block, secondsInView) {
  let region = regions.get(block.name);
  if (!region) {
    region = { blocks: 0, total: 0, own: 0, longest: block, longestSeconds: 0 };
    regions.set(block.name, region);
  }
  region.blocks += 1;
  region.total += secondsInView;
  region.own += secondsInView;

  const seconds = model.endOf(block) - block.start;
  if (seconds > region.longestSeconds) {
    region.longest = block;
    region.longestSeconds = seconds;
  }
  return region;
}

function addCell(row, tag, className, ...content) {
  const cell = row.appendChild(document.createElement(tag));
  cell.className = className;
  cell.append(...content);
  return cell;
}

function addRegion(body, region, isNested, reveal) {
  const { name, hue } = region.longest;
  const row = body.insertRow();
  const swatch = document.createElement("span");
  swatch.className = "swatch";
  swatch.style.background = BLOCK_COLOURS[hue];
  addCell(row, "td", "", swatch, name).title = name;
  addCell(row, "td", "number", region.blocks.toLocaleString("en"));
  addCell(row, "td", "number", duration(region.total));
  if (isNested) {
    // What is left of subtracting floats is no time.
    addCell(row, "td", "number", duration(region.own > region.total * 1e-9 ? region.own : 0));
  }

  const button = document.createElement("button");
  button.className = "quiet";
  button.textContent = duration(region.longestSeconds);
  button.ariaLabel = `Show the longest block of ${name}, ${button.textContent}`;
  button.dataset.region = name;
  button.addEventListener("click", () => reveal(region.longest));
  addCell(row, "td", "number", button);
}

/** `reveal` is called with a block that someone asks to see. */
export function showRegions(model, viewport, reveal) {
  const table = document.getElementById("diagram-regions");
  const regions = measure(model, viewport.from, viewport.to);
  const focused = document.activeElement.dataset.region;

  table.replaceChildren();
  const heading = table.createTHead().insertRow();
  addCell(heading, "th", "", "Region");
  for (const title of ["Blocks", "Total", ...(model.isNested ? ["Own"] : []), "Longest"]) {
    addCell(heading, "th", "number", title);
  }
  const body = table.createTBody();
  for (const region of regions.slice(0, MOST_SHOWN)) {
    addRegion(body, region, model.isNested, reveal);
  }
  for (const button of body.querySelectorAll("button")) {
    if (button.dataset.region === focused) button.focus({ preventScroll: true });
  }

  let note = `${count(regions.length, "region")} in the time that is in view, over all lanes.`;
  if (regions.length > MOST_SHOWN) note += ` These are the ${MOST_SHOWN} that took longest.`;
  if (model.isNested) note += " Own time leaves out the blocks inside.";
  document.getElementById("diagram-regions-note").textContent = note;
}
