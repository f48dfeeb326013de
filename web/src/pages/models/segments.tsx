import { CalendarRange, Hammer, Merge, RefreshCw, Snowflake, Trash2 } from 'lucide-react';
import { type KeyboardEvent, useState } from 'react';
import { call, path } from '../../api/client.ts';
import { useAction, useGet, useSession } from '../../api/hooks.ts';
import type { Segment, Status, StoredModel } from '../../api/types.ts';
import { ABSENT, counted, formatBytes, formatCount, formatMoment } from '../../text/format.ts';
import { Button, classes, IconButton, Select } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Await, Badge, Card, Empty, Fault, Notice, type Tone, useFirst } from '../../ui/display.tsx';

const STATES: Record<Segment['state'], [Tone, string]> = {
  fresh: ['good', 'Fresh'],
  behind: ['warn', 'Behind'],
  stale: ['bad', 'Stale'],
  missing: ['plain', 'Missing'],
  frozen: ['info', 'Frozen'],
  expired: ['plain', 'Expired'],
};
const SCHEDULES = [
  ['', 'No schedule'],
  ['300', 'Build every 5 minutes'],
  ['3600', 'Build every hour'],
  ['86400', 'Build every day'],
] as const;

/** Days from the first up to, but not including, the second. Empty text is no bound. */
interface Range {
  from: string;
  to: string;
}

const labelOf = ({ from, to, range }: Segment) =>
  from !== null && to !== null ? `${from} to ${to}` : range === 'null' ? 'Rows without a date' : 'All rows';
const isBuilt = ({ state }: Segment) => state !== 'missing' && state !== 'expired';
const isWithin = ({ from, to }: Segment, range: Range) =>
  from !== null &&
  to !== null &&
  (range.from !== '' || range.to !== '') &&
  from >= range.from &&
  (range.to === '' || to <= range.to);

export function SegmentsTab({ model }: { model: StoredModel }) {
  const address = useSession().base + path`/models/${model.name}`;
  const query = useGet<Status>(`${address}/segments`);
  const [range, setRange] = useState<Range>({ from: '', to: '' });
  const schedule = useAction((seconds: string) =>
    seconds === ''
      ? call('DELETE', `${address}/schedule`)
      : call('PUT', `${address}/schedule`, { every_seconds: Number(seconds) }),
  );
  const every = String(model.schedule?.every_seconds ?? '');
  const schedules = SCHEDULES.some(([seconds]) => seconds === every)
    ? SCHEDULES
    : [...SCHEDULES, [every, `Build every ${every} seconds`] as const];
  return (
    <Await query={query}>
      {({ segments, cause, unread_files }) => (
        <>
          {cause !== null && segments.some(isBuilt) && (
            <Notice tone="warn">
              It needs a build: {cause}
              {unread_files.length > 1 && ` (${counted(unread_files.length, 'file')} not read yet)`}
            </Notice>
          )}
          <Fault error={schedule.error} />
          <Card
            title="Timeline"
            note={
              model.partitioned && segments.length > 0 && 'Click a segment, then Shift-click another, to choose a range'
            }
            actions={
              <Select
                aria-label="Schedule"
                options={schedules}
                value={every}
                onChange={(seconds) => schedule.mutate(seconds)}
              />
            }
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
    else setRange(from === range.from && to === range.to ? { from: '', to: '' } : { from, to });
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

function RangeActions({
  address,
  segments,
  range,
  setRange,
}: {
  address: string;
  segments: Segment[];
  range: Range;
  setRange?: (range: Range) => void;
}) {
  const isAll = range.from === '' && range.to === '';
  const bounds = { from: range.from || undefined, to: range.to || undefined };
  const act = useAction((verb: string) =>
    call('POST', `${address}/${verb}`, verb.startsWith('segments/') ? { ...bounds, all: isAll } : bounds),
  );
  const [dialog, open] = useDialog();
  const built = segments.filter((segment) => isBuilt(segment) && (isAll || isWithin(segment, range)));
  const isFrozen = built.length > 0 && built.every(({ state }) => state === 'frozen');
  const button = (label: string, icon: typeof Hammer, verb: string, title: string, isPossible = true) => (
    <Button
      icon={icon}
      title={title}
      disabled={!isPossible}
      busy={act.isPending && act.variables === verb}
      onClick={() => act.mutate(verb)}
    >
      {label}
    </Button>
  );
  const askToDrop = () =>
    open((close) => (
      <Dialog
        title={`Drop ${counted(built.length, 'segment')}?`}
        onClose={close}
        submit={{ label: 'Drop', danger: true, run: () => act.mutateAsync('segments/drop') }}
      >
        <p>Their ranges are read from the source until the next build.</p>
      </Dialog>
    ));
  return (
    <>
      <Fault error={act.error} />
      <footer>
        {setRange && (
          <div className="row">
            <input
              type="date"
              aria-label="From"
              value={range.from}
              onChange={({ target }) => setRange({ ...range, from: target.value })}
            />
            <span className="muted">up to</span>
            <input
              type="date"
              aria-label="Up to, but not including"
              value={range.to}
              onChange={({ target }) => setRange({ ...range, to: target.value })}
            />
          </div>
        )}
        <div className="actions">
          {button(isAll ? 'Build all' : 'Build range', Hammer, 'build', 'Build what is missing or stale')}
          {button('Refresh', RefreshCw, 'refresh', 'Rebuild fresh segments too', segments.some(isBuilt))}
          {setRange &&
            button(
              'Merge',
              Merge,
              'merge',
              'Make one segment of those in the range',
              built.filter(({ from }) => from !== null).length > 1,
            )}
          {setRange &&
            button(
              isFrozen ? 'Thaw' : 'Freeze',
              Snowflake,
              isFrozen ? 'segments/thaw' : 'segments/freeze',
              'A frozen segment keeps answering after its source files are archived',
              built.length > 0,
            )}
          <IconButton icon={Trash2} label="Drop segments" disabled={built.length === 0} onClick={askToDrop} />
        </div>
      </footer>
      {dialog}
    </>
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
