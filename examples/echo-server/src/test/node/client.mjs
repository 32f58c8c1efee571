// node client.mjs ERA COMMAND [ARG...]: drives a server with an official TypeScript client, and prints what it saw.
const [era, command, ...args] = process.argv.slice(2);
const stateless = era === 'stateless';
const { Client } = await import(stateless ? '@modelcontextprotocol/client' : '@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = await import(
  stateless ? '@modelcontextprotocol/client/stdio' : '@modelcontextprotocol/sdk/client/stdio.js'
);

const client = new Client({ name: 'test', version: '1' }, stateless ? { versionNegotiation: { mode: 'auto' } } : {});
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(new StdioClientTransport({ command, args }));

const call = async (name, values) => (await client.callTool({ name, arguments: values })).content[0].text;
const texts = Array.from({ length: 200 }, (_, n) => `${n} Zürich 世界 😀 \u2028\n`.repeat(n));
const echoes = await Promise.all(texts.map((text) => call('echo', { text })));

console.log(
  JSON.stringify({
    version: stateless ? client.getNegotiatedProtocolVersion() : null,
    tools: (await client.listTools()).tools.map(({ name }) => name),
    unchanged: echoes.filter((echo, n) => echo === texts[n]).length,
    others: [await call('sleep', { ms: 1 }), await call('print', { text: 'not JSON' })],
    unknown: await call('missing', {}).catch(({ code }) => code),
    errors,
  }),
);
await client.close();
