import { useMutation, useQueryClient } from '@tanstack/react-query';
import { call, hasCode } from '../api/client.ts';
import { useSession } from '../api/hooks.ts';
import type { Applied } from '../api/types.ts';
import { Dialog, useDialog } from '../ui/dialog.tsx';
import { Notice } from '../ui/display.tsx';

export interface Saving {
  yaml: string;
  /** Those that the edit started from. If another is stored, saving fails with `conflict`. */
  revisions: { tables?: Record<string, string>; models?: Record<string, string> };
}

/** Applies a definition, but asks first if that would retire built data. */
export function useSaveDefinition(onSaved: (saving: Saving) => void) {
  const address = `${useSession().base}/definition`;
  const client = useQueryClient();
  const [dialog, open] = useDialog();

  async function apply(saving: Saving, allow_data_loss: boolean) {
    await call('POST', address, { ...saving, allow_data_loss });
    await client.invalidateQueries();
    onSaved(saving);
  }

  const ask = (saving: Saving, warnings: string[], losesData: boolean) =>
    open((close) => (
      <Dialog
        title="Save this change?"
        onClose={close}
        submit={{
          label: losesData ? 'Save and lose the data' : 'Save',
          danger: losesData,
          run: () => apply(saving, losesData),
        }}
      >
        {warnings.map((warning) => (
          <Notice key={warning} tone={losesData ? 'bad' : 'warn'}>
            {warning}
          </Notice>
        ))}
      </Dialog>
    ));

  async function check(saving: Saving) {
    try {
      const { warnings } = await call<Applied>('POST', address, { ...saving, dry_run: true });
      if (warnings.length > 0) ask(saving, warnings, false);
      else await apply(saving, false);
    } catch (error) {
      if (!hasCode(error, 'data_loss')) throw error;
      ask(saving, [(error as Error).message], true);
    }
  }

  return { save: useMutation({ mutationFn: check, onError: () => client.invalidateQueries() }), dialog };
}
