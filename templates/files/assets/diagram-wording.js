// Times and counts as people read them.

import { EARLIEST_WALL_TIME } from "./diagram-model.js";

const UNITS = [
  { name: "d", seconds: 86400, from: 2 * 86400 },
  { name: "h", seconds: 3600, from: 2 * 3600 },
  { name: "min", seconds: 60, from: 120 },
  { name: "s", seconds: 1, from: 1 },
  { name: "ms", seconds: 1e-3, from: 1e-3 },
  { name: "µs", seconds: 1e-6, from: 1e-6 },
  { name: "ns", seconds: 1e-9, from: 0 },
];

const unitFor = (seconds) => UNITS.find((unit) => Math.abs(seconds) >= unit.from);

export function count(number, singular, plural = `${singular}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? singular : plural}`;
}

export function duration(seconds) {
  if (seconds === 0) return "0";
  const unit = unitFor(seconds);
  return `${Number((seconds / unit.seconds).toPrecision(3))} ${unit.name}`;
}

export function isWallTime(time) {
  // A date cannot be written in four digits beyond this.
  return time >= EARLIEST_WALL_TIME && time < 2.5e11;
}

/** How many decimals tell two times apart that differ by `step`. */
function decimalsFor(step) {
  return Math.min(9, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)));
}

/** `YYYY-MM-DD hh:mm:ss.f` in UTC, as R-GMA writes it. */
function wallTime(time, decimals) {
  let whole = Math.floor(time);
  const fraction = (time - whole).toFixed(Math.min(decimals, 6));
  if (fraction.startsWith("1")) whole += 1;
  const text = new Date(whole * 1000).toISOString().slice(0, 19).replace("T", " ");
  return text + fraction.slice(1);
}

/** A moment, exact to about `step`. */
export function moment(time, step = 1e-9) {
  const decimals = decimalsFor(step);
  if (!isWallTime(time)) {
    return `${time.toLocaleString("en", { maximumFractionDigits: decimals })} s`;
  }
  const [whole, fraction = ""] = wallTime(time, decimals).split(".");
  const digits = fraction.replace(/0+$/, "");
  return digits ? `${whole}.${digits} UTC` : `${whole} UTC`;
}

/** A moment as the axis has it, where the ticks are `step` apart. */
export function tickLabel(time, step) {
  if (isWallTime(time)) {
    const text = wallTime(time, decimalsFor(step));
    if (step >= 86400) return text.slice(0, 10);
    if (step >= 3600) return text.slice(5, 16);
    return text.slice(11);
  }
  const unit = step >= 0.1 ? { name: "s", seconds: 1 } : unitFor(Math.max(step * 10, 1e-6));
  const decimals = decimalsFor(step / unit.seconds);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return `${(time / unit.seconds).toLocaleString("en", digits)} ${unit.name}`;
}
