// Calls over HTTP, as the caller that WEIR_TOKEN names. `fetch` would give up on a call after five silent minutes.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { encode, parse, REVISION, readLines, Unanswered, weir } from "./_common.mjs";

/** @import { Message, Origin, Request, Send, Tool, Watch } from "./_common.mjs" */

/**
 * The address of the data folder's gateway. Weir is asked whether that runs, because a killed one leaves its address
 * behind, and the token must not go to whatever has the port now.
 * @param {Origin} origin
 * @returns {Promise<string>}
 */
async function runningGateway(origin) {
  const [program, args] = weir(origin, "status", "--json");
  /** @type {any} */
  const status = await new Promise((resolve) => {
    execFile(program, args, { maxBuffer: Infinity, windowsHide: true }, (_, output) => resolve(parse(output)));
  });
  if (!status.running) {
    const cause = `WEIR_TOKEN is set, but no gateway is found running on ${origin.dataDir}.`;
    throw new Unanswered(`${cause} Start \`weir serve\`, set WEIR_URL, or unset WEIR_TOKEN.`, "not_run");
  }
  const address = JSON.parse(await readFile(join(origin.dataDir, "gateway.json"), "utf8"));
  // A certificate is seldom for 127.0.0.1, so a gateway with TLS has a plain port there, with the same checks.
  return address.for_commands ? `http://${address.for_commands}` : address.url;
}

/**
 * Any of a gateway's addresses leads to the server's own endpoint, where results are never paged.
 * @param {string} address
 * @param {string} server
 */
function endpoint(address, server) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new Unanswered("WEIR_URL is not an address such as http://127.0.0.1:8080.", "not_run");
  }
  const path = url.pathname.replace(/\/+$/, "");
  if (/\/mcp\/p\/[^/]+$/.test(path)) {
    const advice = "Give the gateway's own address, and a token from `weir token create --profile`.";
    throw new Unanswered(`WEIR_URL is a profile's endpoint, which scripts cannot use. ${advice}`, "not_run");
  }
  const base = path.replace(/\/(mcp(\/all|\/call|\/s\/[^/]+)?|sse)$/, "");
  return { url, path: `${base}/mcp/s/${encodeURIComponent(server)}` };
}

/** @param {string} text */
function headerValue(text) {
  const isPlain = /^[ -~]*$/.test(text) && text.trim() === text && !/^=\?base64\?.*\?=$/.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

/**
 * @param {Request} request
 * @param {Tool} tool
 * @param {string | undefined} token
 */
function headersFor({ method, params }, tool, token) {
  /** @type {Record<string, string>} */
  const headers = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": REVISION,
    "mcp-method": method,
    "mcp-name": headerValue(params.name),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  for (const [name, ...keys] of tool.headers ?? []) {
    const value = keys.reduce((parent, key) => parent?.[key], params.arguments);
    const isScalar = ["string", "number", "bigint", "boolean"].includes(typeof value);
    if (isScalar) headers[`mcp-param-${name}`] = headerValue(`${value}`);
  }
  return headers;
}

/**
 * @param {http.IncomingMessage} response
 * @param {Watch} watch
 * @returns {Promise<Message>}
 */
function answerIn(response, watch) {
  return new Promise((resolve, reject) => {
    let body = "";
    if (response.headers["content-type"]?.startsWith("text/event-stream")) {
      readLines(response, (line) => {
        if (line.startsWith("data:")) body += line.slice(5);
        if (line.trim() !== "") return;
        const message = parse(body);
        body = "";
        if (message.method === "notifications/progress") watch.onProgress(message.params);
        else if (message.result || message.error) resolve(message);
      });
    } else {
      response.setEncoding("utf8").on("data", (text) => {
        body += text;
      });
    }
    response.on("error", reject).on("end", () => {
      const message = parse(body);
      if (response.statusCode === 401) {
        const cause = `The gateway wants a valid token in WEIR_TOKEN. ${message.error?.message ?? ""}`;
        reject(new Unanswered(cause.trim(), "not_run"));
      } else if (message.result || message.error?.message) resolve(message);
      else reject(new Error(`HTTP ${response.statusCode} with no result`));
    });
  });
}

/**
 * @param {Origin} origin
 * @returns {Send}
 */
export function overHttp(origin) {
  /** @type {Promise<string> | undefined} */
  let found;
  return async (request, tool, watch) => {
    let mayHaveArrived = false;
    let where = "the gateway";
    try {
      if (origin.project) {
        const cause = `${origin.server} belongs to the project ${origin.project}, so only its owner can call it.`;
        throw new Unanswered(`${cause} Unset WEIR_TOKEN and WEIR_URL.`, "not_run");
      }
      if (!process.env.WEIR_URL) found ??= runningGateway(origin);
      const { url, path } = endpoint(process.env.WEIR_URL || ((await found) ?? ""), origin.server);
      const headers = headersFor(request, tool, process.env.WEIR_TOKEN?.trim());
      const isSecure = url.protocol === "https:";
      where = url.origin;
      return await new Promise((resolve, reject) => {
        const options = { method: "POST", path, headers, signal: watch.signal };
        const outgoing = (isSecure ? https : http).request(url, options, (it) => resolve(answerIn(it, watch)));
        outgoing.on("error", reject).on("socket", (socket) => {
          if (outgoing.reusedSocket) mayHaveArrived = true;
          else socket.once(isSecure ? "secureConnect" : "connect", () => (mayHaveArrived = true));
        });
        outgoing.end(encode(request));
      });
    } catch (error) {
      // The gateway may be back on another port by the next call.
      found = undefined;
      if (error instanceof Unanswered) throw error;
      const { message, code } = /** @type {NodeJS.ErrnoException} */ (error);
      if (mayHaveArrived) throw new Unanswered(`No answer from ${where} (${message}).`, "unknown");
      const advice = /CERT|SIGNATURE/.test(code ?? "") ? "Set NODE_EXTRA_CA_CERTS" : "Check WEIR_URL and WEIR_TOKEN";
      throw new Unanswered(`Cannot reach ${where} (${message || code}). ${advice}.`, "not_run");
    }
  };
}
