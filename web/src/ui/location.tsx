// The address is the state of a page, so that every view can be bookmarked and shared.

import { type ComponentProps, useMemo, useSyncExternalStore } from 'react';

export type Parameters = Record<string, string | string[] | undefined>;

function subscribe(listener: () => void) {
  addEventListener('popstate', listener);
  return () => removeEventListener('popstate', listener);
}

export function useLocation(): URL {
  const address = useSyncExternalStore(subscribe, () => location.href);
  return useMemo(() => new URL(address), [address]);
}

function withParameters(page: string, start: URLSearchParams, parameters: Parameters): string {
  for (const [name, values] of Object.entries(parameters)) {
    start.delete(name);
    for (const value of [values ?? []].flat()) start.append(name, value);
  }
  return start.size > 0 ? `${page}?${start.toString()}` : page;
}

/** The address of a page in the current project. */
export function pageAddress(page: string, parameters: Parameters = {}): string {
  const project = new URLSearchParams(location.search).get('project') ?? undefined;
  return withParameters(page, new URLSearchParams(), { project, ...parameters });
}

/** The current address with these parameters changed. */
export function changedAddress(parameters: Parameters): string {
  return withParameters(location.pathname, new URLSearchParams(location.search), parameters);
}

export function navigate(address: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}

export function Link({ href, ...rest }: ComponentProps<'a'> & { href: string }) {
  return (
    <a
      {...rest}
      href={href}
      onClick={(event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        navigate(href);
      }}
    />
  );
}
