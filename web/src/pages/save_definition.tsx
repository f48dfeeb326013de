import { useMutation, useQueryClient } from '@tanstack/react-query';
import { call, hasCode } from '../api/client.ts';
import { useSession } from '../api/hooks.ts';
import type { Applied } from '../api/types.ts';
import { commentsIn } from '../cube/definition.ts';
import { Dialog, useDialog } from '../ui/dialog.tsx';
import { Notice } from '../ui/display.tsx';

export interface Saving {
  yaml: string;
  /** Those that the edit started from. If another is stored, saving fails with `conflict`. */
  revisions: { tables?: Record<string, string>; models?: Record<string, string> };
}

function LostComments({ comments }: { comments: string[] }) {
  if (comments.length === 0) return null;
  return (
    <>
      <Notice tone="warn">A saved definition keeps no comments. Copy these first if you need them.</Notice>
      <textarea
        className="mono comments"
        aria-label="Comments that are not saved"
        readOnly
        rows={Math.min(comments.length, 8)}
        value={comments.join('\n')}
      />
    </>
  );
}

/**
 * Applies a definition, but asks first if that would retire built data or lose comments. `suggestedComments` came from
 * the server, so nobody's writing is lost with them.
 */
export function useSaveDefinition(onSaved: (saving: Saving) => void, suggestedComments: string[] = []) {
  const commentsOf = ({ yaml }: Saving) => commentsIn(yaml).filter((comment) => !suggestedComments.includes(comment));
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
        <LostComments comments={commentsOf(saving)} />
      </Dialog>
    ));

  async function check(saving: Saving) {
    try {
      const { warnings } = await call<Applied>('POST', address, { ...saving, dry_run: true });
      if (warnings.length > 0 || commentsOf(saving).length > 0) ask(saving, warnings, false);
      else await apply(saving, false);
    } catch (error) {
      if (!hasCode(error, 'data_loss')) throw error;
      ask(saving, [(error as Error).message], true);
    }
  }

  return { save: useMutation({ mutationFn: check, onError: () => client.invalidateQueries() }), dialog };
}
