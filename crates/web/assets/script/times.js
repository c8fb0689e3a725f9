// Times in the reader's zone, and the picker for a date and time.

// The server read its clock just before its reply began to arrive, which may be well before this runs.
const arrival = performance.timeOrigin + performance.getEntriesByType("navigation")[0].responseStart;
const skew = Number(document.documentElement.dataset.now) - arrival;
const two = (number) => String(number).padStart(2, "0");

// Making a format costs far more than using one.
const TODAY = new Intl.DateTimeFormat([], { timeStyle: "short" });
const OTHER_DAY = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
const IN_FULL = new Intl.DateTimeFormat([], { dateStyle: "full", timeStyle: "long" });

function relative(date) {
  const seconds = (date - Date.now() - skew) / 1000;
  const size = Math.abs(seconds);
  if (seconds < 1 && size < 60) return "just now";
  const [length, unit] = size < 60 ? [1, "s"] : size < 7200 ? [60, "min"] : size < 172_800 ? [3600, "h"] : [86_400, "days"];
  const span = `${Math.floor(size / length)} ${unit}`;
  return seconds < 0 ? `${span} ago` : `in ${span}`;
}

const clock = (date) => (date.toDateString() === new Date().toDateString() ? TODAY : OTHER_DAY).format(date);

export function showTime(time) {
  const date = new Date(time.dateTime);
  const text = time.dataset.style === "clock" ? clock(date) : relative(date);
  if (time.textContent !== text) time.textContent = text;
  time.title ||= IN_FULL.format(date);
}

/** The value of a date and time picker, which has no zone. */
function wallTime(date) {
  const day = `${String(date.getFullYear()).padStart(4, "0")}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
  return `${day}T${two(date.getHours())}:${two(date.getMinutes())}:${two(date.getSeconds())}`;
}

/** For each picker, the text that the server gave it and how it shows that. */
const given = new WeakMap();

export function makePicker(input) {
  const text = input.value;
  const date = new Date(text);
  input.type = "datetime-local";
  input.value = /T[\d:.]+$/.test(text) ? text : Number.isNaN(date.getTime()) ? "" : wallTime(date);
  given.set(input, { text, shown: input.value });
}

/** A picker's value as RFC 3339, with the offset that the person's zone has on that date. */
export function picked(input) {
  const { text, shown } = given.get(input);
  if (input.value && input.value === shown) return text;
  const date = new Date(input.value);
  // A time that the clocks skip has no offset, and the server says so.
  if (!input.value || !wallTime(date).startsWith(input.value.slice(0, 16))) return input.value;
  const east = -Math.round(date.getTimezoneOffset());
  return `${wallTime(date)}${east < 0 ? "-" : "+"}${two(Math.floor(Math.abs(east) / 60))}:${two(Math.abs(east) % 60)}`;
}
