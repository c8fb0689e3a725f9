// The count in the tab's title, and desktop notifications. One tab of a browser asks the server, and tells the others.

import { ROOT, byId, showTitle, sleep } from "./dom.js";

/** How long a tab rests between two requests where the browser cannot elect one, and after a failure. */
const REST_MS = 10_000;
const RETRY_MS = 3000;
const TIMEOUT_MS = 30_000;

const NAME = `interlog${ROOT} notices`;
const tabs = new BroadcastChannel(NAME);
const toggle = byId("notify");
/** Browsers have neither for a page that came by plain HTTP from another machine. */
const isOffered = Boolean(navigator.locks && globalThis.Notification);

function isOn() {
  try {
    return Notification.permission === "granted" && localStorage.getItem(NAME) === "on";
  } catch {
    return false;
  }
}

function notify({ title, body, link }) {
  // With one tag, a later notification takes the place of an earlier one.
  new Notification(title, { body, tag: NAME, renotify: true }).onclick = ({ target }) => {
    target.close();
    // This tab may hold a half-filled form.
    open(link, "_blank")?.focus();
  };
}

/** Asks until the person is signed out. An elected tab uses no timer, which a browser would slow down in the background. */
async function ask(isElected) {
  let [cursor, count] = ["", 0];
  if (isElected) tabs.onmessage = () => cursor && tabs.postMessage(count);
  for (;;) {
    try {
      const body = new URLSearchParams({ cursor, hold: isElected });
      const response = await fetch(`${ROOT}/ui/waiting`, { method: "POST", body, signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.status === 401) return showTitle({ count: 0 });
      const news = await response.json();
      ({ cursor, count } = news);
      showTitle({ count });
      if (isElected) tabs.postMessage(count);
      if (isElected && news.notice && isOn()) notify(news.notice);
      if (!isElected) await sleep(REST_MS);
    } catch {
      await sleep(RETRY_MS);
    }
  }
}

function showToggle() {
  toggle.hidden = false;
  toggle.disabled = Notification.permission === "denied";
  toggle.textContent = toggle.disabled ? "Notifications are blocked" : isOn() ? "Stop notifying me" : "Notify me";
}

export function start() {
  if (toggle && isOffered) {
    showToggle();
    addEventListener("storage", showToggle);
    toggle.addEventListener("click", async () => {
      if (isOn()) localStorage.removeItem(NAME);
      else if ((await Notification.requestPermission()) === "granted") localStorage.setItem(NAME, "on");
      showToggle();
    });
  }
  if (!navigator.locks) return ask(false);
  tabs.onmessage = ({ data }) => data !== null && showTitle({ count: data });
  tabs.postMessage(null);
  navigator.locks.request(NAME, () => ask(true)).catch(() => ask(false));
}
