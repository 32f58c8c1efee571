// The child that the soak kills. It loads no package, so it starts fast. Each result names the process, and a call
// that comes before the handshake is refused.
import { createInterface } from 'node:readline';

let initializeSeen = false;
let ready = false;

function answer({ method, params }) {
  if (method === 'initialize') {
    initializeSeen = true;
    const serverInfo = { name: 'victim', version: '1' };
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
  }
  return ready
    ? { result: { content: [{ type: 'text', text: params.arguments.text }], pid: process.pid } }
    : { error: { code: -32600, message: 'A call came before the handshake' } };
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const message = JSON.parse(line);
  if ('id' in message) {
    process.stdout.write(JSON.stringify({ jsonrpc: '2.0', id: message.id, ...answer(message) }) + '\n');
  } else if (message.method === 'notifications/initialized') {
    ready = initializeSeen;
  }
});
