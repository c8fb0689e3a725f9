// Every test in one process, so that Chromium starts once.

import { after } from "node:test";

import "./accessibility.js";
import "./admin.js";
import "./answers.js";
import "./consent.js";
import "./forms.js";
import "./inbox.js";
import "./live.js";
import "./long.js";
import "./notices.js";
import "./path.js";
import "./phone.js";
import "./policy.js";
import "./search.js";
import "./sessions.js";
import "./safety.js";
import "./sign-in.js";
import "./widgets.js";
import { closeBrowser } from "./harness.js";

after(closeBrowser);
