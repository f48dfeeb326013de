import { useMutation, type UseMutationResult } from '@tanstack/react-query';
import { ChevronRight, Play, Route, Square, SquareTerminal } from 'lucide-react';
import { useEffect, useMemo, useRef, useState } from 'react';
import { call, hasCode, runQuery } from '../../api/client.ts';
import { useSchema, useSession } from '../../api/hooks.ts';
import type { Answer, Explanation, Schema } from '../../api/types.ts';
import { nameInSql } from '../../text/sql.ts';
import { CodeEditor, type Editor } from '../../ui/code_editor.tsx';
import { Button, SearchBox, Select } from '../../ui/controls.tsx';
import { Await, Empty, Loading, Notice, Page, useFirst } from '../../ui/display.tsx';
import { changedAddress, navigate, useLocation } from '../../ui/location.tsx';
import { sqlLanguage, tableInSql } from './completion.ts';
import { AnswerView, ExplanationView } from './results.tsx';
import { useConsoleText } from './text.tsx';

const SETTINGS = [
  {
    name: 'route',
    label: 'Route',
    options: [
      ['auto', 'Cube or source'],
      ['cube', 'Cube only'],
      ['source', 'Source only'],
    ],
  },
  {
    name: 'dialect',
    label: 'Dialect',
    options: [
      ['duckdb', 'DuckDB SQL'],
      ['kylin', 'Kylin SQL'],
      ['postgres', 'PostgreSQL'],
    ],
  },
  {
    name: 'limit',
    label: 'Row limit',
    options: [
      ['100000', '100,000 rows'],
      ['1000', '1,000 rows'],
      ['500000', '500,000 rows'],
    ],
  },
] as const;

type Outcome = { answer: Answer; explain: () => Promise<Explanation> } | { explanation: Explanation };

export function ConsolePage() {
  const { project } = useSession();
  const parameters = useLocation().searchParams;
  const schema = useSchema();
  const language = useMemo(() => sqlLanguage(schema.data?.tables ?? []), [schema.data]);
  const [text, setText] = useConsoleText();
  const editor = useRef<Editor>(null);
  const running = useRef<AbortController>(undefined);
  useEffect(() => () => running.current?.abort(), []);

  const valueOf = ({ name, options }: (typeof SETTINGS)[number]) => parameters.get(name) ?? options[0][0];
  const request = useMutation({
    mutationFn: async (kind: 'run' | 'explain'): Promise<Outcome> => {
      running.current?.abort();
      const { signal } = (running.current = new AbortController());
      const [route, dialect, limit] = SETTINGS.map(valueOf);
      const query = { project, dialect, sql: editor.current?.statement() ?? '' };
      const explain = () => call<Explanation>('POST', '/explain', query, signal);
      return kind === 'run'
        ? { answer: await runQuery({ ...query, route, limit: Number(limit) }, signal), explain }
        : { explanation: await explain() };
    },
  });
  const isBlank = text.trim() === '';
  const run = () => {
    if (!isBlank) request.mutate('run');
  };

  const actions = (
    <>
      {SETTINGS.map((setting) => (
        <Select
          key={setting.name}
          aria-label={setting.label}
          options={setting.options}
          value={valueOf(setting)}
          onChange={(value) => navigate(changedAddress({ [setting.name]: value }), 'replaceState')}
        />
      ))}
      <Button icon={Route} disabled={isBlank} onClick={() => request.mutate('explain')}>
        Explain
      </Button>
      <Button
        icon={request.isPending ? Square : Play}
        look="primary"
        title="Ctrl+Enter"
        disabled={isBlank && !request.isPending}
        onClick={request.isPending ? () => running.current?.abort() : run}
      >
        {request.isPending ? 'Stop' : 'Run'}
      </Button>
    </>
  );
  return (
    <Page title="SQL" actions={actions} flush>
      <div className="split">
        <aside className="list" aria-label="Tables">
          <Await query={schema}>
            {({ tables }) => <SchemaTree tables={tables} insert={(name) => editor.current?.insert(name)} />}
          </Await>
        </aside>
        <div className="console">
          <CodeEditor
            ref={editor}
            label="SQL"
            placeholder="SELECT …"
            language={language}
            value={text}
            onChange={setText}
            onRun={run}
          />
          <RequestView request={request} />
        </div>
      </div>
    </Page>
  );
}

function RequestView({ request }: { request: UseMutationResult<Outcome, Error, 'run' | 'explain'> }) {
  return (
    <>
      {request.isIdle && (
        <Empty icon={SquareTerminal} title="Run a query">
          <kbd>Ctrl</kbd> <kbd>Enter</kbd> runs the text, or the part that is selected.
          <br />
          <kbd>Ctrl</kbd> <kbd>Space</kbd> completes a name.
        </Empty>
      )}
      {request.isPending && <Loading />}
      {request.error && (
        <div className="outcome">
          <Notice tone={hasCode(request.error, 'stopped') ? 'info' : 'bad'}>
            <pre>{request.error.message}</pre>
          </Notice>
        </div>
      )}
      {request.data &&
        ('answer' in request.data ? (
          <AnswerView {...request.data} />
        ) : (
          <ExplanationView explanation={request.data.explanation} />
        ))}
    </>
  );
}

interface TreeProps {
  insert: (sql: string) => void;
}

function SchemaTree({ tables, insert }: TreeProps & { tables: Schema['tables'] }) {
  const [search, setSearch] = useState('');
  const matches = (name: string) => name.toLowerCase().includes(search.toLowerCase());
  const found = tables
    .map((table) =>
      matches(table.name) ? table : { ...table, columns: table.columns.filter(({ name }) => matches(name)) },
    )
    .filter(({ columns }) => columns.length > 0);
  return (
    <>
      <SearchBox label="Find a column" value={search} onChange={setSearch} />
      {found.length === 0 && <p className="blank">{tables.length === 0 ? 'No tables yet.' : 'Nothing matches.'}</p>}
      {found.map((table) => (
        <TableBranch key={table.name} table={table} isOpen={search !== '' || tables.length <= 6} insert={insert} />
      ))}
    </>
  );
}

function TableBranch({ table, isOpen, insert }: TreeProps & { table: Schema['tables'][number]; isOpen: boolean }) {
  const [columns, more] = useFirst(table.columns, 50);
  return (
    <details className="branch" open={isOpen}>
      <summary>
        <ChevronRight />
        <span className="clip">{table.name}</span>
      </summary>
      <button type="button" className="muted" onClick={() => insert(`SELECT * FROM ${tableInSql(table)} LIMIT 100`)}>
        Select all columns
      </button>
      {columns.map(({ name, type }) => (
        <button key={name} type="button" title={`${name}: ${type}`} onClick={() => insert(nameInSql(name))}>
          <span className="clip">{name}</span>
          <small className="clip">{type.toLowerCase()}</small>
        </button>
      ))}
      {more}
    </details>
  );
}
