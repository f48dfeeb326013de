import type { Completion, CompletionSource } from '@codemirror/autocomplete';
import { PostgreSQL, schemaCompletionSource } from '@codemirror/lang-sql';
import { syntaxTree } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import type { Schema } from '../../api/types.ts';
import { nameInSql } from '../../text/sql.ts';

const FUNCTIONS = [
  'sum',
  'count',
  'avg',
  'min',
  'max',
  'round',
  'date_trunc',
  'approx_count_distinct',
  'percentile_approx',
  'intersect_count',
  'collect_set',
];

const KEYWORDS =
  `SELECT, DISTINCT, FROM, WHERE, GROUP BY, HAVING, QUALIFY, ORDER BY, ASC, DESC, LIMIT, OFFSET, WITH, AS, JOIN,
  LEFT JOIN, ON, USING, UNION, ALL, AND, OR, NOT, IN, IS, NULL, BETWEEN, LIKE, CASE, WHEN, THEN, ELSE, END, CAST, FILTER, OVER,
  PARTITION BY, ROLLUP, CUBE, GROUPING SETS, INTERVAL, EXISTS`.split(/,\s+/);

export function tableInSql({ name, sql: quoted }: Schema['tables'][number]): string {
  return name.split('.').every((part) => nameInSql(part) === part) ? name : quoted;
}

/** SQL with completion of keywords, tables, the columns after a table or its alias, and the bare columns of the tables in use. */
export function sqlLanguage(tables: Schema['tables']): Extension {
  const columnsOf = (table: Schema['tables'][number]): Completion[] =>
    table.columns.map(({ name, type }) => ({
      label: name,
      apply: nameInSql(name),
      detail: type.toLowerCase(),
      boost: 2,
    }));
  const bareNames: CompletionSource = (context) => {
    const word = context.matchBefore(/[\w.]*/);
    const inside = syntaxTree(context.state).resolveInner(context.pos, -1).name;
    if (
      !word ||
      word.text.includes('.') ||
      (word.text === '' && !context.explicit) ||
      /String|Comment|Quoted/.test(inside)
    )
      return null;
    const text = context.state.doc.toString().toLowerCase();
    const inUse = tables.filter((table) => text.includes(table.name.toLowerCase()));
    return {
      from: word.from,
      validFor: /^\w*$/,
      options: [
        ...(inUse.length > 0 ? inUse : tables).flatMap(columnsOf),
        ...[...FUNCTIONS, ...KEYWORDS].map((label) => ({ label })),
      ],
    };
  };
  const schemaNames = schemaCompletionSource({
    dialect: PostgreSQL,
    schema: Object.fromEntries(tables.map((table) => [table.name, columnsOf(table)])),
  });
  const { language } = PostgreSQL;
  return [language, [schemaNames, bareNames].map((autocomplete) => language.data.of({ autocomplete }))];
}
