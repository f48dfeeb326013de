import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { call } from '../api/client.ts';
import logo from '../logo.svg';
import { Button, TextField } from '../ui/controls.tsx';
import { Fault } from '../ui/display.tsx';

export function LoginPage({ onSignedIn }: { onSignedIn: () => void }) {
  const [name, setName] = useState('');
  const [password, setPassword] = useState('');
  const login = useMutation({ mutationFn: () => call('POST', '/login', { name, password }), onSuccess: onSignedIn });
  return (
    <main className="centered">
      <title>Sign in · Kyanite</title>
      <form
        className="login"
        onSubmit={(event) => {
          event.preventDefault();
          login.mutate();
        }}
      >
        <h1 className="brand">
          <img src={logo} alt="" />
          Kyanite
        </h1>
        <TextField label="Name" required autoFocus autoComplete="username" value={name} onChange={setName} />
        <TextField
          label="Password"
          required
          type="password"
          autoComplete="current-password"
          value={password}
          onChange={setPassword}
        />
        <Fault error={login.error} />
        <Button type="submit" look="primary" busy={login.isPending}>
          Sign in
        </Button>
        <small>
          The server printed the first admin's password at its first start. <code>kyanite user add</code> makes more
          users.
        </small>
      </form>
    </main>
  );
}
