// Keeps the server's pages live. All markup comes rendered from the server, and no agent's JSON is read here.

/** Tabs that may hold a request open. A browser has six connections to a host, and clicks need some. */
const HOLDING_TABS = 3;
/** How long a tab that holds no request rests between two, if it is in view and if it is not. */
const VISIBLE_REST_MS = 1500;
const HIDDEN_REST_MS = 10_000;
/** Longer than the server holds a request. */
const TIMEOUT_MS = 30_000;
const SIGN_IN = `${document.documentElement.dataset.root}/sign-in`;
/** How long a button that has just appeared or moved ignores clicks. */
const ARMING_MS = 500;
/** How long a finger counts as resting where it last touched. */
const TOUCH_MS = 2000;
const PLAY_STEP_MS = 350;
/** Settled requests that an inbox keeps in view. */
const SETTLED_KEPT = 20;

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const main = byId("main");

// ---- The server

const trust = { createHTML: (html) => html };
const policy = globalThis.trustedTypes?.createPolicy("interlog", trust) ?? trust;

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = policy.createHTML(html);
  return template.content;
}

/** A GET, or with a form a POST. Leaves for the sign-in page if the token is no longer good. */
async function request(address, form, signal) {
  const signals = [AbortSignal.timeout(TIMEOUT_MS), signal].filter(Boolean);
  const body = form && new URLSearchParams(form);
  const response = await fetch(address, { method: form ? "POST" : "GET", body, signal: AbortSignal.any(signals) });
  if (response.status === 401 || new URL(response.url).pathname === SIGN_IN) {
    location.assign(`${SIGN_IN}?next=${encodeURIComponent(location.pathname + location.search)}`);
    await new Promise(() => {});
  }
  return response;
}

function banner(text) {
  if (byId("banner").textContent !== text) byId("banner").textContent = text;
}

// ---- Times

const skew = Number(document.documentElement.dataset.now) - Date.now();
const two = (number) => String(number).padStart(2, "0");

