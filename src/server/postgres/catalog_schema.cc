#include "server/postgres/catalog_schema.h"

#include <fmt/format.h>

#include <array>
#include <iterator>

#include "dialect/surroundings.h"

namespace kyanite::server::postgres {
namespace {

constexpr std::string_view kPlainTables = R"sql(
CREATE TABLE scalars(oid oid, array_oid oid, name text, sql_name text, bytes int2, category text);
CREATE TABLE namespaces(oid oid, name text);
CREATE TABLE relations(oid oid, namespace oid, name text, width int2);
CREATE TABLE attributes(relation oid, position int2, name text, type oid, modifier int4);
INSERT INTO namespaces VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema');
)sql";

// A macro's argument is pasted into it, where the tables of a subquery would capture its names. So each subquery here
// stands apart from the arguments, and has no column that is named like one.
constexpr std::string_view kFunctions = R"sql(
CREATE MACRO text_variable(name) AS getvariable(name)::text;
CREATE MACRO list_variable(name) AS coalesce(string_split(text_variable(name), chr(0))[:-2], []);
CREATE MACRO plain_name(wanted) AS lower(replace(regexp_replace(wanted::text, '^pg_catalog\.', ''), '"', ''));
CREATE VIEW types AS
  SELECT oid, name, sql_name, bytes, category, array_oid, 0::oid AS element FROM scalars UNION ALL
  SELECT array_oid, '_' || name, sql_name || '[]', -1::int2, 'A', 0, oid FROM scalars;

CREATE MACRO to_regclass(wanted) AS
  list_variable('relation_oids')[list_position(string_split(lower(text_variable('relation_names')), chr(0)),
                                               plain_name(wanted))]::oid;
CREATE MACRO oid_of_regclass(wanted) AS coalesce(TRY_CAST(wanted AS oid), to_regclass(wanted),
  CASE WHEN plain_name(wanted) LIKE 'pg\_%' ESCAPE '\' THEN 0
       WHEN wanted IS NOT NULL THEN error('There is no table ' || wanted) END);
CREATE MACRO name_of_regclass(id) AS
  coalesce(list_variable('relation_names')[list_position(list_variable('relation_oids'), id::text)], id::text);
CREATE MACRO to_regtype(wanted) AS
  (SELECT map(list(spelling), list(oid)) FROM (SELECT name AS spelling, oid FROM types UNION
    SELECT sql_name, oid FROM types UNION SELECT name || '[]', array_oid FROM scalars UNION
    VALUES ('int', 23), ('decimal', 1700)))[plain_name(wanted)];
CREATE MACRO oid_of_regtype(wanted) AS coalesce(TRY_CAST(wanted AS oid), to_regtype(wanted));
CREATE MACRO name_of_regtype(id) AS (SELECT map(list(oid), list(sql_name)) FROM types)[id::oid];
CREATE MACRO to_regnamespace(wanted) AS (SELECT map(list(lower(name)), list(oid)) FROM namespaces)[plain_name(wanted)];
CREATE MACRO oid_of_regnamespace(wanted) AS to_regnamespace(wanted);
CREATE MACRO name_of_regnamespace(id) AS (SELECT map(list(oid), list(name)) FROM namespaces)[id::oid];
CREATE MACRO oid_of_regproc(wanted) AS plain_name(wanted);
CREATE MACRO name_of_regproc(id) AS id::text;

CREATE MACRO numeric_precision_of(type, modifier) AS
  CASE type WHEN 21 THEN 16 WHEN 23 THEN 32 WHEN 20 THEN 64 WHEN 700 THEN 24 WHEN 701 THEN 53
            WHEN 1700 THEN (nullif(modifier, -1) - 4) >> 16 END;
CREATE MACRO numeric_scale_of(type, modifier) AS
  CASE WHEN type IN (20, 21, 23) THEN 0 WHEN type = 1700 THEN (nullif(modifier, -1) - 4) & 65535 END;
CREATE MACRO format_type(type, modifier) AS
  CASE WHEN type::oid IN (1700, 1231) AND modifier::int4 >= 4
       THEN format('numeric({},{}){}', (modifier::int4 - 4) >> 16, (modifier::int4 - 4) & 65535,
                   if(type::oid = 1231, '[]', ''))
       ELSE name_of_regtype(type) END;

CREATE MACRO pg_table_is_visible(id) AS list_contains(list_variable('visible_oids'), id::text);
CREATE MACRO current_schemas(implicit) AS if(implicit, ['pg_catalog'], []) || list_variable('search_path');
CREATE MACRO pg_get_userbyid(id) AS text_variable('user');
CREATE MACRO pg_encoding_to_char(id) AS 'UTF8';
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO getdatabaseencoding() AS 'UTF8';
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_relation_is_publishable(id) AS false;
CREATE MACRO pg_partition_ancestors(id) AS NULL::oid;
CREATE MACRO pg_partition_ancestors(id) AS TABLE SELECT 0::oid AS relid WHERE false;
CREATE MACRO pg_get_keywords() AS TABLE
  SELECT keyword_name AS word, upper(keyword_category[1]) AS catcode FROM duckdb_keywords();
CREATE MACRO quote_ident(name) AS
  if(regexp_full_match(name, '[a-z_][a-z0-9_]*'), name, '"' || replace(name, '"', '""') || '"');
CREATE MACRO array_upper(items, dimension) AS nullif(len(items), 0);
CREATE MACRO array_lower(items, dimension) AS if(len(items) > 0, 1, NULL);
CREATE MACRO array_remove(items, unwanted) AS list_filter(items, lambda item: item IS DISTINCT FROM unwanted);

CREATE MACRO is_reading(rights) AS regexp_matches(rights, 'select|usage|connect', 'i');
CREATE MACRO has_table_privilege(id, rights) AS is_reading(rights), (who, id, rights) AS is_reading(rights);
CREATE MACRO has_any_column_privilege(id, rights) AS is_reading(rights), (who, id, rights) AS is_reading(rights);
CREATE MACRO has_schema_privilege(id, rights) AS is_reading(rights), (who, id, rights) AS is_reading(rights);
CREATE MACRO has_database_privilege(id, rights) AS is_reading(rights), (who, id, rights) AS is_reading(rights);
CREATE MACRO has_column_privilege(id, part, rights) AS is_reading(rights), (who, id, part, rights) AS is_reading(rights);
)sql";

