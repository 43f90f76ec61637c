import js from "@eslint/js";
import globals from "globals";

const TEXT_ONLY = "Text from devices must never be parsed as HTML.";

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        { property: "innerHTML", message: TEXT_ONLY },
        { property: "outerHTML", message: TEXT_ONLY },
        { property: "insertAdjacentHTML", message: TEXT_ONLY },
      ],
    },
  },
  { files: ["server/web/**"], languageOptions: { globals: globals.browser } },
  {
    // These run in Node.js, and send functions to the browser.
    files: ["tests/web/**", "bench/web/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
