// Scripts run on the modules, by every way to a gateway, and end by themselves.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { certificates } from "../../harness/certificates.ts";
import type { Check } from "../../harness/checks.ts";
import { npmProgram, ownServer, startServer } from "../../harness/programs.ts";
import type { Scope } from "../../harness/scope.ts";
import { until } from "../../harness/wait.ts";
import { Weir } from "../../harness/weir.ts";
import { serveCatalog } from "./catalog.ts";
import { Project } from "./project.ts";
import { HOSTILE } from "./schemas.ts";

/** Valid as JavaScript and as TypeScript. */
const chainScript = (file: string) => `
import { getStructuredContent, getSum, triggerLongRunningOperation } from "./servers/everything/index.mjs";
import { readTextFile } from "./servers/files/readTextFile.mjs";
import { writeFile } from "./servers/files/writeFile.mjs";

const path = ${JSON.stringify(file)};
const { structuredContent: weather } = await getStructuredContent({ location: "Chicago" });
await writeFile({ path, content: String(weather.temperature) });
const stored = Number((await readTextFile({ path })).structuredContent.content);
const sum = await getSum({ a: stored, b: -weather.temperature });
let steps = 0;
await triggerLongRunningOperation({ duration: 0.2, steps: 2 }, { onProgress: () => steps++ });
await writeFile({ path, content: sum.content[0]?.text + " " + (steps > 0) });
`;

