// Every page works without this script. It keeps lists live, and spares the subscription editor
// its reloads.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/**
 * The element with this id in a page as the server renders it now. It is null if the session has
 * ended or the request failed.
 */
async function fetchPart(url, id, options) {
  try {
    const response = await fetch(url, options);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById(id);
  } catch {
    return null;
  }
}

for (const input of all("[data-local-zone]")) {
  input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    for (const box of all("[name=alert]")) box.checked = target.checked;
  }
  if (target.dataset.split) {
    // A proposal for a new view fills in its settings.
    for (const name of ["split", "key", "mode", "recipe"]) {
      target.form.elements[name].value = target.dataset[name];
    }
  }
  if (target.matches("#editor [data-refresh]")) submitEditor("refresh");
});

// The pattern form shows, and sends, only the fields that its sentence uses.
function fitToSentence(select) {
  const uses = { time: select.value.includes(" T"), detect: select.value === "" };
  for (const [name, isUsed] of Object.entries(uses)) {
    const input = select.form.elements[name];
    input.disabled = !isUsed;
    input.closest(".field").hidden = !isUsed;
  }
}

for (const select of all("select#shape")) {
  fitToSentence(select);
  select.addEventListener("change", () => fitToSentence(select));
}

// In a live list, what someone has ticked, chosen or typed, and where their focus is, survives an
// update.
const identity = (control) =>
  [
    control.tagName,
    control.name,
    control.getAttribute("value"),
    control.getAttribute("href"),
  ].join();

const LIVE_PAUSE_MS = 3000;
const LIVE_PATIENCE_MS = 10000;
let updatedAt = new Date();

function replaceLive(fresh) {
  const shown = document.getElementById("live");
  if (fresh.innerHTML === shown.innerHTML) return;
  const before = new Map(
    all("input, select, button, a", shown).map((control) => [identity(control), control]),
  );
  const focused = shown.contains(document.activeElement) && identity(document.activeElement);
  shown.replaceWith(fresh);
  for (const control of all("input, select, button, a", fresh)) {
    const old = before.get(identity(control));
    if (old?.matches("input, select")) {
      control.checked = old.checked;
      control.value = old.value;
    }
    if (identity(control) === focused) control.focus({ preventScroll: true });
  }
}

/** An old list must not pass for the present one. */
function sayOutOfDate(cause) {
  const text = `This page is out of date: it is as of ${updatedAt.toLocaleString()}. ${cause}`;
  let notice = document.getElementById("out-of-date");
  if (!notice) {
    notice = document.createElement("p");
    notice.id = "out-of-date";
    notice.className = "notice warn";
    notice.role = "alert";
    document.getElementById("live").before(notice);
  }
  // A screen reader would read it out again at every change.
  if (notice.textContent !== text) notice.textContent = text;
}

function isUserBusy() {
  const isTyping = document.activeElement.matches("#live select, #live input:not([type=checkbox])");
  return isTyping || !getSelection().isCollapsed;
}

async function updateLive() {
  const fresh = await fetchPart(location.href, "live", {
    signal: AbortSignal.timeout(LIVE_PATIENCE_MS),
  });
  if (!fresh) {
    sayOutOfDate("The connection is lost, you are signed out, or what it showed is gone.");
  } else if (!isUserBusy()) {
    replaceLive(fresh);
    updatedAt = new Date();
    document.getElementById("out-of-date")?.remove();
  } else if (new Date() - updatedAt > LIVE_PATIENCE_MS) {
    sayOutOfDate("It is not updated while you type in it or select text.");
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
      sayOutOfDate("It is being updated.");
  });
}

// In the editor, a request aborts the one before it, which makes the broker stop working on that.
let latest;
let typing;
let rebuilding = false;

async function submitEditor(action) {
  const form = document.getElementById("editor");
  const body = new URLSearchParams(new FormData(form));
  const isPreview = action === "preview";
  if (isPreview && rebuilding) return schedulePreview();
  const request = new AbortController();
  latest?.abort();
  latest = request;
  clearTimeout(typing);
  rebuilding = !isPreview;
  body.set("do", action);
  const sent = new Map(
    all("input[id], textarea[id]", form).map((input) => [input.id, input.value]),
  );
  const fresh = await fetchPart(form.action, isPreview ? "trial" : "editor", {
    method: "POST",
    body,
    signal: request.signal,
  });
  if (request !== latest) return;
  rebuilding = false;
  if (!fresh) return;
  if (isPreview) {
    showPreview(fresh);
  } else {
    replaceEditor(form, fresh, sent);
  }
}

function showPreview(fresh) {
  document.getElementById("trial").replaceWith(fresh);
  for (const [row, level] of fresh.dataset.levels.split(";").entries()) {
    document.getElementById(`level-${row}`)?.setAttribute("placeholder", level);
  }
  document.getElementById("name").placeholder = fresh.dataset.words;
  document.getElementById("message").placeholder = fresh.dataset.message ?? "";
}

/** What was typed while the request was under way is kept. `sent` has the values before that. */
function replaceEditor(form, fresh, sent) {
  const focused = document.activeElement.id;
  const inputs = all("input[id], textarea[id]", form);
  const typedMeanwhile = inputs.filter((input) => input.value !== sent.get(input.id));

  fresh.querySelector("#more").open = form.querySelector("#more").open;
  form.replaceWith(fresh);

  for (const { id, value } of typedMeanwhile) {
    const input = document.getElementById(id);
    if (input) input.value = value;
  }
  document.getElementById(focused)?.focus();
  if (typedMeanwhile.length) schedulePreview();
}

function schedulePreview() {
  clearTimeout(typing);
  typing = setTimeout(() => submitEditor("preview"), 300);
}

document.addEventListener("input", ({ target }) => {
  if (target.closest("#editor") && !target.matches("[data-refresh], #name")) schedulePreview();
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "editor") return;
  if (event.submitter.value === "save") {
    // Saving would otherwise wait for its turn behind the preview.
    clearTimeout(typing);
    latest?.abort();
  } else {
    event.preventDefault();
    submitEditor(event.submitter.value);
  }
});
