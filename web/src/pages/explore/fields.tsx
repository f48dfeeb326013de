import { ArrowLeft, ArrowLeftRight, ChevronsDown, ChevronsUp, Columns3, Funnel, Rows3, X } from 'lucide-react';
import { type DragEvent, type ReactNode, useState } from 'react';
import { useAnswer } from '../../api/hooks.ts';
import { type Axis, drillUp, levelBeside, type Pivot, valuesSql, withSlice } from '../../cube/pivot.ts';
import { formatCount } from '../../text/format.ts';
import { moved, toggled } from '../../text/lists.ts';
import { cellText } from '../../text/rows.ts';
import { Button, Check, classes, IconButton, SearchBox } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Await, useFirst } from '../../ui/display.tsx';
import { useSettled } from '../../ui/hooks.ts';
import type { PivotProps } from './explore.tsx';

const DRAGGED = 'application/x-kyanite-dimension';
const MAX_VALUES = 500;

const draggable = (name: string) => ({
  draggable: true,
  onDragStart: (event: DragEvent) => event.dataTransfer.setData(DRAGGED, name),
});

/** Takes the dimension off both axes, and puts it last on `axis`. */
function placed(pivot: Pivot, name: string, axis?: Axis): Pivot {
  const rest = {
    ...pivot,
    rows: pivot.rows.filter((other) => other !== name),
    columns: pivot.columns.filter((other) => other !== name),
  };
  return axis ? { ...rest, [axis]: [...rest[axis], name] } : rest;
}

export function FieldList(props: PivotProps) {
  const { outline, pivot, change } = props;
  const [search, setSearch] = useState('');
  const [dialog, open] = useDialog();
  const matches = ({ name }: { name: string }) => name.toLowerCase().includes(search.toLowerCase());
  const [dimensions, more] = useFirst(outline.dimensions.filter(matches), 100);
  const axisButton = (name: string, axis: Axis) => {
    const isThere = pivot[axis].includes(name);
    return (
      <IconButton
        icon={axis === 'rows' ? Rows3 : Columns3}
        label={`${name} on ${axis}`}
        aria-pressed={isThere}
        onClick={() => change(placed(pivot, name, isThere ? undefined : axis))}
      />
    );
  };
  return (
    <aside className="list" aria-label="Fields">
      <SearchBox label="Find a field" value={search} onChange={setSearch} />
      <h2>Measures</h2>
      {outline.measures.filter(matches).map(({ name, sql }) => (
        <div key={name} className="field-row" title={sql}>
          <Check
            checked={pivot.measures.includes(name)}
            onChange={() => change({ ...pivot, measures: toggled(pivot.measures, name) })}
          >
            <span className="clip">{name}</span>
          </Check>
        </div>
      ))}
      <h2>Dimensions</h2>
      {dimensions.map(({ name }) => (
        <div key={name} className="field-row" {...draggable(name)}>
          <span className="clip grow" title={name}>
            {name}
          </span>
          {axisButton(name, 'rows')}
          {axisButton(name, 'columns')}
          <IconButton
            icon={Funnel}
            label={`Filter by ${name}`}
            aria-pressed={pivot.slices.some((slice) => slice.dimension === name)}
            onClick={() => open((close) => <SliceDialog {...props} dimension={name} onClose={close} />)}
          />
        </div>
      ))}
      {more}
      {dialog}
    </aside>
  );
}

function Shelf({ label, onDrop, children }: { label: string; onDrop: (name: string) => void; children: ReactNode[] }) {
  const [isOver, setOver] = useState(false);
  return (
    <div
      className={classes('shelf', isOver && 'over')}
      role="group"
      aria-label={label}
      onDragOver={(event) => {
        if (!event.dataTransfer.types.includes(DRAGGED)) return;
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        setOver(false);
        onDrop(event.dataTransfer.getData(DRAGGED));
      }}
    >
      <span className="muted">{label}</span>
      <div className="chips">
        {children.length > 0 ? children : <span className="faint">Drop a dimension here</span>}
      </div>
    </div>
  );
}

