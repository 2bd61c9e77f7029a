// Keeps a page's list up to date, and says so when it cannot.
"use strict";

const LIVE_PAUSE_MS = 3000;
const LIVE_PATIENCE_MS = 10000;
let updatedAt = new Date();

// What someone has ticked, chosen, typed or unfolded, and where their focus is, survives an update.
const CONTROLS = "input, select, button, a, summary, [tabindex]";

const identity = (control) =>
  [
    control.tagName,
    control.name,
    // A refused form has what was typed as its values, and the fresh page has not.
    control.type !== "text" && control.getAttribute("value"),
    control.getAttribute("href"),
    control.form?.getAttribute("action"),
    control.matches("summary") && control.textContent,
  ].join();

/** The field `once` differs at every showing, which alone is no reason to replace a list. */
const contentOf = (list) => list.innerHTML.replaceAll(/name="once" value="[^"]*"/g, "");

function replaceLive(fresh) {
  const shown = document.getElementById("live");
  if (contentOf(fresh) === contentOf(shown)) return;
  const before = new Map(all(CONTROLS, shown).map((control) => [identity(control), control]));
  const focused = shown.contains(document.activeElement) && identity(document.activeElement);
  shown.replaceWith(fresh);

  for (const control of all(CONTROLS, fresh)) {
    const old = before.get(identity(control));
    if (old?.matches("input, select")) {
      control.checked = old.checked;
      control.value = old.value;
    }
    if (old?.matches("summary")) control.parentElement.open = old.parentElement.open;
    if (identity(control) === focused) control.focus({ preventScroll: true });
  }
  if (focused && !fresh.contains(document.activeElement)) {
    // Its row is gone, and Tab would otherwise start again from the top of the page.
    fresh.tabIndex = -1;
    fresh.focus({ preventScroll: true });
  }
}

function sayListIsOld(cause) {
  const text = `This page is out of date: it is as of ${timeInWords(updatedAt)}. ${cause}`;
  sayOutOfDate(document.getElementById("live"), text);
}

function isUserBusy() {
  const isTyping = document.activeElement.matches("#live select, #live input:not([type=checkbox])");
  return isTyping || !getSelection().isCollapsed;
}

async function updateLive() {
  const page = await fetchPage(location.href, { signal: AbortSignal.timeout(LIVE_PATIENCE_MS) });
  const fresh = page?.getElementById("live");
  if (!fresh) {
    sayListIsOld("The connection is lost, you are signed out, or what it showed is gone.");
  } else if (!isUserBusy()) {
    replaceLive(fresh);
    updatedAt = new Date();
    sayUpToDate();
  } else if (new Date() - updatedAt > LIVE_PATIENCE_MS) {
    sayListIsOld("It is not updated while you type in it or select text.");
  }
}

async function keepLive() {
  if (!document.hidden) await updateLive();
  setTimeout(keepLive, LIVE_PAUSE_MS);
}

if (document.querySelector("[data-live]")) {
  setTimeout(keepLive, LIVE_PAUSE_MS);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && new Date() - updatedAt > LIVE_PATIENCE_MS)
      sayListIsOld("It is being updated.");
  });
}
