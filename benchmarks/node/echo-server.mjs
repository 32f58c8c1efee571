// The echo tool on the official TypeScript SDK, with its defaults.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

// The SDK adds a listener for each reply that waits for the pipe. Node.js would warn about that.
process.stdout.setMaxListeners(0);

serveStdio(() => {
  const server = new McpServer({ name: 'typescript-echo', version: '1' });
  server.registerTool('echo', { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({
    content: [{ type: 'text', text }],
  }));
  return server;
});
