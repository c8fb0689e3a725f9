// Shows a session as it happens and answers what waits, straight from the browser over gRPC-Web.
//
//   interlog serve --allow-origin http://127.0.0.1:8000
//   npx esbuild page.ts --bundle --format=esm --outdir=. --servedir=. --serve=127.0.0.1:8000
//   open http://127.0.0.1:8000/?session=ticket-42

import { Ledger, LedgerError, neverRan, offersStanding, parseJson, stringifyJson } from "interlog";
import type { Answer, Field, Part } from "interlog";

const query = new URLSearchParams(location.search);
const ledger = new Ledger({ server: query.get("server") ?? undefined });
const session = ledger.session(query.get("session") ?? "ticket-42");
/** The last event that the page has drawn. An answer is given to the session as of then. */
let seenSeq = 0;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(label: string, onclick: () => void): HTMLButtonElement {
  return element("button", { type: "button", onclick }, label);
}

/** What is not JSON goes as text, so that the ledger says what is wrong with it. */
function valueOf(field: Field, typed: string): unknown {
  if (typed === "") return undefined;
  try {
    return field.type === "string" && !field.multiple ? typed : parseJson(typed);
  } catch {
    return typed;
  }
}

type Send = (answer: Answer) => void;

function question(part: Part, send: Send): HTMLElement {
  const inputs = part.fields.map((field) => ({ field, input: element("input", {}) }));
  const onsubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const values = inputs.map(({ field, input }) => [field.name, valueOf(field, input.value)] as const);
    send({ action: "accept", content: Object.fromEntries(values) });
  };
  return element(
    "form",
    { onsubmit },
    ...inputs.map(({ field, input }) => element("label", {}, `${field.label} `, input)),
    element("button", {}, "Submit"),
  );
}

/** An approval is given once, unless the person is told that it stands. */
function approval(part: Part, send: Send): HTMLElement {
  const approve = (once: boolean) => () => send({ action: "accept", once });
  if (!offersStanding(part)) return button("Approve", approve(true));
  const note = element("p", {}, "Approve also covers identical calls in this session.");
  return element("div", {}, note, button("Approve", approve(false)), button("Only this once", approve(true)));
}

function controls(part: Part): HTMLElement[] {
  const alert = element("p", { role: "alert" });
  const report = (error: unknown): void => {
    const faults = error instanceof LedgerError ? Object.entries(error.fields) : [];
    alert.textContent = faults.map((fault) => fault.join(" ")).join("\n") || String(error);
  };
  const send: Send = (answer) => void ledger.answer(part, { ...answer, seenSeq }).catch(report);
  const revoke = (): void => void session.revokeApproval(part.part).catch(report);
  if (part.standing) return [button("Take the approval back", revoke), alert];
  if (part.state !== "pending") return [];
  // Only the token's name is checked. The agent's is whatever the runtime says.
  const asker = `Asked by ${part.openedBy}${part.agent ? `, which says it is ${part.agent}` : ""}`;
  return [
    element("p", {}, asker),
    (part.requireConfirmation ? approval : question)(part, send),
    button("Decline", () => send({ action: "decline" })),
    alert,
  ];
}

/** What the policy says of a call, and who has accepted it so far. */
function rule({ policy, votes = [], editedBy }: Part): HTMLElement[] {
  if (!policy) return [];
  const lines = [
    `The rule "${policy.rule}" says ${policy.outcome}. ${policy.message ?? ""}`,
    editedBy && `Edited by ${editedBy}`,
    policy.outcome === "ask" && `${votes.length} of ${policy.approvals} approvals`,
    ...votes.map(({ actor }) => `Accepted by ${actor}`),
  ];
  return lines.flatMap((line) => (line ? [element("p", {}, line)] : []));
}

/** It shows the arguments and no render, so a later hint cannot change what a person approves or has approved. */
function row(part: Part): HTMLLIElement {
  const args = part.approvedArgs ?? part.editedArgs ?? part.args ?? {};
  const what = part.message ?? `${part.tool ?? ""} ${stringifyJson(args)}`;
  const title = part.text ?? `${what}: ${neverRan(part) ? "approved, never ran" : (part.state ?? "")}`;
  const restored = `the ledger was restored at ${part.restoredAt ?? ""}, so this may have been answered and run already`;
  const notes = part.restoredAt ? [...part.warnings, restored] : part.warnings;
  const warnings = notes.map((warning) => element("p", { role: "note" }, `Warning: ${warning}`));
  return element("li", {}, title, ...rule(part), ...warnings, ...controls(part));
}

const [status, list] = ["#status", "#parts"].map((id) => document.querySelector(id));
// An unchanged part stays the same object, so its row is left alone, with whatever is typed into it.
const drawn = new WeakSet<Part>();
try {
  for await (const view of session.watch()) {
    status?.replaceChildren(view.awaitingHuman ? "Waiting for you" : `Up to event ${view.lastSeq}`);
    for (const [index, part] of view.parts.entries()) {
      if (drawn.has(part)) continue;
      drawn.add(part);
      const old = list?.children[index];
      if (old) old.replaceWith(row(part));
      else list?.append(row(part));
    }
    // After a restore the view may have fewer parts.
    while (list?.children[view.parts.length]) list.lastElementChild?.remove();
    seenSeq = view.lastSeq;
  }
} catch (error) {
  status?.replaceChildren(String(error));
}
