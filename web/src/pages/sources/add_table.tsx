import { useState } from 'react';
import { stringify } from 'yaml';
import { call, hasCode } from '../../api/client.ts';
import { useAction, useSchema, useSession } from '../../api/hooks.ts';
import { SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog } from '../../ui/dialog.tsx';

const FORMATS = [
  ['', 'From the extension'],
  ['parquet', 'Parquet'],
  ['csv', 'CSV'],
  ['json', 'JSON'],
  ['orc', 'ORC'],
] as const;
const DELIMITERS = [
  ['', 'Detect'],
  [',', 'Comma'],
  [';', 'Semicolon'],
  ['\t', 'Tab'],
  ['|', 'Bar'],
] as const;
const HEADERS = [
  ['', 'Detect'],
  ['yes', 'Yes'],
  ['no', 'No'],
] as const;

/** The last part of a path that is no pattern, without its extensions. */
function nameFrom(path: string): string {
  const last = path.split('/').findLast((part) => part !== '' && !/[*?[]/.test(part)) ?? '';
  return last.replace(/\..*/, '').replace(/[^\p{L}\p{N}]+/gu, '_');
}

export function AddTableDialog({ onAdded, onClose }: { onAdded: (name: string) => void; onClose: () => void }) {
  const { base } = useSession();
  const timeZone = useSchema().data?.time_zone;
  const [form, setForm] = useState({ path: '', name: '', format: '', delimiter: '', header: '', nullText: '' });
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onChange: (value: string) => setForm({ ...form, [key]: value }),
  });
  const name = form.name || nameFrom(form.path);
  const isCsv =
    form.format === 'csv' || (form.format === '' && /\.(csv|tsv|txt|psv|tbl)(\.gz|\.zst)?$/i.test(form.path));

  const add = useAction(async () => {
    const csv = {
      delimiter: form.delimiter || undefined,
      header: form.header ? form.header === 'yes' : undefined,
      null_text: form.nullText || undefined,
    };
    const hasOptions = isCsv && Object.values(csv).some((value) => value !== undefined);
    // A file without a time zone would set the project's back to UTC.
    const yaml = stringify({
      time_zone: timeZone,
      tables: [{ name, path: form.path.trim(), format: form.format || undefined, csv: hasOptions ? csv : undefined }],
    });
    try {
      await call('POST', `${base}/definition`, { yaml, revisions: { tables: { [name]: '' } } });
    } catch (error) {
      throw hasCode(error, 'conflict')
        ? new Error(`There is a table called ${name} already. Choose another name.`)
        : error;
    }
  });
  async function run() {
    await add.mutateAsync();
    onAdded(name);
  }

  return (
    <Dialog
      title="Add a table"
      onClose={onClose}
      submit={{ label: 'Add table', run, disabled: timeZone === undefined }}
    >
      <TextField
        label="Path"
        hint="A file, a folder or a pattern on the server."
        placeholder="/data/sales/*.parquet"
        className="mono"
        required
        {...bind('path')}
      />
      <div className="fields">
        <TextField label="Name" placeholder={name} required={name === ''} {...bind('name')} />
        <SelectField label="Format" options={FORMATS} {...bind('format')} />
      </div>
      {isCsv && (
        <div className="fields">
          <SelectField label="Delimiter" options={DELIMITERS} {...bind('delimiter')} />
          <SelectField label="Header line" options={HEADERS} {...bind('header')} />
          <TextField label="Text for NULL" placeholder="Empty" {...bind('nullText')} />
        </div>
      )}
    </Dialog>
  );
}
