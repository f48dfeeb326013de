import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'yaml';
import type { Outline } from '../src/api/types.ts';
import { connectionKeys, connectionYaml } from '../src/cube/connection.ts';
import { commentsIn, modelAlone, readModel, readTableName, withTimeZone, writeModel } from '../src/cube/definition.ts';
import { layOutDiagram } from '../src/cube/diagram.ts';
import { type Model, withComputedColumn, withDimensions, withMeasure } from '../src/cube/model.ts';
import { pivotFromParameters, pivotSql, pivotTable } from '../src/cube/pivot.ts';
import { isWithin, NO_RANGE, type Range, rangeFault } from '../src/cube/range.ts';
import { recognize } from '../src/cube/recognize.ts';
import { Scope, spelledAlike, withJoins } from '../src/cube/scope.ts';
import { compareLines, type Line } from '../src/text/compare.ts';
import { formatDigits, formatSeconds } from '../src/text/format.ts';
import { sameName } from '../src/text/lists.ts';
import { compareCells, copiedCell, copiedSelection, toCsv } from '../src/text/rows.ts';

const YAML = `models:
  - name: retail # the only one
    fact: sales
    computed_columns: {late: hour > 20}
    dimensions: &all [id, 007, late]
    measures:
      revenue: sum(price)
      items: sum(count)
    aggregate_groups:
      - include: *all
        joints: [[ID, sales.007]]
        measures: [revenue]
    unknown: kept
`;
const columns = (...names: string[]) => names.map((name) => ({ name, type: 'INTEGER' }));
const TABLES = [
  { name: 'sales', columns: columns('id', '007', 'hour', 'shop_id') },
  { name: 'shops', columns: columns('id', 'city_id') },
  { name: 'cities', columns: columns('code') },
];

function edited(change: (model: Model) => Model): string {
  const written = readModel(YAML);
  const model = spelledAlike(written, new Scope(written, TABLES));
  return writeModel(YAML, model, change(model));
}

