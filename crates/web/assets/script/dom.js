// What every module needs: finding elements, and asking the server.

/** Longer than the server holds a request. */
const TIMEOUT_MS = 30_000;

export const ROOT = document.documentElement.dataset.root;
export const SIGN_IN = `${ROOT}/sign-in`;

export const byId = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const main = byId("main");

/** Whether there is room for a list or an outline beside the content. The stylesheet has the same width. */
export const wide = matchMedia("(width >= 60rem)");

/** A click that the browser would not open in another tab or window. */
export const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const trust = { createHTML: (html) => html };
const policy = globalThis.trustedTypes?.createPolicy("interlog", trust) ?? trust;

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy.createHTML(html);
  return template.content;
}

/** Posts a form. Leaves for the sign-in page if the token is no longer good. */
export async function post(address, form, signal) {
  const signals = [AbortSignal.timeout(TIMEOUT_MS), signal].filter(Boolean);
  const response = await fetch(address, { method: "POST", body: new URLSearchParams(form), signal: AbortSignal.any(signals) });
  if (response.status === 401 || new URL(response.url).pathname === SIGN_IN) {
    location.assign(`${SIGN_IN}?next=${encodeURIComponent(location.pathname + location.search)}`);
    await new Promise(() => {});
  }
  return response;
}

export function banner(text) {
  if (byId("banner").textContent !== text) byId("banner").textContent = text;
}

const tabTitle = { title: document.title, count: 0 };

/** Sets the page's `title`, or the `count` that stands before it. */
export function showTitle(change) {
  const { title, count } = Object.assign(tabTitle, change);
  document.title = count ? `(${count}) ${title}` : title;
}
