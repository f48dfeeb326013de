import { Pencil, Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatCount } from '../../text/format.ts';
import { without } from '../../text/lists.ts';
import { Check, IconButton, Select } from '../../ui/controls.tsx';
import { useDialog } from '../../ui/dialog.tsx';
import { Card, Chips } from '../../ui/display.tsx';
import { NamePicker } from '../../ui/name_picker.tsx';
import { allColumnChoices, columnChoices, type Design } from './draft.ts';

export function Setting({
  label,
  hint,
  tools,
  children,
}: {
  label: string;
  hint: string;
  tools?: ReactNode;
  children: ReactNode;
}) {
  return (
    <div className="setting" role="group" aria-label={label}>
      <div>
        <b>{label}</b>
        <small>{hint}</small>
      </div>
      <div className="value">{children}</div>
      {tools}
    </div>
  );
}

export function CapInput({
  label,
  value,
  placeholder,
  onChange,
}: {
  label: string;
  value: number | undefined;
  placeholder: string;
  onChange: (value: number | undefined) => void;
}) {
  return (
    <input
      type="number"
      min={1}
      aria-label={label}
      placeholder={placeholder}
      value={value === 0 ? '' : (value ?? '')}
      onChange={({ target }) =>
        onChange(target.valueAsNumber >= 1 ? Math.min(Math.floor(target.valueAsNumber), 10_000) : undefined)
      }
    />
  );
}

export function AdvancedSettings(design: Design) {
  const { model, scope, change } = design;
  return (
    <Card title="Advanced settings" note="For the whole model">
      <Setting label="Maximum combination" hint="For groups that do not set their own.">
        <CapInput
          label="Maximum combination of the model"
          value={model.max_dimensions}
          placeholder="No maximum"
          onChange={(max_dimensions) => change({ ...model, max_dimensions })}
        />
      </Setting>
      <Setting label="Base index" hint="Answers what no smaller index can.">
        <Check
          checked={model.base_index !== false}
          onChange={(isOn) => change({ ...model, base_index: isOn ? undefined : false })}
        >
          Add the index of all groups' dimensions
        </Check>
      </Setting>
      <LayoutSettings {...design} />
      <IndexLists
        label="Single indexes"
        noun="single index"
        hint="One combination each, outside any group."
        lists={model.indexes.map((index) => index.dimensions)}
        choices={() => columnChoices(scope, model.dimensions)}
        set={(at, dimensions) =>
          change({
            ...model,
            indexes: dimensions
              ? model.indexes.toSpliced(at, 1, { sort_by: [], shard_by: [], ...model.indexes[at], dimensions })
              : without(model.indexes, at),
          })
        }
      />
      <IndexLists
        label="Table indexes"
        noun="table index"
        hint="Some columns of every row, for queries that do not aggregate."
        lists={model.table_indexes.map((index) => index.columns)}
        choices={(chosen) => allColumnChoices(scope, chosen)}
        set={(at, columns) =>
          change({
            ...model,
            table_indexes: columns
              ? model.table_indexes.toSpliced(at, 1, { sort_by: [], shard_by: [], ...model.table_indexes[at], columns })
              : without(model.table_indexes, at),
          })
        }
      />
    </Card>
  );
}

function LayoutSettings({ model, scope, change }: Design) {
  const [dialog, open] = useDialog();
  const cardinalityOf = (name: string) => scope.find(name)?.cardinality;
  const shardColumns = model.dimensions
    .toSorted((left, right) => (cardinalityOf(right) ?? 0) - (cardinalityOf(left) ?? 0))
    .map(
      (name) =>
        [
          name,
          cardinalityOf(name) === undefined ? name : `${name} (${formatCount(cardinalityOf(name))} distinct)`,
        ] as const,
    );
  const editOrder = () =>
    open((close) => (
      <NamePicker
        title="Sort order"
        ordered
        choices={columnChoices(scope, model.dimensions)}
        chosen={model.sort_by}
        onPick={(sort_by) => change({ ...model, sort_by })}
        onClose={close}
      />
    ));
  return (
    <>
      <Setting label="Shard column" hint="A filter for one of its values reads one file. Best with many values.">
        <Select
          aria-label="Shard column"
          options={[['', 'None'], ...shardColumns]}
          value={model.shard_by.join(', ')}
          onChange={(name) => change({ ...model, shard_by: name === '' ? [] : [name] })}
        />
      </Setting>
      <Setting
        label="Sort order"
        hint="Filters on the leading columns read least."
        tools={<IconButton icon={Pencil} label="Edit sort order" onClick={editOrder} />}
      >
        {model.sort_by.length > 0 ? (
          <Chips names={model.sort_by} separator="›" />
        ) : (
          <span className="faint">Chosen by the build</span>
        )}
        <Check
          checked={model.reverse_copy === true}
          onChange={(isOn) => change({ ...model, reverse_copy: isOn || undefined })}
        >
          Keep a second copy in the opposite column order
        </Check>
      </Setting>
      {dialog}
    </>
  );
}

interface IndexListsProps {
  label: string;
  noun: string;
  hint: string;
  lists: string[][];
  choices: (chosen: string[]) => ReturnType<typeof columnChoices>;
  /** Without `names`, removes the index. */
  set: (at: number, names?: string[]) => void;
}

function IndexLists({ label, noun, hint, lists, choices, set }: IndexListsProps) {
  const [dialog, open] = useDialog();
  const edit = (at: number) =>
    open((close) => (
      <NamePicker
        title={`Columns of the ${noun}`}
        choices={choices(lists[at] ?? [])}
        chosen={lists[at] ?? []}
        least={1}
        onPick={(names) => set(at, names)}
        onClose={close}
      />
    ));
  return (
    <Setting
      label={label}
      hint={hint}
      tools={<IconButton icon={Plus} label={`Add ${noun}`} onClick={() => edit(lists.length)} />}
    >
      {lists.length === 0 && <span className="faint">None</span>}
      {lists.map((names, at) => (
        <div key={at} className="rule">
          <Chips names={names} />
          <span className="tools">
            <IconButton icon={Pencil} label={`Edit ${noun} ${at + 1}`} onClick={() => edit(at)} />
            <IconButton icon={Trash2} label={`Remove ${noun} ${at + 1}`} onClick={() => set(at)} />
          </span>
        </div>
      ))}
      {dialog}
    </Setting>
  );
}
