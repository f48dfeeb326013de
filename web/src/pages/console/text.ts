import { useSession } from '../../api/hooks.ts';
import { store, useStored } from '../../ui/hooks.ts';
import { navigate, pageAddress } from '../../ui/location.tsx';

/** The console's SQL, which the browser's tab keeps for each user and project. */
export function useConsoleText(): [string, (text: string) => void] {
  const { user, project } = useSession();
  const key = JSON.stringify(['sql', user.name, project]);
  return [useStored(sessionStorage, key) ?? '', (text) => store(sessionStorage, key, text)];
}

export function useOpenInConsole(): (sql: string, dialect?: string) => void {
  const [, setText] = useConsoleText();
  return (sql, dialect) => {
    setText(sql);
    navigate(pageAddress('/sql', { dialect: dialect === 'kylin' ? dialect : undefined }));
  };
}
