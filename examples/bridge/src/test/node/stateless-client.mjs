// Drives stateless-server.mjs at a URL with 50 official TypeScript clients, and prints what they saw as JSON.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

async function connect() {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));
  await client.listTools();
  return client;
}

const clients = await Promise.all(Array.from({ length: 50 }, connect));
const answers = await Promise.all(
  clients.map((client, n) => client.callTool({ name: 'where', arguments: { region: `Zürich ${n}` } })),
);

const [listener, other] = clients;
const change = new Promise((resolve) => listener.setNotificationHandler('notifications/tools/list_changed', resolve));
await listener.listen({ toolsListChanged: true });
await other.callTool({ name: 'grow', arguments: {} });

console.log(
  JSON.stringify({
    version: listener.getNegotiatedProtocolVersion(),
    regions: answers.map(({ content }) => content[0].text),
    heard: (await change).method,
  }),
);
await Promise.all(clients.map((client) => client.close()));