export function Shelves(props: PivotProps) {
  const { pivot, change } = props;
  const [dialog, open] = useDialog();
  const editSlice = (dimension: string) =>
    open((close) => <SliceDialog {...props} dimension={dimension} onClose={close} />);
  const axisShelf = (label: string, axis: Axis) => (
    <Shelf label={label} onDrop={(name) => change(placed(pivot, name, axis))}>
      {pivot[axis].map((name, at) => (
        <AxisChip key={at} {...props} axis={axis} name={name} at={at} />
      ))}
    </Shelf>
  );
  return (
    <div className="shelves">
      {axisShelf('Rows', 'rows')}
      <IconButton
        icon={ArrowLeftRight}
        label="Swap rows and columns"
        onClick={() => change({ ...pivot, rows: pivot.columns, columns: pivot.rows })}
      />
      {axisShelf('Columns', 'columns')}
      <Shelf label="Filters" onDrop={editSlice}>
        {pivot.slices.map(({ dimension, values }) => (
          <span key={dimension} className="chip">
            <button type="button" className="text-button clip" onClick={() => editSlice(dimension)}>
              <span className="muted">{dimension}:</span>{' '}
              {values.length > 3 ? `${formatCount(values.length)} values` : values.map(cellText).join(', ')}
            </button>
            <IconButton
              icon={X}
              label={`Remove the filter on ${dimension}`}
              onClick={() => change(withSlice(pivot, dimension, []))}
            />
          </span>
        ))}
      </Shelf>
      {dialog}
    </div>
  );
}

function AxisChip({ outline, pivot, change, axis, name, at }: PivotProps & { axis: Axis; name: string; at: number }) {
  const [above, below] = [levelBeside(outline, pivot, name, -1), levelBeside(outline, pivot, name, 1)];
  return (
    <span className="chip accent" {...draggable(name)}>
      <span className="clip">{name}</span>
      {at > 0 && (
        <IconButton
          icon={ArrowLeft}
          label={`Move ${name} outwards`}
          onClick={() => change({ ...pivot, [axis]: moved(pivot[axis], at, at - 1) })}
        />
      )}
      {above !== undefined && (
        <IconButton
          icon={ChevronsUp}
          label={`Drill up to ${above}`}
          onClick={() => change(drillUp(outline, pivot, axis, name))}
        />
      )}
      {below !== undefined && (
        <IconButton
          icon={ChevronsDown}
          label={`Expand all to ${below}`}
          onClick={() => change({ ...pivot, [axis]: pivot[axis].toSpliced(at + 1, 0, below) })}
        />
      )}
      <IconButton icon={X} label={`Remove ${name}`} onClick={() => change(placed(pivot, name))} />
    </span>
  );
}

function SliceDialog({
  outline,
  pivot,
  change,
  dimension,
  onClose,
}: PivotProps & { dimension: string; onClose: () => void }) {
  const [initial] = useState(pivot.slices.find((slice) => slice.dimension === dimension)?.values ?? []);
  const [values, setValues] = useState(initial);
  const [search, setSearch] = useState('');
  const query = useAnswer(valuesSql(outline, pivot, dimension, useSettled(search, 200)), MAX_VALUES, true);
  const found = query.data?.rows.map(([cell]) => (cell == null ? null : String(cell))) ?? [];
  const offered = search === '' ? [...new Set([...initial, ...found])] : found;
  return (
    <Dialog
      title={`Filter by ${dimension}`}
      onClose={onClose}
      submit={{ label: 'Apply', run: () => change(withSlice(pivot, dimension, values)) }}
      aside={
        <span className="muted">{values.length === 0 ? 'Every value' : `${formatCount(values.length)} chosen`}</span>
      }
    >
      <div className="row">
        <SearchBox label="Find a value" value={search} onChange={setSearch} />
        <Button look="quiet" disabled={values.length === 0} onClick={() => setValues([])}>
          Clear
        </Button>
      </div>
      <div className="picker">
        <Await query={query}>
          {({ truncated }) => (
            <ul className="choices">
              {offered.map((value) => (
                <li key={JSON.stringify(value)}>
                  <Check checked={values.includes(value)} onChange={() => setValues(toggled(values, value))}>
                    <span className={classes('clip', !value && 'null')}>
                      {value === '' ? 'Empty' : cellText(value)}
                    </span>
                  </Check>
                </li>
              ))}
              {offered.length === 0 && <li className="muted">No value matches.</li>}
              {truncated && <li className="muted">These are the first {MAX_VALUES}. Search for others.</li>}
            </ul>
          )}
        </Await>
      </div>
    </Dialog>
  );
}
