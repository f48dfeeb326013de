import { parseKeepingDigits } from '../text/rows.ts';
import type { Answer } from './types.ts';

export class ApiError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof ApiError && error.code === code;
}

/** A template tag that keeps each value within its own segment or parameter. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

async function request(method: string, address: string, body?: object, signal?: AbortSignal): Promise<string> {
  let response, text;
  try {
    const headers = { 'X-Requested-With': 'fetch', 'Content-Type': 'application/json' };
    response = await fetch(`/api/v1${address}`, { method, headers, body: body && JSON.stringify(body), signal });
    text = await response.text();
  } catch {
    throw signal?.aborted
      ? new ApiError('stopped', 'Cancelled.')
      : new ApiError('offline', 'The server cannot be reached.');
  }
  if (response.ok) return text;
  if (!response.headers.get('Content-Type')?.includes('json')) {
    throw new ApiError('internal', `The server replied with status ${response.status}.`);
  }
  const { error } = JSON.parse(text) as { error: { code: string; message: string } };
  throw new ApiError(error.code, error.message);
}

export async function call<Reply>(
  method: string,
  address: string,
  body?: object,
  signal?: AbortSignal,
): Promise<Reply> {
  return JSON.parse(await request(method, address, body, signal)) as Reply;
}

export interface Query {
  project: string;
  sql: string;
  limit: number;
  route?: string;
  dialect?: string;
}

export async function runQuery(query: Query, signal?: AbortSignal): Promise<Answer> {
  return parseKeepingDigits(await request('POST', '/query', query, signal)) as Answer;
}
