// A definition file's text is the only state of the model editor. Forms read it as a Model, and write back just what
// they changed, so comments and keys that no form shows are kept.

import {
  CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  parse,
  parseDocument,
  type SchemaOptions,
  visit,
  YAMLSeq,
} from 'yaml';
import type { Group, Layout, Model, NamedSql } from './model.ts';

// Every scalar but null is text, as for the server, so that a column called 007 keeps its spelling.
const SCHEMA: SchemaOptions = { schema: 'failsafe', customTags: ['null'] };

type Fields = ReadonlyMap<unknown, unknown>;

const fields = (value: unknown): Fields => (value instanceof Map ? value : new Map());
const text = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : text(value) ? [value] : []);
const texts = (value: unknown) => list(value).map((item) => text(item) ?? '');
const optionalTexts = (value: unknown) => (Array.isArray(value) ? texts(value) : undefined);
const named = (value: unknown): NamedSql =>
  new Map([...fields(value)].map(([name, sql]) => [text(name) ?? '', text(sql) ?? '']));
const count = (value: unknown) => (/^\d+$/.test(text(value) ?? '') ? Number(value) : undefined);
const flag = (value: unknown) => (text(value) ? /^(true|yes|on|y)$/i.test(String(value)) : undefined);

function readLayout(of: Fields): Layout {
  return { sort_by: texts(of.get('sort_by')), shard_by: texts(of.get('shard_by')) };
}

function readGroup(group: Fields): Group {
  return {
    include: texts(group.get('include')),
    mandatory: texts(group.get('mandatory')),
    hierarchies: list(group.get('hierarchies')).map(texts),
    joints: list(group.get('joints')).map(texts),
    max_dimensions: count(group.get('max_dimensions')),
    measures: optionalTexts(group.get('measures')),
  };
}

/** The only entry under `key`. Throws unless the file has just one, and nothing under `other` or `connections`. */
function onlyEntry(yaml: string, key: string, other: string, editedUnder: string) {
  const file = fields(parse(yaml, { ...SCHEMA, mapAsMap: true, logLevel: 'error' }));
  if (file.has(other)) throw new Error(`Leave out '${other}' here; they are edited under ${editedUnder}.`);
  if (file.has('connections')) throw new Error("Leave out 'connections' here; they are added under Sources.");
  const entries = list(file.get(key));
  if (entries.length !== 1 || !(entries[0] instanceof Map))
    throw new Error(`The definition must have exactly one entry under '${key}'.`);
  return fields(entries[0]);
}

/** The name of the file's one table. Throws if saving the file would change anything else. */
export function readTableName(yaml: string): string {
  return text(onlyEntry(yaml, 'tables', 'models', 'Models').get('name')) ?? '';
}

/** The file's one model. It throws only if there is none to read; finding other faults is left to the server. */
export function readModel(yaml: string): Model {
  const model = onlyEntry(yaml, 'models', 'tables', 'Sources');
  const maps = (key: string) => list(model.get(key)).map(fields);
  const partition = fields(model.get('partition'));
  return {
    name: text(model.get('name')) ?? '',
    fact: text(model.get('fact')) ?? '',
    joins: maps('joins').map((join) => ({
      table: text(join.get('table')) ?? '',
      as: text(join.get('as')),
      type: text(join.get('type')),
      condition: text(join.get('condition')) ?? '',
      on_change: text(join.get('on_change')),
    })),
    filter: text(model.get('filter')),
    computed_columns: named(model.get('computed_columns')),
    dimensions: texts(model.get('dimensions')),
    extended_columns: named(model.get('extended_columns')),
    measures: named(model.get('measures')),
    partition: partition.size
      ? {
          column: text(partition.get('column')) ?? '',
          every: text(partition.get('every')) ?? '',
          format: text(partition.get('format')),
        }
      : undefined,
    aggregate_groups: maps('aggregate_groups').map(readGroup),
    max_dimensions: count(model.get('max_dimensions')),
    base_index: flag(model.get('base_index')),
    indexes: maps('indexes').map((index) => ({
      dimensions: texts(index.get('dimensions')),
      measures: optionalTexts(index.get('measures')),
      ...readLayout(index),
    })),
    table_indexes: maps('table_indexes').map((index) => ({
      columns: texts(index.get('columns')),
      ...readLayout(index),
    })),
    ...readLayout(model),
    reverse_copy: flag(model.get('reverse_copy')),
    on_stale: text(model.get('on_stale')),
  };
}

