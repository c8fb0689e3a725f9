// What a person has typed and not sent. A draft holds only the inputs that they have touched.

import { all } from "./dom.js";

export const inputsOf = (root) => all("input[name]:not([type=hidden]), textarea, select", root);
const isTick = (input) => input.type === "checkbox" || input.type === "radio";
const propertyOf = (input) => (isTick(input) ? "checked" : "value");

/** An edit belongs to the arguments that it began with. */
export const keyOf = (input) => [input.closest(".editor")?.dataset.basis, input.name, isTick(input) ? input.value : ""].join(" ");

/** Also in memory, since a browser may refuse to store. */
const drafts = new Map();

function read(form) {
  try {
    return drafts.get(form.dataset.draft) ?? JSON.parse(sessionStorage.getItem(form.dataset.draft)) ?? {};
  } catch {
    return {};
  }
}

function write(form, draft) {
  drafts.set(form.dataset.draft, draft);
  try {
    if (Object.keys(draft).length) sessionStorage.setItem(form.dataset.draft, JSON.stringify(draft));
    else sessionStorage.removeItem(form.dataset.draft);
  } catch {
    // It still survives updates, though not a reload.
  }
}

export function restoreDraft(form) {
  const draft = read(form);
  for (const input of inputsOf(form)) {
    const saved = draft[keyOf(input)];
    if (saved === undefined || saved === input[propertyOf(input)]) continue;
    input[propertyOf(input)] = saved;
    for (let fold = input; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  }
}

/** Forgets what was typed in these inputs of the form, or in all. */
export function dropDraft(form, inputs) {
  const dropped = inputs?.map(keyOf);
  write(form, Object.fromEntries(Object.entries(read(form)).filter(([key]) => dropped && !dropped.includes(key))));
}

/** The inputs in which the person has left some text. */
export function typedIn(form) {
  const draft = read(form);
  return inputsOf(form).filter((input) => !isTick(input) && input.tagName !== "SELECT" && draft[keyOf(input)]?.trim());
}

document.addEventListener("input", ({ target }) => {
  const { form } = target;
  if (!form?.dataset.draft) return;
  const other = target.closest(".other");
  if (other && !isTick(target) && target.value) other.querySelector("label input").checked = true;
  const touched = inputsOf(target.closest("fieldset.field") ?? form).filter((input) => input === target || input.closest("fieldset.field")?.contains(target));
  write(form, { ...read(form), ...Object.fromEntries(touched.map((input) => [keyOf(input), input[propertyOf(input)]])) });
});
