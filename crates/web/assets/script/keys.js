// Single keys. None of them decides anything: they move to a button, and Enter presses it.

import { all, byId } from "./dom.js";
import { isInView } from "./still.js";

/** An element can name its own key. Of several, the one in the item at hand is meant. */
function useElement(key) {
  const named = all("[data-key]").filter((it) => it.dataset.key === key && it.checkVisibility() && !it.disabled && !it.closest("[inert]"));
  const item = document.activeElement.closest("#items > .item");
  const target = named.find((it) => item?.contains(it)) ?? named.find(isInView) ?? named[0];
  if (target?.matches("a, summary, [data-presses]")) target.click();
  if (!target?.matches("a")) target?.focus();
  return target;
}

export function listen(keys) {
  const help = byId("help");
  if (!help) return;
  byId("show-help").hidden = false;
  byId("show-help").addEventListener("click", () => help.showModal());
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    // Some keyboards need AltGr for a bracket, and report it as Ctrl and Alt.
    if (help.open || event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
    if (target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range])")) {
      if (key === "Escape") (target.closest(".item") ?? byId("main")).focus({ preventScroll: true });
      return;
    }
    if (Object.hasOwn(keys, key)) keys[key]();
    else if (!useElement(key)) return;
    event.preventDefault();
  });
}
