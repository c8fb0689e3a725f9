// Shows a session as it happens and answers what waits, straight from the browser over gRPC-Web.
//
//   interlog serve --allow-origin http://127.0.0.1:8000
//   npx esbuild page.ts --bundle --format=esm --outdir=. --servedir=. --serve=127.0.0.1:8000
//   open http://127.0.0.1:8000/?session=ticket-42

import { Ledger, LedgerError, parseJson, stringifyJson, type Answer, type Field, type Part } from "interlog";

const query = new URLSearchParams(location.search);
const ledger = new Ledger({ server: query.get("server") ?? undefined });
const session = ledger.session(query.get("session") ?? "ticket-42");

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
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

function answerForm(part: Part): HTMLFormElement {
  const inputs = part.fields.map((field) => ({ field, input: element("input", {}) }));
  const alert = element("p", { role: "alert" });
  const send = (answer: Answer): void => {
    ledger.answer(part, answer).catch((error: unknown) => {
      const faults = error instanceof LedgerError ? Object.entries(error.fields) : [];
      alert.textContent = faults.map((fault) => fault.join(" ")).join("\n") || String(error);
    });
  };
  const onsubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const values = inputs.map(({ field, input }) => [field.name, valueOf(field, input.value)] as const);
    // On an approval, content would replace the arguments.
    send({ action: "accept", content: part.requireConfirmation ? undefined : Object.fromEntries(values) });
  };
  return element(
    "form",
    { onsubmit },
    ...inputs.map(({ field, input }) => element("label", {}, `${field.label} `, input)),
    element("button", {}, part.requireConfirmation ? "Approve" : "Submit"),
    element("button", { type: "button", onclick: () => send({ action: "decline" }) }, "Decline"),
    alert,
  );
}

function row(part: Part): HTMLLIElement {
  const what = part.message ?? `${part.tool ?? ""} ${stringifyJson(part.approvedArgs ?? part.args ?? {})}`;
  const title = part.text ?? `${what}: ${part.state ?? ""}`;
  return element("li", {}, title, ...(part.state === "pending" ? [answerForm(part)] : []));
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
  }
} catch (error) {
  status?.replaceChildren(String(error));
}
