// What forms gain from a script: questions before a loss, and input that outlives a sign-in.
"use strict";

// The answer to a form takes its page's address, so that Back and Reload do not post it again.
if (document.body.dataset.address) {
  history.replaceState(null, "", document.body.dataset.address + location.hash);
}

for (const input of all("[data-local-zone]")) {
  input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}

for (const link of all("[data-zone-link]")) {
  const url = new URL(link.href);
  url.searchParams.set("timezone", Intl.DateTimeFormat().resolvedOptions().timeZone);
  link.href = url;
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
  if (target.dataset.mostMib) checkFileSize(target);
  if (target.matches("[aria-invalid]")) forgetRefusal();
});

/** The server could refuse such a file only after all of it, and could not bring its form back. */
function checkFileSize(input) {
  const most = Number(input.dataset.mostMib);
  const size = (input.files[0]?.size ?? 0) / 2 ** 20;
  const refusal = `This file has ${size.toFixed(1)} MiB, and a form can carry ${most}.`;
  input.setCustomValidity(size < most ? "" : refusal);
  input.reportValidity();
}

function forgetRefusal() {
  // Were it removed, the page would move under a click that has already begun.
  document.getElementById("refusal")?.classList.add("mended");
  for (const control of all("[aria-invalid]")) control.removeAttribute("aria-invalid");
}

// The pattern form shows, and sends, only the fields that its sentence uses.
function fitToSentence(select) {
  const shape = select.value;
  const uses = { time: shape.includes(" T"), times: shape.includes("(N,"), detect: shape === "" };
  for (const [name, isUsed] of Object.entries(uses)) {
    const input = select.form.elements[name];
    input.disabled = !isUsed;
    input.closest(".field").hidden = !isUsed;
  }
  // An event that has a subscription stays in sight, so that it can be taken out.
  for (const event of all(".event", select.form)) {
    const [name, subscription] = event.elements;
    const isUsed = uses.detect || (name.value !== "" && shape.includes(name.value));
    event.hidden = !isUsed && !subscription.value;
  }
}

for (const select of all("select#shape")) {
  fitToSentence(select);
  select.addEventListener("change", () => fitToSentence(select));
}

// A form that is sent after its session has lapsed leads to the login. The tab keeps its fields
// meanwhile, and fills them in when the same user is back on that page.
const UNSENT = "xsieve-unsent";

const isTypedInto = (control) => !["hidden", "password", "file"].includes(control.type);
const typedControlsOf = (form) => all("input, select, textarea", form).filter(isTypedInto);

/** A form's action can be hidden by a field of that name, so this reads the attribute. */
const nameOfForm = (form) => [form.getAttribute("action"), form.elements.form?.value].join();

function keepUnsent(form) {
  const fields = new URLSearchParams(new FormData(form));
  // The tab may stay signed out, and somebody else may come to it.
  for (const secret of all("[type=password], [data-secret]", form)) fields.delete(secret.name);
  const unsent = {
    user: document.body.dataset.user,
    page: location.pathname,
    form: nameOfForm(form),
    fields: fields.toString(),
  };
  try {
    sessionStorage.setItem(UNSENT, JSON.stringify(unsent));
  } catch {
    // It is too large to keep, which must not stop it from being sent.
  }
}

function forgetUnsent() {
  sessionStorage.removeItem(UNSENT);
}

/** Gives the form that did not get through, with its fields, if this is its page. */
function takeUnsent() {
  const unsent = JSON.parse(sessionStorage.getItem(UNSENT));
  if (!unsent) return null;
  // The login and the page about a failure are the ones that have no user.
  if (!document.body.dataset.user) {
    sessionStorage.setItem(UNSENT, JSON.stringify({ ...unsent, wasInterrupted: true }));
    return null;
  }
  forgetUnsent();
  const isBack = unsent.user === document.body.dataset.user && unsent.page === location.pathname;
  const form = all("form[method=post]").find((form) => nameOfForm(form) === unsent.form);
  if (!unsent.wasInterrupted || !isBack || !form) return null;
  return { form, fields: new URLSearchParams(unsent.fields) };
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

function sayUnsaved() {
  const notice = document.createElement("p");
  notice.id = "unsaved";
  notice.className = "notice warn";
  notice.role = "status";
  notice.textContent = "The form has what you had typed. That is not saved yet.";
  document.getElementById("main").prepend(notice);
}

document.addEventListener("submit", ({ target: form }) => {
  const isWorthKeeping = form.method === "post" && typedControlsOf(form).length > 0;
  if (document.body.dataset.user && isWorthKeeping) keepUnsent(form);
});

const unsent = takeUnsent();
// The editor's rows are made by the server, so its own script sees to it.
if (unsent && unsent.form.id !== "editor") {
  fillIn(unsent.form, unsent.fields);
  sayUnsaved();
}
