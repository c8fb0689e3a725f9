// No control takes another's place unless the person scrolls or navigates. Three things see to that:
//
// 1. An item in view never shrinks. It keeps its room until it has been scrolled away.
// 2. When something grows, the page scrolls so that the request in view stays put.
// 3. Should a button reach another's place all the same, the first press there does nothing, and says why.

import { all, byId, element, main } from "./dom.js";

/** How long a button that has just appeared or moved ignores clicks. */
const ARMING_MS = 500;
/** A page that has moved by less than this has not been scrolled. */
const SCROLL_PX = 24;

const boxOf = (it) => it.getBoundingClientRect();

/** Where the content begins, below whatever sticks to the top. */
export const ceiling = () => Math.max(0, ...all(".sticky").map((bar) => bar.offsetHeight)) + 8;

export function isInView(it) {
  const { top, bottom, height } = boxOf(it);
  return height > 0 && bottom > 0 && top < innerHeight;
}

// ---- Keeping room

const watcher = new IntersectionObserver((entries) => {
  const left = entries.filter((entry) => !entry.isIntersecting && !isInView(entry.target));
  if (left.length) steadily(() => left.forEach((entry) => release(entry.target)));
});

function release(item) {
  watcher.unobserve(item);
  item.classList.remove("held");
  item.removeAttribute("style");
}

function hold(item, property, height) {
  item.classList.add("held");
  item.style[property] = `${height}px`;
  watcher.observe(item);
}

/** Where an item's top belongs after the change that is being made, if not where it was. */
const newTops = new Map();

/** After an item in view has changed: `before` is the box that it had. */
export function keepRoom(item, before) {
  if (!item.style.height && item.offsetHeight < before.height - 1) hold(item, "minHeight", before.height);
}

/** After a request in view has settled: its outcome fills just what could be seen of it, however tall it was. */
export function keepOutcomeInView(item, before) {
  const chip = item.querySelector(":scope > .chip");
  release(item);
  if (chip) chip.open = false;
  const top = Math.max(before.top, Math.min(ceiling(), before.bottom - item.offsetHeight));
  const height = Math.max(Math.min(before.bottom, innerHeight) - top, item.offsetHeight);
  const isLast = !document.querySelector(`#${item.id} ~ [data-waiting]`);
  hold(item, isLast ? "minHeight" : "height", height);
  if (chip) chip.open = true;
  newTops.set(item, top);
}

// ---- Keeping the place

let pointerY = null;
for (const name of ["pointermove", "pointerdown"]) document.addEventListener(name, ({ clientY }) => (pointerY = clientY));

function distance(item) {
  if (item.contains(document.activeElement)) return -1;
  const { top, bottom } = boxOf(item);
  return Math.max(0, top - (pointerY ?? 0), (pointerY ?? 0) - bottom);
}

/** The items in view, with the one that had best stay put first. */
function anchors() {
  const items = all("#items > .item").filter(isInView);
  const requests = items.filter((item) => item.matches("[data-waiting], .held")).sort((a, b) => distance(a) - distance(b));
  return [...requests, ...(scrollY > 0 ? items : [])].map((item) => ({ item, top: boxOf(item).top }));
}

function scrollByExactly(shift) {
  const lacking = scrollY + shift + innerHeight - document.body.offsetHeight;
  if (lacking > 0) document.body.style.minHeight = `${document.body.offsetHeight + lacking}px`;
  scrollBy(0, shift);
}

/** Makes a change that the person did not ask for. */
export function steadily(change) {
  const rows = () => all("[data-waiting] .decide");
  const places = new Map(rows().map((row) => [row, boxOf(row).top]));
  const [candidates, scrolled] = [anchors(), scrollY];
  notePlaces();
  // A page that gets shorter must not scroll by itself.
  if (scrolled > 0) document.body.style.minHeight = `${scrolled + innerHeight}px`;
  change();
  const anchor = candidates.find(({ item }) => item.isConnected);
  const shift = anchor ? boxOf(anchor.item).top - (newTops.get(anchor.item) ?? anchor.top) : 0;
  newTops.clear();
  if (Math.abs(shift) >= 1) scrollByExactly(shift);
  restingY += scrollY - scrolled;
  rows().filter((row) => !(Math.abs(places.get(row) - boxOf(row).top) < 2)).forEach(arm);
}

/** Makes a change that the person asked for, by going somewhere. */
export function afresh(change) {
  all(".held").forEach(release);
  document.body.style.minHeight = "";
  change();
  newTops.clear();
  forgetPlaces();
  all("[data-waiting] .decide").forEach(arm);
}

export function reveal(target, block = "start") {
  target.scrollIntoView({ block });
  forgetPlaces();
}

// ---- The last resort

function arm(row) {
  clearTimeout(row.armingTimer);
  row.classList.add("arming");
  row.armingTimer = setTimeout(() => row.classList.remove("arming"), ARMING_MS);
}

/** Where buttons have been since the person last scrolled. */
const places = new Map();
let restingY = scrollY;

const meaningOf = (button) => [button.closest(".item").id, button.value, button.form.elements.basis?.value].join(" ");

function notePlaces() {
  for (const button of all("#items button[name]").filter((it) => isInView(it) && it.checkVisibility())) {
    const [box, meaning] = [boxOf(button), meaningOf(button)];
    places.set(`${meaning} ${Math.round(box.top)} ${Math.round(box.left)}`, { box, meaning });
  }
}

export function forgetPlaces() {
  places.clear();
  restingY = scrollY;
}

/** The event comes only with the next frame, and a press may come before that. */
const noteScroll = () => Math.abs(scrollY - restingY) > SCROLL_PX && forgetPlaces();

addEventListener("scroll", noteScroll);
addEventListener("resize", () => document.activeElement.matches("input, textarea") && forgetPlaces());

function onClick(event) {
  const { target, clientX: x, clientY: y } = event;
  const summary = target.closest("summary");
  if (summary) {
    // Unfolding moves things, and the person knows it.
    forgetPlaces();
    if (summary.closest(".held")) release(summary.closest(".held"));
  }
  const button = event.detail > 0 && byId("items")?.contains(target) && target.closest("button[name]");
  if (!button) return;
  noteScroll();
  const wasAnother = ({ box, meaning }) => meaning !== meaningOf(button) && x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  if (![...places.values()].some(wasAnother)) return;
  event.preventDefault();
  forgetPlaces();
  button.form.querySelector(".faults").replaceChildren(element("p", "", "Something else was here before, so nothing was sent. Check this, and press again."));
}

main.addEventListener("click", onClick, { capture: true });
