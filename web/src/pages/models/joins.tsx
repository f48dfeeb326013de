import { Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { type DiagramTable, layOutDiagram } from '../../cube/diagram.ts';
import type { Join } from '../../cube/model.ts';
import { aliasOf, Scope, type ScopeColumn, withJoins } from '../../cube/scope.ts';
import { counted } from '../../text/format.ts';
import { sameName, without } from '../../text/lists.ts';
import { nameInSql } from '../../text/sql.ts';
import { Button, classes, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Badge, Card } from '../../ui/display.tsx';
import type { Design } from './draft.ts';

const BOX = { width: 196, height: 78 };
const STEP = { x: 256, y: 94 };
const TYPES = [
  ['inner', 'Inner: drop rows without a match'],
  ['left', 'Left: keep every row'],
] as const;
const ON_CHANGE = [
  ['rebuild', 'Rebuild what it touches'],
  ['keep', 'Keep the old values'],
] as const;

export function columnSql({ alias, name, type }: ScopeColumn): string {
  return type === '' ? nameInSql(name) : `${nameInSql(alias)}.${nameInSql(name)}`;
}

export function Joins(design: Design) {
  const { model, scope } = design;
  const [dialog, open] = useDialog();
  const edit = (at: number) => open((close) => <JoinDialog design={design} at={at} onClose={close} />);
  const tables = layOutDiagram(model, scope);
  const firstColumn = Math.min(...tables.map(({ column }) => column));
  const cornerOf = ({ column, row }: DiagramTable) => ({ left: (column - firstColumn) * STEP.x, top: row * STEP.y });
  const size = {
    width: Math.max(...tables.map((table) => cornerOf(table).left)) + BOX.width,
    height: Math.max(...tables.map((table) => cornerOf(table).top)) + BOX.height,
  };
  const dimensions = Map.groupBy(model.dimensions, (name) => scope.find(name)?.alias);

  const curve = (from: DiagramTable, to: DiagramTable) => {
    const [start, end] = [cornerOf(from), cornerOf(to)];
    const [x1, x2] = to.column > from.column ? [start.left + BOX.width, end.left] : [start.left, end.left + BOX.width];
    const [y1, y2, middle] = [start.top + BOX.height / 2, end.top + BOX.height / 2, (x1 + x2) / 2];
    return `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`;
  };
  const box = (table: DiagramTable) => {
    const join = model.joins[table.join];
    const keysOf = (isOwn: boolean) =>
      table.keys.flatMap(({ alias, name }) => ((alias === table.alias) === isOwn ? name : [])).join(', ');
    const content = (
      <>
        <span className="row">
          <b className="clip grow">{table.alias}</b>
          <Badge tone={join ? 'plain' : 'info'}>{join ? (join.type ?? 'inner') : 'fact'}</Badge>
        </span>
        <small className="clip">
          {table.table !== table.alias && `${table.table} · `}
          {counted(dimensions.get(table.alias)?.length ?? 0, 'dimension')}
        </small>
        <small className={classes('clip', join && 'mono')}>
          {join ? `${keysOf(false)} = ${keysOf(true)}` : counted(model.measures.size, 'measure')}
        </small>
      </>
    );
    const style = { ...BOX, ...cornerOf(table) };
    return join ? (
      <button
        key={table.join}
        type="button"
        style={style}
        title={join.condition}
        aria-label={`Edit the join of ${table.alias}`}
        onClick={() => edit(table.join)}
      >
        {content}
      </button>
    ) : (
      <div key="fact" className="fact" style={style}>
        {content}
      </div>
    );
  };
  return (
    <Card
      title="Joins"
      actions={
        <Button icon={Plus} onClick={() => edit(model.joins.length)}>
          Add lookup
        </Button>
      }
    >
      <div className="diagram">
        <div style={size}>
          <svg {...size} aria-hidden>
            {tables.map(
              (table) =>
                table.parent && (
                  <path
                    key={table.join}
                    d={curve(table.parent, table)}
                    strokeDasharray={model.joins[table.join]?.type === 'left' ? '5 4' : undefined}
                  />
                ),
            )}
          </svg>
          {tables.map(box)}
        </div>
      </div>
      {dialog}
    </Card>
  );
}

function JoinDialog({
  design: { model, tables, change },
  at,
  onClose,
}: {
  design: Design;
  at: number;
  onClose: () => void;
}) {
  const existing = model.joins[at];
  const unused = tables.find(
    ({ name }) => ![model.fact, ...model.joins.map(({ table }) => table)].some((other) => sameName(other, name)),
  );
  const [join, setJoin] = useState<Join>(
    existing ?? { table: (unused ?? tables[0])?.name ?? '', type: 'left', condition: '' },
  );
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
      {!existing && (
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
