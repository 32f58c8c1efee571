// Shows that sessions and tasks are spread over both instances, and that each one's requests return to its own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const file = (path) => fileURLToPath(new URL(path, import.meta.url));
const processes = [];

function launch(program, args) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  processes.push(child);
  return child;
}

async function startBridge() {
  const jar = file('../../examples/bridge/target/bridge.jar');
  const options = ['--port', '0', '--isolation', 'shared'];
  const bridge = launch('java', ['-jar', jar, ...options, '--', process.execPath, file('task-server.mjs')]);
  for await (const url of createInterface({ input: bridge.stdout })) {
    return new URL(url).port;
  }
  throw new Error('The bridge did not start');
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function startProxy(ports) {
  const [, recipe] = readFileSync(file('../../docs/bridge-haproxy.md'), 'utf8').match(/```haproxy\n(.*?)```/s);
  mkdirSync(file('target'), { recursive: true });
  writeFileSync(file('target/haproxy.cfg'), recipe.replace(/:808([012])\b/g, (_, n) => `:${ports[n]}`));
  const proxy = launch('haproxy', ['-db', '-f', file('target/haproxy.cfg')]);
  const url = `http://127.0.0.1:${ports[0]}/mcp`;
  while (!(await fetch(url).catch(() => false))) {
    assert.equal(proxy.exitCode, null, 'HAProxy has exited');
    await pause(50);
  }
  return url;
}

async function post(url, method, params, headers) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', Accept: 'application/json', ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
    signal: AbortSignal.timeout(30_000),
  });
  const { result, error } = await response.json();
  assert.equal(error, undefined, `${method} failed: ${error?.message}`);
  return { ...result, session: response.headers.get('Mcp-Session-Id') };
}

function stateless(url, method, params) {
  const version = '2026-07-28';
  const _meta = { 'io.modelcontextprotocol/protocolVersion': version, 'io.modelcontextprotocol/clientCapabilities': {} };
  const headers = { 'MCP-Protocol-Version': version, 'Mcp-Method': method, 'Mcp-Name': params.name ?? params.taskId };
  return post(url, method, { ...params, _meta }, headers);
}

/** Of two requests in a row, round robin alone would send one to each instance. */
async function check(what, open, ask) {
  const pids = new Set();
  for (const opened of [await open(), await open(), await open(), await open()]) {
    const { pid } = await ask(opened);
    assert.equal((await ask(opened)).pid, pid);
    pids.add(pid);
  }
  assert.equal(pids.size, 2, `the ${what} are on one instance`);
  console.log(`ok: ${what} stay on their instance`);
}

try {
  const bridges = await Promise.all([startBridge(), startBridge()]);
  const url = await startProxy([await freePort(), ...bridges]);
  await check(
    'sessions',
    () => post(url, 'initialize', { protocolVersion: '2025-11-25', capabilities: {} }),
    ({ session }) => post(url, 'tools/list', {}, { 'Mcp-Session-Id': session }),
  );
  await check(
    'tasks',
    () => stateless(url, 'tools/call', { name: 'start' }),
    ({ taskId }) => stateless(url, 'tasks/get', { taskId }),
  );
} finally {
  processes.forEach((child) => child.kill());
}