function relative(date) {
  const seconds = (date - Date.now() - skew) / 1000;
  const size = Math.abs(seconds);
  if (seconds < 1 && size < 60) return "just now";
  const [length, unit] = size < 60 ? [1, "s"] : size < 7200 ? [60, "min"] : size < 172_800 ? [3600, "h"] : [86_400, "days"];
  const span = `${Math.floor(size / length)} ${unit}`;
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

function clock(date) {
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

function showTime(time) {
  const date = new Date(time.dateTime);
  const text = time.dataset.style === "clock" ? clock(date) : relative(date);
  if (time.textContent !== text) time.textContent = text;
  time.title ||= date.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
}

/** The value of a date and time picker, which has no zone. */
function wallTime(date) {
  const day = `${String(date.getFullYear()).padStart(4, "0")}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
  return `${day}T${two(date.getHours())}:${two(date.getMinutes())}:${two(date.getSeconds())}`;
}

/** RFC 3339, with the offset that the person's zone has on that date. */
function withOffset(date) {
  const east = -Math.round(date.getTimezoneOffset());
  return `${wallTime(date)}${east < 0 ? "-" : "+"}${two(Math.floor(Math.abs(east) / 60))}:${two(Math.abs(east) % 60)}`;
}

function makePicker(input) {
  const date = new Date(input.value);
  input.type = "datetime-local";
  input.value = Number.isNaN(date.getTime()) ? "" : wallTime(date);
}

// ---- Drafts

const inputsOf = (form) => all("input[name]:not([type=hidden]), textarea, select", form);
const isTick = (input) => input.type === "checkbox" || input.type === "radio";
const keyOf = (input) => (isTick(input) ? `${input.name}=${input.value}` : input.name);

/** Also in memory, since a browser may refuse to store. */
const drafts = new Map();

function keepDraft(key, draft) {
  drafts.set(key, draft);
  try {
    if (draft) sessionStorage.setItem(key, JSON.stringify(draft));
    else sessionStorage.removeItem(key);
  } catch {
    // It still survives updates, though not a reload.
  }
}

function saveDraft(form) {
  const entries = inputsOf(form).map((input) => [keyOf(input), isTick(input) ? input.checked : input.value]);
  keepDraft(form.dataset.draft, Object.fromEntries(entries));
}

function readDraft(key) {
  try {
    return drafts.get(key) ?? JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

function restoreDraft(form) {
  const draft = readDraft(form.dataset.draft) ?? {};
  for (const input of inputsOf(form)) {
    const [saved, property] = [draft[keyOf(input)], isTick(input) ? "checked" : "value"];
    if (saved === undefined || saved === input[property]) continue;
    input[property] = saved;
    input.closest("details")?.setAttribute("open", "");
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.form?.dataset.draft) return;
  const other = target.closest(".other");
  if (other && !isTick(target) && target.value) other.querySelector("label input").checked = true;
  // The diff is of an earlier text now. Approving brings the new one first.
  if (target.name === "args") all(".review, .with-changes", target.form).forEach((stale) => stale.remove());
  saveDraft(target.form);
});

/** Readies markup that has just come from the server. */
function adopt(root) {
  // The reply to an answer names the session, which its own page does not repeat.
  all(".timeline .origin", root).forEach((origin) => origin.remove());
  all("time", root).forEach(showTime);
  all("input[data-instant]", root).forEach(makePicker);
  all("form[data-draft]", root).forEach(restoreDraft);
}

// ---- Keeping still

/** Where the pointer is, while it is over the page's content. */
let pointer = null;
let touchTimer;

function track(event) {
  clearTimeout(touchTimer);
  if (event.pointerType === "touch") touchTimer = setTimeout(letGo, TOUCH_MS);
  if (main.contains(event.target)) pointer = { x: event.clientX, y: event.clientY };
  else if (pointer) letGo();
}

/** The pointer has left, so the items that kept their height for it can shrink. */
function letGo() {
  pointer = null;
  steadily(() => {
    for (const item of all(".held")) {
      item.classList.remove("held");
      item.style.height = "";
      item.querySelector(":scope > .chip")?.toggleAttribute("open", Boolean(item.closest(".single")));
    }
    all(".inbox > :not([data-waiting])").slice(0, -SETTLED_KEPT).forEach((item) => item.remove());
  });
}

document.addEventListener("pointermove", track);
document.addEventListener("pointerdown", track);
document.documentElement.addEventListener("mouseleave", letGo);
main.addEventListener("click", ({ target }) => {
  const held = target.closest("summary")?.closest(".held");
  held?.classList.remove("held");
  held?.style.removeProperty("height");
});

const topOf = (element) => element.getBoundingClientRect().top;

/** The item that the person is pointing at, typing in or reading. */
function anchor() {
  const typing = !pointer && document.activeElement.closest("#items > [data-waiting]");
  const line = pointer?.y ?? 0;
  if (!pointer && !typing && scrollY === 0) return null;
  return typing || all("#items > .item").find((item) => item.getBoundingClientRect().bottom > line);
}

/** Makes a change, and scrolls so that the anchor stays put. Buttons that move all the same rest for a moment. */
function steadily(change) {
  const buttons = () => all("[data-waiting] form > .actions");
  const places = new Map(buttons().map((row) => [row, topOf(row)]));
  const held = anchor();
  const top = held && topOf(held);
  change();
  const now = held && byId(held.id);
  const shift = now ? topOf(now) - top : 0;
  if (Math.abs(shift) >= 1) {
    const lacking = scrollY + shift + innerHeight - document.body.offsetHeight;
    if (lacking > 0) document.body.style.minHeight = `${document.body.offsetHeight + lacking}px`;
    scrollBy(0, shift);
  }
  for (const row of buttons().filter((row) => !(Math.abs(places.get(row) - topOf(row)) < 2))) {
    clearTimeout(row.armingTimer);
    row.classList.add("arming");
    row.armingTimer = setTimeout(() => row.classList.remove("arming"), ARMING_MS);
  }
}

/** Puts a new element in an old one's place, keeping the focus, what was unfolded and, under a pointer, the height. */
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const height = old.offsetHeight;
  const [chip, oldChip] = [fresh, old].map((item) => item.querySelector(":scope > .chip"));
  if (chip) chip.open = oldChip ? oldChip.open : Boolean(old.closest(".single"));
  if (chip && !fresh.querySelector(".too-late")) fresh.prepend(...all(".too-late", old));
  old.replaceWith(fresh);
  adopt(fresh);
  if (pointer && fresh.matches("#items > *") && (fresh.offsetHeight < height || old.matches(".held"))) {
    fresh.classList.add("held");
    fresh.style.height = `${height}px`;
    if (chip) chip.open = true;
  }
  if (chip) all("form[data-draft]", old).forEach((form) => keepDraft(form.dataset.draft, null));
  if (!focused) return;
  // Never a button: the next Enter must not decide anything.
  const twin = all("input, textarea, select", fresh).find((input) => keyOf(input) === keyOf(focused));
  (twin ?? fresh).focus({ preventScroll: true });
  if (twin && focused.selectionStart != null) twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

// ---- Answering

function announce(item) {
  const waiting = item.querySelector(".card h2");
  byId("announcer").textContent = waiting ? `Waiting: ${waiting.innerText}` : (item.querySelector(".chip > summary")?.innerText ?? "");
}

function formData(form, submitter) {
  const data = new FormData(form, submitter);
  for (const input of all("input[type=date], input[data-instant]", form)) {
    // A half-filled picker has no value, which would pass for no answer.
    if (input.validity.badInput) data.set(input.name, "incomplete");
    else if (input.value && "instant" in input.dataset) data.set(input.name, withOffset(new Date(input.value)));
  }
  return data;
}

/** Posts a form and shows its item from the page that comes back. Returns what went wrong if there is none. */
async function send(form, submitter, item) {
  const response = await request(form.getAttribute("action"), formData(form, submitter));
  const page = parse(await response.text());
  const fresh = page.getElementById(item.id);
  if (!fresh) return page.getElementById("problem")?.textContent ?? `The server refused this (HTTP ${response.status}).`;
  keepDraft(form.dataset.draft, null);
  steadily(() => swap(item, fresh));
  all("[data-waiting] form[data-draft]", fresh).forEach(saveDraft);
  (fresh.querySelector("[aria-invalid]") ?? fresh.querySelector(".review"))?.focus();
  if (!fresh.matches("[data-waiting]")) announce(fresh);
  return "";
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id === "sign-out") sessionStorage.clear();
  if (!form.dataset.draft) return;
  event.preventDefault();
  const item = form.closest(".item");
  if (item.ariaBusy || !event.submitter?.name) return;
  item.ariaBusy = "true";
  const unreachable = "The server did not reply, so this may not be recorded. It is safe to send it again.";
  form.querySelector(".faults").textContent = await send(form, event.submitter, item).catch(() => unreachable);
  item.ariaBusy = null;
  if (item.deferred) steadily(() => apply(item.deferred));
});

// ---- Live changes

function apply(patch) {
  const content = parse(patch.html);
  if (patch.op === "extend") return byId(patch.id)?.querySelector("[data-text]").append(content);
  const fresh = content.firstElementChild;
  const old = byId(fresh.id);
  if (old?.ariaBusy) {
    // The reply to the person's own answer comes first, since it says whether they won.
    old.deferred = patch;
  } else if (old?.matches(".item")) {
    const [was, is] = [old, fresh].map((item) => item.matches("[data-waiting]"));
    if (is && !was) return;
    swap(old, fresh);
    if (was && !is) announce(fresh);
  } else if (old) {
    if (!old.isEqualNode(fresh)) swap(old, fresh);
  } else if (patch.op === "add") {
    byId("items").append(fresh);
    adopt(fresh);
    if (fresh.matches("[data-waiting]")) announce(fresh);
  }
}

function showChanges({ cursor, patches }) {
  main.dataset.cursor = cursor;
  const isPast = byId("history")?.matches("[data-past]");
  const isAtEnd = scrollY > 0 && scrollY + innerHeight >= document.body.offsetHeight - 8;
  const follows = isAtEnd && byId("history") && !isPast && !document.querySelector("[data-waiting]");
  if (!isPast) steadily(() => patches.forEach(apply));
  if (follows) scrollTo(0, document.body.offsetHeight);
  if (slider) {
    slider.max = byId("last").textContent = cursor;
    if (!isPast && !isSeeking) slider.value = cursor;
  }
}

/** The tabs that have claimed a connection since this one did. */
const newerTabs = new Set();
const tabs = new BroadcastChannel("interlog");
const tab = Math.random();
const mayHold = () => !document.hidden && newerTabs.size < HOLDING_TABS;
/** Ends the current request or rest, so that the next starts at once. */
let round = new AbortController();

function claim() {
  newerTabs.clear();
  tabs.postMessage({ tab, isHolding: !document.hidden });
  round.abort();
}

async function follow() {
  for (let failures = 0; ; ) {
    const { signal } = (round = new AbortController());
    const { live, cursor, epoch } = main.dataset;
    let rest = 0;
    try {
      const response = await request(live, { cursor, epoch, hold: mayHold() && failures === 0 }, signal);
      // The ledger was restored, so what this page shows may never have happened.
      if (response.status === 205) return location.reload();
      if ([400, 403, 404, 410].includes(response.status)) {
        const problem = parse(await response.text()).getElementById("problem")?.textContent ?? "";
        if (response.status === 410) main.replaceChildren();
        return banner(`This page has stopped updating. ${problem}`);
      }
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const changes = await response.json();
      if (main.dataset.cursor !== cursor) continue;
      failures = 0;
      banner("");
      showChanges(changes);
      const isIdle = changes.over || document.hidden;
      rest = Math.max(changes.pause_ms, isIdle ? HIDDEN_REST_MS : mayHold() ? 0 : VISIBLE_REST_MS);
    } catch {
      if (signal.aborted) continue;
      if (++failures > 1) banner("Connection lost. Reconnecting… What you have typed is kept.");
      rest = Math.min(250 * 2 ** (failures - 1), 3000);
    }
    if (!signal.aborted) await Promise.race([sleep(rest), new Promise((resolve) => (signal.onabort = resolve))]);
  }
}

if (main.dataset.live) {
  tabs.onmessage = ({ data }) => {
    const couldHold = mayHold();
    newerTabs[data.isHolding ? "add" : "delete"](data.tab);
    if (couldHold !== mayHold()) round.abort();
  };
  for (const name of ["focus", "online", "pageshow"]) addEventListener(name, claim);
  document.addEventListener("visibilitychange", claim);
  addEventListener("pagehide", () => tabs.postMessage({ tab, isHolding: false }));
}

// ---- Replay

const slider = byId("at");
let isSeeking = false;
/** Counts presses of the play button. It is odd while playing. */
let presses = 0;

/** Shows the session as of the slider. Positions that are passed while one loads are skipped. */
async function seek() {
  if (isSeeking) return;
  isSeeking = true;
  try {
    for (let shown = null; shown !== slider.value; ) {
      shown = slider.value;
      const address = location.pathname + (shown === slider.max ? "" : `?at=${shown}`);
      const page = parse(await (await request(address)).text());
      const { cursor } = page.getElementById("main").dataset;
      for (const id of ["title", "state", "about", "moment", "history"]) swap(byId(id), page.getElementById(id));
      history.replaceState(null, "", address);
      const isLatest = shown === slider.max && shown === slider.value;
      main.dataset.cursor = slider.max = cursor;
      if (isLatest) shown = slider.value = cursor;
    }
  } catch {
    banner("That moment could not be loaded.");
  }
  isSeeking = false;
  round.abort();
}

async function togglePlay() {
  const press = ++presses;
  const isPlaying = press % 2 === 1;
  byId("play").ariaLabel = isPlaying ? "Pause" : "Play";
  for (let isFirst = true; isPlaying && press === presses; isFirst = false) {
    if (slider.value !== slider.max) slider.stepUp();
    else if (isFirst) slider.value = 1;
    else return togglePlay();
    await Promise.all([seek(), sleep(PLAY_STEP_MS)]);
  }
}

function moveSlider(value) {
  if (presses % 2 === 1) togglePlay();
  slider.value = value;
  seek();
}

slider?.addEventListener("input", () => moveSlider(slider.value));
byId("play")?.addEventListener("click", togglePlay);
byId("now")?.addEventListener("click", (event) => {
  event.preventDefault();
  moveSlider(slider.max);
});

// ---- Secrets

// Browsers have no clipboard for a page that came by plain HTTP from another machine.
for (const button of navigator.clipboard ? all("button[data-copies]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const copying = navigator.clipboard.writeText(byId(button.dataset.copies).textContent);
    button.textContent = await copying.then(() => "Copied", () => "Select it to copy it");
  });
}

if (byId("new-token")) {
  // A reload must not send the form again, nor a double click: the reply with the secret would be lost.
  history.replaceState(null, "", location.href);
  main.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
}

// ---- Start

adopt(document);
setInterval(() => document.hidden || steadily(() => all("time[data-style=relative]").forEach(showTime)), 1000);
if (main.dataset.live) follow();

// A link from another site arrives without the strict cookie. Asked from here, the server may know the person.
if (byId("sign-in") && location.pathname === SIGN_IN) {
  const { type } = await fetch(SIGN_IN, { redirect: "manual" });
  if (type === "opaqueredirect") location.replace(byId("sign-in").dataset.next);
}
