// A stdio server of revision 2026-07-28, on the official TypeScript SDK.
import { fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const says = (text) => ({ content: [{ type: 'text', text }] });
const region = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };

serveStdio(() => {
  const server = new McpServer({ name: 'test', version: '1' });
  server.registerTool('where', { inputSchema: fromJsonSchema(region) }, ({ region }) => says(region));
  server.registerTool('grow', {}, () => {
    server.registerTool('added', {}, () => says('added'));
    return says('grown');
  });
  return server;
});
