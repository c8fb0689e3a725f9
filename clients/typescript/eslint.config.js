import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const UNUSED = ["error", { ignoreRestSiblings: true }];

export default defineConfig(
  { ignores: ["dist", "src/gen"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { "no-unused-vars": UNUSED } },
  {
    files: ["**/*.ts"],
    extends: [ts.configs.strict, ts.configs.stylistic],
    rules: { "no-unused-vars": "off", "@typescript-eslint/no-unused-vars": UNUSED },
  },
  {
    files: ["src/**/*.ts"],
    extends: [ts.configs.strictTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
