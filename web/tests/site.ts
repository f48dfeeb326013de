// Gives each test a server on an empty home, and fails it for any error in the browser's console.

import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Job } from '../src/api/types.ts';

export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), 'kyanite-web-'));
  address = '';
  password = '';
  /** The statuses of the refusals that the test provokes. The browser logs each as an error. */
  readonly refusals = new Set<number>();

  write(name: string, text: string): void {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, 'unfinished'), text);
    renameSync(join(this.folder, 'unfinished'), join(this.folder, name));
  }

  /** Calls the REST API as the admin. */
  async call(method: string, path: string, body?: object): Promise<unknown> {
    const headers = { Authorization: `Basic ${btoa(`admin:${this.password}`)}`, 'Content-Type': 'application/json' };
    const reply = await fetch(`${this.address}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`);
    return reply.json();
  }

  async apply(yaml: string): Promise<void> {
    await this.call('POST', '/projects/default/definition', { yaml });
  }

  async build(model: string): Promise<void> {
    const { id } = (await this.call('POST', `/projects/default/models/${model}/build`)) as Job;
    await expect
      .poll(async () => ((await this.call('GET', `/projects/default/jobs/${id}`)) as Job).state)
      .toBe('FINISHED');
  }

  async signIn(page: Page, path: string, name = 'admin', password = this.password): Promise<void> {
    await page.goto(this.address + path);
    await page.getByLabel('Name').fill(name);
    await page.getByLabel('Password').fill(password);
    await page.keyboard.press('Enter');
    await expect(page.getByRole('navigation', { name: 'Pages' })).toBeVisible();
  }
}

export const test = base.extend<{ site: Site; offered: Record<string, string> }>({
  /** Variables of the server's environment that connections may name. */
  offered: [{}, { option: true }],
  site: async ({ context, offered }, run) => {
    const site = new Site();
    const program = process.env.KYANITE_BINARY ?? join(import.meta.dirname, '../../build/release/kyanite');
    const options = ['--home', 'home', '--http-port', '0', '--pg-port', '0', '--freshness', '0.1'];
    options.push(...Object.keys(offered).flatMap((name) => ['--offer-env', name]));
    const server = spawn(program, ['serve', ...options], { cwd: site.folder, env: { ...process.env, ...offered } });
    const exit = once(server, 'exit');
    let [announced, log] = ['', ''];
    server.stderr.on('data', (text: Buffer) => (log += text.toString()));
    for await (const line of createInterface(server.stdout)) {
      if (line === 'Ready') break;
      announced += `${line}\n`;
    }
    site.address = /^HTTP on (\S+)/m.exec(announced)?.[1] ?? '';
    expect(site.address, log).not.toBe('');
    site.password = readFileSync(join(site.folder, 'home/admin-password'), 'utf8').trim();

    const faults: string[] = [];
    context.on('weberror', (error) => faults.push(error.error().message));
    context.on('console', (message) => {
      const status = Number(/responded with a status of (\d+)/.exec(message.text())?.[1]);
      if (['error', 'warning'].includes(message.type()) && !site.refusals.has(status))
        faults.push(`${message.text()} ${message.location().url}`);
    });
    context.on('request', (request) => {
      if (new URL(request.url()).origin !== site.address) faults.push(`A request left the server: ${request.url()}`);
    });

    await run(site);

    expect.soft(faults).toEqual([]);
    await Promise.all(context.pages().map((page) => page.goto('about:blank')));
    server.kill('SIGTERM');
    expect.soft(await exit, log).toEqual([0, null]);
    rmSync(site.folder, { recursive: true });
  },
});

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole('button', { name, exact: true });
}

export function link(within: Page | Locator, name: string): Locator {
  return within.getByRole('link', { name, exact: true });
}

export function field(within: Page | Locator, name: string): Locator {
  return within.getByLabel(name, { exact: true });
}

/** Presses the open dialog's main button. */
export async function submit(page: Page): Promise<void> {
  await page.getByRole('dialog').locator('[type=submit]').click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
}

/** Ticks names in the open dialog, and submits it. */
export async function pick(page: Page, ...names: string[]): Promise<void> {
  for (const name of names) await field(page.getByRole('dialog'), name).click();
  await submit(page);
}

export async function retype(editor: Locator, text: string): Promise<void> {
  await editor.press('Control+a');
  await editor.page().keyboard.insertText(text);
}

export async function runSql(page: Page, sql: string): Promise<void> {
  await retype(page.getByRole('textbox', { name: 'SQL' }), sql);
  await page.keyboard.press('Control+Enter');
}

export async function expectRows(rows: Locator, expected: string[][]): Promise<void> {
  await expect
    .poll(() => rows.evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent.trim()))))
    .toEqual(expected);
}
