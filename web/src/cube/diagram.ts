// Where a model's tables stand in its diagram.

import type { Model } from './model.ts';
import { aliasOf, type Scope, type ScopeColumn } from './scope.ts';

export interface DiagramTable {
  alias: string;
  table: string;
  /** Its position among the model's joins; -1 for the fact table. */
  join: number;
  parent?: DiagramTable;
  /** The columns that its join's condition reads, on both sides. */
  keys: ScopeColumn[];
  /** In tables from the fact table, negative to its left. */
  column: number;
  row: number;
}

const NAMES = /'[^']*'|(?:"(?:[^"]|"")*"|[\p{L}\p{N}_]+)(?:\.(?:"(?:[^"]|"")*"|[\p{L}\p{N}_]+))*/gu;

/** A tree with the fact table in the middle. A lookup hangs from the last earlier table that its condition reads. */
export function layOutDiagram(model: Model, scope: Scope): DiagramTable[] {
  const fact: DiagramTable = {
    alias: aliasOf({ table: model.fact }),
    table: model.fact,
    join: -1,
    keys: [],
    column: 0,
    row: 0,
  };
  const tables = [fact];
  for (const [at, join] of model.joins.entries()) {
    const keys = [...new Set(join.condition.match(NAMES)?.flatMap((name) => scope.find(name) ?? []))];
    const parent = tables.findLast(({ alias }) => keys.some((key) => key.alias === alias)) ?? fact;
    tables.push({ alias: aliasOf(join), table: join.table, join: at, parent, keys, column: 0, row: 0 });
  }

  const childrenOf = (table: DiagramTable) => tables.filter(({ parent }) => parent === table);
  /** Returns the first row that is still free. */
  const place = (table: DiagramTable, column: number, firstRow: number): number => {
    const children = childrenOf(table);
    const end =
      children.length === 0
        ? firstRow + 1
        : children.reduce((row, child) => place(child, column + Math.sign(column), row), firstRow);
    Object.assign(table, { column, row: (firstRow + end - 1) / 2 });
    return end;
  };
  const rowsUsed = { left: 0, right: 0 };
  for (const child of childrenOf(fact)) {
    const side = rowsUsed.left < rowsUsed.right ? 'left' : 'right';
    rowsUsed[side] = place(child, side === 'left' ? -1 : 1, rowsUsed[side]);
  }
  const rows = Math.max(rowsUsed.left, rowsUsed.right, 1);
  for (const table of tables)
    table.row += (rows - (table === fact ? 1 : rowsUsed[table.column < 0 ? 'left' : 'right'])) / 2;
  return tables;
}
