// Puts a synthesized CDK app where its functions find the project's packages.

const { cpSync, mkdirSync, mkdtempSync, readdirSync, writeFileSync } = require("node:fs");
const { join, resolve } = require("node:path");

/**
 * Copies a cloud assembly to a new folder under the current folder's `cdk.out`.
 *
 * In a test, CDK synthesizes into the system's temporary folder. From there a function would find neither the
 * project's `node_modules` nor what `stepwell deps` has installed.
 *
 * @param {string} assembly
 * @returns {string} The copy. Its parent folder holds nothing of the user's.
 */
function copyIntoProject(assembly) {
  const output = resolve("cdk.out");
  mkdirSync(output, { recursive: true });
  const scratch = mkdtempSync(join(output, ".stepwell-"));
  // On Lambda, the "type" of the project's package.json does not reach a function's files.
  writeFileSync(join(scratch, "package.json"), "{}");
  const copy = join(scratch, "app");
  // An app may itself synthesize into cdk.out, and Node refuses to copy a folder into itself.
  for (const name of readdirSync(assembly).filter((name) => !name.startsWith("."))) {
    cpSync(join(assembly, name), join(copy, name), { recursive: true, verbatimSymlinks: true });
  }
  return copy;
}

module.exports = { copyIntoProject };
