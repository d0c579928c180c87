// Patterns are relative to the repository's root, where the lint script runs ESLint.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  // The model knows no document.
  { files: ["attach/views/page/model/*.js"], languageOptions: { sourceType: "script", globals: globals["shared-node-browser"] } },
  { files: ["attach/views/page/ui/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  // The tests also hold functions that run in the browser.
  { files: ["tests/page/**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
