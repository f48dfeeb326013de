import { defineConfig } from 'vite';

export default defineConfig({
  build: {
    target: 'es2024',
    assetsInlineLimit: 0, // The Content-Security-Policy allows no data: address.
    chunkSizeWarningLimit: 1500,
    license: { fileName: 'licenses.txt' },
    modulePreload: false,
    rolldownOptions: { checks: { moduleLevelDirective: false, bundlerTimings: false } },
    reportCompressedSize: false,
  },
  server: { proxy: { '/api': 'http://127.0.0.1:7070' } },
});
