// Runs a Node.js Lambda handler for Stepwell. The protocol is described in pipe.rs.
"use strict";

// The function keeps these names out of the global scope, which the handler shares.
((require) => {
  const fs = require("node:fs");
  const net = require("node:net");
  const path = require("node:path");
  const vm = require("node:vm");
  const { createRequire } = require("node:module");
  const { pathToFileURL } = require("node:url");

  const channel = new net.Socket({ fd: 0 });
  process.title = `node ${process.env.AWS_LAMBDA_FUNCTION_NAME}`;
  process.execArgv = [];

  // `node --eval` adds globals that Lambda lacks, which would hide a missing import.
  for (const name of [
    ...require("node:module").builtinModules,
    "require",
    "exports",
    "__dirname",
    "__filename",
  ]) {
    if (!["console", "crypto", "process"].includes(name)) delete globalThis[name];
  }

  const frame = (kind, body = "") => `${kind} ${Buffer.byteLength(body)}\n${body}`;

  /** An error that Lambda's runtime reports under a name of its own. */
  const fault = (name, message) => Object.assign(new Error(message), { name, stack: `${name}: ${message}` });

  function errorFrame(error) {
    console.error("ERROR", error);
    const trace = String(error?.stack ?? "")
      .split("\n")
      .filter((line) => line && !line.includes("[eval]"));
    const report =
      error instanceof Error
        ? { errorType: error.name, errorMessage: error.message, trace }
        : { errorType: typeof error, errorMessage: String(error), trace: [] };
    return frame("error", JSON.stringify(report));
  }

  function die(error) {
    channel.write(errorFrame(error), () => process.exit(129));
  }

  async function loadModule(file) {
    const code = process.env._STEPWELL_INLINE_CODE;
    if (code !== undefined) {
      delete process.env._STEPWELL_INLINE_CODE;
      const inline = { exports: {} };
      const body = vm.compileFunction(code, ["exports", "require", "module", "__filename", "__dirname"], {
        filename: file,
      });
      body(inline.exports, createRequire(file), inline, file, path.dirname(file));
      return inline.exports;
    }
    try {
      return require(file);
    } catch (error) {
      if (!["ERR_REQUIRE_ESM", "ERR_REQUIRE_ASYNC_MODULE"].includes(error?.code)) throw error;
      return import(pathToFileURL(file));
    }
  }

  async function loadHandler(name) {
    const [base, ...properties] = path.basename(name).split(".");
    if (properties.length === 0) {
      throw fault("Runtime.MalformedHandlerName", `Bad handler '${name}': write it as file.function`);
    }
    const stem = path.resolve(path.dirname(name), base);
    const file = [".js", ".mjs", ".cjs"].map((extension) => stem + extension).find(fs.existsSync) ?? stem;
    const exported = await loadModule(file).catch((error) => {
      if (error instanceof SyntaxError) throw fault("Runtime.UserCodeSyntaxError", String(error));
      if (String(error?.code).endsWith("MODULE_NOT_FOUND")) {
        throw fault("Runtime.ImportModuleError", String(error).split("\n")[0]);
      }
      throw error;
    });
    const handler = properties.reduce((parent, property) => parent?.[property], exported);
    if (typeof handler !== "function") {
      const problem = handler === undefined ? "is undefined or not exported" : "is not a function";
      throw fault("Runtime.HandlerNotFound", `${name} ${problem}`);
    }
    return handler;
  }

  /** Settles as Lambda does: with the handler's promise, a call on its context, or its callback. */
  function invoke(handler, { requestId, functionArn, deadline, clientContext, event }) {
    return new Promise((resolve, reject) => {
      const done = (error, result) =>
        error === null || error === undefined ? resolve(result) : reject(error);
      const context = {
        awsRequestId: requestId,
        invokedFunctionArn: functionArn,
        functionName: process.env.AWS_LAMBDA_FUNCTION_NAME,
        functionVersion: process.env.AWS_LAMBDA_FUNCTION_VERSION,
        memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
        logGroupName: process.env.AWS_LAMBDA_LOG_GROUP_NAME,
        logStreamName: process.env.AWS_LAMBDA_LOG_STREAM_NAME,
        clientContext: clientContext ?? undefined,
        identity: undefined,
        callbackWaitsForEmptyEventLoop: true,
        getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
        succeed: resolve,
        fail: (error) => reject(error ?? "handled"),
        done,
      };
      let calledBack = false;
      const callback = (error, result) => {
        if (calledBack) return;
        calledBack = true;
        if (!context.callbackWaitsForEmptyEventLoop || (error !== null && error !== undefined))
          done(error, result);
        else whenIdle = () => resolve(result);
      };
      whenIdle = () => resolve(null);
      const returned = handler(event, context, callback);
      if (typeof returned?.then === "function") returned.then(resolve, reject);
      else if (returned !== undefined && handler.length < 3) resolve(returned);
    });
  }

  /** Ends the invocation once the handler has left nothing to wait for. */
  let whenIdle = () => {};

  async function main() {
    process.on("uncaughtException", die);
    process.on("unhandledRejection", (reason) =>
      die(fault("Runtime.UnhandledPromiseRejection", String(reason))),
    );
    process.on("beforeExit", () => whenIdle());
    const handler = await loadHandler(process.env._HANDLER);
    channel.write(frame("ready"));
    // Not `readline`, which in newer versions of Node also ends a line at U+2028 and U+2029.
    const pieces = [];
    for await (const piece of channel.setEncoding("utf8")) {
      pieces.push(piece);
      if (!piece.endsWith("\n")) continue;
      // While the handler runs, only its own work keeps the event loop busy.
      channel.unref();
      const reply = await invoke(handler, JSON.parse(pieces.splice(0).join("")))
        .then((result) => frame("result", JSON.stringify(result) ?? "null"))
        .catch(errorFrame);
      channel.ref();
      channel.write(reply + frame("ready"));
    }
  }

  main().catch(die);
})(require);
