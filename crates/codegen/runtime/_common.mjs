// What the two ways to the gateway share.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";

/**
 * @typedef {{ server: string, program: string, config: string, dataDir: string, project?: string }} Origin
 * @typedef {{ name: string, headers?: string[][] }} Tool Each header is its name, then the keys of its argument.
 * @typedef {{ jsonrpc: "2.0", id: number, method: string, params: Record<string, any> }} Request
 * @typedef {{ id?: number | null, method?: string, params?: any, result?: any, error?: RpcError }} Message
 * @typedef {{ code: number, message: string, data?: any }} RpcError
 * @typedef {{ signal: AbortSignal, onProgress: (params: any) => void }} Watch
 * @typedef {(request: Request, tool: Tool, watch: Watch) => Promise<Message>} Send
 */

export const REVISION = "2026-07-28";

/** A request that got no answer. */
export class Unanswered extends Error {
  /**
   * @param {string} message
   * @param {"not_run" | "unknown"} outcome
   */
  constructor(message, outcome) {
    super(message);
    this.outcome = outcome;
  }
}

/**
 * The program and arguments of a `weir` command, on the config and the data folder that the modules came from.
 * @param {Origin} origin
 * @param {string[]} args
 * @returns {[string, string[]]}
 */
export function weir({ program, config, dataDir }, ...args) {
  const found = process.env.WEIR_BIN || (existsSync(program) ? program : "weir");
  return [found, [...args, `--config=${config}`, `--data-dir=${dataDir}`]];
}

/**
 * Unlike `readline`, this ends a line only at a line feed: JSON may hold the other separators as they are.
 * @param {import("node:stream").Readable} stream
 * @param {(line: string) => void} onLine
 */
export function readLines(stream, onLine) {
  let start = "";
  stream.setEncoding("utf8").on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = start + lines[0];
    start = lines.pop() ?? "";
    for (const line of lines) onLine(line);
  });
}

/** A long integer passes `JSON` as a string that starts with this, since Node 20 has no other way to keep its digits. */
const LONG = randomUUID();

/**
 * As `JSON.parse`, but an integer that a double would round is a BigInt.
 * @param {string} text
 */
export function decode(text) {
  if (!/[\s:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  let isInString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    isInString = isInString !== (token === '"');
    return !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${LONG}${token}"` : token;
  });
  const isLong = (/** @type {unknown} */ it) => typeof it === "string" && it.startsWith(LONG);
  return JSON.parse(marked, (_, it) => (isLong(it) ? BigInt(it.slice(LONG.length)) : it));
}

/**
 * As `JSON.stringify`, but a BigInt is written with its digits.
 * @param {unknown} value
 * @param {number} [indent]
 */
export function encode(value, indent) {
  const text = JSON.stringify(value, (_, it) => (typeof it === "bigint" ? LONG + it : it), indent) ?? "null";
  return text.replace(new RegExp(`"${LONG}(-?\\d+)"`, "g"), "$1");
}

/**
 * @param {string} text
 * @returns {Message} An empty one, for what is not a JSON object.
 */
export function parse(text) {
  try {
    return decode(text) ?? {};
  } catch {
    return {};
  }
}
