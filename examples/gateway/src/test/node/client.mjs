// Uses the gateway at a URL as two users, with the official TypeScript client, and prints what they saw as JSON.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

const [url, firstKey, secondKey, traceparent] = process.argv.slice(2);
const clients = [];

// In the mode "auto" the client speaks revision 2026-07-28, and otherwise it opens a session.
async function connect(server, key, mode) {
  const client = new Client({ name: 'test', version: '1' }, mode ? { versionNegotiation: { mode } } : {});
  const requestInit = { headers: { Authorization: `Bearer ${key}`, traceparent } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp/${server}`), { requestInit }));
  clients.push(client);
  return client;
}

const call = async (client, name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;
const token = async (client) => JSON.parse(await call(client, 'get-env')).API_TOKEN ?? null;
const failure = (promise) => promise.then(() => 'no failure', (error) => error.message);

const [older, newer] = await Promise.all([connect('echo', firstKey), connect('echo', firstKey, 'auto')]);
const [first, second] = await Promise.all([connect('env', firstKey), connect('env', secondKey, 'auto')]);
const inBothEras = (use) => Promise.all([older, newer].map(use));

console.log(
  JSON.stringify({
    versions: await inBothEras((client) => client.getNegotiatedProtocolVersion()),
    tools: await inBothEras(async (client) => (await client.listTools()).tools.map(({ name }) => name).join()),
    echoes: await inBothEras((client) => call(client, 'echo', { text: 'for your eyes only' })),
    hidden: await inBothEras((client) => failure(call(client, 'print', { text: 'hello' }))),
    forged: await failure(call(older, 'x\nuser=second')),
    tokens: [await token(first), await token(second)],
  }),
);
await Promise.all(clients.map((client) => client.close()));
