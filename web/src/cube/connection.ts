import { stringify } from 'yaml';

/** What a definition says of a connection. The other keys name variables of the server's environment. */
export interface ConnectionKeys {
  url: string;
  password_env?: string;
  token_env?: string;
}

/** The key that names the secret of such a URL. A Hive metastore takes none. */
export function secretKeyOf(url: string): 'password_env' | 'token_env' | undefined {
  if (url.trim().startsWith('hive:')) return undefined;
  return url.trim().startsWith('iceberg+') ? 'token_env' : 'password_env';
}

export function connectionKeys(url: string, variable: string): ConnectionKeys {
  const key = secretKeyOf(url);
  return { url: url.trim(), ...(key && variable !== '' && { [key]: variable }) };
}

/** A definition file with this connection alone. */
export function connectionYaml(name: string, keys: ConnectionKeys): string {
  return stringify({ connections: { [name]: keys } }, { defaultStringType: 'QUOTE_DOUBLE', lineWidth: 0 });
}
