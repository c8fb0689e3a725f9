// Every test in one process, so that Chromium starts once.

import { after } from "node:test";

import "./admin.js";
import "./answers.js";
import "./consent.js";
import "./live.js";
import "./notices.js";
import "./path.js";
import "./policy.js";
import "./sessions.js";
import "./safety.js";
import "./sign-in.js";
import { closeBrowser } from "./harness.js";

after(closeBrowser);
