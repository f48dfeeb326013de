const whole = new Intl.NumberFormat('en-US');
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

export const ABSENT = '–';

export function formatCount(count: number | null | undefined): string {
  if (count == null) return ABSENT;
  return count > 1e15 ? 'over 10¹⁵' : whole.format(count);
}

export function formatCompact(count: number): string {
  return Math.abs(count) > 1e15 ? count.toExponential(1) : compact.format(count);
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatBytes(bytes: number | null | undefined): string {
  if (bytes == null) return ABSENT;
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${threeDigits.format(bytes / 1000 ** power)} ${units[power] ?? ''}`;
}

export function formatMilliseconds(milliseconds: number | null | undefined): string {
  if (milliseconds == null) return ABSENT;
  if (milliseconds < 1) return `${Number(milliseconds.toFixed(2))} ms`;
  if (milliseconds < 1000) return `${threeDigits.format(milliseconds)} ms`;
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${threeDigits.format(milliseconds / 1000)} s`;
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** In its two largest units. */
export function formatSeconds(seconds: number): string {
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function formatPercent(share: number | null | undefined): string {
  if (share != null && share > 0 && share < 0.0001) return '<0.01%';
  return share == null ? ABSENT : `${threeDigits.format(share * 100)}%`;
}

/** An ISO 8601 moment, in the browser's zone. */
export function formatMoment(moment: string | null | undefined): string {
  return moment ? new Date(moment).toLocaleString('sv-SE') : ABSENT;
}

/** Groups a number's digits. It takes the number as text, and so rounds nothing unless `decimals` says to. */
export function formatDigits(number: string, decimals?: number): string {
  const [, integer, fraction] = /^(-?\d+)(\.\d+)?$/.exec(number) ?? [];
  if (integer === undefined) return number;
  if (decimals !== undefined && fraction !== undefined) {
    const options =
      Math.abs(Number(number)) < 0.1
        ? { maximumSignificantDigits: decimals }
        : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    return Number(number).toLocaleString('en-US', options);
  }
  return integer.replace(/\B(?=(\d{3})+$)/g, ',') + (fraction ?? '');
}
