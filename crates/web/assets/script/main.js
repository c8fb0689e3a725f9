// Starts what this page needs. All markup comes drawn from the server, and no agent's JSON is read here.

import "./answers.js";
import { SIGN_IN, all, byId, main } from "./dom.js";
import * as inbox from "./inbox.js";
import { listen } from "./keys.js";
import * as live from "./live.js";
import * as notices from "./notices.js";
import { adopt } from "./pieces.js";
import * as session from "./session.js";
import { steadily } from "./still.js";
import { showTime } from "./times.js";

adopt(document);
const page = byId("inbox") ? inbox : byId("replay") ? session : null;
page?.start();
listen(page?.keys ?? {});
if (main.dataset.live) live.start();
if (document.querySelector(".masthead nav")) notices.start();
setInterval(() => document.hidden || steadily(() => all("time[data-style=relative]").forEach(showTime)), 1000);

// ---- Filters

document.addEventListener("change", ({ target }) => target.matches("form[role=search] :is(select, [type=checkbox])") && target.form.requestSubmit());

// An address that is worth sending on has no empty parameters.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[role=search]")) return;
  for (const name of new Set(formData.keys())) if (formData.getAll(name).every((value) => !value.trim())) formData.delete(name);
});

// ---- Several calls at once

if (byId("approve-ticked")) {
  const showCount = () => {
    const count = all("#batch [name=item]:checked").length;
    byId("approve-ticked").textContent = `Approve ${count} ${count === 1 ? "call" : "calls"}`;
  };
  main.addEventListener("change", showCount);
  showCount();
}

// ---- Secrets

// Browsers have no clipboard for a page that came by plain HTTP from another machine.
for (const button of navigator.clipboard ? all("button[data-copies]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const copying = navigator.clipboard.writeText(byId(button.dataset.copies).textContent);
    button.textContent = await copying.then(() => "Copied", () => "Select it to copy it");
  });
}

if (byId("new-token") || byId("batch")) {
  // A reload must not send the form again, nor a double click: its reply would be lost.
  history.replaceState(null, "", location.href);
  main.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
}

// A link from another site arrives without the strict cookie. Asked from here, the server may know the person.
if (byId("sign-in") && location.pathname === SIGN_IN) {
  const { type } = await fetch(SIGN_IN, { redirect: "manual" });
  if (type === "opaqueredirect") location.replace(byId("sign-in").dataset.next);
}
