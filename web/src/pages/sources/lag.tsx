import { useQuery } from '@tanstack/react-query';
import { call } from '../../api/client.ts';
import { useSession } from '../../api/hooks.ts';
import type { Source } from '../../api/types.ts';
import { formatCount, formatMoment, formatSeconds } from '../../text/format.ts';
import { sameName } from '../../text/lists.ts';
import { Await, Card, Notice } from '../../ui/display.tsx';

/** How far the copies of databases' tables and topics are behind: all, or that of `table`. */
export function LagCard({ table }: { table?: string }) {
  const address = `${useSession().base}/sources`;
  const query = useQuery({
    queryKey: [address],
    queryFn: ({ signal }) => call<{ sources: Source[] }>('GET', address, undefined, signal),
    select: ({ sources }) => sources.filter((source) => table === undefined || sameName(source.table, table)),
    refetchInterval: 10_000,
  });
  if (query.data?.length === 0) return null;
  return (
    <>
      <Card title="Lag" note="Queries read a copy of each database's table and topic">
        <Await query={query}>
          {(sources) => (
            <table>
              <thead>
                <tr>
                  <th>Table</th>
                  <th>Connection</th>
                  <th>As of</th>
                  <th className="number">Lag</th>
                  <th className="number">Rows</th>
                  <th className="number">Messages behind</th>
                  <th className="number">Set aside</th>
                </tr>
              </thead>
              <tbody>
                {sources.map((source) => (
                  <tr key={source.table}>
                    <td className="name">{source.table}</td>
                    <td className="name">{source.connection}</td>
                    <td>{formatMoment(source.as_of)}</td>
                    <td className="number">{formatSeconds(source.lag_seconds)}</td>
                    <td className="number">{formatCount(source.rows)}</td>
                    <td className="number">{formatCount(source.messages_behind)}</td>
                    <td className="number" title={source.set_aside_files.join('\n')}>
                      {formatCount(source.messages_set_aside)}
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          )}
        </Await>
      </Card>
      {query.data?.map(
        (source) =>
          source.error !== null && (
            <Notice key={source.table} tone="warn">
              {source.table}: {source.error}
            </Notice>
          ),
      )}
    </>
  );
}
