// A chat's user as a guest of its session. What they may see and answer is the ledger's to say, not this file's.

import { hasReason } from "../errors.js";
import type { Ledger } from "../ledger.js";
import type { Session } from "../session.js";
import { forbidden } from "./http.js";

/** How a chat's user becomes a guest. */
export interface GuestOptions {
  /** A client with the `delegate` role, which makes the guests' tokens. */
  delegate: Ledger;
  /** Who is signed in, or nothing to refuse the request. */
  person: (request: Request) => string | undefined | Promise<string | undefined>;
}

/** One request's person, and the session as their token shows it. */
export interface Guest {
  person: string;
  session: Session;
}

export async function admit(options: GuestOptions, request: Request, session: string): Promise<Guest> {
  const person = await options.person(request);
  if (typeof person !== "string" || person === "") throw forbidden();
  return { person, session: await options.delegate.asGuest(session, person, { signal: request.signal }) };
}

/** The first person to write becomes the requester. Nobody else may then set the agent to work in their name. */
export async function becomeRequester(guest: Guest, asAgent: Session): Promise<void> {
  try {
    await asAgent.record({
      id: "chat-requester",
      type: "session_configured",
      data: { requester: guest.person },
    });
  } catch (error) {
    if (!hasReason(error, "ID_CONFLICT", "INVALID_EVENT")) throw error;
    // The policy may link two names, and the ledger tells a guest who the requester is only if it is them.
    if ((await guest.session.view()).settings.requester === undefined) throw forbidden();
  }
}
