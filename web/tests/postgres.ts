import { expect } from '@playwright/test';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** PostgreSQL refuses to run as root. In a namespace of its own, root goes by another number. */
function asUser(program: string, ...options: string[]): [string, string[]] {
  return process.geteuid?.() === 0
    ? ['unshare', ['--user', '--map-user=1000', program, ...options]]
    : [program, options];
}

/** Gives `run` the URL, without the password, of a new PostgreSQL that has run `sql`, a statement on each line. */
export async function withPostgres(password: string, sql: string, run: (url: string) => Promise<void>): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), 'kyanite-web-postgres-'));
  writeFileSync(join(cwd, 'password'), password);
  const create = ['data', '--username=kyanite', '--pwfile=password', '--auth=scram-sha-256', '--no-sync'];
  execFileSync(...asUser('initdb', ...create, '--encoding=UTF8', '--locale=C'), { cwd, stdio: 'pipe' });
  const common = ['-D', 'data', '--fsync=off'];
  execFileSync(...asUser('postgres', '--single', ...common, '--exit_on_error=on', 'postgres'), { cwd, input: sql });

  const port = await freePort();
  const listen = [`--port=${port}`, '--listen_addresses=127.0.0.1', '--unix_socket_directories='];
  const server = spawn(...asUser('postgres', ...common, ...listen), { cwd });
  const exit = once(server, 'exit');
  let log = '';
  server.stderr.on('data', (text: Buffer) => (log += text.toString()));
  try {
    await expect.poll(() => log).toContain('ready to accept connections');
    await run(`postgresql://kyanite@127.0.0.1:${port}/postgres`);
  } finally {
    server.kill('SIGQUIT');
    await exit;
    rmSync(cwd, { recursive: true });
  }
}
