// Signing in on two servers that share one PostgreSQL. It is a suite of its own, since it needs that program.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, test } from "node:test";

import { approveTogether, reverseProxy, setUpCompany } from "./company.js";
import { Server, button, closeBrowser, eventually, listen, shows } from "./harness.js";

/** PostgreSQL refuses to run as root. */
const NOBODY = 65_534;
/** Debian keeps the server's programs off the `PATH`. */
const DEBIAN = "/usr/lib/postgresql";
const PASSWORD = "correct-horse-battery";

after(closeBrowser);

function programs() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
  const initdb = [...process.env.PATH.split(delimiter), ...versions].map((folder) => join(folder, "initdb")).find(existsSync);
  assert.ok(initdb, "PostgreSQL is missing; sudo apt-get install postgresql");
  return dirname(realpathSync(initdb));
}

/** A database on a free loopback port, which ends with the test. Returns its URL. */
async function database(t) {
  const [bin, folder] = [programs(), mkdtempSync(join(tmpdir(), "interlog-postgres-"))];
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  writeFileSync(join(folder, "password"), PASSWORD);
  const options = { cwd: folder, env: { ...process.env, HOME: folder }, stdio: "pipe", ...user };
  execFileSync(join(bin, "initdb"), ["--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--username=interlog", "--pwfile=password", "data"], options);
  const { port, stop } = await listen(t);
  stop();
  const postgres = spawn(join(bin, "postgres"), ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""], options);
  t.after(async () => {
    if (postgres.kill("SIGQUIT")) await once(postgres, "exit");
    rmSync(folder, { recursive: true });
  });
  let log = "";
  postgres.stderr.on("data", (text) => (log += text));
  await eventually(() => assert.match(log, /ready to accept connections/));
  return `postgres://interlog:${PASSWORD}@127.0.0.1:${port}/postgres`;
}

test("two people begin to sign in on one server, finish on another, and approve together", async (t) => {
  const proxy = await reverseProxy(t, "/interlog");
  const company = await setUpCompany(t, { proxy, store: await database(t) });
  const servers = [company.server, await new Server(company.serve).start()];
  t.after(() => servers[1].remove());

  // The servers take turns, at each kind of request. So each begins some sign-ins, and the other finishes those.
  const turns = { begin: 0, finish: 1, other: 0 };
  proxy.choose = (address) => servers[turns[address.includes("/sign-in/provider") ? "begin" : address.includes("/sign-in/callback") ? "finish" : "other"]++ % 2];
  const { ana } = await approveTogether(company);
  assert.deepEqual([turns.begin, turns.finish], [3, 4]);

  const root = await company.visit("root", "/audit");
  const signIns = await root.getByRole("listitem").filter({ hasText: "signed in" }).locator("p:first-child").allInnerTexts();
  assert.deepEqual(signIns.map((line) => line.split("@")[0]), ["root", "cy", "ben", "ana"]);

  // The server that signed Ana in is gone, and the other still knows her.
  proxy.choose = () => servers[0];
  await servers[1].stop();
  await ana.reload();
  await shows(ana.locator("#sign-out"), /ana@example\.com/);

  await servers[1].start();
  await root.goto(`${proxy.url}/tokens`);
  await root.getByText("Make a token").click();
  await root.getByLabel("Name").fill("new");
  await button(root, "Make the token").click();
  assert.equal((await servers[1].api("/pending", await root.locator("#secret").innerText())).status, 200);
});
