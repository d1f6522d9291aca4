-- case: argument_is_a_copy_of_an_outer_column
SELECT o.order_id, (SELECT max(x.total) FROM (SELECT o.total) x)
FROM sales.orders o;

-- case: argument_is_an_outer_column_times_a_constant
SELECT o.order_id, (SELECT sum(o.total * x.factor) FROM (SELECT 2 AS factor FROM sales.currencies) x)
FROM sales.orders o;

-- case: argument_and_filter_are_copies_of_another_spaces_column
SELECT p.product_id, (SELECT sum(x.size) + count(*) FILTER (WHERE x.size > 1)
    FROM (SELECT p.pack_size AS size FROM crm.regions) x)
FROM catalog.products p;

-- case: argument_reads_its_own_query_only_in_an_unused_column
SELECT p.product_id, (SELECT sum((SELECT p.pack_size FROM (SELECT r.region_id) x)) FROM crm.regions r)
FROM catalog.products p;

-- case: direct_argument_from_another_space_over_no_rows
SELECT rank((SELECT max(quantity) FROM sales.order_lines)) WITHIN GROUP (ORDER BY c.region_id), count(*)
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id
WHERE c.region_id + p.pack_size > 1000;

-- case: direct_argument_from_another_space_over_some_rows
SELECT rank((SELECT min(line_no) + 2 FROM sales.order_lines)) WITHIN GROUP (ORDER BY c.region_id), count(*),
    percentile_disc(ARRAY[(SELECT min(line_no) / 2.0 FROM sales.order_lines)]) WITHIN GROUP (ORDER BY c.region_id)
FROM crm.customers c;

-- case: volatile_distinct_argument_is_evaluated_once
SELECT x.line_no, sum(DISTINCT floor(random() * 3)::int), count(DISTINCT (floor(random() * 2)::int, x.line_no))
FROM (SELECT n % 20 AS line_no FROM sales.orders, generate_series(1, 40) n) x
GROUP BY x.line_no;

-- case: filter_guards_a_volatile_distinct_argument
SELECT sum(DISTINCT floor(random())::int + 12 / (line_no - 1)) FILTER (WHERE line_no > 1)
FROM sales.order_lines;

-- case: filter_guards_a_part_that_is_computed_first
SELECT stddev(10 / (p.pack_size * (c.tier = c.tier)::int) + (p.condition = 'new')::int) FILTER (WHERE p.pack_size > 0),
    array_agg(c.tier ORDER BY 10 / p.pack_size + (p.condition = 'new')::int, p.condition, p.product_id)
        FILTER (WHERE p.pack_size > 0)
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id;

-- case: filter_guards_a_part_of_a_window_call
SELECT p.product_id, max(10 / (p.pack_size * (c.tier = c.tier)::int * (p.condition = p.condition)::int))
    FILTER (WHERE p.pack_size > 0) OVER (ORDER BY p.product_id)
FROM crm.customers c JOIN catalog.products p ON p.product_id = c.customer_id;

-- case: padded_row_of_a_correlated_aggregate_is_not_evaluated
SELECT r.region_id, (SELECT array_agg(100 / (coalesce(p.product_id, 0) + (p.condition IS NULL)::int * 0
        + coalesce((p.condition = 'new')::int, 0)) + (o.status = 'new')::int)
    FROM catalog.products p JOIN sales.orders o ON o.order_id = p.product_id WHERE p.product_id = r.region_id * 5)
FROM crm.regions r;