const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const entriesOf = (value: object) => new Map<string, unknown>(value instanceof Map ? value : Object.entries(value));
const spell = (value: unknown) =>
  JSON.stringify(value, (_key, part: unknown) => (part instanceof Map ? [...part] : part));

function isLeftOut(key: string, value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0 && !['include', 'measures', 'dimensions'].includes(key);
  return value === undefined || (value instanceof Map && value.size === 0);
}

/** A node for `after` that keeps what it can of `node`, which stands for `before`. */
function patch(document: Document, node: unknown, before: unknown, after: unknown): unknown {
  if (node != null && spell(before) === spell(after)) return node;
  if (isRecord(after)) return patchMap(document, node, isRecord(before) ? before : {}, after);
  let result;
  if (Array.isArray(after) && after.some(isRecord)) {
    const [nodes, old] = isSeq(node) ? [node.items, list(before)] : [[], []];
    const spelled = old.map(spell);
    result = new YAMLSeq();
    result.items = after.map((item: unknown, position) => {
      const at = old.length === after.length ? position : spelled.indexOf(spell(item));
      if (at >= 0) spelled[at] = '';
      return patch(document, nodes[at], old[at], item);
    });
  } else {
    result = document.createNode(typeof after === 'number' || typeof after === 'boolean' ? String(after) : after, {
      flow: true,
      aliasDuplicateObjects: false,
    });
  }
  return isNode(node) ? Object.assign(result, { comment: node.comment, commentBefore: node.commentBefore }) : result;
}

function patchMap(document: Document, node: unknown, before: object, after: object): unknown {
  const map = isMap(node) ? node : document.createNode({});
  if (!isMap(map)) return map;
  if (map.items.length === 0) map.flow = false;
  const [old, now] = [entriesOf(before), entriesOf(after)];
  const keyOf = ({ key }: { key: unknown }) => (isScalar(key) ? String(key.value) : '');
  map.items = map.items.filter((pair) => !old.has(keyOf(pair)) || !isLeftOut(keyOf(pair), now.get(keyOf(pair))));
  for (const [key, value] of now) {
    const pair = map.items.find((item) => keyOf(item) === key);
    if (pair) {
      pair.value = patch(document, pair.value, old.get(key), value);
    } else if (!isLeftOut(key, value) && spell(value) !== spell(old.get(key))) {
      map.items.push(document.createPair(key, patch(document, undefined, undefined, value)));
    }
  }
  if (after instanceof Map) {
    const order = [...now.keys()];
    map.items.sort((left, right) => order.indexOf(keyOf(left)) - order.indexOf(keyOf(right)));
  }
  return map;
}

/** With their #. One in quotes, or in a block of text, starts none. */
export function commentsIn(yaml: string): string[] {
  const tokens = [...new Lexer().lex(yaml)];
  return tokens
    .filter((token, at) => CST.tokenType(token) === 'comment' && tokens[at - 1] !== CST.SCALAR)
    .map((token) => token.trim());
}

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

/** `yaml`, which reads as `before`, changed to read as `after`. */
export function writeModel(yaml: string, before: Model, after: Model): string {
  const document = parseDocument(yaml, SCHEMA);
  visit(document, {
    // An edit of one list must not reach another through an anchor.
    Alias: (_key, alias) => document.createNode(alias.toJS(document), { flow: true, aliasDuplicateObjects: false }),
  });
  patch(document, document.getIn(['models', 0]), before, after);
  return document.toString(STYLE);
}

export function withTimeZone(yaml: string, timeZone: string): string {
  const document = parseDocument(yaml, SCHEMA);
  document.set('time_zone', timeZone);
  return document.toString(STYLE);
}

/** Of a file that may hold tables too, the first model alone, with this name and time zone. */
export function modelAlone(yaml: string, name: string, timeZone: string): string {
  const document = parseDocument(yaml, SCHEMA);
  document.delete('connections');
  document.delete('tables');
  document.delete('project');
  document.set('time_zone', timeZone);
  document.setIn(['models', 0, 'name'], name);
  const models = document.get('models');
  if (isSeq(models)) models.items.length = 1;
  return document.toString(STYLE);
}
