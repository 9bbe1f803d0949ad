// Runs `stepwell dev` until standard input closes, and then removes a scratch folder.
// Usage: node tether.js SCRATCH_FOLDER_OR_EMPTY PROGRAM ARGUMENT...
//
// Jest and Vitest can end a test's process without running its exit handlers. Its pipes close however it ends.

const { spawn } = require("node:child_process");
const { rmSync } = require("node:fs");

const [scratch, program, ...rest] = process.argv.slice(2);
const dev = spawn(program, rest, { stdio: ["ignore", "inherit", "inherit"] });

// It keeps nothing that a graceful stop would save.
const kill = () => dev.kill("SIGKILL");
process.stdin.on("close", kill).resume();
process.on("SIGINT", kill);
process.on("SIGTERM", kill);

dev.on("error", (error) => console.error(error.message));
dev.on("close", () => {
  if (scratch) rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  process.exit();
});
