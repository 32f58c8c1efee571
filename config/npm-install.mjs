// Installs the packages that package-lock.json pins into node_modules at the project's root, unless they are there.
import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);
const lock = new URL('package-lock.json', root);
const installed = new URL('node_modules/.installed-lock.json', root);

if (!existsSync(installed) || !readFileSync(installed).equals(readFileSync(lock))) {
  // On Windows npm is a batch file, which needs a shell.
  const npm = spawnSync('npm ci --ignore-scripts --no-audit --no-fund --loglevel=error', {
    cwd: root,
    shell: true,
    stdio: ['ignore', 2, 2],
  });
  if (npm.status !== 0) process.exit(1);
  copyFileSync(lock, installed);
}
