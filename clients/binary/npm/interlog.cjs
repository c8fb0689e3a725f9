#!/usr/bin/env node
// Runs the binary of this platform's package, and ends as it does.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const name = `interlog-cli-${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function binary() {
  try {
    return require.resolve(`${name}/interlog`);
  } catch {
    fail(
      `the package ${name} is not installed. There is one for Linux with glibc and for macOS, on x64 and arm64. ` +
        "It is an optional dependency, so install without --omit=optional.",
    );
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run the binary of ${name}: ${error.message}`));

// A terminal sends Ctrl-C to the binary too, which takes the two for one.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));

child.on("exit", (code, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  // Node ignores some signals, such as SIGPIPE.
  process.exit(code ?? 128 + constants.signals[signal]);
});