/// Functions about what the server does not have or know. Each takes up to three arguments, and gives NULL.
constexpr auto kNullTexts = std::to_array<std::string_view>(
    {"col_description", "obj_description", "shobj_description", "pg_advisory_unlock_all", "pg_get_constraintdef",
     "pg_get_expr", "pg_get_function_arguments", "pg_get_function_result", "pg_get_functiondef", "pg_get_indexdef",
     "pg_get_partkeydef", "pg_get_ruledef", "pg_get_serial_sequence", "pg_get_statisticsobjdef_columns",
     "pg_get_triggerdef", "pg_get_viewdef", "pg_tablespace_location"});
constexpr auto kNullNumbers = std::to_array<std::string_view>(
    {"pg_database_size", "pg_indexes_size", "pg_relation_size", "pg_table_size", "pg_total_relation_size"});

constexpr std::string_view kViews = R"sql(
CREATE VIEW pg_namespace AS SELECT oid, name AS nspname, 10::oid AS nspowner, NULL::text[] AS nspacl FROM namespaces;
CREATE VIEW pg_class AS SELECT oid, name AS relname, namespace AS relnamespace, 0::oid AS reltype, 0::oid AS reloftype,
  10::oid AS relowner, 0::oid AS relam, 0::oid AS relfilenode, 0::oid AS reltablespace, 0 AS relpages,
  -1::float4 AS reltuples, 0 AS relallvisible, 0::oid AS reltoastrelid, false AS relhasindex, false AS relisshared,
  'p' AS relpersistence, 'r' AS relkind, width AS relnatts, 0::int2 AS relchecks, false AS relhasrules,
  false AS relhastriggers, false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity,
  true AS relispopulated, 'd' AS relreplident, false AS relispartition, NULL::text[] AS relacl,
  NULL::text[] AS reloptions, NULL::text AS relpartbound FROM relations;
CREATE VIEW pg_attribute AS SELECT relation AS attrelid, a.name AS attname, type AS atttypid, bytes AS attlen,
  position AS attnum, modifier AS atttypmod, (category = 'A')::int2 AS attndims, bytes IN (1, 2, 4, 8) AS attbyval,
  'i' AS attalign, 'p' AS attstorage, '' AS attcompression, false AS attnotnull, false AS atthasdef,
  false AS atthasmissing, '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
  0::int2 AS attinhcount, -1::int2 AS attstattarget, 0::oid AS attcollation, NULL::text[] AS attacl,
  NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions FROM attributes a JOIN types t ON t.oid = a.type;
CREATE VIEW pg_type AS SELECT oid, name AS typname, 11::oid AS typnamespace, 10::oid AS typowner, bytes AS typlen,
  bytes IN (1, 2, 4, 8) AS typbyval, 'b' AS typtype, category AS typcategory, false AS typispreferred,
  true AS typisdefined, ',' AS typdelim, 0::oid AS typrelid, element AS typelem, array_oid AS typarray,
  if(category = 'A', 'array_in', name || 'in') AS typinput, if(category = 'A', 'array_out', name || 'out') AS typoutput,
  if(category = 'A', 'array_recv', name || 'recv') AS typreceive,
  if(category = 'A', 'array_send', name || 'send') AS typsend, 'i' AS typalign, 'p' AS typstorage, false AS typnotnull,
  0::oid AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::oid AS typcollation, NULL::text AS typdefault,
  NULL::text[] AS typacl FROM types;
