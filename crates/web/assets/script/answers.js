// Sends an answer without leaving the page, and shows what came of it where the person is looking.

import { all, element, parse, post } from "./dom.js";
import { dropDraft, inputsOf } from "./drafts.js";
import { isMoving, redraw } from "./live.js";
import { swap } from "./pieces.js";
import { ceiling, forgetPlaces, reveal, steadily } from "./still.js";
import { picked } from "./times.js";

const UNREACHABLE = "The server did not reply, so this may not be recorded. It is safe to send it again.";
const DECIMAL_MARK = new Intl.NumberFormat(navigator.language).formatToParts(0.5).find(({ type }) => type === "decimal").value;

function formData(form, submitter) {
  const data = new FormData(form, submitter);
  data.set("decimal_mark", DECIMAL_MARK);
  for (const input of all("input[type=date], input[data-instant]", form)) {
    // A half-filled picker has no value, which would pass for no answer.
    if (input.validity.badInput) data.set(input.name, "incomplete");
    else if ("instant" in input.dataset) data.set(input.name, picked(input));
  }
  return data;
}

const editOf = (form) => all(".editor", form).flatMap(inputsOf);
const textOfEdit = (form) => JSON.stringify(editOf(form).map((input) => [input.value, input.checked]));

/** The diff is of an earlier edit now. Approving brings the new one first. */
const dropReview = (root) => all(".review, .with-changes", root).forEach((stale) => stale.remove());

function bringIntoView(item) {
  const result = item.querySelector(".too-late, [aria-invalid], .faults > *, .review, .voted, .chip > summary");
  if (!result) return;
  const { top, bottom } = result.getBoundingClientRect();
  if (top < ceiling() - 8 || bottom > innerHeight) reveal(result, result.matches(".review") ? "start" : "center");
  if (result.matches("[aria-invalid], .review")) {
    result.focus({ preventScroll: true });
    forgetPlaces();
  }
}

/** Posts a form and shows its item from the page that comes back. Returns what went wrong if there is none. */
async function send(form, submitter, item) {
  const edit = textOfEdit(form);
  const response = await post(form.getAttribute("action"), formData(form, submitter));
  const page = parse(await response.text());
  const fresh = page.getElementById(item.id);
  if (!fresh) return page.getElementById("problem")?.textContent ?? `The server refused this (HTTP ${response.status}).`;
  if (response.redirected) dropDraft(form);
  else if (submitter.value === "discard") dropDraft(form, editOf(form));
  else if (edit !== textOfEdit(form)) dropReview(fresh);
  // The reply is the part's own page, which says what a session's page shows anyway.
  if (item.closest(".conversation")) all(".origin, .why", fresh).forEach((extra) => extra.remove());
  // Its faults and its diff stay for as long as the part itself does not change.
  fresh.dataset.look = item.dataset.look;
  steadily(() => swap(item, fresh, { isReply: true }));
  bringIntoView(item);
  return "";
}

document.addEventListener("input", ({ target }) => target.closest(".editor") && dropReview(target.form));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id === "sign-out") sessionStorage.clear();
  if (!form.dataset.draft) return;
  event.preventDefault();
  const item = form.closest(".item");
  if (item.ariaBusy || !event.submitter?.name) return;
  // The stylesheet holds back only the pointer, and a key can be as hasty.
  if (isMoving() || event.submitter.closest(".arming")) return;
  item.ariaBusy = "true";
  const fault = await send(form, event.submitter, item).catch(() => UNREACHABLE);
  item.ariaBusy = null;
  if (fault) {
    steadily(() => form.querySelector(".faults").replaceChildren(element("p", "", fault)));
    bringIntoView(item);
  }
  redraw();
});
