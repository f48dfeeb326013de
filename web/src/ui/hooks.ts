import { useEffect, useState, useSyncExternalStore } from 'react';

const CHANGED = 'kyanite-storage';

function subscribe(listener: () => void) {
  addEventListener(CHANGED, listener);
  return () => removeEventListener(CHANGED, listener);
}

export function store(storage: Storage, key: string, value: string | null): void {
  if (value === null) storage.removeItem(key);
  else storage.setItem(key, value);
  dispatchEvent(new Event(CHANGED));
}

/** Text that outlives the page; `store` changes it. */
export function useStored(storage: Storage, key: string): string | null {
  return useSyncExternalStore(subscribe, () => storage.getItem(key));
}

/** The value, once it has stayed the same for a while. */
export function useSettled<Value>(value: Value, milliseconds: number): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');

function subscribeToScheme(listener: () => void) {
  prefersDark.addEventListener('change', listener);
  return () => prefersDark.removeEventListener('change', listener);
}

/** The system's, until the user stores a choice under `theme`. */
export function useTheme(): string {
  const isDark = useSyncExternalStore(subscribeToScheme, () => prefersDark.matches);
  return useStored(localStorage, 'theme') ?? (isDark ? 'dark' : 'light');
}
