-- Flat lists with no correlated subquery, which keeps the cost below the threshold for JIT compilation.
-- The rows of pg_database and pg_collation go whole, because their columns differ between versions.
WITH hidden AS (
  SELECT oid FROM pg_catalog.pg_namespace WHERE nspname ~ '^pg_(toast|temp_)'
), schemas AS (
  SELECT oid::int8, nspname AS name FROM pg_catalog.pg_namespace WHERE oid NOT IN (TABLE hidden) ORDER BY oid
), relations AS (
  SELECT * FROM pg_catalog.pg_class
  WHERE relkind IN ('r', 'p', 'm', 'v', 'f', 'S', 'c') AND relpersistence <> 't'
), tables AS (
  SELECT oid::int8, relnamespace::int8 AS schema, relname AS name, relkind AS kind, reltype::int8 AS row_type,
    relrowsecurity AS row_security, oid IN (SELECT inhparent FROM pg_catalog.pg_inherits) AS has_children,
    relispartition OR oid IN (
      SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::regclass AND deptype = 'e'
    ) AS auxiliary
  FROM relations WHERE relkind <> 'c' ORDER BY oid
), columns AS (
  SELECT attrelid::int8 AS relation, attnum AS number, attname AS name, atttypid::int8 AS ty,
    atttypmod >= 0 AS modified, attcollation::int8 AS collation,
    pg_catalog.format_type(atttypid, atttypmod) AS declared, attgenerated <> '' AS generated,
    attnotnull AND (attrelid, attnum) NOT IN (
      SELECT conrelid, conkey[1] FROM pg_catalog.pg_constraint WHERE contype = 'n' AND conrelid <> 0 AND NOT convalidated
    ) AS not_null
  FROM pg_catalog.pg_attribute
  WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT oid FROM relations) ORDER BY attrelid, attnum
), indexes AS (
  SELECT indrelid::int8 AS relation, (indkey::int2[])[:indnkeyatts - 1] AS columns,
    indcollation::oid[]::int8[] AS collations, indisprimary AS is_primary,
    indisunique AND indimmediate
      AND indclass::oid[] <@ ARRAY(SELECT oid FROM pg_catalog.pg_opclass WHERE opcdefault) AS is_unique
  FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am a ON a.oid = relam
  WHERE indisvalid AND indpred IS NULL AND amname IN ('btree', 'hash') AND indrelid IN (SELECT oid FROM relations)
  ORDER BY indexrelid
), arbiters AS (
  SELECT indrelid::int8 AS relation, relname AS name, (indkey::int2[])[:indnkeyatts - 1] AS columns,
    coalesce(conexclop::regoper[]::text[], '{}') AS operators
  FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid
  LEFT JOIN pg_catalog.pg_constraint ON conindid = indexrelid AND contype = 'x'
  WHERE (indisunique OR indisexclusion) AND indrelid IN (SELECT oid FROM relations) ORDER BY indexrelid
), before_triggers AS (
  -- The bits: 1 is FOR EACH ROW, 2 BEFORE, 4 INSERT and 16 UPDATE.
  SELECT DISTINCT tgrelid::int8 FROM pg_catalog.pg_trigger WHERE tgtype & 3 = 3 AND tgtype & 20 <> 0 ORDER BY 1
), types AS (
  SELECT t.oid::int8, typnamespace::int8 AS schema, typname AS name, typtype AS kind, typbasetype::int8 AS base,
    typelem::int8 AS element, typarray::int8 AS array, typrelid::int8 AS relation,
    coalesce(r.rngsubtype, m.rngsubtype, 0)::int8 AS subtype, typtypmod >= 0 AS modified,
    CASE WHEN typtypmod >= 0 THEN pg_catalog.format_type(typbasetype, typtypmod) END AS modified_base,
    typcollation::int8 AS collation, e.labels, p.pronamespace::int8 AS send_schema, p.proname AS send
  FROM pg_catalog.pg_type t
  LEFT JOIN pg_catalog.pg_proc p ON p.oid = typsend AND typreceive <> 0
  LEFT JOIN pg_catalog.pg_range r ON r.rngtypid = t.oid
  LEFT JOIN pg_catalog.pg_range m ON m.rngmultitypid = t.oid
  LEFT JOIN (
    SELECT enumtypid, pg_catalog.array_agg(enumlabel ORDER BY enumsortorder) AS labels
    FROM pg_catalog.pg_enum GROUP BY enumtypid
  ) e ON enumtypid = t.oid
  WHERE typisdefined AND typnamespace NOT IN (TABLE hidden) ORDER BY t.oid
), functions AS (
  SELECT pronamespace::int8 AS schema, proname AS name, prokind AS kind, proretset AS set, provolatile AS volatility,
    proisstrict AND provariadic = 0 AS strict, prorettype::int8 AS result, proargmodes AS modes,
    CASE WHEN proargmodes IS NOT NULL THEN proargnames END AS names, proallargtypes::int8[] AS types,
    oid IN (
      SELECT objid FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_proc'::regclass AND deptype = 'e'
    ) AS extension
  FROM pg_catalog.pg_proc WHERE prokind <> 'p' AND pronamespace NOT IN (TABLE hidden) ORDER BY oid
), database AS (
  SELECT * FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()
), collations AS (
  SELECT oid::int8 AS id, collnamespace::int8 AS schema, * FROM pg_catalog.pg_collation
  WHERE collencoding IN (-1, (SELECT encoding FROM database)) ORDER BY collencoding, oid
), sizes AS (
  SELECT oid::int8 AS relation, reltuples AS rows, greatest(relpages, 0) AS pages,
    inhparent::int8 AS parent, relkind = 'p' AS partitioned
  FROM relations LEFT JOIN pg_catalog.pg_inherits ON inhrelid = oid AND inhseqno = 1
), spreads AS (
  SELECT schemaname AS schema, tablename AS table, attname AS column, n_distinct AS distinct FROM pg_catalog.pg_stats
  WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND n_distinct <> 0 ORDER BY inherited
)
SELECT pg_catalog.json_build_object(
  'definitions', pg_catalog.json_build_object(
    'time_zone', pg_catalog.current_setting('TimeZone'),
    'encoding', pg_catalog.current_setting('server_encoding'),
    'search_path', pg_catalog.current_schemas(true),
    'locale', (SELECT pg_catalog.to_json(d) FROM database d),
    'operators', ARRAY(
      SELECT DISTINCT oprname FROM pg_catalog.pg_operator WHERE oprnamespace <> 'pg_catalog'::regnamespace ORDER BY 1
    ),
    'schemas', ARRAY(SELECT r FROM schemas r),
    'tables', ARRAY(SELECT r FROM tables r),
    'columns', ARRAY(SELECT r FROM columns r),
    'indexes', ARRAY(SELECT r FROM indexes r),
    'arbiters', ARRAY(SELECT r FROM arbiters r),
    'before_triggers', ARRAY(TABLE before_triggers),
    'types', ARRAY(SELECT r FROM types r),
    'functions', ARRAY(SELECT r FROM functions r),
    'collations', ARRAY(SELECT r FROM collations r)
  ),
  'sizes', ARRAY(SELECT r FROM sizes r),
  'spreads', ARRAY(SELECT r FROM spreads r)
)
