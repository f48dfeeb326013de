import { ChartColumn } from 'lucide-react';
import { useMemo, useState } from 'react';
import { useAnalyze } from '../../api/hooks.ts';
import { countBySize, type Rules, rulesOf, whyPruned } from '../../cube/groups.ts';
import { emptyGroup, type Group } from '../../cube/model.ts';
import { ABSENT, formatBytes, formatCompact, formatCount, formatPercent } from '../../text/format.ts';
import { sum } from '../../text/lists.ts';
import { Button, classes } from '../../ui/controls.tsx';
import { Fault, Figures, Notice } from '../../ui/display.tsx';
import type { Design, Preview } from './draft.ts';

const WIDTH = 320;
const MAX_DRAWN_DIMENSIONS = 7;
const MAX_BANDS = 14;

/** What the groups come to, beside the lattice of the one at `at`. */
export function Summary({
  design: { model, count },
  preview: { plan, isBehind },
  at,
}: {
  design: Design;
  preview: Preview;
  at: number;
}) {
  const analyze = useAnalyze();
  const group = model.aggregate_groups[at];
  const rules = useMemo(() => group && rulesOf(group, model), [group, model]);
  const estimate = (text: string) => <span className={classes(isBehind && 'faint')}>{text}</span>;
  return (
    <aside className="summary stack" aria-label="Plan">
      <section className="card">
        <Figures
          figures={[
            ['Indexes', formatCount(count.total + (plan?.otherIndexes ?? 0))],
            ['Estimated size', estimate(plan?.estimated_bytes == null ? ABSENT : formatBytes(plan.estimated_bytes))],
            ['Expansion', estimate(formatPercent(plan?.estimated_expansion_rate))],
          ]}
        />
        {group && rules && group.include.length > 0 && (
          <figure className="lattice">
            <figcaption>
              <b>Lattice of group {at + 1}</b>
              <span className="legend">
                <i className="kept" /> Kept <i /> Pruned
              </span>
            </figcaption>
            {group.include.length <= MAX_DRAWN_DIMENSIONS ? (
              <Lattice key={JSON.stringify(group)} group={group} rules={rules} />
            ) : (
              <Bands rules={rules} />
            )}
          </figure>
        )}
      </section>
      {plan?.estimated_bytes === null && (
        <Notice
          tone="info"
          actions={
            <Button icon={ChartColumn} busy={analyze.isPending} onClick={() => analyze.mutate()}>
              Analyze
            </Button>
          }
        >
          Sizes need statistics.
        </Notice>
      )}
      <Fault error={analyze.error} />
      {count.isOverLimit && count.byGroup.every((indexes) => indexes <= count.groupLimit) && (
        <Notice tone="bad">The groups together yield too many indexes.</Notice>
      )}
      {plan?.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </aside>
  );
}

/** Every combination, the widest at the top, with a line to each that it rolls up into. */
function Lattice({ group, rules }: { group: Group; rules: Rules }) {
  const [pointed, setPointed] = useState<number>();
  const size = group.include.length;
  const rowHeight = Math.min(56, 250 / size);
  const combinations = Array.from({ length: 2 ** size - 1 }, (_, at) => {
    const bits = 2 ** size - 1 - at;
    const names = group.include.filter((_name, position) => bits & (1 << (size - 1 - position)));
    return { bits, names, pruned: whyPruned(group, rules, new Set(names)) };
  });
  const levels = Map.groupBy(combinations, ({ names }) => names.length);
  const spacing = Math.min(60, WIDTH / Math.max(...[...levels.values()].map((level) => level.length)));
  const nodes = combinations.map((combination) => {
    const level = levels.get(combination.names.length) ?? [];
    return {
      ...combination,
      x: WIDTH / 2 + (level.indexOf(combination) - (level.length - 1) / 2) * spacing,
      y: (size - combination.names.length + 0.5) * rowHeight,
    };
  });
  const edges = nodes.flatMap((upper) =>
    nodes
      .filter((lower) => lower.names.length === upper.names.length - 1 && (lower.bits & upper.bits) === lower.bits)
      .map((lower) => ({ upper, lower })),
  );
  const shown = nodes.find(({ bits }) => bits === pointed);
  return (
    <>
      <svg
        viewBox={`0 0 ${WIDTH} ${size * rowHeight}`}
        role="img"
        aria-label={`${nodes.filter((node) => !node.pruned).length} of ${nodes.length} combinations are kept`}
        onPointerLeave={() => setPointed(undefined)}
      >
        {edges.map(({ upper, lower }) => (
          <line
            key={`${upper.bits} ${lower.bits}`}
            className={classes(!upper.pruned && !lower.pruned && 'kept')}
            x1={upper.x}
            y1={upper.y}
            x2={lower.x}
            y2={lower.y}
          />
        ))}
        {nodes.map(({ bits, x, y, pruned }) => (
          <circle
            key={bits}
            className={classes(!pruned && 'kept', bits === pointed && 'pointed')}
            cx={x}
            cy={y}
            r={Math.min(8, spacing * 0.4)}
            onPointerEnter={() => setPointed(bits)}
          />
        ))}
      </svg>
      <small>
        {shown
          ? `${shown.names.join(', ')}${shown.pruned ? `: pruned, since ${shown.pruned}` : ''}`
          : 'Each dot is a combination of dimensions. Point at one to see which, and why it is pruned.'}
      </small>
    </>
  );
}

/** For a lattice too large to draw: a bar for each number of dimensions, or each range of them. */
function Bands({ rules }: { rules: Rules }) {
  const size = rules.include.length;
  const all = useMemo(
    () => countBySize(rulesOf({ ...emptyGroup(), include: Array.from({ length: size }, (_, at) => String(at)) }, {})),
    [size],
  );
  const kept = useMemo(() => countBySize(rules), [rules]);
  const step = Math.ceil(size / MAX_BANDS);
  const bands = Array.from({ length: Math.ceil(size / step) }, (_, at) => {
    const [first, last] = [at * step + 1, Math.min((at + 1) * step, size)];
    return {
      label: first === last ? String(first) : `${first}–${last}`,
      all: sum(all.slice(first, last + 1)),
      kept: sum(kept.slice(first, last + 1)),
    };
  }).reverse();
  const scale = (count: number) => Math.log1p(Math.min(count, Number.MAX_VALUE));
  const widest = Math.max(...bands.map((band) => scale(band.all)));
  const bar = (count: number, y: number, className?: string) => {
    const width = count > 0 ? Math.max((scale(count) / widest) * 190, 4) : 0;
    return <rect className={className} x={(WIDTH - width) / 2} y={y + 2} width={width} height={14} rx={3} />;
  };
  return (
    <>
      <svg
        viewBox={`0 0 ${WIDTH} ${bands.length * 18}`}
        role="img"
        aria-label={`${formatCount(sum(kept))} of ${formatCount(sum(all))} combinations are kept`}
      >
        {bands.map((band, at) => (
          <g key={band.label}>
            <text y={at * 18 + 13}>{band.label}</text>
            {bar(band.all, at * 18)}
            {bar(band.kept, at * 18, 'kept')}
            <text x={WIDTH} y={at * 18 + 13} textAnchor="end">
              {formatCompact(band.kept)}
            </text>
          </g>
        ))}
      </svg>
      <small>Combinations by their number of dimensions, on a logarithmic scale.</small>
    </>
  );
}
