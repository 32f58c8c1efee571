// Drives one-era-server.mjs at a URL with the official TypeScript client of one era, and prints what it saw as JSON.
const [era, url] = process.argv.slice(2);
const info = { name: 'test', version: '1' };

let client, transport, call;
if (era === 'older') {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  client = new Client(info);
  transport = new StreamableHTTPClientTransport(new URL(url));
  call = (name, options) => client.callTool({ name, arguments: {} }, undefined, options);
} else {
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  client = new Client(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  transport = new StreamableHTTPClientTransport(new URL(url));
  call = (name, options) => client.callTool({ name, arguments: {} }, options);
}
await client.connect(transport);
const { tools } = await client.listTools();

const progress = [];
let finishing;
function onprogress(update) {
  progress.push(update.progress);
  if (update.progress === update.total) {
    finishing = call('finish');
  }
}
const counted = await call('count', { onprogress });
await finishing;

console.log(
  JSON.stringify({
    version: transport.protocolVersion,
    tools: tools.map(({ name }) => name),
    progress,
    text: counted.content[0].text,
  }),
);
await client.close();
