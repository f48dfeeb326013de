import { ChartColumn, Database, Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { call, hasCode, path } from '../../api/client.ts';
import { useAction, useAnalyze, useAnswer, useSession, useTables } from '../../api/hooks.ts';
import type { Table } from '../../api/types.ts';
import { ABSENT, counted, formatBytes, formatCount, formatPercent } from '../../text/format.ts';
import { quoteTable } from '../../text/sql.ts';
import { CodeEditor, YAML } from '../../ui/code_editor.tsx';
import { Button, Check, IconButton, Segmented, Tabs } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Await, Badge, Empty, Fault, Figures, Notice, Page, useFirst } from '../../ui/display.tsx';
import { changedAddress, Link, navigate, useLocation } from '../../ui/location.tsx';
import { ResultGrid } from '../../ui/result_grid.tsx';
import { dropSavedDraft, storeDraft, useDraft, useSubject } from '../drafts.ts';
import { useSaveDefinition } from '../save_definition.tsx';
import { AddTableDialog } from './add_table.tsx';
import { ConnectionsCard } from './connections.tsx';
import { LagCard } from './lag.tsx';

const VIEWS = [
  ['tables', 'Tables'],
  ['connections', 'Connections'],
] as const;
const KINDS: Record<Table['source'], string> = {
  files: 'Files',
  lake: 'Lake table',
  hive: 'Hive',
  database: 'Database',
  topic: 'Topic',
  view: 'View',
};
const TABS = [
  ['columns', 'Columns'],
  ['sample', 'Sample rows'],
  ['yaml', 'YAML'],
] as const;

type Analyze = ReturnType<typeof useAnalyze>;

const isCopied = ({ source }: Table) => source === 'database' || source === 'topic';

export function SourcesPage() {
  const { project, isListed } = useSession();
  const view = useLocation().searchParams.get('view') ?? 'tables';
  const analyze = useAnalyze();
  const onAdded = (table: string) => {
    navigate(changedAddress({ table, tab: undefined, view: undefined, time_zone: undefined }));
    analyze.mutate();
  };
  const views = (
    <Segmented label="View" options={VIEWS} value={view} onChange={(to) => navigate(changedAddress({ view: to }))} />
  );
  if (view !== 'connections') return <TablesPage views={views} analyze={analyze} onAdded={onAdded} />;
  return (
    <Page title="Sources" status={isListed && views}>
      {!isListed && <Notice tone="info">The project {project} is listed once it has a table.</Notice>}
      <ConnectionsCard onAdded={onAdded} />
      <LagCard />
    </Page>
  );
}

function TablesPage({
  views,
  analyze,
  onAdded,
}: {
  views: ReactNode;
  analyze: Analyze;
  onAdded: (table: string) => void;
}) {
  const query = useTables();
  const asked = useLocation().searchParams.get('table');
  const [dialog, open] = useDialog();
  const add = (
    <Button
      icon={Plus}
      look="primary"
      onClick={() => open((close) => <AddTableDialog onAdded={onAdded} onClose={close} />)}
    >
      Add table
    </Button>
  );
  return (
    <Page title="Sources" status={views} actions={query.data?.tables.length !== 0 && add} flush>
      <Await query={query}>
        {({ tables }) => {
          if (tables.length === 0) {
            return (
              <Empty icon={Database} title="No tables yet" action={add}>
                A table is a name for Parquet, CSV, JSON or ORC files. They stay where they are. Those of databases,
                catalogs and Kafka are added under Connections.
              </Empty>
            );
          }
          const current = asked === null ? tables[0] : tables.find(({ name }) => name === asked);
          return (
            <div className="split">
              <nav className="list" aria-label="Tables">
                {tables.map((table) => (
                  <Link key={table.name} href={changedAddress({ table: table.name })} aria-current={table === current}>
                    <span className="clip">{table.name}</span>
                    <small>{table.source === 'view' ? KINDS.view : formatBytes(table.bytes)}</small>
                  </Link>
                ))}
              </nav>
              {current ? (
                <TableDetail key={current.name} table={current} analyze={analyze} />
              ) : (
                <Empty icon={Database} title={`There is no table ${asked ?? ''}`} />
              )}
            </div>
          );
        }}
      </Await>
      {dialog}
    </Page>
  );
}

function RemoveDialog({ table, onClose }: { table: Table; onClose: () => void }) {
  const { base } = useSession();
  const subject = useSubject('table', table.name);
  const [allowLoss, setAllowLoss] = useState(false);
  const remove = useAction(async () => {
    await call('DELETE', base + path`/tables/${table.name}?allow_data_loss=${String(allowLoss)}`);
    storeDraft(subject, undefined);
    navigate(changedAddress({ table: undefined, tab: undefined }));
  });
  return (
    <Dialog
      title={`Remove ${table.name}?`}
      onClose={onClose}
      submit={{ label: 'Remove', danger: true, run: () => remove.mutateAsync() }}
    >
      <p>Queries can no longer name it. {isCopied(table) ? 'Its copy is deleted.' : 'What it reads is not touched.'}</p>
      {(allowLoss || hasCode(remove.error, 'data_loss')) && (
        <Check checked={allowLoss} onChange={setAllowLoss}>
          Even data that cannot be copied again
        </Check>
      )}
    </Dialog>
  );
}

