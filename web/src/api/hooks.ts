import { keepPreviousData, useMutation, useQuery, useQueryClient } from '@tanstack/react-query';
import { createContext, use } from 'react';
import { foldName } from '../text/lists.ts';
import { call, path, runQuery } from './client.ts';
import type { Job, Schema, StoredModel, Table, User } from './types.ts';

export interface Session {
  user: User;
  project: string;
  projects: string[];
}

export const SessionContext = createContext<Session | undefined>(undefined);

/** `base` is the address of the project in the API. A project is not listed until it has a table. */
export function useSession(): Session & { base: string; isAdmin: boolean; isListed: boolean } {
  const session = use(SessionContext);
  if (!session) throw new Error('No session.');
  return {
    ...session,
    base: path`/projects/${session.project}`,
    isAdmin: session.user.role === 'admin',
    isListed: session.projects.includes(foldName(session.project)),
  };
}

export function useGet<Reply>(address: string) {
  return useQuery({ queryKey: [address], queryFn: ({ signal }) => call<Reply>('GET', address, undefined, signal) });
}

/** A change on the server. It counts as pending until what the page shows has been read again. */
export function useAction<Input = void, Reply = unknown>(run: (input: Input) => Promise<Reply>) {
  const client = useQueryClient();
  return useMutation({ mutationFn: run, onSettled: () => client.invalidateQueries() });
}

export function useAnswer(sql: string, limit: number, keepPrevious = false) {
  const { project } = useSession();
  return useQuery({
    queryKey: ['answer', project, sql, limit],
    queryFn: ({ signal }) => runQuery({ project, sql, limit }, signal),
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchOnWindowFocus: false,
  });
}

export function useSchema() {
  return useGet<Schema>(`${useSession().base}/schema`);
}

export function useTables() {
  return useGet<{ tables: Table[] }>(`${useSession().base}/tables`);
}

export function useModels() {
  return useGet<{ models: StoredModel[] }>(`${useSession().base}/models`);
}

export function useAnalyze() {
  const { base } = useSession();
  return useAction(() => call('POST', `${base}/analyze`));
}

export function isActive(job: Job): boolean {
  return job.state === 'NEW' || job.state === 'PENDING' || job.state === 'RUNNING';
}

export function useJobs() {
  const address = `${useSession().base}/jobs`;
  return useQuery({
    queryKey: [address],
    queryFn: ({ signal }) => call<{ jobs: Job[] }>('GET', address, undefined, signal),
    refetchInterval: ({ state }) => (state.data?.jobs.some(isActive) ? 500 : 10_000),
  });
}
