-- case: record_columns_count_nulls_as_equal
SELECT p.product_id, x.a = x.b, x.a >= x.b, x.a IN (x.b, x.b), x.a = (x.customer_id, NULL::int2)
FROM (SELECT customer_id, (customer_id, region_id) AS a, (customer_id, region_id) AS b FROM crm.customers) x
JOIN catalog.products p ON p.product_id = x.customer_id
WHERE x.a = x.b;

-- case: record_column_over_shards
SELECT order_id, r >= r
FROM (SELECT order_id, (total, NULL::int) AS r FROM sales.orders) x;

-- case: record_column_in_a_subquerys_records
SELECT x.order_id
FROM (SELECT order_id, (currency_code, NULL::int) AS r FROM sales.orders) x
WHERE x.r IN (SELECT (code, NULL::int) FROM sales.currencies);

-- case: simple_case_takes_a_row_as_one_value
SELECT order_id, CASE (total, NULL::int) WHEN (total, NULL::int) THEN 1 ELSE 0 END
FROM sales.orders;

-- case: list_of_constant_columns_is_compared_item_by_item
SELECT c.customer_id, x.weight_kg IN (x.a, x.b), x.sku IN (x.c, x.d), x.weight_kg IN (x.a, 0.1, 7)
FROM (SELECT *, 0.1 AS a, 1.1 AS b, 'KET-1 '::text AS c, 'MUG-2'::text AS d FROM catalog.products) x
JOIN crm.customers c ON c.customer_id = x.product_id;

-- case: list_with_a_subquery_has_a_common_type
SELECT product_id, weight_kg IN ((SELECT min(line_no) / 10.0 FROM sales.order_lines), 1.1)
FROM catalog.products;

-- case: list_of_outer_columns_has_a_common_type
SELECT x.id, (SELECT count(*) FROM catalog.products p WHERE p.weight_kg IN (x.a, x.b))
FROM (SELECT region_id AS id, region_id / 10.0 AS a, region_id + 0.1 AS b FROM crm.regions) x;

-- case: collate_clause_stays_in_its_derived_table
SELECT order_id
FROM (SELECT order_id, lower(coupon) COLLATE "und-x-icu" AS coupon FROM sales.orders) x
WHERE coupon = 'spring' COLLATE "C";

-- case: collate_clause_stays_in_its_aggregate
SELECT order_id
FROM (SELECT order_id, max(sku COLLATE "und-x-icu") AS sku FROM sales.order_lines GROUP BY order_id) x
WHERE sku > 'L' COLLATE "C";

-- case: collate_clause_does_not_outrank_a_column_outside
SELECT x.order_id, x.coupon < x.ship_city COLLATE "C"
FROM (SELECT order_id, ship_city, coupon COLLATE "und-x-icu" AS coupon FROM sales.orders) x;

-- case: recursion_takes_an_outer_column_with_a_length
SELECT s.supplier_id, (WITH RECURSIVE r (code, n) AS (SELECT "Region Code", 1 FROM crm."SalesRep" WHERE id = 1 OR id = 2
    UNION ALL SELECT s.region_code, n + 1 FROM r WHERE n < 2) SELECT count(code) FROM r)
FROM catalog.suppliers s;

-- case: volatile_filter_sees_each_row_of_three_tables
SELECT count(*) > 0
FROM (SELECT count(*) FROM crm.notes a, crm.regions b, crm.customers c WHERE random() < 0.5
    GROUP BY a.note_id, b.region_id) x, catalog.products p
WHERE x.count < 50 AND p.product_id = 1;

-- case: volatile_subquery_of_in_runs_once
SELECT count(*)
FROM (SELECT count(*) FROM (SELECT r.region_id, n FROM crm.regions r, generate_series(1, 30) n) r, catalog.products p
    WHERE p.product_id = 1 AND r.region_id IN (SELECT region_id FROM crm.regions WHERE random() < 0.5)
    GROUP BY r.region_id) x
WHERE x.count <> 30;

-- case: correlated_volatile_cte_with_one_reader
SELECT p.product_id, (WITH x AS (SELECT random() AS r FROM crm.regions WHERE region_id <= p.pack_size)
    SELECT count(*) FROM (SELECT r FROM x) y)
FROM catalog.products p;

-- case: today_and_its_kin
SELECT o.order_id, 'tomorrow'::date - current_date, 'yesterday 10:30'::timestamp - current_date, o.ship_by < 'today',
    '[yesterday,tomorrow)'::daterange @> current_date, c.name = 'today'
FROM sales.orders o JOIN crm.customers c USING (customer_id);

-- case: case_guards_a_unit_from_a_column
SELECT p.product_id, CASE WHEN p.pack_size > 99 THEN date_part(c.name, c.last_seen) END
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id;

-- case: case_guards_what_fails_on_every_row
SELECT p.product_id, CASE WHEN p.pack_size > 99 THEN c.name ~ '(' END,
    CASE WHEN p.pack_size > 99 THEN c.handle LIKE 'a%' END, CASE WHEN p.pack_size > 99 THEN strpos(c.handle, 'a') END,
    CASE WHEN p.pack_size > 99 THEN extract(hour FROM c.signed_up) END,
    CASE WHEN p.pack_size > 99 THEN c.name LIKE '%\' END,
    coalesce(p.product_id, date_part('eon', c.last_seen)),
    CASE WHEN c.region_id > 99 THEN ARRAY[p.spec] = ARRAY[p.spec] END
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id;

-- case: filter_guards_what_fails_on_every_row
SELECT count(c.name ~ '(') FILTER (WHERE p.pack_size > 99)
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id;

-- case: case_guards_json_that_jsonb_cannot_hold
SELECT p.product_id, CASE WHEN p.pack_size > 99 THEN to_jsonb(x.doc) END
FROM (SELECT region_id, (CASE WHEN region_id > 0 THEN '"\u0000"' END)::json AS doc FROM crm.regions LIMIT 99) x
JOIN catalog.products p ON p.product_id = x.region_id;
