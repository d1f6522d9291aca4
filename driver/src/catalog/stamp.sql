-- Changes with any definition, and costs far less than listing them. Every version of a row has its own xmin.
SELECT pg_catalog.concat(
  pg_catalog.current_schemas(true), ' ', pg_catalog.count(*), ' ', pg_catalog.sum(xmin::text::int8)
) FROM (
  SELECT xmin FROM pg_catalog.pg_namespace UNION ALL SELECT xmin FROM pg_catalog.pg_class
  UNION ALL SELECT xmin FROM pg_catalog.pg_attribute UNION ALL SELECT xmin FROM pg_catalog.pg_index
  UNION ALL SELECT xmin FROM pg_catalog.pg_type UNION ALL SELECT xmin FROM pg_catalog.pg_enum
  UNION ALL SELECT xmin FROM pg_catalog.pg_proc UNION ALL SELECT xmin FROM pg_catalog.pg_operator
  UNION ALL SELECT xmin FROM pg_catalog.pg_collation UNION ALL SELECT xmin FROM pg_catalog.pg_trigger
) definitions (xmin)
