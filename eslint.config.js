import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

// Names come from users' files, so nothing in the page may parse markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "html"];

export default defineConfig(typescript.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "no-restricted-properties": [
      "error",
      ...markup.map((property) => ({ property })),
    ],
    "@typescript-eslint/restrict-template-expressions": [
      "error",
      { allowNumber: true },
    ],
    "@typescript-eslint/no-confusing-void-expression": [
      "error",
      { ignoreArrowShorthand: true },
    ],
    "@typescript-eslint/no-floating-promises": [
      "error",
      {
        allowForKnownSafeCalls: [
          { from: "package", package: "node:test", name: "test" },
        ],
      },
    ],
  },
});
