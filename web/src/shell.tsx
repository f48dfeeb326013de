import { useMutation, useQueryClient } from '@tanstack/react-query';
import {
  Box,
  CircleUser,
  Database,
  FolderPlus,
  Hammer,
  History,
  Lock,
  LogOut,
  MapPinOff,
  Moon,
  SquareTerminal,
  Sun,
  Table2,
  Users,
} from 'lucide-react';
import { Component, type ReactNode, useEffect, useRef } from 'react';
import { isActive, useJobs, useSession } from './api/hooks.ts';
import logo from './logo.svg';
import { AccountPage } from './pages/account.tsx';
import { ConsolePage } from './pages/console/console.tsx';
import { draftSubjects, type Subject } from './pages/drafts.ts';
import { ExplorePage } from './pages/explore/explore.tsx';
import { HistoryPage } from './pages/history.tsx';
import { JobsPage } from './pages/jobs.tsx';
import { ModelsPage } from './pages/models/models.tsx';
import { NewProjectDialog } from './pages/sources/add_table.tsx';
import { SourcesPage } from './pages/sources/sources.tsx';
import { UsersPage } from './pages/users/users.tsx';
import { Button, Select } from './ui/controls.tsx';
import { Dialog, useDialog } from './ui/dialog.tsx';
import { Empty, Failure, Fault } from './ui/display.tsx';
import { store, useTheme } from './ui/hooks.ts';
import { Link, navigate, pageAddress, useLocation } from './ui/location.tsx';

// src/server/web_routes.cc lists these paths too.
const QUERY_PAGES = [
  { path: '/explore', label: 'Explore', icon: Table2, Content: ExplorePage },
  { path: '/sql', label: 'SQL', icon: SquareTerminal, Content: ConsolePage },
  { path: '/history', label: 'History', icon: History, Content: HistoryPage },
];
const ADMIN_PAGES = [
  { path: '/sources', label: 'Sources', icon: Database, Content: SourcesPage },
  { path: '/models', label: 'Models', icon: Box, Content: ModelsPage },
  { path: '/jobs', label: 'Jobs', icon: Hammer, Content: JobsPage },
  { path: '/users', label: 'Users', icon: Users, Content: UsersPage },
];

export function Shell({ signOut }: { signOut: () => Promise<void> }) {
  const { user, isAdmin, isListed, project, projects } = useSession();
  const { pathname } = useLocation();
  const current = pathname.replace(/\/$/, '') || (isAdmin ? '/models' : '/explore');
  const otherTheme = useTheme() === 'dark' ? 'light' : 'dark';
  const leaving = useMutation({ mutationFn: signOut });
  const [dialog, open] = useDialog();
  const main = useRef<HTMLElement>(null);

  function leave() {
    const drafts = isAdmin ? draftSubjects() : [];
    if (drafts.length === 0) leaving.mutate();
    else open((close) => <SignOutDialog drafts={drafts} signOut={signOut} onClose={close} />);
  }
  const link = ({ path, label, icon: Icon }: Omit<(typeof QUERY_PAGES)[number], 'Content'>) => (
    <Link key={path} href={pageAddress(path)} title={label} aria-current={path === current ? 'page' : undefined}>
      <Icon />
      <span>{label}</span>
      {path === '/jobs' && isListed && <ActiveJobs />}
    </Link>
  );
  return (
    <div className="shell">
      <button type="button" className="skip button" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <nav className="sidebar" aria-label="Pages">
        <div className="brand">
          <img src={logo} alt="" />
          <span>Kyanite</span>
        </div>
        {(projects.length > 1 || (projects.length > 0 && !projects.includes(project))) && (
          <Select
            aria-label="Project"
            title={`Project ${project}`}
            options={projects}
            value={project}
            onChange={(name) => navigate(pageAddress(current, { project: name }))}
          />
        )}
        {QUERY_PAGES.map(link)}
        {isAdmin && <hr />}
        {isAdmin && ADMIN_PAGES.map(link)}
        {isAdmin && (
          <button
            type="button"
            title="New project"
            onClick={() => open((close) => <NewProjectDialog onClose={close} />)}
          >
            <FolderPlus />
            <span>New project</span>
          </button>
        )}
        <div className="grow" />
        {link({ path: '/account', label: user.name, icon: CircleUser })}
        <button
          type="button"
          title={`Use the ${otherTheme} theme`}
          onClick={() => store(localStorage, 'theme', otherTheme)}
        >
          {otherTheme === 'dark' ? <Moon /> : <Sun />}
          <span>{otherTheme === 'dark' ? 'Dark' : 'Light'} theme</span>
        </button>
        <button type="button" title="Sign out" onClick={leave}>
          <LogOut />
          <span>Sign out</span>
        </button>
      </nav>
      <main ref={main} tabIndex={-1}>
        <Fault error={leaving.error} />
        <Boundary key={current}>
          <CurrentPage path={current} />
        </Boundary>
      </main>
      {dialog}
    </div>
  );
}

function SignOutDialog({
  drafts,
  signOut,
  onClose,
}: {
  drafts: Subject[];
  signOut: () => Promise<void>;
  onClose: () => void;
}) {
  return (
    <Dialog
      title="Discard your edits?"
      onClose={onClose}
      submit={{ label: 'Discard and sign out', danger: true, run: signOut }}
    >
      <p>
        These are not saved: {drafts.map(({ project, kind, name }) => `the ${kind} ${name} of ${project}`).join(', ')}.
      </p>
    </Dialog>
  );
}

function CurrentPage({ path }: { path: string }) {
  const { isAdmin, project } = useSession();
  if (path === '/account') return <AccountPage />;
  if (project === '') {
    return (
      <Empty icon={Lock} title="No project is open to you">
        An admin can grant you access to tables.
      </Empty>
    );
  }
  const page = [...QUERY_PAGES, ...(isAdmin ? ADMIN_PAGES : [])].find((other) => other.path === path);
  return page ? <page.Content /> : <Empty icon={MapPinOff} title="This page is for admins" />;
}

/** Counts the jobs at work, and has the page read its data again when one starts or ends. */
function ActiveJobs() {
  const client = useQueryClient();
  const jobs = useJobs().data?.jobs;
  const active = jobs?.filter(isActive).length ?? 0;
  const summary = jobs && `${active} ${jobs.at(-1)?.id ?? 0}`;
  const seen = useRef(summary);
  useEffect(() => {
    if (seen.current !== undefined && seen.current !== summary) void client.invalidateQueries();
    seen.current = summary;
  }, [client, summary]);
  return active > 0 && <b className="count">{active}</b>;
}

/** Keeps a page's own fault from taking the navigation with it. */
class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Failure
        title="This page failed"
        message={this.state.error.message}
        action={<Button onClick={() => location.reload()}>Reload</Button>}
      />
    );
  }
}