void test('an edit keeps comments, unknown keys and the spelling of names', () => {
  const yaml = edited((model) => withDimensions(model, [...model.dimensions, 'null', 'a, "b": c']));
  assert.match(yaml, /name: retail # the only one[^]*\[\[ID, sales\.007\]\][^]*unknown: kept/);
  assert.deepEqual(readModel(yaml).dimensions, ['id', '007', 'late', 'null', 'a, "b": c']);
  assert.deepEqual(readModel(yaml).aggregate_groups[0]?.include, ['id', '007', 'late']);
});

void test('groups follow the dimensions, measures and joins that they name', () => {
  const group = (change: (model: Model) => Model) => readModel(edited(change)).aggregate_groups[0];
  assert.deepEqual(group((model) => withDimensions(model, ['007', 'late']))?.joints, []);
  assert.deepEqual(group((model) => withComputedColumn(model, 'late', ['night', 'true']))?.include, [
    'id',
    '007',
    'night',
  ]);
  assert.deepEqual(group((model) => withMeasure(model, 'revenue'))?.measures, []);
  assert.deepEqual(
    group((model) => withJoins(model, [{ table: 'shops', condition: 'shop_id = shops.id' }], TABLES))?.joints,
    [['sales.id', '007']],
  );
  const renamed = readModel(edited((model) => withMeasure(model, 'revenue', ['takings', 'sum(price)'])));
  assert.deepEqual(
    [[...renamed.measures.keys()], renamed.aggregate_groups[0]?.measures],
    [['takings', 'items'], ['takings']],
  );
});

void test('a snowflake hangs from the table that its condition reads', () => {
  const joins = [
    { table: 'shops', condition: 'shop_id = shops.id' },
    { table: 'cities', condition: '"city_id" = cities.code' },
    { table: 'cities', as: 'home', condition: 'hour = home.code' },
  ];
  const model = { ...readModel(YAML), joins };
  const places = layOutDiagram(model, new Scope(model, TABLES)).map(({ parent, column }) => [parent?.alias, column]);
  assert.deepEqual(places, [
    [undefined, 0],
    ['sales', 1],
    ['shops', 2],
    ['sales', -1],
  ]);
});

void test('pasted names may be quoted, and may hold separators', () => {
  const candidates = [
    { value: 'a.id', spellings: ['a.id', 'id'] },
    { value: 'b.id', spellings: ['b.id', 'id'] },
    { value: 'unit price', spellings: ['unit price'] },
    { value: 'x, y', spellings: ['x, y'] },
  ];
  const found = recognize('ID, `b`.`id`;Unit Price\n- "x, y" what\nid', candidates).map(({ matches }) => matches);
  assert.deepEqual(found, [['a.id', 'b.id'], ['b.id'], ['unit price'], ['x, y'], []]);
});

const OUTLINE: Outline = {
  name: 'm',
  fact: { sql: 'f' },
  joins: ['near', 'far', 'unused'].map((alias) => ({
    alias,
    type: 'left',
    sql: `LEFT JOIN ${alias}`,
    tables: alias === 'far' ? ['near'] : [],
  })),
  filter: null,
  dimensions: [
    { name: 'a"', sql: 'far.a', type: 'INTEGER', tables: ['far'] },
    { name: 'b', sql: 'x OR y', type: 'BOOLEAN', tables: [] },
  ],
  measures: [{ name: 'n', sql: 'count(*)', tables: [] }],
  hierarchies: [],
};

void test('pivot SQL quotes names and values, and joins only what it reads', () => {
  const pivot = pivotFromParameters(new URLSearchParams({ row: 'a"', slice: `["b","it's",null]` }), OUTLINE);
  const expected = `SELECT far.a AS "a""", grouping(far.a) AS "all a""", count(*) AS "n" FROM f LEFT JOIN near LEFT JOIN far
    WHERE ((x OR y) IN ('it''s') OR (x OR y) IS NULL) GROUP BY GROUPING SETS ((), (far.a))`;
  assert.deepEqual(pivotSql(OUTLINE, pivot).split(/\s+/), expected.split(/\s+/));
  assert.throws(
    () => pivotFromParameters(new URLSearchParams({ slice: '["gone","x"]' }), OUTLINE),
    /no dimension.*gone/,
  );
  assert.throws(() => pivotFromParameters(new URLSearchParams({ slice: '["b"' }), OUTLINE), /cannot be read/);
});

void test('a pivot table tells a NULL member from a total', () => {
  const pivot = { rows: ['a"'], columns: [], measures: ['n'], slices: [] };
  const answer = [
    [null, '1', '6'],
    [null, '0', '2'],
    ['10', '0', '3'],
    ['9', '0', '1'],
  ];
  const table = pivotTable(OUTLINE, pivot, answer);
  assert.deepEqual(
    table.rows.map((row) => [row, table.values(row, [])]),
    [
      [['9'], ['1']],
      [['10'], ['3']],
      [[null], ['2']],
      [[], ['6']],
    ],
  );
  assert.deepEqual(pivotTable(OUTLINE, pivot, answer, 0).rows, [['10'], [null], ['9'], []]);
});

void test('CSV keeps formulas as text and numbers as numbers', () => {
  const texts = ['=A1', ' +1', '-1', '@x', '\tx', 'a;=b', 'say "hi"', '', null];
  const csv = toCsv({
    columns: [{ name: 't', type: 'VARCHAR' }, ...columns('n')],
    rows: texts.map((text) => [text, '-1']),
  });
  const fields = ["'=A1", "' +1", "'-1", "'@x", `"'\tx"`, '"a;=b"', '"say ""hi"""', '""', ''];
  assert.equal(csv, `t,n\n${fields.map((text) => `${text},-1\n`).join('')}`);
});

void test('copied text starts no formula in any cell that a spreadsheet makes of it', () => {
  const texts = ['=A1', '-1', '\rx', 'a\t=A1', 'a\n=A1', '"=A1"', 'a "b", c', null];
  assert.deepEqual(
    texts.map((text) => copiedCell(text, false)),
    ["'=A1", "'-1", `"'\rx"`, '"a\t=A1"', '"a\n=A1"', '"""=A1"""', 'a "b", c', 'NULL'],
  );
  assert.equal(copiedCell('-1', true), '-1');
  assert.equal(copiedSelection('=A1\t-1,250.50\n-1+A1\t@x\t-1e-07'), "'=A1\t-1,250.50\n'-1+A1\t'@x\t-1e-07");
});

void test('a comparison marks lines that repeat elsewhere, and lines that moved', () => {
  const changed = (lines: Line[]) => lines.filter(({ isChanged }) => isChanged).map(({ text }) => text);
  const marks = (left: string, right: string) =>
    compareLines(left, right).map((run) => [changed(run.left), changed(run.right)]);
  assert.deepEqual(marks('a\nleft\nb\nleft\n', 'a\nleft\nb\n'), [[['left'], []]]);
  assert.deepEqual(marks('a\nb\nc\n', 'b\nc\na\n'), [[['a'], ['a']]]);
  assert.deepEqual(marks('', '- a'), [[[], ['- a']]]);
  assert.deepEqual(marks('a\n', 'a'), []);
});

void test('a range that is empty, mistyped or reversed holds no segment', () => {
  const segments = [
    { from: '2024-01-01', to: '2024-02-01' },
    { from: '2024-02-01', to: '2024-03-01' },
    { from: null, to: null },
  ];
  const held = (range: Partial<Range>) => segments.map((segment) => isWithin(segment, { ...NO_RANGE, ...range }));
  assert.deepEqual(held({}), [false, false, false]);
  assert.deepEqual(held({ from: '2024-01-01', isMistyped: true }), [false, false, false]);
  assert.deepEqual(held({ to: '2024-02-15' }), [true, false, false]);
  assert.deepEqual(held({ from: '2024-02-01' }), [false, true, false]);
  assert.deepEqual(held({ all: true }), [true, true, true]);
  assert.match(rangeFault({ from: '2024-02-01', to: '2024-02-01' }) ?? '', /must end after/);
});

void test("a table's text may define that table alone", () => {
  assert.equal(readTableName('tables: [{name: 007, path: a.csv}]'), '007');
  assert.throws(() => readTableName('tables: [{name: a}, {name: b}]'), /exactly one/);
  assert.throws(() => readTableName('tables: [{name: a}]\nmodels: [{name: m}]'), /Leave out 'models'/);
});

void test('the text of a table or a model replaces no connection', () => {
  const connections = 'connections: {shop: {url: "mysql://db/shop"}}\n';
  const [table, model] = ['tables: [{name: a, connection: shop, table: b}]', 'models: [{name: m}]'];
  assert.equal(readTableName(withTimeZone(table, 'Asia/Tokyo')), 'a');
  assert.throws(() => readTableName(connections + table), /Leave out 'connections'/);
  assert.throws(() => readModel(connections + model), /Leave out 'connections'/);
  assert.equal(readModel(modelAlone(connections + model, 'n', 'UTC')).name, 'n');
});

void test("a connection's variable goes under the key that its URL takes", () => {
  assert.deepEqual(connectionKeys(' mysql://u@db/a ', 'V'), { url: 'mysql://u@db/a', password_env: 'V' });
  assert.deepEqual(connectionKeys('iceberg+https://c', 'V'), { url: 'iceberg+https://c', token_env: 'V' });
  assert.deepEqual(connectionKeys('hive://m', 'V'), { url: 'hive://m' });
  assert.deepEqual(connectionKeys('kafka://b', ''), { url: 'kafka://b' });
});

void test("a connection's name and URL stay text in its YAML", () => {
  for (const text of ['null', '007', 'a: b # c', '"}\ntables: []', '*a', '__proto__', "\\'é"]) {
    assert.deepEqual(parse(connectionYaml(text, { url: text })), { connections: { [text]: { url: text } } });
  }
});

void test('a lag is shown in its two largest units', () => {
  const shown = [0, 59, 60, 3599, 3660, 90_000].map(formatSeconds);
  assert.deepEqual(shown, ['0 s', '59 s', '1 min 0 s', '59 min 59 s', '1 h 1 min', '1 d 1 h']);
});

void test('names ignore the case of ASCII letters only', () => {
  assert.ok(sameName('Émile', 'ÉMILE'));
  assert.ok(!sameName('Émile', 'émile'));
});

void test('long numbers are shown and ordered without rounding', () => {
  assert.equal(formatDigits('-12345678901234567890.10'), '-12,345,678,901,234,567,890.10');
  assert.ok(compareCells('-9007199254740993', '-9007199254740992', true) < 0);
});

void test('comments are found wherever they stand, and a # in a value is none', () => {
  const yaml = `# top\na: "x # no" # after\nb: [1, # within\n  c#d]\nc: |\n  # text\nd: |\n\n  # text\n# end`;
  assert.deepEqual(commentsIn(yaml), ['# top', '# after', '# within', '# end']);
  assert.deepEqual(commentsIn('|\n# text'), []);
});
