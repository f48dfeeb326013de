import {
  BarController,
  BarElement,
  CategoryScale,
  Chart as Drawing,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from 'chart.js';
import { useEffect, useRef } from 'react';
import { formatCompact } from '../text/format.ts';
import { useTheme } from './hooks.ts';

Drawing.register(
  BarController,
  BarElement,
  CategoryScale,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);

/** As many as there are colours. */
export const MAX_SERIES = 10;

export interface ChartData {
  labels: string[];
  /** `color` names a variable of the style sheet. */
  series: readonly { name: string; values: (number | null)[]; color?: string }[];
}

interface ChartProps {
  label: string;
  kind: 'bar' | 'line';
  data: ChartData;
  stacked?: boolean;
  formatTick?: (value: number) => string;
  /** Gets the position of the label that was clicked. */
  onPick?: (position: number) => void;
}

export function Chart({ label, kind, data, stacked = false, formatTick = formatCompact, onPick }: ChartProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();

  useEffect(() => {
    const element = canvas.current;
    if (!element) return undefined;
    const colorOf = (variable: string) => {
      element.style.color = `var(--${variable})`;
      return getComputedStyle(element).color;
    };
    const [text, line] = [colorOf('muted'), colorOf('line')];
    Drawing.defaults.font.family = getComputedStyle(element).fontFamily;
    const drawing = new Drawing(element, {
      type: kind,
      data: {
        labels: data.labels,
        datasets: data.series.map(({ name, values, color }, at) => {
          const paint = colorOf(color ?? `series-${(at % MAX_SERIES) + 1}`);
          const pointRadius = values.filter((value) => value !== null).length > 40 ? 0 : 2.5;
          return {
            label: name,
            data: values,
            backgroundColor: paint,
            borderColor: paint,
            borderWidth: kind === 'line' ? 2 : 0,
            borderRadius: 2,
            maxBarThickness: 48,
            pointRadius,
          };
        }),
      },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: 'index', intersect: false },
        onClick: (_event, [picked]) => {
          if (picked) onPick?.(picked.index);
        },
        scales: {
          x: {
            stacked,
            grid: { display: false },
            border: { color: line },
            ticks: {
              color: text,
              autoSkipPadding: 16,
              maxRotation: data.labels.length > 12 && !stacked && kind === 'bar' ? 60 : 0,
            },
          },
          y: {
            stacked,
            beginAtZero: true,
            grid: { color: line },
            border: { display: false },
            ticks: {
              color: text,
              maxTicksLimit: 6,
              precision: stacked ? 0 : undefined,
              callback: (value) => formatTick(Number(value)),
            },
          },
        },
        plugins: { legend: { align: 'end', labels: { color: text, boxWidth: 9, boxHeight: 9 } } },
      },
    });
    return () => drawing.destroy();
  }, [kind, data, stacked, formatTick, onPick, theme]);

  return (
    <div className="chart">
      <canvas ref={canvas} role="img" aria-label={label} />
    </div>
  );
}
