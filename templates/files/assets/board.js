// Keeps a board up to date, turns its pages, and says so when what it shows may be old.
"use strict";

const PAUSE_MS = 10000;
const PATIENCE_MS = 10000;
/** A board is older than this only if its timers have not run, as when the computer slept. */
const OLDEST_MS = PAUSE_MS + PATIENCE_MS + 5000;
const PAGE_MS = 8000;

let updatedAt = Date.now();
let title = document.title;
let pageIndex = 0;

/** Returns the board's page as the broker renders it now, or else throws the cause. */
async function fetchPage() {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), PATIENCE_MS);
  let response;
  let html;
  try {
    response = await fetch(location.href, { signal: request.signal, cache: "no-store" });
    html = await response.text();
  } catch {
    throw new Error(request.signal.aborted ? "It does not answer." : "It cannot be reached.");
  } finally {
    clearTimeout(timer);
  }

  // The page for a dead link replaces the alerts too. A proxy's own pages have no board in them.
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!response.ok && response.status !== 404) {
    throw new Error(`The answer is an error (${response.status}).`);
  }
  if (!page.getElementById("board")) throw new Error("Something else answers in its place.");
  return page;
}

function sayContactIsLost(cause) {
  const since = new Date(updatedAt).toLocaleString();
  const text = `${cause} Nothing is known since ${since}.`;
  const detail = document.getElementById("lost-detail");
  // A screen reader would read it out again at every change.
  if (detail.textContent !== text) detail.textContent = text;
  document.getElementById("lost").hidden = false;
  document.title = `No contact · ${title}`;

  // Old alerts are still of some use, but an old "All clear" is not.
  document.querySelector(".verdict:not(.bad)")?.remove();
  showPage();
}

function replaceBoard(page) {
  document.getElementById("board").replaceWith(page.getElementById("board"));
  document.getElementById("lost").hidden = true;
  title = page.title;
  document.title = title;
  updatedAt = Date.now();
  showPage();
}

async function keepUpToDate() {
  try {
    replaceBoard(await fetchPage());
  } catch (error) {
    sayContactIsLost(error.message);
  }
  setTimeout(keepUpToDate, PAUSE_MS);
}

function checkAge() {
  const isOld = Date.now() - updatedAt > OLDEST_MS;
  if (isOld && document.getElementById("lost").hidden) sayContactIsLost("It is being asked again.");
}

/** Nobody scrolls a wall display, so the alerts that do not fit are shown in turn. */
function showPage() {
  const list = document.getElementById("alerts");
  if (!list) return;
  const tiles = [...list.children];
  for (const tile of tiles) tile.hidden = false;

  const bottom = list.getBoundingClientRect().bottom + 1;
  const fitting = tiles.filter((tile) => tile.getBoundingClientRect().bottom <= bottom);
  const perPage = Math.max(fitting.length, 1);
  const pageCount = Math.ceil(tiles.length / perPage);
  if (pageIndex >= pageCount) pageIndex = 0;

  for (const [index, tile] of tiles.entries()) {
    tile.hidden = Math.floor(index / perPage) !== pageIndex;
  }
  const label = pageCount > 1 ? `Page ${pageIndex + 1} of ${pageCount}` : "";
  document.getElementById("page").textContent = label;
}

function turnPage() {
  pageIndex += 1;
  showPage();
}

showPage();
addEventListener("resize", showPage);
setTimeout(keepUpToDate, PAUSE_MS);
setInterval(checkAge, 1000);
setInterval(turnPage, PAGE_MS);