CREATE VIEW pg_database AS SELECT 16383::oid AS oid, text_variable('database') AS datname, 10::oid AS datdba,
  6 AS encoding, 'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit,
  0::oid AS dattablespace, 'C' AS datcollate, 'C' AS datctype, NULL::text AS daticulocale, NULL::text AS daticurules,
  NULL::text[] AS datacl;
CREATE VIEW pg_roles AS SELECT 10::oid AS oid, text_variable('user') AS rolname, false AS rolsuper, true AS rolinherit,
  false AS rolcreaterole, false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
  NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls, NULL::text[] AS rolconfig;
CREATE VIEW pg_user AS SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper FROM pg_roles;
CREATE VIEW pg_settings AS SELECT unnest(list_variable('setting_names')) AS name,
  unnest(list_variable('setting_values')) AS setting, NULL::text AS unit, NULL::text AS category,
  NULL::text AS short_desc, 'string' AS vartype;
CREATE VIEW pg_tables AS SELECT n.name AS schemaname, r.name AS tablename, text_variable('user') AS tableowner,
  NULL::text AS tablespace, false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
  FROM relations r JOIN namespaces n ON n.oid = r.namespace;
CREATE VIEW pg_timezone_names AS FROM pg_timezone_names();
)sql";

constexpr std::string_view kInformationViews = R"sql(
CREATE SCHEMA {0};
CREATE MACRO {0}._pg_expandarray(items) AS
  unnest(list_transform(items, lambda item, place: struct_pack(x := item, n := place)));
CREATE VIEW {0}.schemata AS SELECT text_variable('database') AS catalog_name, name AS schema_name,
  text_variable('user') AS schema_owner FROM main.namespaces;
CREATE VIEW {0}.tables AS SELECT text_variable('database') AS table_catalog, schemaname AS table_schema,
  tablename AS table_name, 'BASE TABLE' AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed FROM main.pg_tables;
CREATE VIEW {0}.columns AS SELECT text_variable('database') AS table_catalog, n.name AS table_schema,
  r.name AS table_name, a.name AS column_name, position::int4 AS ordinal_position, NULL::text AS column_default,
  'YES' AS is_nullable, if(category = 'A', 'ARRAY', sql_name) AS data_type, NULL::int4 AS character_maximum_length,
  NULL::int4 AS character_octet_length, numeric_precision_of(type, modifier) AS numeric_precision,
  CASE WHEN type = 1700 THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
  numeric_scale_of(type, modifier) AS numeric_scale,
  CASE WHEN type = 1082 THEN 0 WHEN category IN ('D', 'T') THEN 6 END AS datetime_precision,
  NULL::text AS character_set_name, NULL::text AS collation_name, NULL::text AS domain_name,
  text_variable('database') AS udt_catalog, 'pg_catalog' AS udt_schema, t.name AS udt_name, 'NO' AS is_identity,
  'NEVER' AS is_generated, NULL::text AS generation_expression, 'NO' AS is_updatable
  FROM main.attributes a JOIN main.types t ON t.oid = a.type JOIN main.relations r ON r.oid = a.relation
  JOIN main.namespaces n ON n.oid = r.namespace ORDER BY table_schema, table_name, ordinal_position;
CREATE VIEW {0}.character_sets AS SELECT 'UTF8' AS character_set_name;
CREATE TABLE {0}.views(table_catalog text, table_schema text, table_name text, view_definition text);
CREATE TABLE {0}.routines(routine_catalog text, routine_schema text, routine_name text, specific_name text,
  routine_type text, data_type text);
CREATE TABLE {0}.table_constraints(constraint_catalog text, constraint_schema text, constraint_name text,
  table_catalog text, table_schema text, table_name text, constraint_type text);
CREATE TABLE {0}.key_column_usage(constraint_catalog text, constraint_schema text, constraint_name text,
  table_catalog text, table_schema text, table_name text, column_name text, ordinal_position int4,
  position_in_unique_constraint int4);
CREATE TABLE {0}.constraint_column_usage(constraint_catalog text, constraint_schema text, constraint_name text,
  table_catalog text, table_schema text, table_name text, column_name text);
CREATE TABLE {0}.referential_constraints(constraint_catalog text, constraint_schema text, constraint_name text,
  unique_constraint_catalog text, unique_constraint_schema text, unique_constraint_name text, match_option text,
  update_rule text, delete_rule text);
)sql";

