// A user's project outside the checkout, with the packed tarball installed and the examples copied in.

import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

export const source = fileURLToPath(new URL("../..", import.meta.url));

/** Installs the tarball, and these of the packages that the checkout pins. */
export function install(...extras) {
  const project = mkdtempSync(join(tmpdir(), "interlog-user-"));
  after(() => rmSync(project, { recursive: true, force: true }));
  const npm = (cwd, ...args) => execFileSync("npm", args, { cwd, encoding: "utf8" });
  const pinned = JSON.parse(readFileSync(join(source, "package.json"), "utf8")).devDependencies;
  const tarball = npm(source, "pack", "--silent", "--ignore-scripts", "--pack-destination", project).trim();
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  const packages = extras.map((name) => `${name}@${pinned[name]}`);
  npm(
    project,
    "install",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
    `./${tarball}`,
    ...packages,
  );
  cpSync(join(source, "examples"), project, { recursive: true });
  return project;
}
