// The official conformance suite. It imports `fs.globSync`, which Node 20 lacks and no scenario uses.

import { register } from "node:module";

const module = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = module(`export * from "node:fs"; export const globSync = undefined;`);
register(
  module(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL.includes("/conformance/dist/") ? ${JSON.stringify(fs)} : name);`),
);
await import("@modelcontextprotocol/conformance/dist/index.js");
