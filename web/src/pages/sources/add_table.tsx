import { useState } from 'react';
import { stringify } from 'yaml';
import { call, hasCode, path } from '../../api/client.ts';
import { useAction, useSession } from '../../api/hooks.ts';
import { foldName } from '../../text/lists.ts';
import { Segmented, SelectField, TextField } from '../../ui/controls.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { navigate, pageAddress } from '../../ui/location.tsx';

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
const STARTS = [
  ['files', 'From files'],
  ['connection', 'From a connection'],
] as const;
const TIME_ZONES = [...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])];

/** The last part of a path that is no pattern, without its extensions. */
function nameFrom(pattern: string): string {
  const last = pattern.split('/').findLast((part) => part !== '' && !/[*?[]/.test(part)) ?? '';
  return last.replace(/\..*/, '').replace(/[^\p{L}\p{N}]+/gu, '_');
}

/** Applies `yaml`, which defines the table `name`, unless the project at `base` has such a table. */
export async function addTable(base: string, name: string, yaml: string): Promise<void> {
  try {
    await call('POST', `${base}/definition`, { yaml, revisions: { tables: { [name]: '' } } });
  } catch (error) {
    throw hasCode(error, 'conflict')
      ? new Error(`There is a table called ${name} already. Choose another name.`)
      : error;
  }
}

/** The fields that describe a table, and `add`, which adds it to the project at `base`. */
function useTableForm() {
  const [form, setForm] = useState({ path: '', name: '', format: '', delimiter: '', header: '', nullText: '' });
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onChange: (value: string) => setForm({ ...form, [key]: value }),
  });
  const name = form.name || nameFrom(form.path);
  const isCsv =
    form.format === 'csv' || (form.format === '' && /\.(csv|tsv|txt|psv|tbl)(\.gz|\.zst)?$/i.test(form.path));

  const add = useAction(async ({ base, timeZone }: { base: string; timeZone?: string }) => {
    const csv = {
      delimiter: form.delimiter || undefined,
      header: form.header ? form.header === 'yes' : undefined,
      null_text: form.nullText || undefined,
    };
    const hasOptions = isCsv && Object.values(csv).some((value) => value !== undefined);
    const yaml = stringify({
      time_zone: timeZone,
      tables: [{ name, path: form.path.trim(), format: form.format || undefined, csv: hasOptions ? csv : undefined }],
    });
    await addTable(base, name, yaml);
  });

  const fields = (
    <>
      <TextField
        label="Path"
        hint="A file, a folder or a pattern: on the server, or as an s3:// or hdfs:// URL."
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
    </>
  );
  return { name, fields, add: add.mutateAsync };
}

export function AddTableDialog({ onAdded, onClose }: { onAdded: (name: string) => void; onClose: () => void }) {
  const { base } = useSession();
  const table = useTableForm();
  async function run() {
    await table.add({ base });
    onAdded(table.name);
  }
  return (
    <Dialog title="Add a table" onClose={onClose} submit={{ label: 'Add table', run }}>
      {table.fields}
    </Dialog>
  );
}

/** A project exists for as long as it has a table, so it starts with one. */
export function NewProjectDialog({ onClose }: { onClose: () => void }) {
  const [project, setProject] = useState('');
  const [timeZone, setTimeZone] = useState('UTC');
  const [start, setStart] = useState('files');
  const table = useTableForm();
  async function run() {
    // The server keeps names with their ASCII letters in lower case.
    const name = foldName(project.trim());
    if (/^\.{0,2}$/.test(name)) throw new Error('A project needs a name, other than . and ..');
    const { projects } = await call<{ projects: { name: string }[] }>('GET', '/projects');
    if (projects.some((other) => other.name === name)) throw new Error(`There is a project called ${name} already.`);
    if (start === 'connection') {
      navigate(pageAddress('/sources', { project: name, view: 'connections', time_zone: timeZone }));
      return;
    }
    await table.add({ base: path`/projects/${name}`, timeZone });
    navigate(pageAddress('/sources', { project: name }));
  }
  return (
    <Dialog title="New project" onClose={onClose} submit={{ label: start === 'files' ? 'Create' : 'Continue', run }}>
      <p className="muted">A project has its own tables, models and grants.</p>
      <div className="fields">
        <TextField label="Project name" required value={project} onChange={setProject} />
        <SelectField label="Time zone" options={TIME_ZONES} value={timeZone} onChange={setTimeZone} />
      </div>
      <h3>Its first table</h3>
      <div>
        <Segmented label="First table" options={STARTS} value={start} onChange={setStart} />
      </div>
      {start === 'files' ? table.fields : <p className="muted">Next, add a connection and choose one of its tables.</p>}
    </Dialog>
  );
}
