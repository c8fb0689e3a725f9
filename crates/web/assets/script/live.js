// Keeps the page as the server would draw it now, for the address that it has now.

import { banner, main, parse, post, showTitle, sleep } from "./dom.js";
import { looks, show } from "./pieces.js";
import { afresh, steadily } from "./still.js";

/** Tabs that may hold a request open. A browser has six connections to a host, and clicks need some. */
const HOLDING_TABS = 3;
/** How long a tab that holds no request rests between two, if it is in view and if it is not. */
const VISIBLE_REST_MS = 1500;
const HIDDEN_REST_MS = 10_000;

/** What a kind of page adds. */
export const hooks = {
  /** Where the list that the person is reading begins, if it must go on beginning there. */
  keep: () => "",
  /** Before a change that the person did not ask for. May return what to do after it. */
  beforeChange: () => {},
  /** After any change. `hasMoved` is true once the address that the person went to is on the page. */
  afterChange: () => {},
};

/** The tabs that have claimed a connection since this one did. */
const newerTabs = new Set();
const tabs = new BroadcastChannel("interlog");
const tab = Math.random();
const mayHold = () => !document.hidden && newerTabs.size < HOLDING_TABS;

/** Ends the current request or rest, so that the next starts at once. */
let round = new AbortController();
/** The query that the page's content is for. */
let shown = location.search;
let isFetchingMove = false;
let needsAll = false;
const arrivals = [];

export const isMoving = () => shown !== location.search;

/** Has the whole page checked against the ledger at once. */
export function redraw() {
  needsAll = true;
  round.abort();
}

/** Shows the page for another query, however long the server is away. Queries that are passed meanwhile are skipped. */
export function go(query, { replace = false } = {}) {
  if (query !== location.search) history[replace ? "replaceState" : "pushState"](null, "", location.pathname + query);
  if (!isMoving() && !isFetchingMove) return Promise.resolve(hooks.afterChange(true));
  main.ariaBusy = "true";
  if (!isFetchingMove) round.abort();
  return new Promise((resolve) => arrivals.push(resolve));
}

function apply({ cursor, title, html }, query) {
  const hasMoved = query !== shown;
  const afterwards = hasMoved || hooks.beforeChange();
  let isShown;
  (hasMoved ? afresh : steadily)(() => (isShown = show(parse(html), hasMoved)));
  needsAll = !isShown;
  if (!isShown) return false;
  [main.dataset.cursor, shown] = [cursor, query];
  if (title) showTitle({ title });
  if (!hasMoved) afterwards?.();
  hooks.afterChange(hasMoved);
  if (isMoving()) return false;
  main.ariaBusy = null;
  arrivals.splice(0).forEach((resolve) => resolve());
  return true;
}

async function follow() {
  for (let failures = 0; ; ) {
    const { signal } = (round = new AbortController());
    const [{ live, cursor, epoch }, query] = [main.dataset, location.search];
    const moved = (isFetchingMove = isMoving());
    const keep = moved ? "" : hooks.keep();
    const isDue = moved || needsAll;
    let rest = 0;
    try {
      const poll = { cursor, epoch, moved, all: isDue, hold: mayHold() && failures === 0 && !isDue, have: looks(), keep };
      const response = await post(live + query, poll, signal);
      // The ledger was restored, so what this page shows may never have happened.
      if (response.status === 205) return location.reload();
      if ([400, 403, 404, 410].includes(response.status)) {
        const problem = parse(await response.text()).getElementById("problem")?.textContent ?? "";
        if (response.status === 410) main.replaceChildren();
        return banner(`This page has stopped updating. ${problem}`);
      }
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const changes = await response.json();
      // The person may have scrolled to the end, or away from it, while the server held the request.
      if (signal.aborted || (!moved && keep !== hooks.keep())) continue;
      failures = 0;
      banner("");
      const isIdle = changes.over || document.hidden;
      if (apply(changes, query)) rest = Math.max(changes.pause_ms, isIdle ? HIDDEN_REST_MS : mayHold() ? 0 : VISIBLE_REST_MS);
    } catch {
      if (signal.aborted) continue;
      if (++failures > 1 || moved) banner("Connection lost. Reconnecting… What you have typed is kept.");
      rest = Math.min(250 * 2 ** (failures - 1), 3000);
    } finally {
      isFetchingMove = false;
    }
    if (rest && !signal.aborted) await Promise.race([sleep(rest), new Promise((resolve) => (signal.onabort = resolve))]);
  }
}

function claim() {
  newerTabs.clear();
  tabs.postMessage({ tab, isHolding: !document.hidden });
  round.abort();
}

export function start() {
  tabs.onmessage = ({ data }) => {
    const couldHold = mayHold();
    newerTabs[data.isHolding ? "add" : "delete"](data.tab);
    if (couldHold !== mayHold()) round.abort();
  };
  for (const name of ["focus", "online", "pageshow"]) addEventListener(name, claim);
  document.addEventListener("visibilitychange", claim);
  addEventListener("pagehide", () => tabs.postMessage({ tab, isHolding: false }));
  addEventListener("popstate", () => isMoving() && go(location.search));
  follow();
}
