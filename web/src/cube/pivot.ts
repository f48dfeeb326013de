// A pivot table: its state, its SQL, and the table that the answer makes.

import type { Outline } from '../api/types.ts';
import { type Cell, compareCells } from '../text/rows.ts';
import { isNumeric, quoteName, quoteText } from '../text/sql.ts';

export interface Slice {
  dimension: string;
  values: (string | null)[];
}

export interface Pivot {
  rows: string[];
  columns: string[];
  measures: string[];
  slices: Slice[];
}

export type Axis = 'rows' | 'columns';

export function pivotToParameters({ rows, columns, measures, slices }: Pivot): Record<string, string[]> {
  return {
    row: rows,
    column: columns,
    measure: measures,
    slice: slices.map(({ dimension, values }) => JSON.stringify([dimension, ...values])),
  };
}

function readSlice(json: string): Slice {
  let parts: unknown;
  try {
    parts = JSON.parse(json);
  } catch {
    parts = undefined;
  }
  const isSlice = (list: unknown): list is [string, ...(string | null)[]] =>
    Array.isArray(list) &&
    list.length > 1 &&
    typeof list[0] === 'string' &&
    list.every((part) => part === null || typeof part === 'string');
  if (!isSlice(parts)) throw new Error(`The address has a filter that cannot be read: ${json}`);
  const [dimension, ...values] = parts;
  return { dimension, values };
}

/** Throws if the address names what the model lacks: leaving out a filter would give other numbers than were shared. */
export function pivotFromParameters(parameters: URLSearchParams, outline: Outline): Pivot {
  const [rows, columns, measures] = [
    parameters.getAll('row'),
    parameters.getAll('column'),
    parameters.getAll('measure'),
  ];
  const slices = parameters.getAll('slice').map(readSlice);
  for (const name of [...rows, ...columns, ...slices.map((slice) => slice.dimension)]) find(outline.dimensions, name);
  for (const name of measures) find(outline.measures, name);
  return {
    rows: [...new Set(rows)],
    columns: [...new Set(columns).difference(new Set(rows))],
    measures: measures.length > 0 ? measures : outline.measures.slice(0, 1).map((measure) => measure.name),
    slices,
  };
}

function find<Item extends { name: string }>(items: Item[], name: string): Item {
  const found = items.find((item) => item.name === name);
  if (!found) throw new Error(`The model has no dimension or measure '${name}'.`);
  return found;
}

/** In brackets unless it is a plain column. */
function dimensionSql(outline: Outline, name: string): string {
  const { sql } = find(outline.dimensions, name);
  return /^(\w+|"[^"]*")\.(\w+|"[^"]*")$/.test(sql) ? sql : `(${sql})`;
}

function sliceSql(outline: Outline, { dimension, values }: Slice): string {
  const sql = dimensionSql(outline, dimension);
  const listed = `${sql} IN (${values
    .filter((value) => value !== null)
    .map(quoteText)
    .join(', ')})`;
  if (!values.includes(null)) return listed;
  return values.every((value) => value === null) ? `${sql} IS NULL` : `(${listed} OR ${sql} IS NULL)`;
}

/** Leaves out the left joins that neither the slices nor `outputs` read. */
function fromAndWhere(outline: Outline, outputs: { tables: string[] }[], slices: Slice[], more: string[] = []): string {
  const read = new Set(
    [...outputs, ...slices.map((slice) => find(outline.dimensions, slice.dimension))].flatMap((field) => field.tables),
  );
  const joins: string[] = [];
  for (const join of outline.joins.toReversed()) {
    if (join.type === 'inner' || outline.filter !== null || read.has(join.alias)) {
      joins.unshift(join.sql);
      for (const alias of join.tables) read.add(alias);
    }
  }
  const conditions = [
    ...(outline.filter === null ? [] : [`(${outline.filter})`]),
    ...slices.map((slice) => sliceSql(outline, slice)),
    ...more,
  ];
  return [
    `FROM ${outline.fact.sql}`,
    ...joins,
    ...conditions.map((condition, at) => `${at === 0 ? 'WHERE' : '  AND'} ${condition}`),
  ].join('\n');
}

/**
 * Gives the dimensions, then for each whether it is rolled up, then the measures. Every total is a grouping set of its
 * own, since a distinct count or an average cannot be added up from the cells.
 */
export function pivotSql(outline: Outline, pivot: Pivot): string {
  const sqlOf = (name: string) => dimensionSql(outline, name);
  const names = [...pivot.rows, ...pivot.columns];
  const outputs = [
    ...names.map((name) => `${sqlOf(name)} AS ${quoteName(name)}`),
    ...names.map((name) => `grouping(${sqlOf(name)}) AS ${quoteName(`all ${name}`)}`),
    ...pivot.measures.map((name) => `${find(outline.measures, name).sql} AS ${quoteName(name)}`),
  ];
  const sets = Array.from({ length: pivot.rows.length + 1 }, (_, depth) => pivot.rows.slice(0, depth)).flatMap(
    (rows) => (pivot.columns.length > 0 ? [[...rows, ...pivot.columns], rows] : [rows]),
  );
  const grouping =
    names.length > 0
      ? `\nGROUP BY GROUPING SETS (${sets.map((set) => `(${set.map(sqlOf).join(', ')})`).join(', ')})`
      : '';
  const fields = [
    ...names.map((name) => find(outline.dimensions, name)),
    ...pivot.measures.map((name) => find(outline.measures, name)),
  ];
  return `SELECT ${outputs.join(',\n       ')}\n${fromAndWhere(outline, fields, pivot.slices)}${grouping}`;
}

