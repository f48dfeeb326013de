import { Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { withComputedColumn, withDimensions, withMeasure } from '../../cube/model.ts';
import { columnSql, type ScopeColumn } from '../../cube/scope.ts';
import { formatCount } from '../../text/format.ts';
import { freeName, sameName } from '../../text/lists.ts';
import { isNumeric, isTime } from '../../text/sql.ts';
import { Button, IconButton, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Card, Chips, useFirst } from '../../ui/display.tsx';
import { NamePicker } from '../../ui/name_picker.tsx';
import { allColumnChoices, cardinalityText, type Design } from './draft.ts';
import { Joins } from './joins.tsx';

const UNITS = [
  ['day', 'Day'],
  ['month', 'Month'],
  ['quarter', 'Quarter'],
  ['year', 'Year'],
] as const;
const ON_STALE = [
  ['source', 'Read what is new from the source'],
  ['cube', 'Answer as built, and warn'],
] as const;

export function DesignTab(design: Design) {
  return (
    <>
      <Joins {...design} />
      <Dimensions {...design} />
      <div className="columns">
        <Expressions design={design} kind={MEASURES} />
        <Expressions design={design} kind={COMPUTED_COLUMNS} />
      </div>
      <Partition {...design} />
    </>
  );
}

function Dimensions({ model, scope, change }: Design) {
  const [dialog, open] = useDialog();
  const choose = () =>
    open((close) => (
      <NamePicker
        title="Dimensions"
        hint="The columns that queries group or filter by."
        choices={allColumnChoices(scope, model.dimensions)}
        chosen={model.dimensions}
        onPick={(names) => change(withDimensions(model, names))}
        onClose={close}
      />
    ));
  return (
    <Card
      title="Dimensions"
      note={model.dimensions.length > 0 && formatCount(model.dimensions.length)}
      actions={
        <Button icon={Pencil} onClick={choose}>
          Choose dimensions
        </Button>
      }
    >
      {model.dimensions.length === 0 ? (
        <p className="blank">None yet. They are the columns that queries group or filter by.</p>
      ) : (
        <div className="padded">
          <Chips names={model.dimensions} detail={(name) => cardinalityText(scope, name)} />
        </div>
      )}
      {dialog}
    </Card>
  );
}

const MEASURES = {
  key: 'measures',
  title: 'Measures',
  noun: 'measure',
  blank: 'None yet. count(*) is always stored.',
  hint: 'One aggregate call, such as sum(price - cost) or count(*) filter (where price < 10).',
  update: withMeasure,
} as const;

const COMPUTED_COLUMNS = {
  key: 'computed_columns',
  title: 'Computed columns',
  noun: 'computed column',
  blank: 'None. An expression needs a name here to be a dimension.',
  hint: "Over any of the model's tables, such as CAST(paid_at AS DATE).",
  update: withComputedColumn,
} as const;

interface ExpressionProps {
  design: Design;
  kind: typeof MEASURES | typeof COMPUTED_COLUMNS;
}

function Expressions({ design, kind }: ExpressionProps) {
  const { model, change } = design;
  const [dialog, open] = useDialog();
  const [entries, more] = useFirst([...model[kind.key]], 50);
  const edit = (name?: string) =>
    open((close) => <ExpressionDialog design={design} kind={kind} editing={name} onClose={close} />);
  return (
    <Card
      title={kind.title}
      actions={
        <Button icon={Plus} aria-label={`Add ${kind.noun}`} onClick={() => edit()}>
          Add
        </Button>
      }
    >
      {entries.length === 0 && <p className="blank">{kind.blank}</p>}
      <table>
        <tbody>
          {entries.map(([name, sql]) => (
            <tr key={name}>
              <td className="fit">{name}</td>
              <td className="mono muted rest clip" title={sql}>
                {sql}
              </td>
              <td className="tools">
                <IconButton icon={Pencil} label={`Edit ${name}`} onClick={() => edit(name)} />
                <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => change(kind.update(model, name))} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
      {dialog}
    </Card>
  );
}

const FUNCTIONS = [
  { label: 'Sum', prefix: 'total', opening: 'sum(', needsNumber: true },
  { label: 'Average', prefix: 'mean', opening: 'avg(', needsNumber: true },
  { label: 'Minimum', prefix: 'min', opening: 'min(' },
  { label: 'Maximum', prefix: 'max', opening: 'max(' },
  { label: 'Count', prefix: 'count', opening: 'count(' },
  { label: 'Distinct count', prefix: 'distinct', opening: 'count(distinct ' },
  { label: 'Approximate distinct count', prefix: 'about', opening: 'approx_count_distinct(' },
  { label: 'Percentiles', prefix: 'percentiles', opening: 'percentile_approx(', needsNumber: true },
  { label: 'Standard deviation', prefix: 'stddev', opening: 'stddev_samp(', needsNumber: true },
];

function ExpressionDialog({
  design: { model, scope, change },
  kind,
  editing,
  onClose,
}: ExpressionProps & { editing?: string; onClose: () => void }) {
  const entries = model[kind.key];
  const others = [...entries.keys()].filter((other) => other !== editing);
  const [name, setName] = useState(editing ?? '');
  const [sql, setSql] = useState(editing === undefined ? '' : (entries.get(editing) ?? ''));
  const [template, setTemplate] = useState<{ label: string; column?: ScopeColumn }>({ label: 'Sum' });
  const functionOf = (label: string) => FUNCTIONS.find((other) => other.label === label);
  const suggested =
    template.column && freeName(`${functionOf(template.label)?.prefix ?? ''}_${template.column.name}`, others);
  const columns = scope.columns.filter(
    ({ type }) => !functionOf(template.label)?.needsNumber || type === '' || type === 'BOOLEAN' || isNumeric(type),
  );

  function fill(label: string, column?: ScopeColumn) {
    setTemplate({ label, column });
    if (column) setSql(`${functionOf(label)?.opening ?? ''}${columnSql(column)})`);
  }
  function run() {
    const chosen = name || (suggested ?? '');
    if (others.some((other) => sameName(other, chosen)))
      throw new Error(`There is a ${kind.noun} called ${chosen} already.`);
    change(kind.update(model, editing, [chosen, sql]));
  }

  return (
    <Dialog
      title={editing === undefined ? `Add a ${kind.noun}` : `Edit ${editing}`}
      onClose={onClose}
      submit={{ label: 'Apply', run }}
    >
      {kind === MEASURES && editing === undefined && (
        <div className="fields">
          <SelectField
            label="Function"
            options={FUNCTIONS.map(({ label }) => label)}
            value={template.label}
            onChange={(label) => fill(label, template.column)}
          />
          <SelectField
            label="Column"
            options={[['', 'Choose…'], ...columns.map(({ spelling }) => spelling)]}
            value={template.column?.spelling ?? ''}
            onChange={(spelling) => fill(template.label, scope.find(spelling))}
          />
        </div>
      )}
      <TextField label="Name" placeholder={suggested} required={!suggested} value={name} onChange={setName} />
      <TextField label="Expression" hint={kind.hint} className="mono" required value={sql} onChange={setSql} />
    </Dialog>
  );
}

function Partition({ model, scope, change }: Design) {
  const { partition } = model;
  const canDate = ({ type }: ScopeColumn) => type === '' || isTime(type) || /^(VARCHAR|U?INTEGER|U?BIGINT)$/.test(type);
  const columns = scope.columns.filter((column) => column.alias === scope.columns[0]?.alias && canDate(column));
  const type = scope.find(partition?.column ?? '')?.type ?? '';
  return (
    <Card title="Rows and segments">
      <div className="fields padded">
        <SelectField
          label="Partition column"
          hint="Builds then redo only the dates that changed."
          options={[['', 'None: one segment'], ...columns.map(({ spelling }) => spelling)]}
          value={partition?.column ?? ''}
          onChange={(column) =>
            change({ ...model, partition: column === '' ? undefined : { column, every: partition?.every ?? 'month' } })
          }
        />
        {partition && (
          <SelectField
            label="One segment each"
            options={UNITS}
            value={partition.every}
            onChange={(every) => change({ ...model, partition: { ...partition, every } })}
          />
        )}
        {partition && !isTime(type) && (
          <TextField
            label="Date format"
            hint="If it is text or a number."
            className="mono"
            placeholder="%Y-%m-%d"
            value={partition.format ?? ''}
            onChange={(format) => change({ ...model, partition: { ...partition, format: format || undefined } })}
          />
        )}
        <TextField
          label="Filter"
          hint="Only rows that pass it are in the cube."
          className="mono"
          placeholder="All rows"
          value={model.filter ?? ''}
          onChange={(filter) => change({ ...model, filter: filter || undefined })}
        />
        <SelectField
          label="Between builds"
          options={ON_STALE}
          value={model.on_stale ?? 'source'}
          onChange={(value) => change({ ...model, on_stale: value === 'source' ? undefined : value })}
        />
      </div>
    </Card>
  );
}