/// Clients ask for indexes, keys, rules and so on, of which there are none.
constexpr std::string_view kEmptyTables = R"sql(
CREATE TABLE pg_am(oid oid, amname text, amtype text);
CREATE TABLE pg_attrdef(oid oid, adrelid oid, adnum int2, adbin text);
CREATE TABLE pg_auth_members(oid oid, roleid oid, member oid, grantor oid, admin_option bool);
CREATE TABLE pg_collation(oid oid, collname text, collnamespace oid, collowner oid, collencoding int4);
CREATE TABLE pg_constraint(oid oid, conname text, connamespace oid, contype text, condeferrable bool, condeferred bool,
  convalidated bool, conrelid oid, contypid oid, conindid oid, conparentid oid, confrelid oid, confupdtype text,
  confdeltype text, confmatchtype text, conislocal bool, coninhcount int2, connoinherit bool, conkey int2[],
  confkey int2[], conbin text);
CREATE TABLE pg_depend(classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4,
  deptype text);
CREATE TABLE pg_description(objoid oid, classoid oid, objsubid int4, description text);
CREATE TABLE pg_enum(oid oid, enumtypid oid, enumsortorder float4, enumlabel text);
CREATE TABLE pg_extension(oid oid, extname text, extowner oid, extnamespace oid, extversion text);
CREATE TABLE pg_foreign_server(oid oid, srvname text);
CREATE TABLE pg_foreign_table(ftrelid oid, ftserver oid, ftoptions text[]);
CREATE TABLE pg_index(indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool,
  indnullsnotdistinct bool, indisprimary bool, indisexclusion bool, indimmediate bool, indisclustered bool,
  indisvalid bool, indisready bool, indislive bool, indisreplident bool, indkey int2[], indcollation oid[],
  indclass oid[], indoption int2[], indexprs text, indpred text);
CREATE TABLE pg_indexes(schemaname text, tablename text, indexname text, tablespace text, indexdef text);
CREATE TABLE pg_inherits(inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool);
CREATE TABLE pg_language(oid oid, lanname text);
CREATE TABLE pg_matviews(schemaname text, matviewname text, matviewowner text, definition text);
CREATE TABLE pg_opclass(oid oid, opcmethod oid, opcname text, opcnamespace oid, opcintype oid, opcdefault bool);
CREATE TABLE pg_policy(oid oid, polname text, polrelid oid, polcmd text, polpermissive bool, polroles oid[],
  polqual text, polwithcheck text);
CREATE TABLE pg_proc(oid oid, proname text, pronamespace oid, proowner oid, prolang oid, prokind text, proretset bool,
  provolatile text, pronargs int2, prorettype oid, proargtypes oid[], proallargtypes oid[], proargmodes text[],
  proargnames text[], prosrc text, proacl text[]);
CREATE TABLE pg_publication(oid oid, pubname text, puballtables bool);
CREATE TABLE pg_publication_namespace(oid oid, pnpubid oid, pnnspid oid);
CREATE TABLE pg_publication_rel(oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2[]);
CREATE TABLE pg_range(rngtypid oid, rngsubtype oid, rngmultitypid oid);
CREATE TABLE pg_rewrite(oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text);
CREATE TABLE pg_sequence(seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8,
  seqcache int8, seqcycle bool);
CREATE TABLE pg_shdescription(objoid oid, classoid oid, description text);
CREATE TABLE pg_stat_user_tables(relid oid, schemaname text, relname text, n_live_tup int8);
CREATE TABLE pg_statistic_ext(oid oid, stxrelid oid, stxname text, stxnamespace oid, stxstattarget int4,
  stxkeys int2[], stxkind text[]);
CREATE TABLE pg_tablespace(oid oid, spcname text, spcowner oid);
CREATE TABLE pg_trigger(oid oid, tgrelid oid, tgparentid oid, tgname text, tgfoid oid, tgtype int2, tgenabled text,
  tgisinternal bool, tgconstrrelid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool, tgnargs int2,
  tgargs bytea);
CREATE TABLE pg_views(schemaname text, viewname text, viewowner text, definition text);
)sql";

}  // namespace

std::string CatalogSql(std::string_view inserts) {
  std::string sql = fmt::format("{}{}{}{}{}", kPlainTables, inserts, kFunctions, kViews, kEmptyTables);
  fmt::format_to(std::back_inserter(sql), kInformationViews, dialect::kInformationSchema);
  const auto add_null = [&](std::string_view function, std::string_view type) {
    fmt::format_to(std::back_inserter(sql), "CREATE MACRO {}(a := 0, b := 0, c := 0) AS NULL::{};\n", function, type);
  };
  for (const std::string_view function : kNullTexts) {
    add_null(function, "text");
  }
  for (const std::string_view function : kNullNumbers) {
    add_null(function, "int8");
  }
  return sql;
}

}  // namespace kyanite::server::postgres
