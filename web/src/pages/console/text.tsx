import { useSession } from '../../api/hooks.ts';
import { Dialog, type OpenDialog } from '../../ui/dialog.tsx';
import { store, useStored } from '../../ui/hooks.ts';
import { navigate, pageAddress } from '../../ui/location.tsx';

/** Text that the browser's tab keeps for each user and project. */
function useKeptText(name: string): [string, (text: string) => void] {
  const { user, project } = useSession();
  const key = JSON.stringify([name, user.name, project]);
  return [useStored(sessionStorage, key) ?? '', (text) => store(sessionStorage, key, text)];
}

export function useConsoleText() {
  return useKeptText('sql');
}

/** Asks first, in a dialog, if that replaces text that the user wrote. */
export function useOpenInConsole(open: OpenDialog): (sql: string, dialect?: string) => void {
  const [text, setText] = useConsoleText();
  const [lastOpened, setLastOpened] = useKeptText('opened sql');
  return (sql, dialect) => {
    function run() {
      setText(sql);
      setLastOpened(sql);
      navigate(pageAddress('/sql', { dialect: dialect === 'duckdb' ? undefined : dialect }));
    }
    if (['', sql.trim(), lastOpened.trim()].includes(text.trim())) {
      run();
      return;
    }
    open((close) => (
      <Dialog title="Replace your SQL?" onClose={close} submit={{ label: 'Replace', danger: true, run }}>
        <p>The SQL page holds this text now.</p>
        <pre className="code">{text}</pre>
      </Dialog>
    ));
  };
}
