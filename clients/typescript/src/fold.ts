// How a reader keeps a view current. A view is never changed in place, so a UI can compare by identity.

import type { CallProgress, Change, Part, TurnInfo, Update, View } from "./gen/types.js";

/** One page of a view. */
export type ViewPage = View & { nextPageToken?: string };

/** The view with its next page. */
export function addPage(view: View | undefined, page: ViewPage): View {
  const joined = {
    ...page,
    parts: (view?.parts ?? []).concat(page.parts),
    turns: page.turns.reduce(mergeTurn, view?.turns ?? []),
    metaEvents: (view?.metaEvents ?? []).concat(page.metaEvents),
  };
  delete joined.nextPageToken;
  return joined;
}

/** The view after the next event. */
export function applyUpdate(view: View, { event, change }: Update): View {
  const isMeta = event.type === "feedback" || event.type === "tool_requested";
  return {
    ...view,
    ...(change.imported && { imported: change.imported }),
    lastSeq: event.seq,
    turn: event.turn,
    awaitingHuman: change.awaitingHuman,
    resumeDue: change.resumeDue,
    closed: view.closed || event.type === "session_closed",
    settings: change.settings ?? view.settings,
    parts: changeParts(view.parts, change),
    turns: change.turns.reduce(mergeTurn, view.turns),
    metaEvents: isMeta ? [...view.metaEvents, event] : view.metaEvents,
  };
}

/** A guest may come to see a part after later ones, so a new part is not always the last. */
function changeParts(parts: Part[], { part, delta, progress }: Change): Part[] {
  const number = (part ?? delta ?? progress)?.part;
  if (number === undefined) return parts;
  const index = parts.findLastIndex((known) => known.part <= number);
  const known = parts[index]?.part === number ? parts[index] : undefined;
  if (part) return known ? parts.with(index, part) : parts.toSpliced(index + 1, 0, part);
  if (known && progress)
    return parts.with(index, { ...known, progress: advance(known.progress, progress.progress) });
  return known && delta ? parts.with(index, { ...known, text: (known.text ?? "") + delta.text }) : parts;
}

function advance(known: CallProgress | undefined, report: CallProgress): CallProgress {
  if (!known) return report;
  const hasStatus = (report.message ?? report.done ?? report.total) !== undefined;
  return {
    ...(hasStatus ? report : known),
    output: known.output + report.output,
    updatedAt: report.updatedAt,
  };
}

function mergeTurn(turns: TurnInfo[], turn: TurnInfo): TurnInfo[] {
  const index = turns.findLastIndex((known) => known.turn <= turn.turn);
  const known = turns[index];
  if (known?.turn !== turn.turn) return turns.toSpliced(index + 1, 0, turn);
  return turns.with(index, { ...turn, renderMap: { ...known.renderMap, ...turn.renderMap } });
}
