import { ArrowDown, ArrowUp, X } from 'lucide-react';
import { useState } from 'react';
import { type Candidate, type Recognition, recognize } from '../cube/recognize.ts';
import { formatCount } from '../text/format.ts';
import { moved, toggled, without } from '../text/lists.ts';
import { Button, Check, IconButton, SearchBox, Segmented, Select } from './controls.tsx';
import { Dialog } from './dialog.tsx';
import { Badge, useFirst } from './display.tsx';

export interface Choice extends Candidate {
  detail?: string;
  /** Why it cannot be chosen. */
  barred?: string;
}

export function plainChoices(names: Iterable<string>): Choice[] {
  return [...names].map((value) => ({ value, spellings: [value] }));
}

interface PickerProps {
  title: string;
  hint?: string;
  choices: Choice[];
  chosen: string[];
  least?: number;
  ordered?: boolean;
  onPick: (names: string[]) => void;
  onClose: () => void;
}

/** Picks some of up to thousands of names, from a list or from pasted text. */
export function NamePicker({ title, hint, choices, chosen, least = 0, ordered, onPick, onClose }: PickerProps) {
  const [names, setNames] = useState(chosen);
  const [mode, setMode] = useState('list');
  const [search, setSearch] = useState('');
  const [pasted, setPasted] = useState('');
  const [resolved, setResolved] = useState<ReadonlyMap<string, string>>(new Map());

  const open = choices.filter((choice) => !choice.barred);
  const isOpen = new Set(open.map((choice) => choice.value));
  const recognitions = mode === 'paste' ? recognize(pasted, choices) : [];
  const recognized = recognitions.map(
    ({ text, matches }) => (matches.length === 1 ? matches[0] : resolved.get(text)) ?? '',
  );
  const picked = [...new Set([...names, ...recognized.filter((name) => isOpen.has(name))])];

  return (
    <Dialog
      title={title}
      wide={ordered}
      onClose={onClose}
      submit={{ label: 'Apply', disabled: picked.length < least, run: () => onPick(picked) }}
      aside={
        <span className="muted">
          {formatCount(picked.length)} chosen{picked.length < least && `; it takes at least ${least}`}
        </span>
      }
    >
      {hint && <p className="muted">{hint}</p>}
      <div className="row">
        {mode === 'list' ? (
          <SearchBox label="Find a name" value={search} onChange={setSearch} />
        ) : (
          <span className="muted grow">Separate names with commas, spaces or lines</span>
        )}
        <Segmented
          label="How to choose"
          options={[
            ['list', 'List'],
            ['paste', 'Paste names'],
          ]}
          value={mode}
          onChange={(next) => {
            setNames(picked);
            setPasted('');
            setMode(next);
          }}
        />
      </div>
      {mode === 'list' ? (
        <div className="picker">
          <ChoiceList
            choices={choices.filter((choice) => choice.value.toLowerCase().includes(search.toLowerCase()))}
            names={names}
            onChange={setNames}
          />
          {ordered && <Order names={names} onChange={setNames} />}
        </div>
      ) : (
        <div className="picker paste">
          <textarea
            aria-label="Names"
            className="mono"
            spellCheck={false}
            autoFocus
            value={pasted}
            onChange={(event) => setPasted(event.target.value)}
          />
          <Recognitions {...{ recognitions, resolved, setResolved, isOpen }} />
        </div>
      )}
    </Dialog>
  );
}

interface RecognitionsProps {
  recognitions: Recognition[];
  /** What each ambiguous text is to mean. */
  resolved: ReadonlyMap<string, string>;
  setResolved: (resolved: ReadonlyMap<string, string>) => void;
  isOpen: ReadonlySet<string>;
}

function Recognitions({ recognitions, resolved, setResolved, isOpen }: RecognitionsProps) {
  return (
    <ul className="choices" aria-label="Recognized names">
      {recognitions
        .toSorted((left, right) => Number(left.matches.length === 1) - Number(right.matches.length === 1))
        .map(({ text, matches }) => (
          <li key={text}>
            <span className="clip grow">{text}</span>
            {matches.length > 1 && (
              <Select
                aria-label={`Meaning of ${text}`}
                options={[['', 'Leave out'], ...matches]}
                value={resolved.get(text) ?? ''}
                onChange={(name) => setResolved(new Map(resolved).set(text, name))}
              />
            )}
            <Verdict matches={matches} isOpen={isOpen} />
          </li>
        ))}
    </ul>
  );
}

function Verdict({ matches: [first, second], isOpen }: { matches: string[]; isOpen: ReadonlySet<string> }) {
  if (first === undefined) return <Badge tone="bad">Unknown</Badge>;
  if (second !== undefined) return <Badge tone="warn">Ambiguous</Badge>;
  return isOpen.has(first) ? <Badge tone="good">Matched</Badge> : <Badge>In another rule</Badge>;
}

interface ListProps {
  names: string[];
  onChange: (names: string[]) => void;
}

function ChoiceList({ choices, names, onChange }: ListProps & { choices: Choice[] }) {
  const [shown, more] = useFirst(choices, 100);
  const chosen = new Set(names);
  const open = new Set(choices.filter((choice) => !choice.barred).map((choice) => choice.value));
  return (
    <ul className="choices">
      <li className="all">
        <Check
          checked={open.size > 0 && open.isSubsetOf(chosen)}
          disabled={open.size === 0}
          onChange={(all) => onChange([...(all ? chosen.union(open) : chosen.difference(open))])}
        >
          All {formatCount(open.size)}
        </Check>
        <Button look="quiet" disabled={names.length === 0} onClick={() => onChange([])}>
          Clear
        </Button>
      </li>
      {shown.map(({ value, detail, barred }) => (
        <li key={value}>
          <Check
            checked={chosen.has(value)}
            disabled={barred !== undefined && !chosen.has(value)}
            onChange={() => onChange(toggled(names, value))}
          >
            <span className="clip">{value}</span>
          </Check>
          <small>{barred ?? detail}</small>
        </li>
      ))}
      {more && <li>{more}</li>}
    </ul>
  );
}

function Order({ names, onChange }: ListProps) {
  return (
    <ol className="choices" aria-label="Order">
      <li className="all">Order</li>
      {names.map((name, at) => (
        <li key={name}>
          <small>{at + 1}</small>
          <span className="clip grow">{name}</span>
          <IconButton
            icon={ArrowUp}
            label={`Move ${name} up`}
            onClick={() => onChange(moved(names, at, Math.max(at - 1, 0)))}
          />
          <IconButton icon={ArrowDown} label={`Move ${name} down`} onClick={() => onChange(moved(names, at, at + 1))} />
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => onChange(without(names, at))} />
        </li>
      ))}
    </ol>
  );
}
