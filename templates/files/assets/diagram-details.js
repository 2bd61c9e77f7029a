// The panel that says what is selected.

import { duration, moment } from "./diagram-wording.js";

const WHY_NO_END = {
  running: "Not yet: it is running",
  unfinished: "Never: its process or the recording ended first",
  silent: "Not known: the program is no longer heard of",
};

let shownItem = null;

function factsOfBlock(model, block) {
  const took = duration(model.endOf(block) - block.start);
  const facts = [
    ["Block", block.name],
    ["Lane", block.lane.label],
    ["Started", moment(block.start)],
  ];
  if (block.end !== Infinity) {
    facts.push(["Ended", moment(block.end)], ["Took", took]);
  } else {
    facts.push(["Ended", WHY_NO_END[model.stateOfOpen(block)]], ["At least", took]);
  }
  return facts;
}

function factsOfMessage(point) {
  const { send, receive } = point.message;
  const facts = [["Message", point.name || point.id]];
  if (send) {
    facts.push(["From", send.lane.label], ["Sent", moment(send.start)]);
  } else {
    facts.push(["From", "No process has said that it sent this"]);
  }
  if (receive) {
    facts.push(["To", receive.lane.label], ["Received", moment(receive.start)]);
  } else {
    facts.push(["To", "No process has said that it received this"]);
  }
  if (send && receive) facts.push(["Took", duration(receive.start - send.start)]);
  return facts;
}

function factsOf(model, item) {
  if (item.kind === "block") return factsOfBlock(model, item);
  if (item.message) return factsOfMessage(item);
  return [
    ["Event", item.name],
    ["Lane", item.lane.label],
    ["Occurred", moment(item.start)],
  ];
}

/** `more` has further facts, each as a name and a text. */
export function showDetails(model, item, more) {
  const panel = document.getElementById("diagram-details");
  const content = document.createElement(item ? "dl" : "p");
  if (item) {
    for (const [name, text] of [...factsOf(model, item), ...more]) {
      content.appendChild(document.createElement("dt")).textContent = name;
      content.appendChild(document.createElement("dd")).textContent = text;
    }
  } else {
    content.className = "muted";
    content.textContent = "Click a box, an arrow or a mark.";
  }

  // A screen reader must not read a running block out again at every second.
  const isOnlyLonger = item === shownItem && item?.end === Infinity;
  panel.ariaLive = isOnlyLonger ? "off" : "polite";
  shownItem = item;

  // Replacing the same text would lose what someone has marked in it.
  if (!panel.firstChild?.isEqualNode(content)) panel.replaceChildren(content);
}
