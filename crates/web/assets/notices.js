// The count in the tab's title, and desktop notifications. One tab of a browser asks the server, and tells the others.

/** How long a tab rests between two requests where the browser cannot elect one, and after a failure. */
const REST_MS = 10_000;
const RETRY_MS = 3000;
const TIMEOUT_MS = 30_000;

const { root } = document.documentElement.dataset;
const NAME = `interlog${root} notices`;
const tabs = new BroadcastChannel(NAME);
const toggle = document.getElementById("notify");
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
/** Browsers have neither for a page that came by plain HTTP from another machine. */
const isOffered = Boolean(navigator.locks && globalThis.Notification);

function showCount(count) {
  const { title = document.title } = document.documentElement.dataset;
  Object.assign(document.documentElement.dataset, { title, count });
  document.title = count === "0" ? title : `(${count}) ${title}`;
}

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
  let cursor = "";
  if (isElected) tabs.onmessage = () => cursor && tabs.postMessage(document.documentElement.dataset.count);
  for (;;) {
    try {
      const body = new URLSearchParams({ cursor, hold: isElected });
      const response = await fetch(`${root}/ui/waiting`, { method: "POST", body, signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.status === 401) return showCount("0");
      const news = await response.json();
      cursor = news.cursor;
      showCount(news.count);
      if (isElected) tabs.postMessage(news.count);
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

if (toggle && isOffered) {
  showToggle();
  addEventListener("storage", showToggle);
  toggle.addEventListener("click", async () => {
    if (isOn()) localStorage.removeItem(NAME);
    else if ((await Notification.requestPermission()) === "granted") localStorage.setItem(NAME, "on");
    showToggle();
  });
}

if (navigator.locks) {
  tabs.onmessage = ({ data }) => data && showCount(data);
  tabs.postMessage(null);
  navigator.locks.request(NAME, () => ask(true)).catch(() => ask(false));
} else {
  ask(false);
}