function TableDetail({ table, analyze }: { table: Table; analyze: Analyze }) {
  const tab = useLocation().searchParams.get('tab') ?? 'columns';
  const isEdited = useDraft(useSubject('table', table.name)) !== undefined;
  const [dialog, open] = useDialog();
  const askToRemove = () => open((close) => <RemoveDialog table={table} onClose={close} />);
  return (
    <div className="detail">
      <header>
        <h2>{table.name}</h2>
        {isEdited && <Badge tone="info">Unsaved</Badge>}
        <div className="actions">
          <Button
            icon={ChartColumn}
            title="Take the statistics of the tables that have changed"
            busy={analyze.isPending}
            onClick={() => analyze.mutate()}
          >
            Analyze
          </Button>
          <IconButton icon={Trash2} label="Remove table" onClick={askToRemove} />
        </div>
      </header>
      <Fault error={analyze.error} />
      <Figures
        figures={[
          ['Source', KINDS[table.source]],
          ['Rows', formatCount(table.statistics?.rows)],
          ['Columns', formatCount(table.columns.length)],
          ['Files', table.source === 'view' ? ABSENT : formatCount(table.files)],
          ['Size', table.source === 'view' ? ABSENT : formatBytes(table.bytes)],
          [
            'Used by',
            table.models.length > 1 ? counted(table.models.length, 'model') : (table.models[0] ?? 'No model'),
          ],
        ]}
      />
      {isCopied(table) && <LagCard table={table.name} />}
      <section className="card fill">
        <Tabs tabs={TABS} current={tab} />
        {tab === 'sample' ? (
          <Sample table={table} />
        ) : tab === 'yaml' ? (
          <Definition table={table} />
        ) : (
          <Columns table={table} />
        )}
      </section>
      {dialog}
    </div>
  );
}

function Columns({ table: { columns, statistics } }: { table: Table }) {
  const [shown, more] = useFirst(columns, 200);
  const byName = new Map(statistics?.columns.map((column) => [column.name, column]));
  return (
    <div className="scroll">
      <table>
        <thead>
          <tr>
            <th>Name</th>
            <th>Type</th>
            <th className="number" title="An estimate, without NULL">
              Distinct
            </th>
            <th className="number">NULL</th>
            <th>Least</th>
            <th>Greatest</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ name, type, computed }) => {
            const figures = byName.get(name);
            return (
              <tr key={name}>
                <td className="name">
                  {name} {computed && <Badge>Computed</Badge>}
                </td>
                <td className="muted">{type.toLowerCase()}</td>
                <td className="number">{formatCount(figures?.cardinality)}</td>
                <td className="number">
                  {figures && statistics?.rows ? formatPercent(figures.nulls / statistics.rows) : ABSENT}
                </td>
                {[figures?.min, figures?.max].map((bound, at) => (
                  <td key={at} className="bound clip" title={bound ?? undefined}>
                    {bound ?? ABSENT}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </div>
  );
}

function Sample({ table }: { table: Table }) {
  const query = useAnswer(`SELECT * FROM ${quoteTable(table.name)} LIMIT 100`, 0);
  return <Await query={query}>{(answer) => <ResultGrid label="Sample rows" result={answer} />}</Await>;
}

function Definition({ table }: { table: Table }) {
  const subject = useSubject('table', table.name);
  const draft = useDraft(subject);
  const { yaml, revision } = draft ?? table;
  const { save, dialog } = useSaveDefinition((saved) => {
    if (dropSavedDraft(subject, saved.yaml)) navigate(changedAddress({ table: saved.savedAs }), 'replaceState');
  });
  return (
    <>
      <CodeEditor
        label="Table definition"
        language={YAML}
        value={yaml}
        onChange={(text) => storeDraft(subject, text === table.yaml ? undefined : { yaml: text, revision })}
      />
      {hasCode(save.error, 'conflict') ? (
        <Notice tone="bad">
          Someone else has changed this table, so nothing was saved. Copy your edits, then revert to see theirs.
        </Notice>
      ) : (
        <Fault error={save.error} />
      )}
      <footer>
        <span className="muted">Its source, column types, computed columns and other options</span>
        <div className="actions">
          <Button
            disabled={!draft}
            onClick={() => {
              storeDraft(subject, undefined);
              save.reset();
            }}
          >
            Revert
          </Button>
          <Button
            look="primary"
            disabled={!draft}
            busy={save.isPending}
            onClick={() => save.mutate({ ...subject, revision, yaml })}
          >
            Save
          </Button>
        </div>
      </footer>
      {dialog}
    </>
  );
}
