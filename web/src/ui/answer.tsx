import { Download } from 'lucide-react';
import type { Answer, PastQuery } from '../api/types.ts';
import { counted, formatMilliseconds, formatMoment } from '../text/format.ts';
import { type Rows, toCsv } from '../text/rows.ts';
import { Button } from './controls.tsx';
import { Badge } from './display.tsx';

const ROUTES = {
  cube: ['good', 'Cube'],
  mixed: ['info', 'Mixed'],
  source: ['warn', 'Source'],
  error: ['bad', 'Failed'],
} as const;

export function RouteBadge({ route }: { route: PastQuery['route'] }) {
  const [tone, label] = ROUTES[route];
  return <Badge tone={tone}>{label}</Badge>;
}

/** Where an answer came from, or why the cube did not give it. */
export function Provenance({ answer: { stats, cached } }: { answer: Answer }) {
  return (
    <div className="provenance" role="status" aria-label="Served by">
      <RouteBadge route={stats.served_by} />
      {stats.stale && <Badge tone="warn">May be out of date</Badge>}
      {stats.approximate && <Badge tone="warn">Approximate</Badge>}
      <span>{cached ? 'Cached' : formatMilliseconds(stats.elapsed_ms)}</span>
      {stats.as_of !== null && <span title="When its tables were last copied">As of {formatMoment(stats.as_of)}</span>}
      {stats.indexes.length > 0 && (
        <span className="muted">
          <span className="mono">{stats.indexes.join(', ')}</span>
          {stats.rows_scanned > 0 && ` · ${counted(stats.rows_scanned, 'row')} scanned`}
        </span>
      )}
      {stats.reason !== null && <span className="muted">{stats.reason}</span>}
    </div>
  );
}

export function CsvButton({ name, label = 'CSV', rows }: { name: string; label?: string; rows: () => Rows }) {
  function download() {
    // Without the byte order mark, Excel does not read the file as UTF-8.
    const href = URL.createObjectURL(new Blob(['\uFEFF', toCsv(rows())], { type: 'text/csv' }));
    Object.assign(document.createElement('a'), { href, download: `${name}.csv` }).click();
    URL.revokeObjectURL(href);
  }
  return (
    <Button icon={Download} onClick={download}>
      {label}
    </Button>
  );
}
