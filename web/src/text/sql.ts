// The words that DuckDB does not take as a bare column name.
const RESERVED = new Set(
  `all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
  collation column concurrently constraint create cross default deferrable desc describe distinct do else end except
  false fetch for foreign freeze from full glob group having ilike in initially inner intersect into is isnull join lambda
  lateral leading left like limit natural not notnull null offset on only or order outer overlaps pivot pivot_longer
  pivot_wider placing positional primary qualify references returning right select semi show similar some summarize
  symmetric table tablesample then to trailing true union unique unpack unpivot using variadic verbose when where window
  with`.split(/\s+/),
);

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Quoted only where it must be. */
export function nameInSql(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase()) ? name : quoteName(name);
}

/** A table's `name` or `schema.name`. */
export function quoteTable(name: string): string {
  const dot = name.indexOf('.');
  return dot < 0 ? quoteName(name) : `${quoteName(name.slice(0, dot))}.${quoteName(name.slice(dot + 1))}`;
}

/** A literal that takes the type of whatever it is compared with. */
export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''").replaceAll('\0', "' || chr(0) || '")}'`;
}

export function isNumeric(type: string): boolean {
  return /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL(\(.*\))?)$/.test(type);
}

export function isFloat(type: string): boolean {
  return type === 'DOUBLE' || type === 'FLOAT';
}

export function isTime(type: string): boolean {
  return /^(DATE$|TIMESTAMP[^[]*$)/.test(type);
}
