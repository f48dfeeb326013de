import { expect } from '@playwright/test';
import { withPostgres } from './postgres.ts';
import { button, field, link, runSql, submit, test } from './site.ts';

const PASSWORD = 'only-for-this-test';
const NAME = 'shop: #1';
const SQL = `CREATE TABLE orders (id integer PRIMARY KEY, city text)
INSERT INTO orders VALUES (1, 'Cork'), (2, 'Lyon'), (3, 'Cork')
CREATE TABLE refunds (id integer PRIMARY KEY)
`;

test.use({ offered: { SHOP_PASSWORD: PASSWORD, OLD_PASSWORD: 'wrong' } });

test("a new project starts from a database's table", async ({ page, site }) => {
  await withPostgres(PASSWORD, SQL, async (url) => {
    const dialog = page.getByRole('dialog');
    await site.signIn(page, '/sources');
    await button(page, 'New project').click();
    await field(dialog, 'Project name').fill('north');
    await field(dialog, 'Time zone').selectOption('Europe/Paris');
    await button(dialog, 'From a connection').click();
    await submit(page);

    await button(page, 'Add connection').click();
    await field(dialog, 'Name').fill(NAME);
    await field(dialog, 'URL').fill(url);
    await field(dialog, 'Password variable').selectOption('OLD_PASSWORD');
    site.refusals.add(400).add(503);
    await button(dialog, 'Test').click();
    await expect(dialog.getByRole('alert')).toBeVisible();
    await field(dialog, 'Password variable').selectOption('SHOP_PASSWORD');
    await expect(dialog.getByRole('alert')).toHaveCount(0);
    await button(dialog, 'Test').click();
    await expect(dialog).toContainText('Connected. It has 2 tables.');
    await submit(page);

    await button(page, 'Add connection').click();
    await field(dialog, 'Name').fill(NAME.toUpperCase());
    await field(dialog, 'URL').fill(`${url}_other`);
    await button(dialog, 'Add connection').click();
    await expect(dialog.getByRole('alert')).toContainText('There is a connection called');
    await button(dialog, 'Cancel').click();

    await button(page, `Browse ${NAME}`).click();
    await expect(dialog.getByRole('listitem')).toHaveText(['public.orders', 'public.refunds']);
    await field(dialog, 'Find a table').fill('ORD');
    await expect(dialog.getByRole('listitem')).toHaveText(['public.orders']);
    await button(dialog, 'public.orders').click();
    await expect(dialog.getByRole('listitem')).toHaveText(['id integer', 'city varchar']);
    await submit(page);

    await expect(page.getByRole('heading', { name: 'orders', exact: true })).toBeVisible();
    await expect(field(page, 'Source')).toHaveText('Database');
    const lag = page.getByRole('region', { name: 'Lag' }).getByRole('cell');
    await expect(lag).toHaveText(['orders', NAME, /^\d{4}-/, /^\d+ (s|min)/, '3', '–', '–']);
    expect(await site.call('GET', '/projects/north/schema')).toMatchObject({ time_zone: 'Europe/Paris' });

    await link(page, 'SQL').click();
    await runSql(page, 'SELECT count(*) FROM orders');
    await expect(field(page, 'Served by')).toContainText(/As of \d{4}-/);

    await link(page, 'Sources').click();
    await button(page, 'Connections').click();
    await button(page, `Remove ${NAME}`).click();
    site.refusals.add(409);
    await button(dialog, 'Remove').click();
    await expect(dialog.getByRole('alert')).toContainText('orders');
  });
});