/** The values of a dimension that the other slices leave, and that hold `search`. */
export function valuesSql(outline: Outline, pivot: Pivot, dimension: string, search: string): string {
  const sql = dimensionSql(outline, dimension);
  const others = pivot.slices.filter((slice) => slice.dimension !== dimension);
  const searched = search === '' ? [] : [`contains(lower(CAST(${sql} AS VARCHAR)), lower(${quoteText(search)}))`];
  return `SELECT DISTINCT ${sql}\n${fromAndWhere(outline, [find(outline.dimensions, dimension)], others, searched)}\nORDER BY 1`;
}

export function withSlice(pivot: Pivot, dimension: string, values: Slice['values']): Pivot {
  const others = pivot.slices.filter((slice) => slice.dimension !== dimension);
  return { ...pivot, slices: values.length > 0 ? [...others, { dimension, values }] : others };
}

/** The level `step` below a dimension in a hierarchy, unless it is on an axis already. */
export function levelBeside(outline: Outline, pivot: Pivot, dimension: string, step: 1 | -1): string | undefined {
  const shown = [...pivot.rows, ...pivot.columns];
  return outline.hierarchies
    .map((levels) => (levels.includes(dimension) ? levels[levels.indexOf(dimension) + step] : undefined))
    .find((level) => level !== undefined && !shown.includes(level));
}

/** Keeps one member, which `path` names from the axis's first dimension on, and shows the level below it if there is one. */
export function drillDown(outline: Outline, pivot: Pivot, axis: Axis, path: Cell[]): Pivot {
  const names = pivot[axis].slice(0, path.length);
  const sliced = names.reduce(
    (result, name, at) => withSlice(result, name, [path[at] == null ? null : String(path[at])]),
    pivot,
  );
  const below = levelBeside(outline, pivot, names.at(-1) ?? '', 1);
  return below === undefined ? sliced : { ...sliced, [axis]: pivot[axis].with(path.length - 1, below) };
}

/** Shows the level above a dimension, with all of its members. */
export function drillUp(outline: Outline, pivot: Pivot, axis: Axis, dimension: string): Pivot {
  const above = levelBeside(outline, pivot, dimension, -1);
  if (above === undefined) return pivot;
  return {
    ...withSlice(withSlice(pivot, dimension, []), above, []),
    [axis]: pivot[axis].map((name) => (name === dimension ? above : name)),
  };
}

export interface PivotTable {
  /** Each is a member's values from the first dimension on. A shorter one is a total; the empty one comes last. */
  rows: Cell[][];
  columns: Cell[][];
  /** One for each measure; nothing where the source has no rows. */
  values: (row: Cell[], column: Cell[]) => Cell[] | undefined;
}

/** With `ranking`, the position of a measure, rows come by their totals, largest first. */
export function pivotTable(outline: Outline, pivot: Pivot, answer: Cell[][], ranking?: number): PivotTable {
  const dimensions = pivot.rows.length + pivot.columns.length;
  const cells = new Map<string, Cell[]>();
  const paths = { rows: new Map<string, Cell[]>(), columns: new Map<string, Cell[]>() };
  for (const line of answer) {
    const pathOf = (start: number, end: number) =>
      line.slice(start, end).filter((_, at) => line[dimensions + start + at] === '0');
    const [row, column] = [pathOf(0, pivot.rows.length), pathOf(pivot.rows.length, dimensions)];
    paths.rows.set(JSON.stringify(row), row);
    paths.columns.set(JSON.stringify(column), column);
    cells.set(JSON.stringify([row, column]), line.slice(2 * dimensions));
  }
  const values = (row: Cell[], column: Cell[]) => cells.get(JSON.stringify([row, column]));
  const sorted = (axis: Axis) => {
    const numeric = pivot[axis].map((name) => isNumeric(find(outline.dimensions, name).type));
    const rank = (path: Cell[], depth: number) =>
      ranking === undefined || axis === 'columns'
        ? 0
        : Number(values(path.slice(0, depth + 1), [])?.[ranking] ?? -Infinity);
    return [...paths[axis].values()].sort((left, right) => {
      if (left.length === 0 || right.length === 0) return right.length - left.length;
      const depth = left.findIndex((cell, at) => at < right.length && cell !== right[at]);
      if (depth < 0) return left.length - right.length;
      return (
        rank(right, depth) - rank(left, depth) ||
        compareCells(left[depth] ?? null, right[depth] ?? null, numeric[depth] === true)
      );
    });
  };
  return { rows: sorted('rows'), columns: sorted('columns'), values };
}
