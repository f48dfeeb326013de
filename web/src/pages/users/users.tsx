import { KeyRound, Pencil, Plus, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { call, path } from '../../api/client.ts';
import { useAction, useGet, useSession } from '../../api/hooks.ts';
import type { Grant, User } from '../../api/types.ts';
import { without } from '../../text/lists.ts';
import { Button, IconButton, Select, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog, useDialog } from '../../ui/dialog.tsx';
import { Await, Card, Chips, Fault, Page } from '../../ui/display.tsx';
import { changedAddress, Link, navigate, useLocation } from '../../ui/location.tsx';
import { PasswordDialog } from '../account.tsx';
import { GrantDialog } from './grant_dialog.tsx';

const ROLES = [
  ['analyst', 'Analyst'],
  ['admin', 'Admin'],
] as const;

export function UsersPage() {
  const query = useGet<{ users: User[] }>('/users');
  const asked = useLocation().searchParams.get('user');
  const [dialog, open] = useDialog();
  const add = (
    <Button icon={Plus} look="primary" onClick={() => open((close) => <NewUserDialog onClose={close} />)}>
      Add user
    </Button>
  );
  return (
    <Page title="Users" actions={add} flush>
      <Await query={query}>
        {({ users }) => {
          const current = users.find((user) => user.name === asked) ?? users[0];
          return (
            <div className="split">
              <nav className="list" aria-label="Users">
                {users.map(({ name, role }) => (
                  <Link key={name} href={changedAddress({ user: name })} aria-current={name === current?.name}>
                    <span className="clip">{name}</span>
                    <small>{role}</small>
                  </Link>
                ))}
              </nav>
              {current && <UserDetail key={current.name} user={current} />}
            </div>
          );
        }}
      </Await>
      {dialog}
    </Page>
  );
}

function UserDetail({ user }: { user: User }) {
  const address = path`/users/${user.name}`;
  const isSelf = useSession().user.name === user.name;
  const setRole = useAction((role: string) => call('PATCH', address, { role }));
  const remove = useAction(() => call('DELETE', address));
  const [dialog, open] = useDialog();
  const askToRemove = () =>
    open((close) => (
      <Dialog
        title={`Remove ${user.name}?`}
        onClose={close}
        submit={{ label: 'Remove', danger: true, run: () => remove.mutateAsync() }}
      >
        <p>Their grants, tokens and sessions go too.</p>
      </Dialog>
    ));
  return (
    <div className="detail">
      <header>
        <h2>{user.name}</h2>
        <div className="actions">
          {!isSelf && (
            <Select aria-label="Role" options={ROLES} value={user.role} onChange={(role) => setRole.mutate(role)} />
          )}
          <Button icon={KeyRound} onClick={() => open((close) => <PasswordDialog name={user.name} onClose={close} />)}>
            Change password
          </Button>
          {!isSelf && <IconButton icon={Trash2} label="Remove user" onClick={askToRemove} />}
        </div>
      </header>
      <Fault error={setRole.error} />
      {user.role === 'analyst' ? (
        <Grants user={user} />
      ) : (
        <Card title="Grants">
          <p className="blank">An admin reads and changes everything, and needs no grants.</p>
        </Card>
      )}
      {dialog}
    </div>
  );
}

function Grants({ user: { name, grants } }: { user: User }) {
  const save = useAction((all: Grant[]) => call('PUT', path`/users/${name}/grants`, { grants: all }));
  const remove = useAction((at: number) => call('PUT', path`/users/${name}/grants`, { grants: without(grants, at) }));
  const [dialog, open] = useDialog();
  const edit = (at: number) =>
    open((close) => (
      <GrantDialog
        grant={grants[at]}
        save={(grant) => save.mutateAsync(grants.toSpliced(at, 1, grant))}
        onClose={close}
      />
    ));
  return (
    <Card
      title="Grants"
      actions={
        <Button icon={Plus} onClick={() => edit(grants.length)}>
          Add grant
        </Button>
      }
    >
      {grants.length === 0 ? (
        <p className="blank">None, so {name} can sign in but read nothing.</p>
      ) : (
        <table>
          <thead>
            <tr>
              <th>Project</th>
              <th>Table</th>
              <th>Hidden columns</th>
              <th colSpan={2}>Rows</th>
            </tr>
          </thead>
          <tbody>
            {grants.map((grant, at) => (
              <tr key={at}>
                <td>{grant.project}</td>
                <td>{grant.table === '*' ? 'Every table' : grant.table}</td>
                <td>{grant.hidden_columns.length > 0 ? <Chips names={grant.hidden_columns} /> : 'None'}</td>
                <td>{grant.row_filter ? <code>{grant.row_filter}</code> : 'All'}</td>
                <td className="tools">
                  <IconButton icon={Pencil} label={`Edit the grant of ${grant.table}`} onClick={() => edit(at)} />
                  <IconButton
                    icon={Trash2}
                    label={`Remove the grant of ${grant.table}`}
                    disabled={remove.isPending}
                    onClick={() => remove.mutate(at)}
                  />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <Fault error={remove.error} />
      {dialog}
    </Card>
  );
}

function NewUserDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState('');
  const [role, setRole] = useState('analyst');
  const [password, setPassword] = useState('');
  const add = useAction(() => call<User>('POST', '/users', { name, role, password }));
  const run = async () => navigate(changedAddress({ user: (await add.mutateAsync()).name }));
  return (
    <Dialog title="Add a user" onClose={onClose} submit={{ label: 'Add user', run }}>
      <TextField label="Name" required value={name} onChange={setName} />
      <SelectField
        label="Role"
        hint="An analyst queries the tables that you grant. An admin also designs, builds and manages users."
        options={ROLES}
        value={role}
        onChange={setRole}
      />
      <TextField
        label="Password"
        required
        type="password"
        autoComplete="new-password"
        value={password}
        onChange={setPassword}
      />
    </Dialog>
  );
}
