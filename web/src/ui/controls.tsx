import { LoaderCircle, type LucideIcon, Search } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId } from 'react';
import { changedAddress, Link } from './location.tsx';

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(' ');
}

interface ButtonProps extends ComponentProps<'button'> {
  icon?: LucideIcon;
  look?: 'primary' | 'danger' | 'quiet';
  /** Shows a spinner and ignores clicks, but keeps the focus. */
  busy?: boolean;
}

export function Button({ icon: Icon, look, busy, children, onClick, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={classes('button', look)}
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({
  icon: Icon,
  label,
  ...rest
}: ComponentProps<'button'> & { icon: LucideIcon; label: string }) {
  return (
    <button type="button" className="icon-button" aria-label={label} title={label} {...rest}>
      <Icon />
    </button>
  );
}

interface FieldProps {
  label: string;
  hint?: ReactNode;
}

type Labelled = { id: string; 'aria-describedby'?: string };

function Field({ label, hint, children }: FieldProps & { children: (attributes: Labelled) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface Controlled {
  value: string;
  onChange: (value: string) => void;
}

export function TextField({
  label,
  hint,
  onChange,
  ...rest
}: FieldProps & Controlled & Omit<ComponentProps<'input'>, 'onChange'>) {
  return (
    <Field label={label} hint={hint}>
      {(attributes) => (
        <input
          spellCheck={false}
          autoComplete="off"
          {...attributes}
          {...rest}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Field>
  );
}

/** A value, or a value and its label. */
export type Option = string | readonly [string, string];
type SelectProps = Controlled & { options: readonly Option[] } & Omit<ComponentProps<'select'>, 'onChange'>;

const pairOf = (option: Option) => (typeof option === 'string' ? ([option, option] as const) : option);

export function Select({ options, value, onChange, ...rest }: SelectProps) {
  const pairs = options.map(pairOf);
  return (
    <select {...rest} value={value} onChange={(event) => onChange(event.target.value)}>
      {pairs.every(([other]) => other !== value) && <option value={value}>{value}</option>}
      {pairs.map(([option, label]) => (
        <option key={option} value={option}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function SelectField({ label, hint, ...rest }: FieldProps & SelectProps) {
  return (
    <Field label={label} hint={hint}>
      {(attributes) => <Select {...attributes} {...rest} />}
    </Field>
  );
}

export function SearchBox({ label, value, onChange }: Controlled & { label: string }) {
  return (
    <span className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellCheck={false}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </span>
  );
}

export function Check({
  children,
  onChange,
  ...rest
}: { checked: boolean; onChange: (checked: boolean) => void } & Omit<ComponentProps<'input'>, 'onChange'>) {
  return (
    <label className="check">
      <input type="checkbox" {...rest} onChange={(event) => onChange(event.target.checked)} />
      {children}
    </label>
  );
}

export function Segmented({
  label,
  options,
  value,
  onChange,
}: Controlled & { label: string; options: readonly Option[] }) {
  return (
    <div className="segmented" role="group" aria-label={label}>
      {options.map(pairOf).map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** Links that set the address's `tab`. */
export function Tabs({ tabs, current }: { tabs: readonly (readonly [string, string])[]; current: string }) {
  return (
    <nav className="tabs" aria-label="Sections">
      {tabs.map(([tab, label]) => (
        <Link key={tab} href={changedAddress({ tab })} aria-current={tab === current ? 'page' : undefined}>
          {label}
        </Link>
      ))}
    </nav>
  );
}
