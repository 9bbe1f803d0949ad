// Runs `stepwell dev` for a test suite.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { dirname } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { copyIntoProject } = require("./assembly.js");
const { binaryPath } = require("./binary.js");

const POLL_MILLISECONDS = 5;
/** How much of the end of its log is kept, to say why it did not start. */
const KEPT_LOG = 16384;

/**
 * @typedef {object} DevOptions
 * @property {string | { synth(): { directory: string } }} [project] A project's file or folder, or a CDK `App`.
 * @property {string[]} [options] More options of `stepwell dev`, such as `["--mocks", "mocks.json"]`.
 * @property {boolean} [showLog] Passes on what Stepwell and the functions print.
 */

/**
 * @typedef {object} Outcome
 * @property {string} executionArn
 * @property {"SUCCEEDED" | "FAILED" | "TIMED_OUT" | "ABORTED"} status
 * @property {any} [output] Parsed from JSON.
 * @property {string} [error]
 * @property {string} [cause]
 */

/**
 * @typedef {object} MachineCoverage
 * @property {string} name
 * @property {string} file
 * @property {number} covered
 * @property {number} total
 * @property {number} percent
 * @property {{ line: number, what: string }[]} misses
 */

/** A running `stepwell dev`. */
class Dev {
  /** @type {import("node:child_process").ChildProcess} */
  #process;

  /**
   * @param {import("node:child_process").ChildProcess} process
   * @param {string} url
   * @param {string} region
   */
  constructor(process, url, region) {
    this.#process = process;
    /** The address of every service, and of the console. */
    this.url = url;
    /** The settings of any client of the AWS SDK, as in `new DynamoDB(dev.clientConfig)`. */
    this.clientConfig = {
      endpoint: url,
      region,
      credentials: { accessKeyId: "test", secretAccessKey: "test" },
      disableHostPrefix: true,
      forcePathStyle: true,
    };
  }

  /**
   * Forgets every execution, and leaves the local services with only what the project declares.
   * @returns {Promise<void>}
   */
  async reset() {
    await this.#request("POST", "/stepwell/reset");
  }

  /**
   * Moves the clock forward, through every timer on the way.
   * @param {number | string} duration Seconds, or text such as "1h 30m".
   * @returns {Promise<Date>} The new time.
   */
  async advance(duration) {
    const { now } = await this.#request("POST", "/stepwell/clock", { advance: duration });
    return new Date(now);
  }

  /**
   * What the executions so far have covered.
   * @returns {Promise<MachineCoverage[]>}
   */
  async coverage() {
    const { machines } = await this.#request("GET", "/stepwell/coverage");
    return machines;
  }

  /**
   * Starts an execution.
   * @param {string} machine Its name, as `stepwell dev` lists it. `#CASE` after it picks a case of the mocks.
   * @param {unknown} [input]
   * @returns {Promise<string>} The execution's ARN.
   */
  async start(machine, input = {}) {
    const { stateMachineArn } = await this.#find(machine);
    const { executionArn } = await this.#call("StartExecution", { stateMachineArn, input: JSON.stringify(input) });
    return executionArn;
  }

  /**
   * Waits for an execution of a Standard workflow to end.
   * @param {string} executionArn
   * @returns {Promise<Outcome>}
   */
  async outcome(executionArn) {
    for (;;) {
      const execution = await this.#call("DescribeExecution", { executionArn });
      if (execution.status !== "RUNNING") return outcomeOf(execution);
      await sleep(POLL_MILLISECONDS);
    }
  }

  /**
   * Starts an execution, Standard or Express, and waits for it to end.
   * @param {string} machine As for `start`.
   * @param {unknown} [input]
   * @returns {Promise<Outcome>}
   */
  async run(machine, input = {}) {
    const { stateMachineArn, type } = await this.#find(machine);
    if (type === "STANDARD") return this.outcome(await this.start(machine, input));
    return outcomeOf(await this.#call("StartSyncExecution", { stateMachineArn, input: JSON.stringify(input) }));
  }

  /**
   * Ends it, with its functions.
   * @returns {Promise<void>}
   */
  async stop() {
    if (this.#process.exitCode !== null || this.#process.signalCode !== null) return;
    this.#process.stdin?.end();
    await once(this.#process, "exit");
  }

  /**
   * @param {string} machine
   * @returns {Promise<{ stateMachineArn: string, type: string }>}
   */
  async #find(machine) {
    const [wanted, testCase] = machine.split("#");
    /** @type {{ stateMachines: { name: string, stateMachineArn: string, type: string }[] }} */
    const { stateMachines } = await this.#call("ListStateMachines", { maxResults: 1000 });
    // The CDK puts eight hexadecimal digits after a construct's id.
    const found =
      stateMachines.find(({ name }) => name === wanted) ??
      stateMachines.find(({ name }) => name.replace(/[0-9A-F]{8}$/, "") === wanted);
    if (!found) {
      const names = stateMachines.map(({ name }) => name).join(", ");
      throw new Error(`The project has no state machine ${wanted}. It has: ${names}`);
    }
    return { type: found.type, stateMachineArn: found.stateMachineArn + (testCase ? `#${testCase}` : "") };
  }

  /**
   * @param {string} action
   * @param {object} request
   * @returns {Promise<any>}
   */
  #call(action, request) {
    const headers = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `AWSStepFunctions.${action}` };
    return this.#request("POST", "/", request, headers);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {object} [body]
   * @param {Record<string, string>} [headers]
   * @returns {Promise<any>}
   */
  async #request(method, path, body, headers = { "content-type": "application/json" }) {
    const response = await fetch(this.url + path, { method, headers, body: body && JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Stepwell answered ${response.status}: ${text}`);
    // Under Jest, `response.json()` makes its objects outside the test's sandbox, and `toStrictEqual` rejects those.
    return JSON.parse(text);
  }
}

/**
 * @param {Omit<Outcome, "output"> & { output?: string }} execution
 * @returns {Outcome}
 */
function outcomeOf({ executionArn, status, output, error, cause }) {
  return { executionArn, status, output: output && JSON.parse(output), error, cause };
}

/**
 * Starts `stepwell dev` on a free port, and waits until it is ready.
 * @param {DevOptions} [settings]
 * @returns {Promise<Dev>}
 */
async function startDev({ project = ".", options = [], showLog = false } = {}) {
  const binary = binaryPath();
  const path = typeof project === "string" ? project : copyIntoProject(project.synth().directory);
  const scratch = typeof project === "string" ? "" : dirname(path);
  const command = [binary, "dev", "--listen", "127.0.0.1:0", ...options, "--", path];
  const dev = spawn(process.execPath, [require.resolve("./tether.js"), scratch, ...command]);

  let log = "";
  dev.stderr.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-KEPT_LOG);
    if (showLog) process.stderr.write(text);
  });
  return new Promise((resolve, reject) => {
    let printed = "";
    dev.stdout.setEncoding("utf8").on("data", (text) => {
      printed += text;
      const settings = /AWS_ENDPOINT_URL=(\S+) AWS_REGION=(\S+) /.exec(printed);
      if (settings) resolve(new Dev(dev, settings[1], settings[2]));
    });
    dev.once("error", reject);
    dev.once("close", () => reject(new Error(`stepwell dev did not start:\n${log}`)));
  });
}

// One by one, so that TypeScript declares `Dev` as a type too.
exports.Dev = Dev;
exports.binaryPath = binaryPath;
exports.startDev = startDev;
