import { useMutation } from '@tanstack/react-query';
import { Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { call, path } from '../../api/client.ts';
import { useAction, useGet, useSession } from '../../api/hooks.ts';
import type { Connections } from '../../api/types.ts';
import { connectionKeys, connectionYaml, secretKeyOf } from '../../cube/connection.ts';
import { ABSENT, counted } from '../../text/format.ts';
import { sameName } from '../../text/lists.ts';
import { Button, IconButton, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Await, Card, Chips, Fault, Notice } from '../../ui/display.tsx';
import { BrowseDialog } from './browse.tsx';

export function ConnectionsCard({ onAdded }: { onAdded: (table: string) => void }) {
  const address = `${useSession().base}/connections`;
  const query = useGet<Connections>(address);
  const remove = useAction((name: string) => call('DELETE', address + path`/${name}`));
  const [dialog, open] = useDialog();
  const browse = (name: string) =>
    open((close) => <BrowseDialog connection={name} onAdded={onAdded} onClose={close} />);
  const askToRemove = (name: string) =>
    open((close) => (
      <Dialog
        title={`Remove ${name}?`}
        onClose={close}
        submit={{ label: 'Remove', danger: true, run: () => remove.mutateAsync(name) }}
      >
        <p>The project forgets this connection. Nothing changes at its other end.</p>
      </Dialog>
    ));
  const add = (
    <Button icon={Plus} look="primary" onClick={() => open((close) => <AddConnectionDialog onClose={close} />)}>
      Add connection
    </Button>
  );
  return (
    <>
      <Card title="Connections" actions={add}>
        <Await query={query}>
          {({ connections }) =>
            connections.length === 0 ? (
              <p className="blank">
                None yet. A connection leads to PostgreSQL, MySQL, a Hive metastore, an Iceberg catalog or Kafka.
              </p>
            ) : (
              <table>
                <thead>
                  <tr>
                    <th>Name</th>
                    <th>URL</th>
                    <th>Variable</th>
                    <th>Used by</th>
                    <th aria-label="Actions" />
                  </tr>
                </thead>
                <tbody>
                  {connections.map(({ name, url, password_env, token_env, tables }) => (
                    <tr key={name}>
                      <td className="name">{name}</td>
                      <td className="mono">{url}</td>
                      <td className="mono">{password_env ?? token_env ?? ABSENT}</td>
                      <td>{tables.length > 0 ? <Chips names={tables} /> : ABSENT}</td>
                      <td className="tools">
                        <Button aria-label={`Browse ${name}`} onClick={() => browse(name)}>
                          Browse
                        </Button>
                        <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => askToRemove(name)} />
                      </td>
                    </tr>
                  ))}
                </tbody>
              </table>
            )
          }
        </Await>
      </Card>
      {dialog}
    </>
  );
}

function AddConnectionDialog({ onClose }: { onClose: () => void }) {
  const { base } = useSession();
  const address = `${base}/connections`;
  const offered = useGet<Connections>(address).data?.offered_variables ?? [];
  const [form, setForm] = useState({ name: '', url: '', variable: '' });
  const keys = connectionKeys(form.url, form.variable);
  const secretKey = secretKeyOf(form.url);
  const test = useMutation({ mutationFn: () => call<{ tables: string[] }>('POST', `${address}/test`, keys) });
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onChange: (value: string) => {
      setForm({ ...form, [key]: value });
      if (key !== 'name') test.reset();
    },
  });
  const add = useAction(async () => {
    const name = form.name.trim();
    if (/^\.{0,2}$/.test(name)) throw new Error('A connection needs a name, other than . and ..');
    // Applying would replace one of that name, and the page's list may be old.
    const { connections } = await call<Connections>('GET', address);
    if (connections.some((other) => sameName(other.name, name)))
      throw new Error(`There is a connection called ${name} already. Choose another name.`);
    await call('POST', `${base}/definition`, { yaml: connectionYaml(name, keys) });
  });
  return (
    <Dialog
      title="Add a connection"
      onClose={onClose}
      submit={{ label: 'Add connection', run: () => add.mutateAsync() }}
      aside={
        <Button disabled={keys.url === ''} busy={test.isPending} onClick={() => test.mutate()}>
          Test
        </Button>
      }
    >
      <TextField label="Name" required {...bind('name')} />
      <TextField
        label="URL"
        hint="postgresql://, mysql://, hive://, iceberg+https:// or kafka://, without a password."
        placeholder="postgresql://reader@db.example.com/shop"
        className="mono"
        required
        {...bind('url')}
      />
      {secretKey && (
        <SelectField
          label={secretKey === 'token_env' ? 'Token variable' : 'Password variable'}
          hint={
            <>
              A variable of the server's environment, offered with <code>kyanite serve --offer-env NAME</code>.
            </>
          }
          options={[['', 'None'], ...offered]}
          {...bind('variable')}
        />
      )}
      {test.data && (
        <Notice tone="info">
          Connected. It has {counted(test.data.tables.length, keys.url.startsWith('kafka:') ? 'topic' : 'table')}.
        </Notice>
      )}
      <Fault error={test.error} />
    </Dialog>
  );
}
