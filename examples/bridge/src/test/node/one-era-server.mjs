// A stdio server on the official TypeScript SDK that speaks only the `older` era, or only the `newer`.
const info = { name: 'test', version: '1' };

const says = (text) => ({ content: [{ type: 'text', text }] });

let finish;
const finished = new Promise((resolve) => (finish = resolve));

/** The SDK's client drops progress that it reads together with the result, so the client says when to finish. */
async function count(progressToken, notify) {
  for (const progress of [1, 2, 3]) {
    await notify({ method: 'notifications/progress', params: { progressToken, progress, total: 3 } });
  }
  await finished;
  return says('counted');
}

function withCommonTools(server) {
  server.registerTool('secret', {}, () => says('secret'));
  server.registerTool('finish', {}, () => (finish(), says('finished')));
  return server;
}

if (process.argv[2] === 'older') {
  const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
  const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
  const server = new McpServer(info);
  server.registerTool('count', {}, (extra) => count(extra._meta.progressToken, extra.sendNotification));
  await withCommonTools(server).connect(new StdioServerTransport());
} else {
  const { McpServer } = await import('@modelcontextprotocol/server');
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  const create = () => {
    const server = new McpServer(info);
    server.registerTool('count', {}, ({ mcpReq }) => count(mcpReq._meta.progressToken, mcpReq.notify));
    return withCommonTools(server);
  };
  serveStdio(create, { legacy: 'reject' });
}
