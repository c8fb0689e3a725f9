// An agent whose every line a test writes, through a socket. It has a child of its own, as real ones do.
import { spawn } from "node:child_process";
import { connect } from "node:net";

const helper = spawn("sleep", ["600"], { stdio: "inherit" });
const strings = connect(process.env.STRINGS);
strings.write(`${JSON.stringify({ pids: [process.pid, helper.pid], env: process.env })}\n`);
process.stdin.pipe(strings, { end: false });
strings.pipe(process.stdout);
// A tab asks to be told once all before it is in the bridge's pipe.
const confirm = () => strings.write('{"flushed":true}\n');
strings.on("data", (bytes) => bytes.includes("\t") && process.stdout.write("", confirm));
strings.on("end", () => process.stdout.write("", () => process.exit(3)));
