// Puts what the server has drawn in place. A piece is an element with an id and a `data-look`, which names its content.

import { all, byId, element } from "./dom.js";
import { dropDraft, inputsOf, keyOf, restoreDraft, typedIn } from "./drafts.js";
import { isInView, keepOutcomeInView, keepRoom } from "./still.js";
import { makePicker, showTime } from "./times.js";

const isWaiting = (item) => item.matches("[data-waiting]");

/** Readies markup that has just come from the server. */
export function adopt(root) {
  all("time", root).forEach(showTime);
  all("input[data-instant]", root).forEach(makePicker);
  all("form[data-draft]", root).forEach(restoreDraft);
}

function announce(item) {
  const waiting = item.querySelector(".card h2");
  byId("announcer").textContent = waiting ? `Waiting: ${waiting.textContent}` : (item.querySelector(".chip > summary")?.innerText ?? "");
}

/** The script owns a piece's classes and style. */
function copyData(old, fresh) {
  for (const name of Object.keys(old.dataset)) delete old.dataset[name];
  Object.assign(old.dataset, fresh.dataset);
  old.hidden = fresh.hidden;
}

/** Leaves the blocks that are the same alone, and so whatever is selected in them. */
function extendText(old, fresh) {
  const blocks = [...fresh.childNodes];
  const same = blocks.findIndex((block, index) => !block.isEqualNode(old.childNodes[index] ?? null));
  const kept = same < 0 ? blocks.length : same;
  [...old.childNodes].slice(kept).forEach((block) => block.remove());
  old.append(...blocks.slice(kept));
}

/** Shows the text of inputs that are about to go. */
function rescueTyping(old, fresh) {
  const surviving = inputsOf(fresh).map(keyOf);
  for (const form of all("form[data-draft]", old)) {
    const lost = typedIn(form).filter((input) => !surviving.includes(keyOf(input)));
    const labelOf = (input) => input.ariaLabel ?? input.labels[0]?.textContent ?? "";
    const rows = lost.flatMap((input) => [element("dt", "", labelOf(input)), element("dd", "prose", input.value)]);
    const box = element("div", "notice kept", element("p", "", "What you had typed was not sent:"), element("dl", "", ...rows));
    if (lost.length) fresh.insertBefore(box, fresh.querySelector(":scope > :not(.too-late)"));
    dropDraft(form, surviving.length ? lost : undefined);
  }
}

/** What the person has been told and has unfolded outlasts an update. */
function carryOver(old, fresh) {
  fresh.prepend(...all(":scope > :is(.too-late, .kept)", old));
  if (!fresh.querySelector(".voted")) fresh.querySelector(".faults")?.append(...(old.querySelector(".faults")?.childNodes ?? []));
  const nameOf = (fold) => fold.classList[0] === "chip" ? "chip" : fold.querySelector("summary").textContent;
  const folds = new Map(all("details", old).map((fold) => [nameOf(fold), fold.open]));
  for (const fold of all("details", fresh)) fold.open = folds.get(nameOf(fold)) ?? fold.open;
}

/** Gives a piece new content. It stays the same element, so the page can keep its place by it. */
export function swap(old, fresh, { isReply = false } = {}) {
  const [oldText, text] = [old, fresh].map((it) => it.querySelector(":scope > * > [data-text]"));
  if (oldText && text) {
    copyData(old, fresh);
    return extendText(oldText, text);
  }
  const focused = old.contains(document.activeElement) && document.activeElement;
  const before = old.matches("#items > *") && isInView(old) && old.getBoundingClientRect();
  const settles = old.matches(".item") && isWaiting(old) && !isWaiting(fresh);
  if (!isReply) carryOver(old, fresh);
  rescueTyping(old, fresh);
  copyData(old, fresh);
  const ticked = old.querySelector(".pick:checked");
  old.replaceChildren(...fresh.childNodes);
  if (ticked) old.querySelector(".pick:enabled")?.setAttribute("checked", "");
  adopt(old);
  if (before) (settles ? keepOutcomeInView : keepRoom)(old, before);
  if (settles) announce(old);
  if (!focused) return;
  // Never a button: the next Enter must not decide anything.
  const isTwin = (it) => (focused.href ? it.href === focused.href : it.name && keyOf(it) === keyOf(focused));
  const twin = all("a, input, textarea, select", old).find(isTwin);
  (twin ?? old).focus({ preventScroll: true });
  if (twin && focused.selectionStart != null) twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

/** The reply to the person's own answer comes first, since it says whether they won. */
const update = (old, fresh) => old.ariaBusy || old.dataset.look === fresh.dataset.look || swap(old, fresh);

/**
 * Makes a list's items those of `fresh`. Unless the person has gone somewhere, an item in view stays. A `growing` list
 * only ever gains items, at its end.
 */
function reconcile(list, fresh, known, hasMoved) {
  const isGrowing = list.dataset.list === "growing";
  const wanted = [...fresh.children].map((item) => ({ item, old: known.get(item.dataset.same) ?? byId(item.id) }));
  const kept = new Set(wanted.map(({ old }) => old));
  const gone = isGrowing ? [] : [...list.children].filter((item) => !kept.has(item));
  const stays = (item) => !hasMoved && item.matches(".item") && (item.ariaBusy || (item.matches(".held, [data-waiting]") && isInView(item)));
  gone.filter((item) => !stays(item)).forEach((item) => item.remove());
  copyData(list, fresh);
  // Measuring between two changes would have the browser lay the page out each time.
  for (const { item, old } of wanted) if (old && !item.dataset.same) update(old, item);
  let next = null;
  for (const { item, old } of isGrowing ? wanted : wanted.toReversed()) {
    if (!old) {
      list.insertBefore(item, isGrowing ? null : next);
      adopt(item);
      if (isWaiting(item) && item.matches(".item") && !hasMoved) announce(item);
    }
    if (old && next && !isGrowing && old.compareDocumentPosition(next) & Node.DOCUMENT_POSITION_PRECEDING) list.insertBefore(old, next);
    next = old ?? item;
  }
}

/** Names the content that the page has, so that the server sends only the rest. */
export const looks = () => all("[data-look]").map((piece) => piece.dataset.look).join(" ");

/** Returns false, having changed nothing, if the scene rests on a piece that the page lacks. */
export function show(scene, hasMoved) {
  const known = new Map(all("[data-look]").map((piece) => [piece.dataset.look, piece]));
  const pieces = [...scene.children].filter((piece) => !piece.dataset.same);
  if (!all("[data-same]", scene).every((stub) => known.has(stub.dataset.same)) || !pieces.every(({ id }) => byId(id))) return false;
  for (const piece of pieces) {
    if (piece.dataset.list) reconcile(byId(piece.id), piece, known, hasMoved);
    else update(byId(piece.id), piece);
  }
  return true;
}
