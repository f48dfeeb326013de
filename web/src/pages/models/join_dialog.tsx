import { Trash2 } from 'lucide-react';
import { useState } from 'react';
import type { Join } from '../../cube/model.ts';
import { aliasOf, columnSql, Scope, withJoins } from '../../cube/scope.ts';
import { sameName, without } from '../../text/lists.ts';
import { nameInSql } from '../../text/sql.ts';
import { Button, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import type { Design } from './draft.ts';

const TYPES = [
  ['inner', 'Inner: drop rows without a match'],
  ['left', 'Left: keep every row'],
] as const;
const ON_CHANGE = [
  ['rebuild', 'Rebuild what it touches'],
  ['keep', 'Keep the old values'],
] as const;

interface JoinDialogProps {
  design: Design;
  /** Past the last join, it adds one. */
  at: number;
  onClose: () => void;
}

export function JoinDialog({ design, at, onClose }: JoinDialogProps) {
  const { model, tables, change } = design;
  const existing = model.joins[at];
  const unused = tables.find(
    ({ name }) => ![model.fact, ...model.joins.map(({ table }) => table)].some((other) => sameName(other, name)),
  );
  const [join, setJoin] = useState<Join>(
    existing ?? { table: (unused ?? tables[0])?.name ?? '', type: 'left', condition: '' },
  );
  function run() {
    const others = [{ table: model.fact }, ...without(model.joins, at)];
    if (others.some((other) => sameName(aliasOf(other), aliasOf(join))))
      throw new Error(`The model has a table called ${aliasOf(join)} already. Give this one an alias.`);
    change(withJoins(model, model.joins.toSpliced(at, 1, join), tables));
  }
  function remove() {
    change(withJoins(model, without(model.joins, at), tables));
    onClose();
  }

  return (
    <Dialog
      title={existing ? `Join of ${aliasOf(existing)}` : 'Add a lookup'}
      onClose={onClose}
      submit={{ label: 'Apply', run }}
      aside={
        existing && (
          <Button icon={Trash2} look="quiet" title="Its dimensions go too" onClick={remove}>
            Remove lookup
          </Button>
        )
      }
    >
      <ConditionFields design={design} at={at} join={join} setJoin={setJoin} />
      <div className="fields">
        <SelectField
          label="Type"
          options={TYPES}
          value={join.type ?? 'inner'}
          onChange={(type) => setJoin({ ...join, type: type === 'inner' ? undefined : type })}
        />
        <SelectField
          label="When the lookup changes"
          options={ON_CHANGE}
          value={join.on_change ?? 'rebuild'}
          onChange={(value) => setJoin({ ...join, on_change: value === 'rebuild' ? undefined : value })}
        />
      </div>
    </Dialog>
  );
}

type ConditionProps = Omit<JoinDialogProps, 'onClose'> & { join: Join; setJoin: (join: Join) => void };

function ConditionFields({ design: { model, tables }, at, join, setJoin }: ConditionProps) {
  const [keys, setKeys] = useState(['', '']);
  const earlier = new Scope({ ...model, joins: model.joins.slice(0, at) }, tables).columns;
  const own = tables.find(({ name }) => sameName(name, join.table))?.columns.map(({ name }) => name) ?? [];

  /** The condition follows the two keys, for as long as it has not been typed over. */
  function update(next: Join, [outer = '', inner = ''] = keys) {
    setKeys([outer, inner]);
    setJoin(
      outer && inner ? { ...next, condition: `${outer} = ${nameInSql(aliasOf(next))}.${nameInSql(inner)}` } : next,
    );
  }
  return (
    <>
      <div className="fields">
        <SelectField
          label="Table"
          options={tables.map(({ name }) => name)}
          value={join.table}
          onChange={(table) => update({ ...join, table }, [keys[0] ?? '', ''])}
        />
        <TextField
          label="Alias"
          placeholder={aliasOf({ table: join.table })}
          value={join.as ?? ''}
          onChange={(as) => update({ ...join, as: as || undefined })}
        />
      </div>
      {at === model.joins.length && (
        <div className="fields">
          <SelectField
            label="Column"
            options={[['', 'Choose…'], ...earlier.map(columnSql)]}
            value={keys[0] ?? ''}
            onChange={(key) => update(join, keys.with(0, key))}
          />
          <SelectField
            label="Equals the lookup's key"
            options={[['', 'Choose…'], ...own]}
            value={keys[1] ?? ''}
            onChange={(key) => update(join, keys.with(1, key))}
          />
        </div>
      )}
      <TextField
        label="Condition"
        hint="Equalities joined by AND. The lookup's key must be unique."
        className="mono"
        required
        value={join.condition}
        onChange={(condition) => update({ ...join, condition }, [])}
      />
    </>
  );
}
