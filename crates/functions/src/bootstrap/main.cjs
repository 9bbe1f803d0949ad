// Runs a Node.js Lambda handler for Stepwell. The protocol is described in pipe.rs.

// The function keeps these names out of the global scope, which the handler shares.
((require) => {
  const fs = require("node:fs");
  const net = require("node:net");
  const path = require("node:path");
  const util = require("node:util");
  const vm = require("node:vm");
  const { createRequire } = require("node:module");
  const { pathToFileURL } = require("node:url");

  const pipeName = process.env._STEPWELL_CHANNEL;
  const channel = pipeName ? net.connect(pipeName) : new net.Socket({ fd: 0 });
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
  function fault(name, message) {
    const error = Object.assign(new Error(message), { name });
    error.stack = String(error);
    return error;
  }

  /** Lambda names an error by its `name` if it is an Error of any realm, or has all three of an Error's members. */
  function isError(thrown) {
    const hasText = (member) => typeof thrown[member] === "string" && thrown[member] !== "";
    return util.types.isNativeError(thrown) || ["name", "message", "stack"].every(hasText);
  }

  /** What Lambda reports for anything that was thrown. */
  function describe(thrown) {
    if (!isError(thrown)) return { errorType: typeof thrown, errorMessage: thrown.toString(), trace: [] };
    const escapeDelete = (text) => text?.replaceAll("\x7F", "%7F");
    const isOwnCall = (line) => /^ +at .*\[eval\]/.test(line);
    const lines = escapeDelete(thrown.stack).split("\n");
    return {
      errorType: escapeDelete(thrown.name),
      errorMessage: escapeDelete(thrown.message),
      trace: lines.filter((line) => !isOwnCall(line)),
    };
  }

  function errorFrame(thrown) {
    try {
      console.error("ERROR", thrown);
      return frame("error", JSON.stringify(describe(thrown)));
    } catch {
      const errorMessage =
        "callback called with Error argument, but there was a problem while retrieving one or more of its " +
        "message, name, and stack";
      return frame("error", JSON.stringify({ errorType: "handled", errorMessage }));
    }
  }

  function resultFrame(result) {
    try {
      return frame("result", JSON.stringify(result) ?? "null");
    } catch (cause) {
      return errorFrame(new Error("Unable to stringify response body", { cause }));
    }
  }

  function die(error) {
    channel.write(errorFrame(error), () => process.exit(129));
  }

  /** The nearest package.json at or above a folder, if it makes the .js files below it ES modules. */
  function manifestOfModules(folder) {
    const manifest = path.join(folder, "package.json");
    if (fs.existsSync(manifest)) {
      return /"type"\s*:\s*"module"/.test(fs.readFileSync(manifest, "utf8")) ? manifest : undefined;
    }
    return folder === path.dirname(folder) ? undefined : manifestOfModules(path.dirname(folder));
  }

  const root = fs.realpathSync(process.env.LAMBDA_TASK_ROOT ?? ".");
  const isDeployed = (file) => file.startsWith(root + path.sep);
  const COMMONJS_NAMES = ["exports", "require", "module", "__filename", "__dirname"];

  /** Whether a file is CommonJS, and only a package.json that Lambda would not have says otherwise. */
  function isMistakenForModule(file) {
    const manifest = manifestOfModules(path.dirname(file));
    if (!manifest || isDeployed(manifest) || !isDeployed(file)) return false;
    try {
      vm.compileFunction(fs.readFileSync(file, "utf8"), COMMONJS_NAMES);
      return true;
    } catch {
      return false;
    }
  }

  if (manifestOfModules(path.dirname(root))) {
    const load = require.extensions[".js"];
    require.extensions[".js"] = (module, file) => {
      if (!file.endsWith(".js") || !isMistakenForModule(file)) return load(module, file);
      return module._compile(fs.readFileSync(file, "utf8"), file, "commonjs");
    };
  }

  function isModule(file) {
    if (!file.endsWith(".js")) return file.endsWith(".mjs");
    return manifestOfModules(path.dirname(file)) !== undefined && !isMistakenForModule(file);
  }

  /** The handler's file. As on Lambda, a name that is no file of the function may be a package, such as a layer's. */
  function findModule(folder, base) {
    const stem = path.resolve(folder, base);
    if (process.env._STEPWELL_INLINE_CODE !== undefined) return stem;
    const file = [".js", ".mjs", ".cjs"].map((extension) => stem + extension).find(fs.existsSync);
    if (file) return file;
    for (const request of [stem, path.join(folder, base)]) {
      try {
        return require.resolve(request);
      } catch {}
    }
    return require.resolve(base);
  }

  async function loadModule(file) {
    const code = process.env._STEPWELL_INLINE_CODE;
    if (code !== undefined) {
      delete process.env._STEPWELL_INLINE_CODE;
      const inline = { exports: {} };
      const body = vm.compileFunction(code, COMMONJS_NAMES, { filename: file });
      body(inline.exports, createRequire(file), inline, file, path.dirname(file));
      return inline.exports;
    }
    if (isModule(file)) return import(pathToFileURL(file));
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
    const bundle = process.env._STEPWELL_BUNDLE;
    if (bundle) process.setSourceMapsEnabled(true);
    const load = async () => loadModule(bundle ?? findModule(path.dirname(name), base));
    const exported = await load().catch((error) => {
      if (error instanceof SyntaxError) throw fault("Runtime.UserCodeSyntaxError", String(error));
      // An ES module's missing import has another code, and Lambda leaves that error as it is.
      if (error?.code === "MODULE_NOT_FOUND") {
        throw fault("Runtime.ImportModuleError", String(error).replace(/\n- .*\[eval\]$/, ""));
      }
      throw error;
    });
    const handler = properties.reduce((parent, property) => parent?.[property], exported);
    if (typeof handler !== "function") {
      const problem = handler ? "is not a function" : "is undefined or not exported";
      throw fault("Runtime.HandlerNotFound", `${name} ${problem}`);
    }
    return handler;
  }

  /** Before Node 24, Lambda ignores what a handler returns unless it is a promise. */
  const runtimeVersion = /^AWS_Lambda_nodejs(\d+)/.exec(process.env.AWS_EXECUTION_ENV)?.[1];
  const takesPlainResults = runtimeVersion === undefined || Number(runtimeVersion) >= 24;

  /** The reply to an invocation. The first of the handler's promise, callback and calls on its context decides it. */
  function invoke(handler, { requestId, functionArn, deadline, clientContext, event }) {
    return new Promise((reply) => {
      let isDecided = false;
      const decide = (error, result, waitsForIdle) => {
        if (isDecided) return;
        isDecided = true;
        whenIdle = () => {};
        if (error !== null && error !== undefined) reply(errorFrame(error));
        else if (waitsForIdle) whenIdle = () => reply(resultFrame(result));
        else reply(resultFrame(result));
      };
      const done = (error, result) => decide(error, result, false);
      const succeed = (result) => done(null, result);
      const fail = (error) => done(error ?? "handled");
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
        succeed,
        fail,
        done,
      };
      const callback = (error, result) => decide(error, result, context.callbackWaitsForEmptyEventLoop);
      whenIdle = () => succeed(null);
      try {
        const returned = handler(event, context, callback);
        if (typeof returned?.then === "function") returned.then(succeed, fail);
        else if (takesPlainResults && returned !== undefined && handler.length < 3) succeed(returned);
      } catch (error) {
        callback(error);
      }
    });
  }

  /** Ends the invocation once the handler has left nothing to wait for. */
  let whenIdle = () => {};

  async function main() {
    process.on("uncaughtException", die);
    process.on("unhandledRejection", (reason) => die(fault("Runtime.UnhandledPromiseRejection", reason)));
    process.on("beforeExit", () => whenIdle());
    const debugPort = Number(process.env._STEPWELL_DEBUG_PORT);
    if (debugPort) require("node:inspector").open(debugPort, "127.0.0.1", true);
    const handler = await loadHandler(process.env._HANDLER);
    channel.write(frame("ready"));
    // Not `readline`, which in newer versions of Node also ends a line at U+2028 and U+2029.
    const pieces = [];
    for await (const piece of channel.setEncoding("utf8")) {
      pieces.push(piece);
      if (!piece.endsWith("\n")) continue;
      // While the handler runs, only its own work keeps the event loop busy.
      channel.unref();
      const reply = await invoke(handler, JSON.parse(pieces.splice(0).join("")));
      channel.ref();
      channel.write(reply + frame("ready"));
    }
  }

  main().catch(die);
})(require);
