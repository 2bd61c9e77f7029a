// Keeps what was typed into a form over Back, and over a sign-in.
//
// A form that is sent after its session has lapsed leads to the login. The tab keeps its fields
// meanwhile, and fills them in when the same user is back on that page.
"use strict";

const UNSENT = "xsieve-unsent";

const isTypedInto = (control) => !["hidden", "password", "file"].includes(control.type);
const typedControlsOf = (form) => all("input, select, textarea", form).filter(isTypedInto);

/** A form's action can be hidden by a field of that name, so this reads the attribute. */
const nameOfForm = (form) => [form.getAttribute("action"), form.elements.form?.value].join();

function draftOf(form) {
  const fields = new URLSearchParams(new FormData(form));
  // The tab may stay signed out, and somebody else may come to it.
  for (const secret of all("[type=password], [data-secret]", form)) fields.delete(secret.name);
  return {
    user: document.body.dataset.user,
    page: location.pathname,
    form: nameOfForm(form),
    fields: fields.toString(),
  };
}

const isWorthKeeping = (form) =>
  document.body.dataset.user && form?.method === "post" && typedControlsOf(form).length > 0;

/** Back fetches a page anew, which would have none of what was typed. */
function keepForBack(form) {
  history.replaceState(draftOf(form), "");
}

function keepUnsent(form) {
  try {
    sessionStorage.setItem(UNSENT, JSON.stringify(draftOf(form)));
  } catch {
    // It is too large to keep, which must not stop it from being sent.
  }
}

function forgetUnsent() {
  sessionStorage.removeItem(UNSENT);
}

/** Gives the draft of the form that did not get through, if there is one. */
function takeUnsent() {
  const unsent = JSON.parse(sessionStorage.getItem(UNSENT));
  if (!unsent) return null;
  // The login and the page about a failure are the ones that have no user.
  if (!document.body.dataset.user) {
    sessionStorage.setItem(UNSENT, JSON.stringify({ ...unsent, wasInterrupted: true }));
    return null;
  }
  forgetUnsent();
  return unsent.wasInterrupted ? unsent : null;
}

/** Gives the form that has a draft to take back, with that draft's fields. */
function findDraft() {
  const hasComeBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const draft = takeUnsent() ?? (hasComeBack ? history.state : null);
  if (!draft || draft.user !== document.body.dataset.user) return null;
  if (draft.page !== location.pathname) return null;

  const form = all("form[method=post]").find((form) => nameOfForm(form) === draft.form);
  if (!form) {
    // It was a later step, such as a new view's settings, which only the server could make again.
    sayUnsaved("What you had typed was not saved, and its form is gone. Please start again.");
    return null;
  }
  sayUnsaved("The form has what you had typed. That is not saved yet.");
  return { form, fields: new URLSearchParams(draft.fields) };
}

function fillIn(form, fields) {
  const rowsSeen = new Map();
  for (const control of typedControlsOf(form)) {
    const values = fields.getAll(control.name);
    const row = rowsSeen.get(control.name) ?? 0;
    rowsSeen.set(control.name, row + 1);
    if (["checkbox", "radio"].includes(control.type)) {
      control.checked = values.includes(control.value);
    } else {
      control.value = values[row] ?? control.value;
    }
  }
  // The fields are as old as `opened` is. Beside a newer one, they would all seem edited.
  if (form.elements.opened) form.elements.opened.value = fields.get("opened");
  for (const select of all("select#shape", form)) fitToSentence(select);
  form.closest("details")?.setAttribute("open", "");
  typedControlsOf(form)[0].focus();
}

function sayUnsaved(text) {
  const notice = document.createElement("p");
  notice.id = "unsaved";
  notice.className = "notice warn";
  notice.role = "status";
  notice.textContent = text;
  document.getElementById("main").prepend(notice);
}

// A browser limits how often its history may be written.
const DRAFT_PAUSE_MS = 400;
let draftTimer;

function noteInput({ target, type }) {
  // Ticks in a live list are of alerts that may have ended by the time that one is back.
  if (!isWorthKeeping(target.form) || target.closest("#live")) return;
  clearTimeout(draftTimer);
  if (type === "change") return keepForBack(target.form);
  draftTimer = setTimeout(() => target.isConnected && keepForBack(target.form), DRAFT_PAUSE_MS);
}

document.addEventListener("input", noteInput);
document.addEventListener("change", noteInput);

document.addEventListener("submit", ({ target: form }) => {
  if (!isWorthKeeping(form)) return;
  clearTimeout(draftTimer);
  history.replaceState(null, "");
  keepUnsent(form);
});

const draft = findDraft();
// The editor's rows are made by the server, so its own script sees to it.
if (draft && draft.form.id !== "editor") fillIn(draft.form, draft.fields);
