// What the other scripts share. Every page works without them.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/** A page as the server renders it now. It is null if the request failed. */
async function fetchPage(url, options) {
  try {
    const response = await fetch(url, { ...options, headers: { "xsieve-script": "yes" } });
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

/** A moment in the user's zone, which need not be the browser's. */
function timeInWords(moment) {
  const options = { dateStyle: "medium", timeStyle: "medium" };
  return moment.toLocaleString("en-GB", { ...options, timeZone: document.body.dataset.zone });
}

/** Old data must not pass for the present. The notice stands before `element`. */
function sayOutOfDate(element, text) {
  let notice = document.getElementById("out-of-date");
  if (!notice) {
    notice = document.createElement("p");
    notice.id = "out-of-date";
    notice.className = "notice warn";
    notice.role = "alert";
    element.before(notice);
  }
  // A screen reader would read it out again at every change.
  if (notice.textContent !== text) notice.textContent = text;
}

function sayUpToDate() {
  document.getElementById("out-of-date")?.remove();
}
