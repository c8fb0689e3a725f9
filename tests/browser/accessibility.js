// axe on every page, with every kind of part on it.

import assert from "node:assert/strict";
import { test } from "node:test";

import axe from "axe-core";

import { PHONE, answer, approval, ask, ended, fitsWidth, form, setUp, started, text } from "./harness.js";

const EVENTS = [
  ["session_configured", { title: "Order 7", labels: { team: "red" }, meta_tools: ["display"] }],
  ["turn_started", { text: "Refund it" }],
  text("Hm.", { channel: "reasoning" }),
  text("# Plan\n\n- [x] `look`\n\n| a |\n|---|\n| <https://example.com> |", { agent: "scout" }),
  started("a", { tool: "pay" }),
  ended("a", { ok: false, error: "No", usage: { cost_usd: "0.30000000000000004", input_tokens: 12000 } }),
  approval({ amount: 1 }, { expires_in_ms: 3_600_000, input_schema: { properties: { amount: { type: "number" } } } }),
  approval({ file_path: "a", old_string: "x\ny\n", new_string: "x\nz\n" }),
  approval({ before: { a: 1, b: 1 }, after: { a: 2, b: 1 } }, { render: { kind: "config-card" } }),
  approval({ command: "ls" }, { render: { kind: "command" } }),
  answer(10, "decline"),
  form({ name: { type: "string" }, ok: { type: "boolean" }, size: { enum: ["a", "b", "c", "d"] } }),
  ask("prompt", { question: "Which?", choices: ["a", "b"] }),
  started("d", { tool: "display", args: { title: "Total", fields: { sum: 3 } } }),
  started("b"),
  ["tool_progress", { call_id: "b", done: 1, total: 2, output: "half" }],
];
const INBOX = ["/", "/?open=s/7", "/inbox/review?item=s/7&item=s/8", "/inbox/history"];
const PATHS = [...INBOX, "/sessions", "/sessions?search=r", "/parts", "/sessions/s", "/sessions/s?view=timeline&at=12", "/stats", "/policy", "/tokens", "/audit"];

for (const [name, options] of [["a light desktop", {}], ["a dark phone", { ...PHONE, colorScheme: "dark" }]]) {
  test(`axe finds no serious fault on ${name}`, async (t) => {
    const { server, open } = await setUp(t, options);
    await server.append("s", ...EVENTS);
    await server.append("kid", ["session_configured", { parent: "s" }], approval({}));
    const [page, faults] = [await open("/"), []];
    for (const path of PATHS) {
      assert.ok((await page.goto(path)).ok(), path);
      await page.locator("details").evaluateAll((folds) => folds.forEach((fold) => (fold.open = true)));
      await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false, resultTypes: ["violations"] }));
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      faults.push(...serious.flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${path} ${id} ${target}: ${failureSummary}`)));
      assert.ok(await fitsWidth(page), path);
    }
    assert.equal(faults.join("\n"), "");
  });
}
