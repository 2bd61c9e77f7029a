// What forms gain from a script: questions before a loss, and fields that follow each other.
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
    for (const name of ["split", "key", "host", "mode", "recipe"]) {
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
