// A tool call: from a script, or from the command line.

import { readFileSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { decode, encode, REVISION, Unanswered } from "./_common.mjs";

/** @import { Origin, RpcError, Send, Tool, Watch } from "./_common.mjs" */
/** @import { CallOptions, ToolResult } from "./_runtime.mjs" */

const RETRY_MS = 250;
const MESSAGE_CHARS = 2000;
/** The errors with which a request is turned away: it is malformed, or names something unknown. */
const REFUSALS = [-32700, -32601, -32602, -32020, -32022];
const KIND = Symbol.for("weir.error");

class WeirError extends Error {
  /**
   * @param {string} name
   * @param {{ server: string, tool: string }} call
   * @param {string} message
   */
  constructor(name, { server, tool }, message) {
    // An uncaught error goes to a terminal, and this is the server's text.
    super(printable(`${server}:${tool}: ${message.slice(0, MESSAGE_CHARS)}`));
    Object.defineProperty(this, KIND, { value: name });
    this.name = name;
    this.server = server;
    this.tool = tool;
  }
}

export class ToolError extends WeirError {
  /**
   * @param {{ server: string, tool: string }} call
   * @param {ToolResult} result
   */
  constructor(call, result) {
    const texts = Array.isArray(result.content) ? result.content.flatMap((block) => block?.text ?? []) : [];
    super("ToolError", call, texts.join("\n") || "The tool reported an error.");
    this.result = result;
  }

  /** Each server's folder has its own copy of these classes, and any of them must match. */
  static [Symbol.hasInstance](/** @type {any} */ value) {
    return value?.[KIND] === "ToolError";
  }
}

export class CallError extends WeirError {
  /**
   * @param {{ server: string, tool: string }} call
   * @param {Partial<RpcError> & { message: string, outcome?: string }} cause
   */
  constructor(call, { message, code, data, outcome }) {
    super("CallError", call, String(message));
    this.code = code;
    this.data = data;
    const isRefusal = data?.outcome === "not_run" || (!data?.outcome && REFUSALS.includes(code ?? 0));
    this.outcome = outcome ?? (isRefusal ? "not_run" : "unknown");
  }

  static [Symbol.hasInstance](/** @type {any} */ value) {
    return value?.[KIND] === "CallError";
  }
}

/** @param {string} text */
function printable(text) {
  const escaped = (/** @type {string} */ c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escaped);
}

/**
 * The function behind all of one server's modules.
 * @param {Origin} origin
 */
export function caller(origin) {
  /** @type {Promise<Send> | undefined} */
  let connection;
  let lastId = 0;

  const connect = async () =>
    process.env.WEIR_URL || process.env.WEIR_TOKEN
      ? (await import("./_http.mjs")).overHttp(origin)
      : (await import("./_stdio.mjs")).overStdio(origin);

  /**
   * @param {Tool} tool
   * @param {unknown} params
   * @param {Watch} watch
   * @returns {Promise<ToolResult>}
   */
  async function rounds(tool, params, watch) {
    const call = { server: origin.server, tool: tool.name };
    connection ??= connect();
    const send = await connection;
    for (let requestState; ; await sleep(RETRY_MS)) {
      watch.signal.throwIfAborted();
      const id = ++lastId;
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientInfo": { name: "weir codegen", version: "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
        // Progress also renews the gateway's time-out, so it is always asked for.
        progressToken: id,
      };
      const body = { name: tool.name, arguments: params, requestState, _meta };
      const answer = send({ jsonrpc: "2.0", id, method: "tools/call", params: body }, tool, watch);
      const { result, error } = await answer.catch((failure) => {
        watch.signal.throwIfAborted();
        throw failure instanceof Unanswered ? new CallError(call, failure) : failure;
      });
      if (error) throw new CallError(call, error);
      const { resultType, ...whole } = result;
      if (whole.isError) throw new ToolError(call, whole);
      if (resultType !== "input_required") return { content: [], ...whole };
      // No capability was declared, so there is no question: the server only asks to be called again.
      requestState = whole.requestState;
    }
  }

  /**
   * @param {Tool} tool
   * @param {unknown} [params]
   * @param {CallOptions} [options]
   */
  return async (tool, params = {}, { signal, onProgress } = {}) => {
    signal?.throwIfAborted();
    // As they are now, and as they will be sent: the caller may change them while a connection opens.
    const sent = decode(encode(params));
    if (!isObject(sent)) throw new TypeError(`The parameters of ${tool.name} must be an object.`);
    const own = new AbortController();
    const abort = () => own.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    /** @type {Watch["onProgress"]} */
    const report = ({ progress, total, message }) => {
      try {
        onProgress?.({ progress, total, message });
      } catch (error) {
        own.abort(error);
      }
    };
    try {
      return await rounds(tool, sent, { signal: own.signal, onProgress: report });
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  };
}

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** The file that Node was started with, if any. */
const entry = (() => {
  // After `node -e CODE`, the first argument is only an argument.
  if (process.execArgv.some((option) => /^(-e|-p|-pe|--eval|--print)(=|$)/.test(option))) return undefined;
  try {
    return realpathSync(process.argv[1] ?? "");
  } catch {
    return undefined;
  }
})();

/**
 * Makes a module a command, if it is the one that Node was started with.
 * @param {string} url
 * @param {(params: unknown) => Promise<ToolResult>} run
 */
export function main(url, run) {
  if (!url.startsWith("file:") || fileURLToPath(url) !== entry) return;
  // A reader that has gone, as `head` does, has what it wanted.
  process.stdout.on("error", () => {});
  command(entry, run).then((code) => {
    process.exitCode = code;
  });
}

/**
 * @param {string} file
 * @param {(params: unknown) => Promise<ToolResult>} run
 * @returns {Promise<number>} The exit code.
 */
async function command(file, run) {
  const [given = "{}", ...extra] = process.argv.slice(2);
  const usage = `Usage: node ${basename(file)} '{"key": "value"}', or - to read the JSON from standard input`;
  const print = (/** @type {ToolResult} */ result) => console.log(printable(encode(result, 2)));
  if (given === "--help" || given === "-h") {
    console.log(`${usage}\n\n${readFileSync(file.replace(/mjs$/, "d.mts"), "utf8")}`);
    return 0;
  }
  let params;
  try {
    params = decode((given === "-" ? await readAll(process.stdin) : given).replace(/^\ufeff/, ""));
    if (!isObject(params) || extra.length > 0) throw new Error("something else was given");
  } catch (error) {
    console.error(
      printable(`error: the parameters must be one JSON object: ${/** @type {Error} */ (error).message}\n${usage}`),
    );
    return 2;
  }
  try {
    print(await run(params));
    return 0;
  } catch (error) {
    if (error instanceof ToolError) print(error.result);
    console.error(`error: ${/** @type {Error} */ (error).message}`);
    return 1;
  }
}
