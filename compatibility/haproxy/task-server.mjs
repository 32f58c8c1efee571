// A stdio server of 2026-07-28. Each tool call returns a task, which only this process knows.
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';

const tasks = new Set();

function answer({ method, params }) {
  if (method === 'server/discover') {
    return { result: { resultType: 'complete', supportedVersions: ['2026-07-28'], capabilities: { tools: {} } } };
  }
  if (method === 'tools/list') {
    return { result: { resultType: 'complete', tools: [], pid: process.pid } };
  }
  if (method === 'tools/call') {
    const taskId = randomUUID();
    tasks.add(taskId);
    return { result: { resultType: 'task', taskId, status: 'working', pid: process.pid } };
  }
  return method === 'tasks/get' && tasks.has(params.taskId)
    ? { result: { resultType: 'complete', taskId: params.taskId, status: 'working', pid: process.pid } }
    : { error: { code: -32602, message: 'No such task or method' } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if ('id' in message) {
    console.log(JSON.stringify({ jsonrpc: '2.0', id: message.id, ...answer(message) }));
  }
}
