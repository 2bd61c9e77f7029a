// Spares the subscription editor its reloads. The server makes its rows and its preview.
"use strict";

const TYPING_PAUSE_MS = 300;
/** A browser takes letters for one word until they are this far apart. */
const TYPE_AHEAD_MS = 1000;

// A request aborts the one before it, which makes the broker stop working on that.
let latest;
let timer;
/** The form is about to be replaced, so a preview would be of rows that are on their way out. */
let isRebuilding = false;
let isChoosingByKeyboard = false;

const editor = () => document.getElementById("editor");
const fieldsOf = (form) => new URLSearchParams(new FormData(form));

function later(action, pause) {
  clearTimeout(timer);
  timer = setTimeout(() => submitEditor(action), pause);
}

function stopRequests() {
  clearTimeout(timer);
  latest?.abort();
  latest = null;
}

/** `fields` stand in for the form's own, to bring back what was typed before. */
async function submitEditor(action, fields = fieldsOf(editor())) {
  const form = editor();
  const isPreview = action === "preview";
  if (isPreview && isRebuilding) return later("preview", TYPING_PAUSE_MS);
  stopRequests();
  const request = new AbortController();
  latest = request;
  isRebuilding = !isPreview;

  fields.set("do", action);
  fields.set("csrf", form.elements.csrf.value);
  // Nothing is saved, so the broker need not guard against a repeat.
  fields.delete("once");
  const sent = new Map(typedInputsOf(form).map((input) => [input.id, input.value]));
  const options = { method: "POST", body: fields, signal: request.signal };
  const page = await fetchPage(form.action, options);
  if (request !== latest) return;
  isRebuilding = false;

  if (!page?.getElementById("trial")) return sayPreviewIsOld();
  sayUpToDate();
  forgetUnsent();
  forgetRefusal();
  if (isPreview) {
    showPreview(page);
  } else {
    replaceEditor(form, page.getElementById("editor"), sent, action);
    keepForBack(editor());
  }
}

function sayPreviewIsOld() {
  const text =
    "This preview is out of date: it is not of what the form has now. " +
    "The connection is lost, or you are signed out.";
  sayOutOfDate(document.getElementById("trial"), text);
  keepUnsent(editor());
}

function showPreview(page) {
  const { levels, words, message } = page.getElementById("trial").dataset;
  for (const fresh of all("[data-follows]", page)) {
    const shown = document.getElementById(fresh.id);
    if (shown && !shown.isEqualNode(fresh)) shown.replaceWith(fresh);
  }
  for (const [row, level] of levels.split(";").entries()) {
    document.getElementById(`level-${row}`)?.setAttribute("placeholder", level);
  }
  document.getElementById("name").placeholder = words;
  document.getElementById("message").placeholder = message;
}

const typedInputsOf = (form) => all("input[id], textarea[id]", form);

/** What was typed while the request was under way is kept. `sent` has the values before that. */
function replaceEditor(form, fresh, sent, action) {
  const focused = form.contains(document.activeElement) && document.activeElement;
  const typedMeanwhile = typedInputsOf(form).filter((input) => input.value !== sent.get(input.id));

  fresh.querySelector("#more").open = form.querySelector("#more").open;
  form.replaceWith(fresh);

  for (const { id, value } of typedMeanwhile) {
    const input = document.getElementById(id);
    if (input) input.value = value;
  }
  if (focused) restoreFocus(focused, action);
  if (typedMeanwhile.length) later("preview", TYPING_PAUSE_MS);
}

function restoreFocus(old, action) {
  if (old.id === "add" && action === "add") return all("#editor [name=path]").at(-1)?.focus();
  if (old.matches(".remove")) return document.getElementById("add").focus();

  // A box has no id.
  const isTheSameBox = (box) => box.name === old.name && box.value === old.value;
  const fresh = document.getElementById(old.id) ?? all("[type=checkbox]").find(isTheSameBox);
  fresh?.focus();
  if (typeof fresh?.selectionStart === "number") {
    fresh.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#editor") || target.matches("[data-refresh]")) return;
  if (target.id === "xpath") {
    const button = document.getElementById("switch");
    if (button) button.dataset.confirm = button.dataset.question;
  }
  if (target.id !== "name") later("preview", TYPING_PAUSE_MS);
});

document.addEventListener("keydown", (event) => {
  isChoosingByKeyboard = event.target.matches("[data-refresh]");
  // Among the conditions, Enter only updates the preview.
  if (event.key === "Enter" && !event.isComposing && event.target.matches("#how input")) {
    event.preventDefault();
    editor().requestSubmit(document.getElementById("save"));
  }
});

document.addEventListener("pointerdown", () => {
  isChoosingByKeyboard = false;
});

// Each letter that is typed into a list chooses an option, so the list must outlast the word.
let waitingList = null;

document.addEventListener("change", ({ target }) => {
  if (!target.matches("#editor [data-refresh]")) return;
  if (!isChoosingByKeyboard) return submitEditor("refresh");
  stopRequests();
  isRebuilding = true;
  waitingList = target;
  later("refresh", TYPE_AHEAD_MS);
});

document.addEventListener("focusout", ({ target }) => {
  if (target !== waitingList) return;
  waitingList = null;
  if (isRebuilding && !latest) submitEditor("refresh");
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "editor") return;
  if (event.submitter.value === "save") {
    // Saving would otherwise wait for its turn behind the preview.
    stopRequests();
  } else {
    event.preventDefault();
    submitEditor(event.submitter.value);
  }
});

if (draft?.form.id === "editor") submitEditor("refresh", draft.fields);
