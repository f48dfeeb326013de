// Which indexes aggregate groups yield. The server has the last word; this follows each edit without waiting for it.

import { sum } from '../text/lists.ts';
import type { Group, Model } from './model.ts';

const DEFAULT_GROUP_LIMIT = 4096;
const FULL_GROUPS_PER_MODEL = 10;

/** A group's rules. A combination holds the mandatory dimensions, and one form each of at most `cap` units. */
export interface Rules {
  include: string[];
  mandatory: string[];
  units: string[][][];
  cap: number;
}

export function rulesOf(group: Group, model: Pick<Model, 'max_dimensions'>): Rules {
  const mandatory = new Set(group.mandatory);
  const ruled = new Set([...group.mandatory, ...group.hierarchies.flat(), ...group.joints.flat()]);
  const prefixes = (levels: string[]) => levels.map((_, at) => levels.slice(0, at + 1));
  const units = [
    ...group.hierarchies.map((levels) => prefixes(levels.filter((level) => !mandatory.has(level)))),
    ...group.joints.map((joint) => [joint]),
    ...group.include.filter((name) => !ruled.has(name)).map((name) => [[name]]),
  ].filter((forms) => forms.length > 0);
  const cap = [group.max_dimensions, model.max_dimensions].find(Boolean) ?? Infinity;
  return { include: group.include, mandatory: group.mandatory, units, cap };
}

/** At position n, the number of combinations with n dimensions. */
export function countBySize({ include, mandatory, units, cap }: Rules): number[] {
  // Without a cap, the number of units does not matter, and all are counted at position 0.
  const step = cap < units.length ? 1 : 0;
  const byUnits = Array.from({ length: step === 0 ? 1 : cap + 1 }, () => new Map<number, number>());
  byUnits[0]?.set(mandatory.length, 1);
  for (const forms of units) {
    for (let used = byUnits.length - 1; used >= step; --used) {
      const target = byUnits[used];
      for (const [size, count] of [...(byUnits[used - step] ?? [])]) {
        for (const { length } of forms) target?.set(size + length, (target.get(size + length) ?? 0) + count);
      }
    }
  }
  return Array.from({ length: include.length + 1 }, (_, size) =>
    size === 0 ? 0 : sum(byUnits.map((counts) => counts.get(size) ?? 0)),
  );
}

export function countCombinations(rules: Rules): number {
  return sum(countBySize(rules));
}

/** Each combination as a set of bits. */
export function combinations({ mandatory, units, cap }: Rules, bitsOf: (names: string[]) => bigint): bigint[] {
  const masks = units.map((forms) => forms.map(bitsOf));
  const found: bigint[] = [];
  const extend = (bits: bigint, first: number, left: number) => {
    if (bits !== 0n) found.push(bits);
    for (let next = first; left > 0 && next < masks.length; ++next) {
      for (const form of masks[next] ?? []) extend(bits | form, next + 1, left - 1);
    }
  };
  extend(bitsOf(mandatory), 0, cap);
  return found;
}

/** Gives the names of `first` the low bits in order, and any other name the next free one. */
export function bitNumbering(first: string[]): (names: string[]) => bigint {
  const positions = new Map(first.map((name, at) => [name, at]));
  return (names) =>
    names.reduce((bits, name) => {
      const position = positions.get(name) ?? positions.size;
      positions.set(name, position);
      return bits | (1n << BigInt(position));
    }, 0n);
}

export interface IndexCount {
  byGroup: number[];
  groupLimit: number;
  /** Of aggregate indexes. Past a limit, one that several groups yield counts for each. */
  total: number;
  isOverLimit: boolean;
}

export function countIndexes(model: Model): IndexCount {
  const groups = model.aggregate_groups;
  const byGroup = groups.map((group) => countCombinations(rulesOf(group, model)));
  const groupLimit = model.settings.max_indexes_per_group ?? DEFAULT_GROUP_LIMIT;
  if (byGroup.some((count) => count > Math.min(groupLimit, 100_000)))
    return { byGroup, groupLimit, total: sum(byGroup), isOverLimit: true };

  const [bitsOf, measureBits] = [bitNumbering([]), bitNumbering([])];
  const measuresOf = (names = [...model.measures.keys()]) => measureBits(names.map((name) => name.toLowerCase()));
  const indexes = new Set<string>();
  const add = (dimensions: bigint, measures: bigint) =>
    indexes.add(`${dimensions.toString(32)} ${measures.toString(32)}`);
  let baseMeasures = 0n;
  for (const group of groups) {
    const measures = measuresOf(group.measures);
    baseMeasures |= measures;
    for (const dimensions of combinations(rulesOf(group, model), bitsOf)) add(dimensions, measures);
  }
  const base = bitsOf(groups.flatMap((group) => group.include));
  if (base !== 0n && model.base_index !== false) add(base, baseMeasures);
  for (const index of model.indexes) add(bitsOf(index.dimensions), measuresOf(index.measures));
  const total = groups.length + model.indexes.length === 0 ? 1 : indexes.size;
  return { byGroup, groupLimit, total, isOverLimit: total > groupLimit * FULL_GROUPS_PER_MODEL };
}

/** Why the group has no index of exactly these of its dimensions; nothing if it has one. */
export function whyPruned(group: Group, rules: Rules, names: ReadonlySet<string>): string | undefined {
  const has = (name: string) => names.has(name);
  const lacking = group.mandatory.find((name) => !has(name));
  if (lacking !== undefined) return `${lacking} is mandatory`;
  for (const levels of group.hierarchies) {
    const gap = levels.findIndex((level) => !has(level));
    const below = gap < 0 ? undefined : levels.slice(gap).find(has);
    if (below !== undefined) return `${below} needs ${levels[gap] ?? ''}, which is above it`;
  }
  const split = group.joints.find((joint) => joint.some(has) && !joint.every(has));
  if (split) return `it splits the joint of ${split.join(', ')}`;
  const used = rules.units.filter(([shortest]) => shortest?.some(has)).length;
  return used > rules.cap ? `it combines more than ${rules.cap}` : undefined;
}

/** The numbers, from 1, of the groups that yield the index of these columns. */
export function groupsYielding(model: Model, columns: string[]): number[] {
  const names = new Set(columns).intersection(new Set(model.dimensions)); // Extended columns only ride along.
  return model.aggregate_groups.flatMap((group, at) =>
    names.isSubsetOf(new Set(group.include)) && !whyPruned(group, rulesOf(group, model), names) ? [at + 1] : [],
  );
}
