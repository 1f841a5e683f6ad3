// Calls through `weir stdio`. It passes them to the running gateway, or starts the server itself if there is none.

import { spawn } from "node:child_process";
import { encode, parse, readLines, Unanswered, weir } from "./_common.mjs";

/** @import { Socket } from "node:net" */
/** @import { Message, Origin, Request, Send, Watch } from "./_common.mjs" */

const LOG_CHARS = 2000;
const CHANNELS = Symbol.for("weir.channels");

/**
 * The open channels of every folder of modules, so that a script with many adds only one listener to the process.
 * @returns {Set<Channel>}
 */
function channels() {
  const shared = /** @type {{ [CHANNELS]?: Set<Channel> }} */ (globalThis);
  if (!shared[CHANNELS]) {
    shared[CHANNELS] = new Set();
    process.on("beforeExit", () => {
      for (const channel of channels()) channel.close();
    });
  }
  return shared[CHANNELS];
}

/** One `weir stdio` for all of a script's calls to a server. Only a call in flight keeps the script alive. */
class Channel {
  /** @type {Map<unknown, { settle: (answer: Message | Error) => void, watch: Watch }>} */
  #waiting = new Map();
  #child;
  #log = "";

  /** @param {Origin} origin */
  constructor(origin) {
    // Otherwise the project is the one that the script runs in.
    const project = origin.project ? [`--project=${origin.project}`] : [];
    const [program, args] = weir(origin, "stdio", `--server=${origin.server}`, ...project);
    this.#child = spawn(program, args, { windowsHide: true });
    channels().add(this);
    readLines(this.#child.stdout, (line) => this.#receive(parse(line)));
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#log = (this.#log + text).slice(-LOG_CHARS);
    });
    // A write fails only if the process has ended, which is reported below.
    this.#child.stdin.on("error", () => {});
    this.#child.on("error", (error) => {
      this.#fail(`Cannot run ${program} (${error.message}). Set WEIR_BIN, or WEIR_URL.`, "not_run");
    });
    this.#child.on("close", (code, signal) => {
      // With these codes, it has refused to start.
      const outcome = code !== null && code >= 2 && code <= 6 ? "not_run" : "unknown";
      this.#fail(`weir stdio ended with ${signal ?? `exit code ${code}`}.\n${this.#log}`.trim(), outcome);
    });
  }

  /**
   * @param {Request} request
   * @param {Watch} watch
   * @returns {Promise<Message>}
   */
  send(request, watch) {
    return new Promise((resolve, reject) => {
      this.#write(request);
      const cancel = () => {
        this.#write({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: request.id } });
        settle(new Unanswered("The call was cancelled.", "unknown"));
      };
      const settle = (/** @type {Message | Error} */ answer) => {
        watch.signal.removeEventListener("abort", cancel);
        this.#waiting.delete(request.id);
        this.#hold(this.#waiting.size > 0);
        if (answer instanceof Error) reject(answer);
        else resolve(answer);
      };
      watch.signal.addEventListener("abort", cancel);
      this.#waiting.set(request.id, { settle, watch });
      this.#hold(true);
    });
  }

  /** Has the script wait for Weir to record its calls and stop its servers. */
  close() {
    channels().delete(this);
    this.#child.stdin.end();
    this.#child.ref();
  }

  /** @param {object} message */
  #write(message) {
    this.#child.stdin.write(`${encode(message)}\n`);
  }

  /** @param {Message} message */
  #receive(message) {
    if (message.method === "notifications/progress") {
      this.#waiting.get(message.params?.progressToken)?.watch.onProgress(message.params);
    } else if (message.error && message.id == null) {
      // Nothing tells whose answer this is, and that call would wait for ever.
      for (const { settle } of this.#waiting.values()) settle(new Unanswered(message.error.message, "unknown"));
    } else if (!message.method) {
      this.#waiting.get(message.id)?.settle(message);
    }
  }

  /**
   * @param {string} cause
   * @param {"not_run" | "unknown"} outcome
   */
  #fail(cause, outcome) {
    channels().delete(this);
    for (const { settle } of this.#waiting.values()) settle(new Unanswered(cause, outcome));
  }

  /** @param {boolean} isNeeded */
  #hold(isNeeded) {
    const pipes = /** @type {Socket[]} */ (this.#child.stdio.slice(0, 3));
    for (const handle of [this.#child, ...pipes]) handle[isNeeded ? "ref" : "unref"]();
  }
}

/**
 * @param {Origin} origin
 * @returns {Send}
 */
export function overStdio(origin) {
  /** @type {Channel | undefined} */
  let channel;
  return (request, _tool, watch) => {
    if (!channel || !channels().has(channel)) channel = new Channel(origin);
    return channel.send(request, watch);
  };
}
