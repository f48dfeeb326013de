import { Ban, Hammer, Pause, Play } from 'lucide-react';
import { call, path } from '../api/client.ts';
import { isActive, useAction, useJobs, useSession } from '../api/hooks.ts';
import type { Job } from '../api/types.ts';
import { ABSENT, formatMilliseconds, formatMoment } from '../text/format.ts';
import { sum } from '../text/lists.ts';
import { Button } from '../ui/controls.tsx';
import { Dialog, useDialog } from '../ui/dialog.tsx';
import { Await, Badge, Card, Empty, Fault, Figures, Notice, Page, Progress, useFirst } from '../ui/display.tsx';
import { changedAddress, Link, pageAddress, useLocation } from '../ui/location.tsx';

const STATES = {
  NEW: ['plain', 'Queued'],
  PENDING: ['plain', 'Queued'],
  RUNNING: ['info', 'Running'],
  FINISHED: ['good', 'Finished'],
  ERROR: ['bad', 'Failed'],
  DISCARDED: ['plain', 'Discarded'],
  STOPPED: ['warn', 'Paused'],
} as const;
const KINDS = { build: 'Build', refresh: 'Refresh', merge: 'Merge' };

function JobBadge({ job }: { job: Job }) {
  const [tone, label] = STATES[job.state];
  return <Badge tone={tone}>{label}</Badge>;
}

function rangeOf({ from, to, undated }: Job): string {
  if (from === null && to === null) return undated ? 'All segments' : 'All dates';
  return `${from ?? 'The start'} to ${to ?? 'the end'}`;
}

/** The model's newest job, while it is at work or wants attention. */
export function JobNotice({ model }: { model: string }) {
  const job = useJobs().data?.jobs.findLast((other) => other.model === model);
  if (!job || job.state === 'FINISHED' || job.state === 'DISCARDED') return null;
  const step = job.steps.at(-1);
  return (
    <Notice
      tone={isActive(job) ? 'info' : job.state === 'ERROR' ? 'bad' : 'warn'}
      actions={<Link href={pageAddress('/jobs', { job: String(job.id) })}>Open job {job.id}</Link>}
    >
      <div className="row">
        {KINDS[job.kind]} {STATES[job.state][1].toLowerCase()}
        {job.state === 'RUNNING' && step && `: ${step.name}`}
        {job.state === 'RUNNING' && step && <Progress done={step.done} label={step.name} />}
        {job.state === 'ERROR' && `: ${job.log.at(-1)?.replace(/^\S+\s+/, '') ?? ''}`}
      </div>
    </Notice>
  );
}

export function JobsPage() {
  const query = useJobs();
  const asked = useLocation().searchParams.get('job');
  const jobs = query.data?.jobs.toReversed() ?? [];
  const [shown, more] = useFirst(jobs, 50);
  const current = asked === null ? jobs[0] : jobs.find((job) => String(job.id) === asked);
  return (
    <Page title="Jobs" flush>
      <Await query={query}>
        {() =>
          jobs.length === 0 ? (
            <Empty
              icon={Hammer}
              title="No jobs yet"
              action={
                <Link className="button" href={pageAddress('/models')}>
                  Go to models
                </Link>
              }
            >
              Each build, refresh and merge of a model appears here with its steps and its log.
            </Empty>
          ) : (
            <div className="split">
              <nav className="list" aria-label="Jobs">
                {shown.map((job) => (
                  <Link key={job.id} href={changedAddress({ job: String(job.id) })} aria-current={job === current}>
                    <span className="clip">
                      {KINDS[job.kind]} {job.model}
                      <small>{formatMoment(job.created_at).slice(0, -3)}</small>
                    </span>
                    <JobBadge job={job} />
                  </Link>
                ))}
                {more}
              </nav>
              {current ? (
                <JobDetail key={current.id} job={current} />
              ) : (
                <Empty icon={Hammer} title={`There is no job ${asked ?? ''}`} />
              )}
            </div>
          )
        }
      </Await>
    </Page>
  );
}

function JobDetail({ job }: { job: Job }) {
  const { base } = useSession();
  const steer = useAction((verb: string) => call('POST', base + path`/jobs/${job.id}/${verb}`));
  const [dialog, open] = useDialog();
  const canResume = job.state === 'STOPPED' || job.state === 'ERROR';
  const askToDiscard = () =>
    open((close) => (
      <Dialog
        title={`Discard job ${job.id}?`}
        onClose={close}
        submit={{ label: 'Discard', danger: true, run: () => steer.mutateAsync('discard') }}
      >
        <p>It cannot be resumed afterwards. The segments that it finished stay.</p>
      </Dialog>
    ));
  return (
    <div className="detail">
      <header>
        <h2>
          {KINDS[job.kind]}{' '}
          <Link href={pageAddress('/models', { model: job.model, tab: 'segments' })}>{job.model}</Link>
        </h2>
        <JobBadge job={job} />
        {(isActive(job) || canResume) && (
          <div className="actions">
            <Button
              icon={canResume ? Play : Pause}
              busy={steer.isPending}
              onClick={() => steer.mutate(canResume ? 'resume' : 'pause')}
            >
              {canResume ? 'Resume' : 'Pause'}
            </Button>
            <Button icon={Ban} onClick={askToDiscard}>
              Discard
            </Button>
          </div>
        )}
      </header>
      <Fault error={steer.error} />
      <Figures
        figures={[
          ['Job', job.id],
          ['Range', rangeOf(job)],
          ['Queued at', formatMoment(job.created_at)],
          [
            'Work time',
            job.steps.length > 0 ? formatMilliseconds(1000 * sum(job.steps.map((step) => step.seconds))) : ABSENT,
          ],
        ]}
      />
      <Card title="Steps">
        {job.steps.length === 0 && (
          <p className="blank">{isActive(job) ? 'Waiting for its turn.' : 'No step has run.'}</p>
        )}
        <table>
          <tbody>
            {job.steps.map(({ name, done, seconds }, at) => (
              <tr key={at}>
                <td className="step">{name}</td>
                <td className="meter">
                  <Progress done={done} label={name} />
                </td>
                <td className="number muted fit">{formatMilliseconds(seconds * 1000)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      <Card title="Log">
        {job.log.length === 0 ? (
          <p className="blank">Nothing yet.</p>
        ) : (
          <pre className="log" role="log">
            {job.log.join('\n')}
          </pre>
        )}
      </Card>
      {dialog}
    </div>
  );
}
