// Drives server-everything at a URL with an official TypeScript client, and prints what it saw as JSON.
const [sdk, url] = process.argv.slice(2);
const info = { name: 'test', version: '1' };
const capabilities = { sampling: {} };
const sampled = () => ({ role: 'assistant', model: 'test', content: { type: 'text', text: 'from the client' } });

let client, transport, call;
if (sdk === '1') {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  const { CreateMessageRequestSchema } = await import('@modelcontextprotocol/sdk/types.js');
  client = new Client(info, { capabilities });
  client.setRequestHandler(CreateMessageRequestSchema, sampled);
  transport = new StreamableHTTPClientTransport(new URL(url));
  call = (params, options) => client.callTool(params, undefined, options);
} else {
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  // It tries revision 2026-07-28 first, and has to fall back.
  client = new Client(info, { capabilities, versionNegotiation: { mode: 'auto' } });
  client.setRequestHandler('sampling/createMessage', sampled);
  transport = new StreamableHTTPClientTransport(new URL(url));
  call = (params, options) => client.callTool(params, options);
}

const text = async (name, args, options) => (await call({ name, arguments: args }, options)).content[0].text;
const errors = [];
const progress = [];
await client.connect(transport);
client.onerror = (error) => errors.push(String(error));

const echo = await text('echo', { message: 'héllo' });
const onprogress = (update) => progress.push(update.progress);
await text('trigger-long-running-operation', { duration: 1, steps: 3 }, { onprogress });
const sampling = await text('trigger-sampling-request', { prompt: 'hi' });
console.log(JSON.stringify({ session: transport.sessionId, echo, progress, sampling, errors }));

await transport.terminateSession();
await client.close();
