// Shows a session as it happens and answers what waits, straight from the browser over gRPC-Web.

import { isWaiting, LedgerError, neverRan, offersStanding, parseJson, stringifyJson } from "interlog";
import type { Answer, Field, Part, Session } from "interlog";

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

function controls(session: Session, part: Part): HTMLElement[] {
  const alert = element("p", { role: "alert" });
  const report = (error: unknown): void => {
    const faults = error instanceof LedgerError ? Object.entries(error.fields) : [];
    alert.textContent = faults.map((fault) => fault.join(" ")).join("\n") || String(error);
  };
  const send: Send = (answer) => void session.answer(part.part, { ...answer, seenSeq }).catch(report);
  const revoke = (): void => void session.revokeApproval(part.part).catch(report);
  if (part.standing) return [button("Take the approval back", revoke), alert];
  if (part.state !== "pending") return [];
  // Only the token's name is checked. The agent's is whatever the runtime says. A guest is told no token's name.
  const asker = `Asked by ${part.openedBy || "the assistant"}${part.agent ? `, which says it is ${part.agent}` : ""}`;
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
    policy.rule && `The rule "${policy.rule}" says ${policy.outcome}. ${policy.message ?? ""}`,
    editedBy && `Edited by ${editedBy}`,
    policy.outcome === "ask" && `${votes.length} of ${policy.approvals} approvals`,
    ...votes.map(({ actor }) => `Accepted by ${actor || "someone else"}`),
  ];
  return lines.flatMap((line) => (line ? [element("p", {}, line)] : []));
}

/** It shows the arguments and no render, so a later hint cannot change what a person approves or has approved. */
function row(session: Session, part: Part): HTMLLIElement {
  const args = part.approvedArgs ?? part.editedArgs ?? part.args ?? {};
  const what = part.message ?? `${part.tool ?? ""} ${stringifyJson(args)}`;
  const title = part.text ?? `${what}: ${neverRan(part) ? "approved, never ran" : (part.state ?? "")}`;
  const restored = `the ledger was restored at ${part.restoredAt ?? ""}, so this may have been answered and run already`;
  const notes = part.restoredAt ? [...part.warnings, restored] : part.warnings;
  const warnings = notes.map((warning) => element("p", { role: "note" }, `Warning: ${warning}`));
  return element("li", {}, title, ...rule(part), ...warnings, ...controls(session, part));
}

export async function show(session: Session): Promise<void> {
  const [status, list] = ["#status", "#parts"].map((id) => document.querySelector(id));
  // An unchanged part stays the same object, so its row is left alone, with whatever is typed into it.
  const rows = new WeakMap<Part, HTMLLIElement>();
  try {
    for await (const view of session.watch()) {
      const waits = view.parts.some(isWaiting) ? "Waiting for an answer" : "Waiting for someone else";
      status?.replaceChildren(view.awaitingHuman ? waits : `Up to event ${view.lastSeq}`);
      for (const part of view.parts) if (!rows.has(part)) rows.set(part, row(session, part));
      // A guest may come to see an earlier part, and after a restore the view may have fewer.
      const wanted = new Set<Element>(view.parts.flatMap((part) => rows.get(part) ?? []));
      for (const old of Array.from(list?.children ?? [])) if (!wanted.has(old)) old.remove();
      for (const [index, item] of [...wanted].entries()) {
        if (!item.isConnected) list?.insertBefore(item, list.children[index] ?? null);
      }
      seenSeq = view.lastSeq;
    }
  } catch (error) {
    status?.replaceChildren(String(error));
  }
}
