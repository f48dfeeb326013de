import { Plus } from 'lucide-react';
import type { CSSProperties } from 'react';
import { type DiagramTable, layOutDiagram } from '../../cube/diagram.ts';
import { counted } from '../../text/format.ts';
import { Button, classes } from '../../ui/controls.tsx';
import { useDialog } from '../../ui/dialog.tsx';
import { Badge, Card } from '../../ui/display.tsx';
import type { Design } from './draft.ts';
import { JoinDialog } from './join_dialog.tsx';

const BOX = { width: 196, height: 78 };
const STEP = { x: 256, y: 94 };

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

  const curve = (from: DiagramTable, to: DiagramTable) => {
    const [start, end] = [cornerOf(from), cornerOf(to)];
    const [x1, x2] = to.column > from.column ? [start.left + BOX.width, end.left] : [start.left, end.left + BOX.width];
    const [y1, y2, middle] = [start.top + BOX.height / 2, end.top + BOX.height / 2, (x1 + x2) / 2];
    return `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`;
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
          {tables.map((table) => (
            <TableBox
              key={table.join}
              design={design}
              table={table}
              style={{ ...BOX, ...cornerOf(table) }}
              onEdit={() => edit(table.join)}
            />
          ))}
        </div>
      </div>
      {dialog}
    </Card>
  );
}

interface TableBoxProps {
  design: Design;
  table: DiagramTable;
  style: CSSProperties;
  onEdit: () => void;
}

function TableBox({ design: { model, scope }, table, style, onEdit }: TableBoxProps) {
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
        {counted(model.dimensions.filter((name) => scope.find(name)?.alias === table.alias).length, 'dimension')}
      </small>
      <small className={classes('clip', join && 'mono')}>
        {join ? `${keysOf(false)} = ${keysOf(true)}` : counted(model.measures.size, 'measure')}
      </small>
    </>
  );

  return join ? (
    <button
      type="button"
      style={style}
      title={join.condition}
      aria-label={`Edit the join of ${table.alias}`}
      onClick={onEdit}
    >
      {content}
    </button>
  ) : (
    <div className="fact" style={style}>
      {content}
    </div>
  );
}
