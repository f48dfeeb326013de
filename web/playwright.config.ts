import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'tests',
  testMatch: '*.spec.ts',
  outputDir: '../build/web-tests',
  workers: 1,
  forbidOnly: true,
  reporter: 'list',
  // These only end a test that hangs, so they allow for a busy machine and for sanitizers.
  timeout: 300_000,
  expect: { timeout: 40_000 },
  use: {
    actionTimeout: 40_000,
    viewport: { width: 1440, height: 900 },
    reducedMotion: 'reduce',
    screenshot: 'only-on-failure',
    launchOptions: {
      executablePath: process.env.KYANITE_CHROMIUM,
      args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    },
  },
});
