// The child of the overload part. It speaks the era that its argument names, `older` or `newer`.
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const newer = process.argv[2] === 'newer';
process.stdout.setMaxListeners(0);

const send = (message) => process.stdout.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');

let release;
const released = new Promise((resolve) => (release = resolve));
let chattersDone = 0;
let onChatterDone = () => {};

// A tool that returns nothing is answered with "done".
const tools = {
  echo: ({ text }) => text,
  hold: () => released,
  release: () => release(),
  async chatter({ events, bytes }, progressToken) {
    const message = 'x'.repeat(bytes);
    for (let progress = 1; progress <= events; progress++) {
      if (!send({ method: 'notifications/progress', params: { progressToken, progress, message } })) {
        await once(process.stdout, 'drain');
      }
    }
    chattersDone++;
    onChatterDone();
  },
  async awaitChatter({ calls }) {
    while (chattersDone < calls) {
      await new Promise((resolve) => (onChatterDone = resolve));
    }
  },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => send({ id, result: newer ? { resultType: 'complete', ...result } : result });
  const capabilities = { tools: {} };
  if (method === 'tools/call') {
    const text = tools[params.name](params.arguments, params._meta?.progressToken);
    Promise.resolve(text).then((given) => answer({ content: [{ type: 'text', text: given ?? 'done' }] }));
  } else if (method === 'server/discover' && newer) {
    answer({ supportedVersions: ['2026-07-28'], capabilities });
  } else if (method === 'initialize' && !newer) {
    answer({ protocolVersion: params.protocolVersion, capabilities, serverInfo: { name: 'busy', version: '1' } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: 'Method not found' } });
  }
});
