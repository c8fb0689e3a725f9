// A session's page: the replay, following the end, and going to the next failure or request.

import { all, byId, isPlainClick, sleep, wide } from "./dom.js";
import { go, hooks, isMoving } from "./live.js";
import { ceiling, isInView, reveal } from "./still.js";

const PLAY_STEP_MS = 350;
/** The end of the list counts as in view if it is no further below than this. */
const NEAR_PX = 48;
const MOST_MARKS = 100;

const slider = byId("at");
const list = byId("items");

function choose(item) {
  all(".chosen").forEach((other) => other.classList.remove("chosen"));
  if (!item) return;
  item.classList.add("chosen");
  item.querySelector(":scope > .chip")?.setAttribute("open", "");
  const isTall = item.offsetHeight > innerHeight - ceiling();
  // The event of a text is its latest words.
  reveal(item, !isTall ? "center" : "past" in list.dataset && item.querySelector("[data-text]") ? "end" : "start");
}

/** Markdown and a call's widget may put other marks between the words, or none. */
function occurrences(phrase, text) {
  const exact = [...text.matchAll(new RegExp(phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "g"))];
  const words = phrase.match(/[\p{L}\p{N}]+/gu);
  return words?.length > 1 && exact.length === 0 ? [...text.matchAll(new RegExp(words.join("[^\\p{L}\\p{N}]{0,16}"), "gu"))] : exact;
}

/** Marks the text that a search has found in an item, and brings that very place into view. */
function markHit(item) {
  const phrase = new URLSearchParams(location.search).get("mark")?.trim();
  if (!phrase || !item) return;
  const [walker, nodes] = [document.createTreeWalker(item, NodeFilter.SHOW_TEXT), []];
  let text = "";
  while (walker.nextNode()) {
    nodes.push({ node: walker.currentNode, start: text.length });
    text += walker.currentNode.data;
  }
  const place = (offset, holder = offset) => {
    const { node, start } = nodes.findLast((it) => it.start <= holder);
    return [node, offset - start];
  };
  const ranges = occurrences(phrase, text).slice(0, MOST_MARKS).map(({ index, 0: { length } }) => {
    const range = new Range();
    range.setStart(...place(index));
    range.setEnd(...place(index + length, index + length - 1));
    return range;
  });
  if (ranges.length === 0) return;
  CSS.highlights?.set("hit", new globalThis.Highlight(...ranges));
  // A chip's summary has only the start of a value, and may cut it off.
  const first = ranges.find((it) => !it.startContainer.parentElement.closest("summary")) ?? ranges[0];
  for (let fold = first.startContainer.parentElement; fold !== item; fold = fold.parentElement) if (fold.matches("details")) fold.open = true;
  const { top, bottom } = first.getBoundingClientRect();
  if (top < ceiling() || bottom > innerHeight) scrollBy(0, top - (ceiling() + innerHeight) / 2);
}

// ---- Following

const isAtEnd = () => "latest" in list.dataset && list.getBoundingClientRect().bottom <= innerHeight + NEAR_PX;

/** The page scrolls by itself only where there is no button for another to take the place of. */
function beforeChange() {
  if (!isAtEnd() || "past" in list.dataset || all("[data-waiting], .held", list).some(isInView)) return undefined;
  const known = new Set(list.children);
  return () => {
    const request = all(":scope > [data-waiting]", list).find((item) => !known.has(item));
    const below = list.getBoundingClientRect().bottom + NEAR_PX / 2 - innerHeight;
    scrollBy(0, Math.max(0, Math.min(below, request ? request.getBoundingClientRect().top - ceiling() : below)));
  };
}

// ---- The outline

let currentTurn;

/** Marks the turn that is being read. The outline scrolls only when that becomes another. */
function markTurn() {
  const [turns, edge] = [all(":scope > .turn", list), ceiling() + NEAR_PX];
  const turn = turns.findLast((it) => it.getBoundingClientRect().top <= edge) ?? turns[0];
  const [outline, link] = [byId("turns"), byId(turn?.id.replace("turn", "outline"))?.querySelector("a")];
  for (const other of all("[aria-current]", outline)) other.ariaCurrent = null;
  if (!link) return;
  link.ariaCurrent = "true";
  if (turn.id === currentTurn || !byId("outline").open) return;
  currentTurn = turn.id;
  const [inner, outer] = [link.getBoundingClientRect(), outline.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) outline.scrollBy(0, inner.top - outer.top - outer.height / 2);
}

