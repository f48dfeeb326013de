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
import { type KeyboardEvent, useEffect, useRef } from 'react';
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
  /** Gets the position of the label that was clicked, or chosen with Enter. */
  onPick?: (position: number) => void;
}

/** Shows the tooltip of the label at `index`; with none there, hides it. */
function point(canvas: HTMLCanvasElement, index: number) {
  const drawing = Drawing.getChart(canvas);
  if (!drawing) return;
  const elements = drawing.data.datasets.flatMap(({ data }, datasetIndex) =>
    data[index] != null && drawing.isDatasetVisible(datasetIndex) ? [{ datasetIndex, index }] : [],
  );
  drawing.tooltip?.setActiveElements(elements, { x: 0, y: 0 });
  drawing.update();
}

export function Chart({ label, kind, data, stacked = false, formatTick = formatCompact, onPick }: ChartProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const theme = useTheme();
  const pointed = useRef(-1);

  useEffect(() => {
    const element = canvas.current;
    if (!element) return undefined;
    const colorOf = (variable: string) => {
      element.style.color = `var(--${variable})`;
      return getComputedStyle(element).color;
    };
    const [text, line] = [colorOf('muted'), colorOf('line')];
    Drawing.defaults.font.family = getComputedStyle(element).fontFamily;
    // A bar without its label says nothing, while those of a line or a trend can be guessed from their neighbours.
    const namesEachBar = kind === 'bar' && !stacked;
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
            ticks: { color: text, autoSkipPadding: namesEachBar ? 2 : 16, maxRotation: namesEachBar ? 60 : 0 },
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
    pointed.current = -1;
    return () => drawing.destroy();
  }, [kind, data, stacked, formatTick, onPick, theme]);

  function onKeyDown(event: KeyboardEvent<HTMLCanvasElement>) {
    const at = pointed.current;
    if (event.key === 'Enter' && at >= 0) onPick?.(at);
    const filled = [...data.labels.keys()].filter((other) => data.series.some(({ values }) => values[other] != null));
    const next = {
      ArrowLeft: filled.findLast((other) => other < at),
      ArrowRight: filled.find((other) => other > at),
      Home: filled[0],
      End: filled.at(-1),
    }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pointed.current = next;
    point(event.currentTarget, next);
  }

  return (
    <div className="chart">
      <canvas
        ref={canvas}
        role="img"
        aria-label={label}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onBlur={({ currentTarget }) => point(currentTarget, -1)}
      />
    </div>
  );
}
