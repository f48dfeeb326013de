import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { call, path } from '../../api/client.ts';
import { useAction, useSession } from '../../api/hooks.ts';
import type { Proposal } from '../../api/types.ts';
import { readTableName, withTimeZone } from '../../cube/definition.ts';
import { CodeEditor, YAML } from '../../ui/code_editor.tsx';
import { Button, SearchBox } from '../../ui/controls.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Await, Notice, useFirst } from '../../ui/display.tsx';
import { useLocation } from '../../ui/location.tsx';
import { addTable } from './add_table.tsx';

/** Each read reaches another server, so it is made once for as long as it is shown. */
function useRemote<Reply>(address: string) {
  return useQuery({
    queryKey: [address],
    queryFn: ({ signal }) => call<Reply>('GET', address, undefined, signal),
    staleTime: 'static',
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
}

interface BrowseProps {
  connection: string;
  onAdded: (table: string) => void;
  onClose: () => void;
}

/** Lists a connection's tables or topics, and then offers to add the chosen one. */
export function BrowseDialog(props: BrowseProps) {
  const query = useRemote<{ tables: string[] }>(useSession().base + path`/connections/${props.connection}/tables`);
  const [search, setSearch] = useState('');
  const [chosen, setChosen] = useState<string>();
  const found = query.data?.tables.filter((table) => table.toLowerCase().includes(search.trim().toLowerCase())) ?? [];
  const [shown, more] = useFirst(found, 200);
  if (chosen !== undefined) return <ProposalDialog {...props} table={chosen} onBack={() => setChosen(undefined)} />;
  return (
    <Dialog title={`Browse ${props.connection}`} onClose={props.onClose}>
      <SearchBox label="Find a table" value={search} onChange={setSearch} />
      <Await query={query}>
        {() => (
          <ul className="choices">
            {shown.map((table) => (
              <li key={table}>
                <button type="button" className="check" title={table} onClick={() => setChosen(table)}>
                  <span className="clip">{table}</span>
                </button>
              </li>
            ))}
            {found.length === 0 && <li className="muted">None found</li>}
          </ul>
        )}
      </Await>
      {more}
    </Dialog>
  );
}

function ProposalDialog({
  connection,
  table,
  onAdded,
  onBack,
  onClose,
}: BrowseProps & { table: string; onBack: () => void }) {
  const { base, isListed } = useSession();
  const timeZone = useLocation().searchParams.get('time_zone');
  const query = useRemote<Proposal>(base + path`/connections/${connection}/table?name=${table}`);
  const [columns, more] = useFirst(query.data?.columns ?? [], 200);
  const [edited, setEdited] = useState<string>();
  const yaml = edited ?? query.data?.yaml ?? '';
  const add = useAction(async () => {
    const name = readTableName(yaml);
    // A new project gets its zone with its first table.
    await addTable(base, name, isListed || timeZone === null ? yaml : withTimeZone(yaml, timeZone));
    return name;
  });
  return (
    <Dialog
      title={`Add ${table}`}
      wide
      onClose={onClose}
      submit={{ label: 'Add table', disabled: !query.data, run: async () => onAdded(await add.mutateAsync()) }}
      aside={
        <Button disabled={add.isPending} onClick={onBack}>
          Back
        </Button>
      }
    >
      <Await query={query}>
        {({ notes }) => (
          <>
            <div className="picker">
              <ul className="choices" aria-label="Columns">
                {columns.map(({ name, type }) => (
                  <li key={name}>
                    <span className="clip">{name}</span> <small>{type.toLowerCase()}</small>
                  </li>
                ))}
                {more && <li>{more}</li>}
              </ul>
              <CodeEditor label="Table definition" language={YAML} value={yaml} onChange={setEdited} />
            </div>
            {notes.map((note) => (
              <Notice key={note} tone="info">
                {note}
              </Notice>
            ))}
            <p className="muted">Adding a database's table or a topic copies it, which may take long.</p>
          </>
        )}
      </Await>
    </Dialog>
  );
}
