// A server that tells the tests what it was given, and misbehaves when they ask.
import { spawn, spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { createInterface } from 'node:readline';

const methods = {
  about: () => ({ args: process.argv.slice(2), env: process.env, cwd: process.cwd(), pid: process.pid }),
  echo: (params) => params,
  print: ({ text }) => ({ bytes: writeSync(2, text) }),
  exit: ({ code }) => process.exit(code),
  ignoreEndOfInput: () => ({ timer: Number(setInterval(() => {}, 1000)) }),
  // Node itself ends a helper that is not detached.
  launchHelper: () => {
    const helper = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], { detached: true, stdio: 'ignore' });
    helper.unref();
    return { pid: helper.pid };
  },
  // The process between this one and the daemon is gone before the reply, so no tree shows the daemon.
  launchDaemon: () => {
    const launch = `
      const daemon = require('child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'],
        { detached: true, stdio: ['ignore', 'inherit', 'ignore'] });
      daemon.unref();
      console.error(daemon.pid + '');`;
    return { pid: Number(spawnSync(process.execPath, ['-e', launch], { stdio: ['ignore', 'inherit', 'pipe'] }).stderr) };
  },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    const result = methods[method]?.(params) ?? {};
    process.stdout.write(JSON.stringify({ jsonrpc: '2.0', id, result }) + '\n');
  }
});
