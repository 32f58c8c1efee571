// Starts the bridge, runs the suites against it, and judges them by the checks that they record.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const [jar, target] = process.argv.slice(2);
const results = join(target, 'results');
const SUITE_TIMEOUT_MS = 10 * 60_000;

const SUITES = [
  { name: 'conformance-2025', args: [], expected: 30, counts: () => true },
  {
    name: 'conformance-2026',
    args: ['--requirements', '2026-07-28'],
    // The 37 scored scenarios and the two on headers, which the suite runs without scoring them.
    expected: 39,
    counts: (scenario) => !scenario.startsWith('tasks-') && scenario !== 'json-schema-2020-12',
  },
];

const log = (name) => openSync(join(results, `${name}.log`), 'w');

async function startBridge() {
  const java = process.env.JAVA_HOME ? join(process.env.JAVA_HOME, 'bin', 'java') : 'java';
  const fixture = join(import.meta.dirname, 'fixture', 'server.mjs');
  const bridge = spawn(java, ['-jar', jar, '--port', '0', '--', process.execPath, fixture], {
    stdio: ['ignore', 'pipe', log('bridge')],
  });
  const exited = once(bridge, 'exit');
  for await (const url of createInterface({ input: bridge.stdout })) {
    return { url, stop: () => (bridge.kill(), exited) };
  }
  throw new Error(`The bridge did not start: see ${join(results, 'bridge.log')}`);
}

/** A warning counts as a failure, and so does a scenario in which no check succeeded. */
function problemsIn(directory) {
  const file = join(directory, 'checks.json');
  const checks = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];
  const problems = checks
    .filter((check) => check.status === 'FAILURE' || check.status === 'WARNING')
    .map((check) => `${check.status} ${check.id}: ${check.errorMessage ?? check.description}`);
  const succeeded = checks.some((check) => check.status === 'SUCCESS');
  return problems.length > 0 || succeeded ? problems : ['no check succeeded'];
}

async function passes({ name, args, expected, counts }, url) {
  const home = join(import.meta.dirname, '..', '..', 'node_modules', name);
  const { version } = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
  const output = join(results, name);
  mkdirSync(output);
  const out = log(name);
  const command = [join(home, 'dist', 'index.js'), 'server', '--url', url, '--output-dir', output, ...args];
  const suite = spawn(process.execPath, command, { stdio: ['ignore', out, out], timeout: SUITE_TIMEOUT_MS });
  const [status, signal] = await once(suite, 'exit');

  const scenarios = readdirSync(output)
    .map((entry) => ({ entry, scenario: entry.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, '') }))
    .filter(({ scenario }) => counts(scenario))
    .map(({ entry, scenario }) => ({ scenario, problems: problemsIn(join(output, entry)) }));
  for (const { scenario, problems } of scenarios) {
    problems.forEach((problem) => console.log(`  ${scenario}: ${problem}`));
  }
  const passed = scenarios.filter(({ problems }) => problems.length === 0).length;
  console.log(`conformance ${version}: ${passed} of ${expected} scenarios pass; the suite exited with ${status ?? signal}`);
  return status === 0 && passed === expected && scenarios.length === expected;
}

rmSync(results, { recursive: true, force: true });
mkdirSync(results, { recursive: true });
const bridge = await startBridge();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => bridge.stop().then(() => process.exit(1)));
}
try {
  for (const suite of SUITES) {
    if (!(await passes(suite, bridge.url))) {
      console.log(`The logs are in ${results}`);
      process.exitCode = 1;
    }
  }
} finally {
  await bridge.stop();
}