/** npm's server-filesystem on stdio and server-everything on HTTP, behind TLS, tokens and search mode. */
export async function chain(scope: Scope, check: Check): Promise<void> {
  const [root, { ca, key, cert }] = [scope.folder(), certificates(scope.folder())];
  const everything = { url: `${await startServer(scope, ownServer("everything"))}/mcp` };
  const settings = { tls: { key, cert }, require_auth: true, routing_mode: "retrieve_tools" };
  const weir = new Weir(scope, { files: npmProgram("server-filesystem", root), everything }, settings);
  const project = new Project(scope, weir);
  await project.generate();
  const file = join(root, "result.txt");
  const script = project.script("chain.mjs", chainScript(file));
  const token = async (name: string, servers: string): Promise<string> =>
    (await project.weir("token", "create", name, "--servers", servers, "--permissions", "destructive")).token;
  const [wide, narrow] = [await token("wide", "files,everything"), await token("narrow", "everything")];

  async function chains(env: NodeJS.ProcessEnv = {}): Promise<void> {
    rmSync(file, { force: true });
    await project.succeed(script, env);
    assert.match(readFileSync(file, "utf8"), / is 0\. true$/);
  }
  async function fails(env: NodeJS.ProcessEnv, cause: RegExp): Promise<void> {
    const { code, errors } = await project.run(script, env);
    assert.equal(code, 1);
    assert.match(errors, cause);
  }
  const lastCall = async () => JSON.stringify((await project.weir("history", "list", "--limit", "1"))[0]);

  await check("the script passes tsc --strict", () => project.typeCheck(chainScript(file)));
  await check(`with no gateway running, on Node ${execFileSync("node", ["--version"]).toString().trim()}`, async () => {
    await chains();
    assert.match(await lastCall(), /write_file/);
    await fails({ WEIR_TOKEN: wide }, /no gateway is found running/);
  });

  const url = await weir.serve();
  await check("through the running gateway, as its owner", async () => {
    // This tool answers by what it did before, so the two calls must reach one session.
    const toggle = () => project.succeed(project.node("servers/everything/toggleSubscriberUpdates.mjs"));
    assert.match((await toggle()) + (await toggle()), /Started.*Stopped/s);
    await chains();
  });
  await check("with WEIR_TOKEN, whose scope applies", async () => {
    await chains({ WEIR_TOKEN: wide });
    assert.match(await lastCall(), /"wide#/);
    await fails({ WEIR_TOKEN: narrow }, /CallError: files:write_file: There is no server/);
  });
  await check("with WEIR_URL, over TLS", async () => {
    await chains({ WEIR_URL: `${url}/mcp/`, WEIR_TOKEN: wide, NODE_EXTRA_CA_CERTS: ca });
    await fails({ WEIR_URL: url, NODE_EXTRA_CA_CERTS: ca }, /valid token in WEIR_TOKEN.*not_run/s);
    await fails({ WEIR_URL: url, WEIR_TOKEN: wide }, /Set NODE_EXTRA_CA_CERTS.*not_run/s);
    await fails({ WEIR_URL: `${url}/mcp/p/work`, WEIR_TOKEN: wide }, /a profile's endpoint/);
  });
}

const NAMES = [
  "get_user",
  "get-user",
  "GetUser",
  "getuser",
  "delete",
  "then",
  "index",
  "../../up",
  "天气",
  "🙂",
  HOSTILE,
];

const RUNTIME_SCRIPT = `
import assert from "node:assert/strict";
import { ToolError } from "./servers/other/index.mjs";
const odd = await import("./servers/odd/index.mjs");

const functions = Object.entries(odd).filter(([name]) => !name.endsWith("Error"));
const results = await Promise.all(functions.map(([, call]) => call()));
assert.deepEqual(results.map((it) => it.structuredContent.name).sort(), JSON.parse(process.env.NAMES).sort());

const given = { "dry-run": true, where: { region: " é\\u2028" }, bulk: "é".repeat(300_000) };
assert.deepEqual((await odd.echo(given)).structuredContent.given, given);
// The server is in JavaScript too, and prints these digits as it got them.
const long = { ids: [1152921504606847000n, -1152921504606847000n, 2 ** 53 - 1, 1e300], text: 'a \\\\" 1152921504606847000' };
assert.deepEqual((await odd.echo(long)).structuredContent.given, long);
assert.equal((await odd.echo({ again: true })).structuredContent.requestState, "second round");
await assert.rejects(odd.echo({ fail: "no \\x1b luck" }), (error) => {
  assert.equal(error.message, "odd:echo: no \\\\u001b luck");
  return error instanceof ToolError && !(error instanceof odd.CallError) && error.result.isError;
});
await assert.rejects(odd.echo("text"), TypeError);
await assert.rejects(odd.echo({ hang: true }, { signal: AbortSignal.timeout(300) }), { name: "TimeoutError" });
await odd.echo();
`;

export async function runtime(scope: Scope, check: Check): Promise<void> {
  const where = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const echo = { name: "echo", inputSchema: { type: "object", properties: { where } } };
  const odd = [echo, ...NAMES.map((name) => ({ name, description: HOSTILE }))];
  const { entries, hanging } = await serveCatalog(scope, { odd, other: [], "../a b#": [echo] });
  const weir = new Weir(scope, entries);
  const project = new Project(scope, weir);
  const url = await weir.serve();
  await project.generate();
  const script = project.script("runtime.mjs", RUNTIME_SCRIPT);

  for (const [way, env] of Object.entries({ stdio: {}, HTTP: { WEIR_URL: url } })) {
    await check(`names, arguments, errors and cancellation, over ${way}`, async () => {
      await project.succeed(script, { ...env, NAMES: JSON.stringify(odd.map(({ name }) => name)) });
      await until("the cancelled call to end", () => hanging() === 0);
      const [module = ""] = project.files(/^a-b_\w+\/echo\.mjs$/);
      await project.succeed({ command: "node", args: [module] }, env);
    });
  }

  await check("hostile names and descriptions pass tsc --strict", () => project.typeCheck());

  await check("a module is a command", async () => {
    symlinkSync(project.path("servers/odd/echo.mjs"), project.path("link.mjs"));
    const run = (given: string, input = "", env = {}) => project.run(project.node("link.mjs", given), env, input);
    const [plain, piped, failed, wrong, lost] = await Promise.all([
      run('{"a": 1}'),
      run("-", '\ufeff{"a": 1}\r\n'),
      run('{"fail": "why"}'),
      run("{a: 1}"),
      run("{}", "", { WEIR_BIN: project.path("missing") }),
    ]);
    assert.deepEqual([plain.code, piped.code, failed.code, wrong.code, lost.code], [0, 0, 1, 2, 1]);
    assert.deepEqual(JSON.parse(plain.output).structuredContent.given, { a: 1 });
    assert.equal(piped.output, plain.output);
    assert.equal(JSON.parse(failed.output).isError, true);
    assert.match(lost.errors, /Cannot run .*missing/);
  });
}
