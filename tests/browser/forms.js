// A form sends what the person gave, and loses nothing that they typed.

import assert from "node:assert/strict";
import { test } from "node:test";

import { approval, ask, button, chip, form, setUp, shows } from "./harness.js";

const faultOf = (page, label) => page.locator(".field", { has: page.getByLabel(label) }).locator(".fault");

async function accepted(server, page) {
  await button(page, "Accept").click();
  await shows(chip(page), /Answered/);
  return (await server.part("s", 1)).output.content;
}

test("what is left alone is sent as it was given, and what is cleared is left out", async (t) => {
  const { server, open } = await setUp(t, { timezoneId: "Europe/Berlin" });
  const untouched = { when: "2027-10-31T01:30:00.250Z", lines: ["a\nb", " ", "c"], picks: ["b", "a"], text: " one\r\ntwo\r" };
  await server.append("s", form({
    when: { type: "string", format: "date-time", default: untouched.when },
    lines: { type: "array", items: { type: "string" }, default: untouched.lines },
    picks: { type: "array", items: { enum: ["a", "b"] }, default: untouched.picks },
    text: { type: "string", default: untouched.text },
    mail: { type: "string", format: "email" },
    count: { type: "integer", default: 3 },
    day: { type: "string", format: "date", default: "2027-01-31" },
  }));
  const page = await open("/");
  await page.getByLabel(/^mail/).fill("info@büro.example");
  for (const label of [/^count/, /^day/]) await page.getByLabel(label).clear();
  assert.deepEqual(await accepted(server, page), { ...untouched, mail: "info@büro.example" });
});

test("a skipped hour, a doubtful number and a pattern are faulted in words", async (t) => {
  const { server, open } = await setUp(t, { timezoneId: "Europe/Berlin", locale: "de-DE" });
  await server.append("s", form({
    when: { type: "string", format: "date-time" },
    price: { type: "number" },
    code: { type: "string", pattern: "^[A-Z]{3}-\\d{4}$" },
    slug: { type: "string", pattern: "^(ab|cd)+$" },
  }));
  const page = await open("/");
  const fill = async (values) => {
    for (const [label, value] of Object.entries(values)) await page.getByLabel(label).fill(value);
  };
  await fill({ when: "2027-03-28T02:30", price: "1.250", code: "abc", slug: "x" });
  await button(page, "Accept").click();
  await shows(faultOf(page, "when"), /does not exist in your time zone/);
  await shows(faultOf(page, "price"), /no separator for thousands/);
  assert.equal(await page.getByLabel("when").inputValue(), "2027-03-28T02:30");
  await fill({ when: "2027-03-28T03:30", price: "12,50" });
  await button(page, "Accept").click();
  await shows(faultOf(page, "code"), /must be 3 capital letters, then “-”, then 4 digits\./);
  await shows(faultOf(page, "slug"), /^slug is not written in the form that is asked for\.\s+The exact rule$/);
  await fill({ code: "ABC-1234", slug: "ab" });
  assert.deepEqual(await accepted(server, page), { when: "2027-03-28T03:30:00+02:00", price: 12.5, code: "ABC-1234", slug: "ab" });
});

test("a blank Other is a fault, and an option shows its preview", async (t) => {
  const { server, open } = await setUp(t);
  const options = [{ label: "Tabs", preview: "if x:\n\treturn <b>" }, { label: "Spaces" }];
  await server.append("s", ask("questions", { questions: [{ header: "Style", question: "Which?", multiSelect: true, options }] }));
  const page = await open("/");
  assert.equal(await page.locator(".preview").innerText(), "if x:\n\treturn <b>");
  for (const name of ["Spaces", "Other"]) await page.getByRole("checkbox", { name, exact: true }).check();
  await button(page, "Accept").click();
  await shows(page.locator("fieldset .fault"), /write your own answer/);
  assert.equal((await server.part("s", 1)).state, "pending");
});

test("what is typed while a reply is on its way stays, and is shown when the question ends", async (t) => {
  const { server, open } = await setUp(t);
  await server.append("s", form({ years: { type: "integer" }, story: { type: "string", format: "textarea" } }));
  const page = await open("/");
  await page.getByLabel("years").fill("many");
  const typeMeanwhile = (route) => page.getByLabel("story").fill("Typed meanwhile").then(() => route.continue());
  await page.route(/\/parts\//, typeMeanwhile, { times: 1 });
  await button(page, "Accept").click();
  await shows(faultOf(page, "years"), /whole number/);
  assert.equal(await page.getByLabel("story").inputValue(), "Typed meanwhile");
  await server.append("s", ["turn_started", { supersede: true }]);
  await shows(page.locator("#items"), /was not sent[^]*many[^]*Typed meanwhile[^]*Superseded/);
});

test("arguments are edited in fields from the schema, and the rest as JSON", async (t) => {
  const { server, open } = await setUp(t);
  const properties = { amount: { type: "number", title: "Amount", maximum: 100 }, currency: { enum: ["EUR", "USD"] }, to: { type: "object" }, rush: { type: "boolean" } };
  await server.append("s", approval({ id: 9007199254740993n, amount: 90, currency: "EUR", to: { name: "ana" } }, { input_schema: { type: "object", properties } }));
  const page = await open("/");
  await page.keyboard.press("e");
  await page.getByLabel("Amount").fill("500");
  await button(page, "Review changes").click();
  await shows(faultOf(page, "Amount"), /100/);
  assert.equal(await page.locator(".review").count(), 0);
  await page.getByLabel("Amount").fill("40.10");
  await page.getByRole("radio", { name: "USD" }).check();
  await page.getByText("Edit as JSON").click();
  const source = page.getByLabel("Arguments as JSON");
  await source.fill((await source.inputValue()).replace("ana", "bo"));
  await button(page, "Review changes").click();
  await button(page, "Approve with changes").click();
  await shows(chip(page), /Approved with changes/);
  const approved = '"approved_args":{"id":9007199254740993,"amount":40.10,"currency":"USD","to":{"name":"bo"}}';
  assert.ok((await server.partText("s", 1)).includes(approved));
});
