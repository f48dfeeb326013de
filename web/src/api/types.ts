// The replies that the pages read, as docs/openapi.yaml describes them.

import type { Column, Rows } from '../text/rows.ts';

export type Role = 'admin' | 'analyst';
export type ServedBy = 'cube' | 'source' | 'mixed';

export interface Grant {
  project: string;
  table: string;
  hidden_columns: string[];
  row_filter: string;
  closed: boolean;
}

export interface User {
  name: string;
  role: Role;
  revision: string;
  grants: Grant[];
}

export interface Token {
  id: string;
  label: string;
  created_at: string;
  secret?: string;
}

export interface Answer extends Rows {
  stats: {
    served_by: ServedBy;
    indexes: string[];
    rows_scanned: number;
    bytes_scanned: number;
    files_scanned: number;
    files_total: number;
    elapsed_ms: number;
    reason: string | null;
    stale: boolean;
    approximate: boolean;
    full_scan?: boolean;
    as_of: string | null;
  };
  truncated: boolean;
  cached: boolean;
}

export interface Explanation {
  served_by: ServedBy;
  indexes: { name: string; dimensions: string[]; rows: number }[];
  notes: string[];
  reason: string | null;
  add: { model: string; yaml: string } | null;
  full_scan?: boolean;
}

export interface Schema {
  time_zone: string;
  tables: { name: string; sql: string; columns: Column[] }[];
}

export interface Outline {
  name: string;
  fact: { sql: string };
  joins: { alias: string; type: 'inner' | 'left'; sql: string; tables: string[] }[];
  filter: string | null;
  dimensions: { name: string; sql: string; type: string; tables: string[] }[];
  measures: { name: string; sql: string; tables: string[] }[];
  hierarchies: string[][];
}

export interface Applied {
  models_to_build: string[];
  warnings: string[];
}

export interface ColumnStatistics {
  name: string;
  cardinality: number;
  nulls: number;
  min: string | null;
  max: string | null;
}

export interface Table {
  name: string;
  revision: string;
  yaml: string;
  source: 'files' | 'lake' | 'hive' | 'database' | 'topic' | 'view';
  files: number;
  bytes: number;
  models: string[];
  columns: (Column & { computed: boolean })[];
  statistics: { rows: number; columns: ColumnStatistics[] } | null;
}

export interface Connections {
  connections: { name: string; url: string; password_env: string | null; token_env: string | null; tables: string[] }[];
  offered_variables: string[];
}

export interface Proposal {
  name: string;
  columns: Column[];
  yaml: string;
  notes: string[];
}

export interface Source {
  table: string;
  connection: string;
  as_of: string;
  lag_seconds: number;
  rows: number;
  messages_behind: number | null;
  messages_set_aside: number | null;
  set_aside_files: string[];
  error: string | null;
}

export interface StoredModel {
  name: string;
  revision: string;
  yaml: string;
  fact: string;
  partitioned: boolean;
  stale: boolean;
  cause: string | null;
  built_segments: number;
  fact_rows: number;
  bytes: number;
  built_at: string | null;
  schedule: { every_seconds: number; offset_seconds: number } | null;
}

export interface PlannedIndex {
  id: string;
  dimensions: string[];
  measures: string[];
  origin: string;
  groups: number[];
  state: 'built' | 'partial' | 'unbuilt';
  rows: number | null;
  bytes: number | null;
  estimated_rows: number | null;
  estimated_bytes: number | null;
  hits: number;
  last_hit_at: string | null;
}

export interface Plan {
  index_count: number;
  indexes: PlannedIndex[];
  bytes: number;
  source_bytes: number;
  expansion_rate: number | null;
  estimated_bytes: number | null;
  estimated_expansion_rate: number | null;
  joints: { dimensions: string[]; cardinality_product: number }[];
  warnings: string[];
}

export interface Combination {
  dimensions: string[];
  pruned: string | null;
}

export interface GroupCounts {
  /** Null past a limit. */
  index_count: number | null;
  max_indexes_per_group: number;
  groups: { index_count: number; by_size: number[]; lattice: Combination[] | null }[];
}

export interface Recommendations {
  budget_bytes: number;
  notes: string[];
  expected_bytes: number;
  recommendations: {
    id: string;
    kind: string;
    description: string;
    yaml: string;
    queries_helped: number;
    expected_bytes: number;
  }[];
}

export interface DayRange {
  from: string | null;
  to: string | null;
  undated: boolean;
}

export interface Segment extends DayRange {
  range: string;
  state: 'fresh' | 'behind' | 'stale' | 'frozen' | 'missing' | 'expired';
  cause: string | null;
  fact_rows: number;
  indexes: number;
  bytes: number;
  built_at: string | null;
}

export interface Status {
  cause: string | null;
  unread_files: string[];
  unfinished_files: string[];
  segments: Segment[];
}

export interface Job extends DayRange {
  id: number;
  kind: 'build' | 'refresh' | 'merge';
  model: string;
  state: 'NEW' | 'PENDING' | 'RUNNING' | 'FINISHED' | 'ERROR' | 'DISCARDED' | 'STOPPED';
  created_at: string;
  ended_at: string | null;
  steps: { name: string; done: number; seconds: number }[];
  log: string[];
}

export interface PastQuery {
  id: number;
  at: string;
  user: string | null;
  channel: string;
  dialect: string;
  sql: string;
  truncated: boolean;
  route: ServedBy | 'error';
  reason: string | null;
  full_scan?: boolean;
  indexes: string[];
  rows: number;
  rows_scanned: number;
  bytes_scanned: number;
  elapsed_ms: number;
  cached: boolean;
}

export interface Period extends Record<ServedBy | 'error', number> {
  start: string;
  queries: number;
  cube_share: number | null;
  p50_ms: number | null;
  p95_ms: number | null;
}
