// A session and its turns. The two refer to each other, so they meet here and do their work elsewhere.

import { hasReason, invalid } from "./errors.js";
import type { AppendResult } from "./gen/types.js";
import type { TurnOptions } from "./options.js";
import { neverRan } from "./parts.js";
import { SessionLog } from "./session-log.js";
import { TurnActions } from "./turn-actions.js";
import { warnOfDropped } from "./warnings.js";

type Start = Pick<AppendResult, "turn" | "dropped">;

/**
 * One replay of a turn. Its nth call with some tool and arguments is the ledger's nth such call of the turn,
 * so a second `Turn` finds what the first one did. Once a later turn has started, it gets `STALE_TURN`.
 * Get one from `Session.turn`.
 */
export class Turn extends TurnActions {
  declare readonly session: Session;
}

/** One conversation or run. Get one from `Ledger.session`. */
export class Session extends SessionLog {
  /** Starts the turn that answers this message, or enters it again: the same id is the same turn. */
  turn(
    messageId: string | number,
    text: string | undefined,
    options?: Omit<TurnOptions, "text">,
  ): Promise<Turn>;
  /** As above, with any text among the options. */
  turn(messageId: string | number, options?: TurnOptions): Promise<Turn>;
  async turn(messageId: string | number, first?: string | TurnOptions, rest?: TurnOptions): Promise<Turn> {
    if (typeof messageId === "string" ? messageId === "" : !Number.isSafeInteger(messageId)) {
      const fault =
        "must be a whole number or a string that is not empty, since it tells one turn from another";
      throw invalid("INVALID_REQUEST", "messageId", fault);
    }
    const { signal, ...data } = typeof first === "string" ? { ...rest, text: first } : (first ?? rest ?? {});
    const id = `turn:${messageId}`;
    const { turn, dropped } = await this.record({ id, type: "turn_started", data }, { signal }).catch(
      async (error: unknown) => {
        const start = hasReason(error, "ID_CONFLICT") && (await this.#firstStart(id, data.text, signal));
        if (start) return start;
        throw error;
      },
    );
    warnOfDropped(this.name, dropped);
    return new Turn(this, turn, dropped);
  }

  /** Enters a turn that has started, for code that knows its number and not its message. */
  replay(turn: number): Turn {
    return new Turn(this, turn);
  }

  /** Another token, another trace id or no text is still the same message. Another text is not. */
  async #firstStart(id: string, text?: string, signal?: AbortSignal): Promise<Start | undefined> {
    let superseded: number[] = [];
    for await (const event of this.events({ signal })) {
      if (event.type === "part_closed" && event.data.state === "superseded") superseded.push(event.data.part);
      if (event.type !== "turn_started") continue;
      if (event.id === id && (text ?? event.data.text) === event.data.text) {
        const parts = await Promise.all(superseded.map((part) => this.part(part, { signal })));
        return { turn: event.turn, dropped: parts.filter(neverRan).map(({ part }) => part) };
      }
      superseded = [];
    }
    return undefined;
  }
}
