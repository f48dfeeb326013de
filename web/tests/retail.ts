// A small star whose names and values hold markup, quotes and a formula.

import { stringify } from 'yaml';
import type { Site } from './site.ts';

export const CHANNEL = `<img src=x onerror=alert(1)> "it's", too`;
export const IRELAND = `<b>O'Éire</b> "&" co`;

const SHOPS = [
  { id: 1, country: 'France', region: 'Rhône', city: 'Lyon' },
  { id: 2, country: 'France', region: 'Seine', city: 'Paris' },
  { id: 3, country: IRELAND, region: 'Leinster', city: 'Dublin' },
  { id: 4, country: IRELAND, region: "'); DROP TABLE shops; --", city: 'Cork' },
];

/** Buyers come back in other shops and months, so distinct counts do not add up; nor do averages. */
export const SALES = SHOPS.flatMap((shop) =>
  Array.from({ length: 9 * shop.id }, (_, at) => ({
    ...shop,
    day: `2024-0${1 + (at % 3)}-1${at % 7}`,
    channel: at % 4 === 0 ? '=1+1' : 'web',
    buyer: (at * shop.id) % 11,
    price: 3 * shop.id + (at % 5),
  })),
);

const csv = (rows: (string | number)[][]) =>
  rows.map((row) => `${row.map((cell) => `"${String(cell).replaceAll('"', '""')}"`).join(',')}\n`).join('');

export function writeShops(site: Site, shops = SHOPS): void {
  site.write(
    'shops.csv',
    csv([
      ['id', 'country', 'region', 'city'],
      ...shops.map(({ id, country, region, city }) => [id, country, region, city]),
    ]),
  );
}

export function writeSales(site: Site, month: string, sales = SALES): void {
  const rows = sales
    .filter(({ day }) => day.startsWith(month))
    .map(({ day, id, channel, buyer, price }) => [day, id, channel, buyer, price]);
  site.write(`sales/${month}.csv`, csv([['day', 'shop_id', CHANNEL, 'buyer', 'price'], ...rows]));
}

export function writeRetail(site: Site): void {
  writeShops(site);
  for (const month of ['2024-01', '2024-02', '2024-03']) writeSales(site, month);
}

export async function applyRetail(site: Site): Promise<void> {
  writeRetail(site);
  const dimensions = [CHANNEL, 'country', 'region', 'city'];
  const model = {
    name: 'retail',
    fact: 'sales',
    joins: [{ table: 'shops', type: 'left', condition: 'sales.shop_id = shops.id' }],
    dimensions,
    measures: { revenue: 'sum(price)', buyers: 'count(distinct buyer)' },
    partition: { column: 'day', every: 'month' },
    aggregate_groups: [{ include: [...dimensions], hierarchies: [['country', 'region', 'city']] }],
  };
  await site.apply(
    stringify({
      tables: [
        { name: 'sales', path: 'sales/*.csv' },
        { name: 'shops', path: 'shops.csv' },
      ],
      models: [model],
    }),
  );
}
