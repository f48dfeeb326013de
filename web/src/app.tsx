import { useQueryClient } from '@tanstack/react-query';
import { useLayoutEffect } from 'react';
import { call } from './api/client.ts';
import { SessionContext, useGet } from './api/hooks.ts';
import type { User } from './api/types.ts';
import { LoginPage } from './pages/login.tsx';
import { Shell } from './shell.tsx';
import { Await } from './ui/display.tsx';
import { store, useStored, useTheme } from './ui/hooks.ts';
import { useLocation } from './ui/location.tsx';

const SIGNED_IN = 'signed-in';

/** Scripts cannot see the session's cookie, so this says whether it is worth asking who the user is. */
export function setSignedIn(isSignedIn: boolean): void {
  store(localStorage, SIGNED_IN, isSignedIn ? 'yes' : null);
}

export function App() {
  const client = useQueryClient();
  const theme = useTheme();
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);

  if (useStored(localStorage, SIGNED_IN) !== null) return <SignedIn />;
  return (
    <LoginPage
      onSignedIn={() => {
        client.clear();
        setSignedIn(true);
      }}
    />
  );
}

async function signOut() {
  await call('POST', '/logout');
  sessionStorage.clear();
  setSignedIn(false);
}

function SignedIn() {
  const me = useGet<User>('/me');
  const open = useGet<{ projects: { name: string }[] }>('/projects');
  const asked = useLocation().searchParams.get('project');
  if (!me.data || !open.data) {
    return (
      <div className="centered">
        {me.data ? <Await query={open}>{() => null}</Await> : <Await query={me}>{() => null}</Await>}
      </div>
    );
  }
  const projects = open.data.projects.map(({ name }) => name);
  const project = asked ?? (projects.includes('default') ? 'default' : (projects[0] ?? ''));
  return (
    <SessionContext value={{ user: me.data, project, projects }}>
      <Shell key={project} signOut={signOut} />
    </SessionContext>
  );
}
