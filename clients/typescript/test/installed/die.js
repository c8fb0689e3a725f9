// Loaded before an example, it kills the process at the step in DIE_AT, such as "before tool_claimed".

import { Ledger } from "interlog";

const sessions = Object.getPrototypeOf(new Ledger().session("any"));
const { record } = sessions;

function reach(step) {
  if (step === process.env.DIE_AT) process.kill(process.pid, "SIGKILL");
}

sessions.record = async function (event, options) {
  reach(`before ${event.type}`);
  const result = await record.call(this, event, options);
  reach(`after ${event.type}`);
  return result;
};