/** A page that begins in the middle of its session opens at the first request, or else at the end. */
function openAtPresent() {
  // After a reload or Back, the browser restores the reader's place.
  if (!document.querySelector("#earlier a") || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
  const request = list.querySelector(":scope > [data-waiting]");
  if (request) choose(request);
  else reveal(list, "end");
}

// ---- Replay

function afterChange(hasMoved) {
  const { at, last } = byId("moment").dataset;
  slider.max = last;
  if (!isMoving()) slider.value = at;
  if (hasMoved) choose(byId(list.dataset.target));
  markTurn();
}

function seek(seq) {
  slider.value = seq;
  const query = new URLSearchParams(location.search);
  for (const name of ["at", "part", "turn", "from", "before", "mark"]) query.delete(name);
  if (slider.value !== slider.max) query.set("at", slider.value);
  return go(query.size ? `?${query}` : "", { replace: true });
}

/** Counts presses of the play button. It is odd while playing. */
let presses = 0;

async function togglePlay() {
  const press = ++presses;
  const isPlaying = press % 2 === 1;
  byId("play").ariaLabel = isPlaying ? "Pause" : "Play";
  for (let isFirst = true; isPlaying && press === presses; isFirst = false) {
    const isOver = slider.value === slider.max;
    if (isOver && !isFirst) return togglePlay();
    await Promise.all([seek(isOver ? 1 : slider.valueAsNumber + 1), sleep(PLAY_STEP_MS)]);
  }
}

function moveSlider(seq) {
  if (presses % 2 === 1) togglePlay();
  seek(seq);
}

// ---- Failures and requests

/** Goes to the first of these counts' parts after the chosen one, and from the last back to the first. */
function jump(...counts) {
  const marks = counts.flatMap((count) => count?.dataset.parts.split(" ").map(Number) ?? []).sort((a, b) => a - b);
  if (!marks.length) return;
  const here = Number(list.querySelector(".chosen")?.dataset.part ?? 0);
  const part = marks.find((mark) => mark > here) ?? marks[0];
  const item = list.querySelector(`:scope > [data-part="${part}"]`);
  if (!item) return location.assign(`?${new URLSearchParams({ ...("past" in list.dataset && { at: slider.value }), part })}`);
  choose(item);
  item.focus({ preventScroll: true });
}

export const keys = {
  n: () => jump(byId("failed"), byId("waiting")),
  f: () => jump(byId("failed")),
  w: () => jump(byId("waiting")),
  "[": () => moveSlider(slider.valueAsNumber - 1),
  "]": () => moveSlider(slider.valueAsNumber + 1),
  p: togglePlay,
  l: () => moveSlider(slider.max),
};

export function start() {
  // A reader who is not at the end keeps what they are reading, however much follows.
  Object.assign(hooks, { beforeChange, afterChange, keep: () => (isAtEnd() ? "" : (list.dataset.first ?? "")) });
  byId("outline").open = wide.matches;
  slider.addEventListener("input", () => moveSlider(slider.value));
  byId("play").addEventListener("click", togglePlay);
  document.addEventListener("click", (event) => {
    const link = isPlainClick(event) && event.target.closest("#now, #failed, #waiting, #turns a");
    const turn = link?.hash && byId(link.hash.slice(1));
    if (!link || (link.hash && (!turn || turn.matches("[data-continued]")))) return;
    event.preventDefault();
    if (turn) reveal(turn);
    else if (link.id === "now") moveSlider(slider.max);
    else jump(link);
  });

  const part = location.hash.match(/^#p[0-9a-f]+-(\d+)$/)?.[1];
  const target = byId(location.hash.slice(1)) ?? byId(list.dataset.target);
  if (part && !target && !location.search) location.replace(`?part=${part}`);
  else if (list.contains(target) && !target.matches(".turn")) choose(target);
  else if (target) reveal(target);
  else if (!location.search) openAtPresent();
  markHit(target);
  markTurn();
  addEventListener("scroll", markTurn);
  byId("outline").addEventListener("toggle", markTurn);
}
