// The inbox: opening a row beside the list, or in its place on a phone, and picking several.

import { all, byId, isPlainClick, wide } from "./dom.js";
import { go, hooks, isMoving } from "./live.js";
import { reveal } from "./still.js";

/** Settled rows that a tab keeps while nobody looks at it. */
const SETTLED_KEPT = 20;

const rows = () => all("#rows > li");
const openRow = () => byId(`row-${byId("items").lastElementChild?.id}`);
const isOpen = () => byId("items").dataset.chosen !== undefined;

/** Keys that are pressed faster than the server replies go on from the row that was asked for. */
let asked = null;
const currentRow = () => (isMoving() && asked) || openRow();

function open(row) {
  if (!row) return;
  asked = row;
  if (wide.matches) row.scrollIntoView({ block: "nearest" });
  go(row.querySelector("a").search);
  showControls();
}

function step(by) {
  const from = asked ?? ((wide.matches || isOpen()) && openRow());
  open(rows()[rows().indexOf(from) + by]);
}

/** An arrival that has opened further down, or the first that waits after the open row, or else before it. */
function nextWaiting() {
  if (byId("items").querySelector(":scope > * + [data-waiting]")) return openRow();
  const at = rows().indexOf(openRow());
  return [...rows().slice(at + 1), ...rows().slice(0, Math.max(at, 0))].find((row) => row.matches("[data-waiting]"));
}

function showControls() {
  // The item that the person has left must not take what they mean for the next.
  byId("items").inert = isMoving();
  for (const row of rows()) row.querySelector("a").ariaCurrent = row === currentRow() ? "true" : null;
  byId("next").ariaDisabled = nextWaiting() ? null : "true";
  const picked = all(".pick:checked").length;
  Object.assign(byId("review"), { disabled: picked === 0, textContent: picked ? `Review ${picked}` : "Review" });
  Object.assign(byId("pick-all"), { checked: picked > 0 && picked === all(".pick:enabled").length });
}

export const keys = {
  j: () => step(1),
  k: () => step(-1),
  n: () => open(nextWaiting()),
  x: () => currentRow()?.querySelector(".pick").click(),
};

export function start() {
  let last = openRow();
  hooks.afterChange = (hasMoved) => {
    if (document.hidden) all("#rows > :not([data-waiting])").slice(0, -SETTLED_KEPT).forEach((row) => row === openRow() || row.remove());
    showControls();
    if (hasMoved && (wide.matches || isOpen())) {
      if (asked === openRow()) asked = null;
      scrollTo(0, 0);
      byId("items").firstElementChild?.focus({ preventScroll: true });
      last = openRow();
    } else if (hasMoved && last) {
      reveal(last, "center");
    }
  };
  showControls();
  byId("pick-all").hidden = byId("next").hidden = false;

  byId("inbox").addEventListener("click", (event) => {
    const row = event.target.closest("#rows a")?.closest("li");
    if (!isPlainClick(event) || !(row || event.target.closest("#back, #next"))) return;
    event.preventDefault();
    if (event.target.closest("#back")) go(byId("back").search);
    else open(row ?? nextWaiting());
  });
  byId("inbox").addEventListener("change", ({ target }) => {
    if (target.id === "pick-all") all(".pick:enabled").forEach((pick) => (pick.checked = target.checked));
    showControls();
  });
}
