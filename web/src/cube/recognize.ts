export interface Candidate {
  value: string;
  /** The ways to write it, such as `city` and `shop.city`. */
  spellings: string[];
}

/** No match is an unknown name, and several are an ambiguous one. */
export interface Recognition {
  text: string;
  matches: string[];
}

const plain = (name: string) =>
  name
    .replace(/["`'[\]]/g, '')
    .trim()
    .toLowerCase();

/** Finds the columns in a pasted list. Names may be quoted, in any case, and apart by lines, commas or spaces. */
export function recognize(pasted: string, candidates: Candidate[]): Recognition[] {
  const bySpelling = new Map<string, Set<string>>();
  for (const { value, spellings } of candidates) {
    for (const spelling of spellings.map(plain))
      bySpelling.set(spelling, (bySpelling.get(spelling) ?? new Set<string>()).add(value));
  }
  const found = new Map<string, Recognition>();
  // A name may itself hold a separator, so each piece is tried whole before it is split further.
  const take = (piece: string, [separator, ...finer]: RegExp[]) => {
    const key = plain(piece);
    const matches = bySpelling.get(key);
    if (key === '' || key === '-' || found.has(key)) return;
    if (matches || !separator) {
      found.set(key, { text: piece.trim(), matches: [...(matches ?? [])] });
    } else {
      for (const part of piece.match(separator) ?? []) take(part, finer);
    }
  };
  take(pasted, [/[^\r\n]+/g, /(?:"[^"]*"|[^,;\t])+/g, /(?:"[^"]*"|\S)+/g]);
  return [...found.values()];
}
