import { CalendarRange } from 'lucide-react';
import { type KeyboardEvent, useState } from 'react';
import { path } from '../../api/client.ts';
import { useGet, useSession } from '../../api/hooks.ts';
import type { Segment, Status, StoredModel } from '../../api/types.ts';
import { isWithin, NO_RANGE, type Range } from '../../cube/range.ts';
import { ABSENT, counted, formatBytes, formatCount, formatMoment } from '../../text/format.ts';
import { classes } from '../../ui/controls.tsx';
import { Await, Badge, Card, Empty, Notice, type Tone, useFirst } from '../../ui/display.tsx';
import { isBuilt, RangeActions } from './range_actions.tsx';
import { ScheduleButton } from './schedule.tsx';

const STATES: Record<Segment['state'], [Tone, string]> = {
  fresh: ['good', 'Fresh'],
  behind: ['warn', 'Behind'],
  stale: ['bad', 'Stale'],
  missing: ['plain', 'Missing'],
  frozen: ['info', 'Frozen'],
  expired: ['plain', 'Expired'],
};

const labelOf = ({ from, to, range }: Segment) =>
  from !== null && to !== null ? `${from} to ${to}` : range === 'null' ? 'Rows without a date' : 'All rows';

export function SegmentsTab({ model }: { model: StoredModel }) {
  const address = useSession().base + path`/models/${model.name}`;
  const query = useGet<Status>(`${address}/segments`);
  const [range, setRange] = useState(NO_RANGE);
  return (
    <Await query={query}>
      {({ segments, cause, unread_files, unfinished_files }) => (
        <>
          {cause !== null && segments.some(isBuilt) && (
            <Notice tone="warn">
              It needs a build: {cause}
              {unread_files.length > 1 && ` (${counted(unread_files.length, 'file')} not read yet)`}
            </Notice>
          )}
          {unfinished_files.length > 0 && (
            <Notice tone="warn">Still being written, and not counted yet: {unfinished_files.join(', ')}</Notice>
          )}
          <Card
            title="Timeline"
            note={
              model.partitioned && segments.length > 0 && 'Click a segment, then Shift-click another, to choose a range'
            }
            actions={<ScheduleButton address={address} schedule={model.schedule} />}
          >
            {segments.length === 0 ? (
              <Empty icon={CalendarRange} title="Nothing is built yet">
                Until it is, queries are answered from the source.
              </Empty>
            ) : (
              <Timeline segments={segments} range={range} setRange={setRange} />
            )}
            <RangeActions
              address={address}
              segments={segments}
              range={range}
              setRange={model.partitioned ? setRange : undefined}
            />
          </Card>
          {segments.length > 0 && <SegmentTable segments={segments} range={range} />}
        </>
      )}
    </Await>
  );
}

/** The track is one stop for Tab, however many segments it has. */
function focusNeighbour(event: KeyboardEvent) {
  const buttons = [...event.currentTarget.querySelectorAll('button')];
  const at = buttons.findIndex((button) => button === event.target);
  const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  buttons[next]?.focus();
}

function Timeline({
  segments,
  range,
  setRange,
}: {
  segments: Segment[];
  range: Range;
  setRange: (range: Range) => void;
}) {
  const [focused, setFocused] = useState(0);
  const dated = segments.flatMap((segment) =>
    segment.from !== null && segment.to !== null ? [{ segment, from: segment.from, to: segment.to }] : [],
  );
  const [start, end] = [Date.parse(dated[0]?.from ?? ''), Date.parse(dated.at(-1)?.to ?? '')];
  const percent = (milliseconds: number) => `${(100 * milliseconds) / (end - start)}%`;
  const ticks: string[] = [];
  for (const { from } of dated.filter((_, at) => at % Math.ceil(dated.length / 8) === 0)) {
    const room = Math.min(Date.parse(from) - Date.parse(ticks.at(-1) ?? '0001-01-01'), end - Date.parse(from));
    if (room >= (end - start) / 9) ticks.push(from);
  }
  const describe = (segment: Segment) => `${labelOf(segment)}: ${segment.state}`;
  function choose({ from, to }: Range, widen: boolean) {
    if (widen && range.from !== '' && range.to !== '')
      setRange({ from: from < range.from ? from : range.from, to: to > range.to ? to : range.to });
    else setRange(from === range.from && to === range.to ? NO_RANGE : { from, to });
  }
  return (
    <div className="timeline">
      <div className="row">
        {dated.length > 0 && (
          <div
            className={classes('track', dated.length > 100 && 'dense')}
            role="toolbar"
            aria-label="Segments in time"
            onKeyDown={focusNeighbour}
          >
            {dated.map(({ segment, from, to }, at) => (
              <button
                key={from}
                type="button"
                className={`segment ${segment.state}`}
                style={{ left: percent(Date.parse(from) - start), width: percent(Date.parse(to) - Date.parse(from)) }}
                title={describe(segment)}
                tabIndex={at === Math.min(focused, dated.length - 1) ? 0 : -1}
                onFocus={() => setFocused(at)}
                aria-pressed={isWithin(segment, range)}
                onClick={(event) => choose({ from, to }, event.shiftKey)}
              />
            ))}
            {ticks.map((day) => (
              <small key={day} style={{ left: percent(Date.parse(day) - start) }}>
                {day}
              </small>
            ))}
          </div>
        )}
        {segments
          .filter(({ from }) => from === null)
          .map((segment) => (
            <div key={segment.range} className={classes('track', dated.length > 0 && 'undated')}>
              <span className={`segment ${segment.state}`} title={describe(segment)} />
              <small>{dated.length > 0 ? 'No date' : labelOf(segment)}</small>
            </div>
          ))}
      </div>
      <div className="legend">
        {[...Map.groupBy(segments, ({ state }) => state)].map(([state, { length }]) => (
          <span key={state}>
            <i className={`segment ${state}`} /> {formatCount(length)} {state}
          </span>
        ))}
      </div>
    </div>
  );
}

function SegmentTable({ segments, range }: { segments: Segment[]; range: Range }) {
  const [shown, more] = useFirst(segments.toReversed(), 50);
  return (
    <section className="card" aria-label="Segments">
      <table>
        <thead>
          <tr>
            <th>Range</th>
            <th>State</th>
            <th className="number">Rows</th>
            <th className="number">Indexes</th>
            <th className="number">Size</th>
            <th>Built</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((segment) => (
            <tr key={segment.range} className={classes(isWithin(segment, range) && 'chosen')}>
              <td className="fit">{labelOf(segment)}</td>
              <td className="rest clip" title={segment.cause ?? undefined}>
                <Badge tone={STATES[segment.state][0]}>{STATES[segment.state][1]}</Badge>{' '}
                <span className="muted">{segment.cause}</span>
              </td>
              {[formatCount(segment.fact_rows), formatCount(segment.indexes), formatBytes(segment.bytes)].map(
                (figure, at) => (
                  <td key={at} className="number fit">
                    {isBuilt(segment) ? figure : ABSENT}
                  </td>
                ),
              )}
              <td className="muted fit">{formatMoment(segment.built_at)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </section>
  );
}
