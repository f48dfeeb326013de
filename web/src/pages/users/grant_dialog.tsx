import { useState } from 'react';
import { path } from '../../api/client.ts';
import { useGet, useSession } from '../../api/hooks.ts';
import type { Grant, Schema } from '../../api/types.ts';
import { sameName, toggled } from '../../text/lists.ts';
import { Check, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { Fault } from '../../ui/display.tsx';

interface GrantDialogProps {
  grant?: Grant;
  save: (grant: Grant) => Promise<unknown>;
  onClose: () => void;
}

const wholeTable = (project: string, table = '*'): Grant => ({ project, table, hidden_columns: [], row_filter: '' });

export function GrantDialog({ grant: initial, save, onClose }: GrantDialogProps) {
  const { project, projects } = useSession();
  const [grant, setGrant] = useState(initial ?? wholeTable(project));
  const schema = useGet<Schema>(path`/projects/${grant.project}/schema`);
  const tables = schema.data?.tables ?? [];
  const table = tables.find(({ name }) => sameName(name, grant.table));
  const hidden = (column: string) => grant.hidden_columns.find((name) => sameName(name, column));
  return (
    <Dialog
      title={initial ? 'Edit the grant' : 'Add a grant'}
      onClose={onClose}
      submit={{ label: 'Save grant', run: () => save(grant) }}
    >
      <div className="fields">
        <SelectField
          label="Project"
          options={projects}
          value={grant.project}
          onChange={(name) => setGrant(wholeTable(name))}
        />
        <SelectField
          label="Table"
          options={[['*', 'Every table'], ...tables.map(({ name }) => name)]}
          value={grant.table}
          onChange={(name) => setGrant(wholeTable(grant.project, name))}
        />
      </div>
      <Fault error={schema.error} />
      {table ? (
        <>
          <fieldset>
            <legend>Hidden columns</legend>
            <ul className="choices">
              {table.columns.map(({ name, type }) => (
                <li key={name}>
                  <Check
                    checked={hidden(name) !== undefined}
                    onChange={() =>
                      setGrant({ ...grant, hidden_columns: toggled(grant.hidden_columns, hidden(name) ?? name) })
                    }
                  >
                    <span className="clip">{name}</span>
                  </Check>
                  <small>{type.toLowerCase()}</small>
                </li>
              ))}
            </ul>
          </fieldset>
          <TextField
            label="Row filter"
            hint="A condition on the table's columns. Empty for all rows."
            className="mono"
            value={grant.row_filter}
            onChange={(row_filter) => setGrant({ ...grant, row_filter })}
          />
        </>
      ) : (
        <p className="muted">To hide columns or rows, choose one table. Its grant overrides that of every table.</p>
      )}
    </Dialog>
  );
}
