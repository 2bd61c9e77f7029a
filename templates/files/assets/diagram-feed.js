// What the scripts that fill a diagram share: asking queries, following, and saying how that goes.

export const settings = document.getElementById("diagram").dataset;

/** A page that went on for ever would use up the browser's memory. */
export const MOST_ITEMS = 1_000_000;

const PATIENCE_MS = 60_000;
const PAUSE_AFTER_FAILURE_MS = 3000;
const loadedAt = performance.now();

/** The browser's own clock may be wrong, and running blocks are measured by the server's. */
export function serverTime() {
  return (Date.parse(settings.now) + performance.now() - loadedAt) / 1000;
}

/** Reads an R-GMA timestamp or date as seconds since 1970. Anything else gives NaN. */
export function readTimestamp(text) {
  const form = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/;
  const [, date, time = "00:00", fraction = 0, offset = "Z"] = form.exec(text) ?? [];
  if (!date) return NaN;
  return Date.parse(`${date}T${time}${offset}`) / 1000 + Number(fraction);
}

export function sqlLiteral(value) {
  return typeof value === "number" ? String(value) : `'${value.replaceAll("'", "''")}'`;
}

class Refusal extends Error {
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

/** Takes the fields of `POST /sql`, and resolves to its answer. */
export async function ask(fields) {
  const response = await fetch(`${settings.base}/query/answer`, {
    method: "POST",
    body: new URLSearchParams({ query: "latest", ...fields, csrf: settings.csrf }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new Error("the server cannot be reached");
  });

  if (!response.headers.get("content-type")?.includes("json")) {
    const isSignedOut = response.redirected || response.status === 403;
    const cause = `the server answered ${response.status}`;
    throw new Error(isSignedOut ? "you are signed out; load the page again" : cause);
  }
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.detail);
  return body;
}

export function showStatus(text) {
  document.getElementById("diagram-status").textContent = text;
}

const problems = new Map();

/** Each subject has one notice at most. Without a text, it is taken away. */
export function showProblem(subject, text) {
  if (!text) {
    problems.get(subject)?.remove();
    problems.delete(subject);
    return;
  }
  if (!problems.has(subject)) {
    const notice = document.createElement("p");
    notice.className = "notice warn";
    problems.set(subject, document.getElementById("diagram-problems").appendChild(notice));
  }
  const sentence = `${text[0].toUpperCase()}${text.slice(1)}.`;
  const notice = problems.get(subject);
  // A screen reader would read it out again at every change.
  if (notice.textContent !== sentence) notice.textContent = sentence;
}

/**
 * Calls `update` at once, and again while Follow is ticked and the page can be seen. It resolves to
 * the milliseconds until its next call, or to null for never.
 */
export async function follow(update) {
  const box = document.getElementById("diagram-follow");
  const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
  let updatedAt = null;

  for (;;) {
    let wait = PAUSE_AFTER_FAILURE_MS;
    try {
      wait = await update();
      updatedAt = new Date();
      showProblem("update", null);
    } catch (error) {
      const state = updatedAt ? `is as of ${updatedAt.toLocaleString()}` : "cannot be drawn";
      showProblem("update", `the diagram ${state}: ${error.message}`);
      if (!updatedAt) showStatus("");
    }
    if (wait === null) break;

    await pause(wait);
    while (!box.checked || document.hidden) await pause(200);
  }
  box.checked = false;
  box.disabled = true;
}
