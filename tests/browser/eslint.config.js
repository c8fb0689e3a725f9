// Run from the repository's root: `npm run lint` does that.

import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error", "no-eval": "error" } },
  { files: ["crates/web/assets/**/*.js"], languageOptions: { globals: globals.browser } },
  // The functions that a test hands to a page run in the browser.
  { files: ["tests/browser/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
