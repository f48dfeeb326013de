import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, Info, type LucideIcon, RotateCw, TriangleAlert } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { formatCount } from '../text/format.ts';
import { Button, classes } from './controls.tsx';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export function Badge({ tone = 'plain', title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span className={`badge ${tone}`} title={title}>
      {children}
    </span>
  );
}

export function Notice({
  tone,
  actions,
  children,
}: {
  tone: 'info' | 'warn' | 'bad';
  actions?: ReactNode;
  children: ReactNode;
}) {
  const Icon = { info: Info, warn: TriangleAlert, bad: CircleAlert }[tone];
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon />
      <div>{children}</div>
      {actions}
    </div>
  );
}

export function Fault({ error }: { error: Error | null | undefined }) {
  return error && <Notice tone="bad">{error.message}</Notice>;
}

export function Empty({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
      <i />
    </div>
  );
}

export function Failure({
  title = 'This could not be loaded',
  message,
  action,
}: {
  title?: string;
  message: string;
  action: ReactNode;
}) {
  return (
    <div className="empty failed" role="alert">
      <CircleAlert />
      <h2>{title}</h2>
      <p>{message}</p>
      {action}
    </div>
  );
}

/** Shows a query's data, or that it is loading, or why it failed. Data that is there stays when a later read fails. */
export function Await<Data>({ query, children }: { query: UseQueryResult<Data>; children: (data: Data) => ReactNode }) {
  const retry = (
    <Button icon={RotateCw} busy={query.isFetching} onClick={() => void query.refetch()}>
      Try again
    </Button>
  );
  if (query.data === undefined)
    return query.error ? <Failure message={query.error.message} action={retry} /> : <Loading />;
  return (
    <>
      {query.error && (
        <Notice tone="warn" actions={retry}>
          This may be out of date. {query.error.message}
        </Notice>
      )}
      {children(query.data)}
    </>
  );
}

interface PageProps {
  title: string;
  /** What stands before and after the title. */
  parent?: ReactNode;
  status?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
  /** They stay in sight above the content, and cover none of it. */
  notices?: ReactNode;
  /** The content reaches the edges, and scrolls its own parts. */
  flush?: boolean;
  children: ReactNode;
}

export function Page({ title, parent, status, actions, tabs, notices, flush, children }: PageProps) {
  return (
    <>
      <title>{`${title} · Kyanite`}</title>
      <header className="page-header">
        {parent && <span className="crumb">{parent}</span>}
        <h1>{title}</h1>
        {status}
        <div className="actions">{actions}</div>
      </header>
      {tabs}
      {notices}
      <div className={classes('page-body', flush && 'flush')}>{children}</div>
    </>
  );
}

export function Card({
  title,
  note,
  actions,
  children,
}: {
  title: string;
  note?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span className="muted">{note}</span>
        <div className="actions">{actions}</div>
      </header>
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: [label: string, value: ReactNode][] }) {
  return (
    <dl className="figures">
      {figures.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd aria-label={label}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Progress({ done, label }: { done: number; label: string }) {
  return <progress value={done} aria-label={label} />;
}

/** The first items of a long list, and a button for more. */
export function useFirst<Item>(items: readonly Item[], step: number): [Item[], ReactNode] {
  const [count, setCount] = useState(step);
  const more = items.length > count && (
    <Button look="quiet" onClick={() => setCount(count + step * 4)}>
      Show more ({formatCount(items.length - count)})
    </Button>
  );
  return [items.slice(0, count), more];
}

export function Chips({
  names,
  separator,
  detail,
}: {
  names: readonly string[];
  separator?: string;
  detail?: (name: string) => string | undefined;
}) {
  const [shown, more] = useFirst(names, 40);
  return (
    <div className="chips">
      {shown.map((name, at) => (
        <span key={at} className="chip-run">
          {at > 0 && separator && <span className="muted">{separator}</span>}
          <span className="chip">
            <span className="clip" title={name}>
              {name}
            </span>
            {detail?.(name) && <small title="Distinct values in its table">{detail(name)}</small>}
          </span>
        </span>
      ))}
      {more}
    </div>
  );
}
