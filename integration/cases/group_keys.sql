-- case: constant_key_is_not_its_like_in_an_expression
SELECT 0 AS level, c.region_id, coalesce(sum(o.order_id) FILTER (WHERE o.order_id < 0 AND false), 0), 0 AS other
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY ROLLUP (1, 2);

-- case: constant_key_is_not_an_argument
SELECT 2 AS version, c.region_id, round(avg(o.customer_id), 2), sum(2) OVER (ORDER BY c.region_id GROUPS 2 PRECEDING)
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY ROLLUP (version, 2);

-- case: literal_key_leaves_its_like_untyped
SELECT '2020-01-01' AS since, NULL AS nothing, c.region_id, CASE WHEN count(*) > 9 THEN sum(o.customer_id) END
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY 1, 2, 3 HAVING max(c.signed_up) > '2020-01-01';

-- case: equal_constant_keys
SELECT 1 AS a, 1 AS b, 'x'::text, count(*)
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY GROUPING SETS (1, 2, ('x'::text, 1));

-- case: constant_key_in_distinct_on
SELECT DISTINCT ON (1 + 1, c.region_id) 1 + 1, c.region_id, count(*)
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY 1, 2 ORDER BY 1 + 1, 2;

-- case: parameter_as_key
-- params: 7
SELECT $1::int, $1::int + count(*) FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY $1::int;

-- case: distinct_sets_however_spelt
SELECT c.region_id, count(*) FROM crm.customers c JOIN sales.orders o USING (customer_id)
GROUP BY DISTINCT ROLLUP (c.region_id), ROLLUP (region_id), ROLLUP (1);

-- case: key_in_another_letter_case
SELECT c.last_seen::DATE, extract(year FROM c.signed_up), make_interval(DAYS => c.region_id), count(*)
FROM crm.customers c JOIN sales.orders o USING (customer_id)
GROUP BY c.last_seen::date, EXTRACT(YEAR FROM c.signed_up), make_interval(days => c.region_id);

-- case: using_column_of_a_cte_is_its_left_side
WITH o AS (SELECT customer_id FROM sales.orders)
SELECT c.customer_id, customer_id, count(*) FROM crm.customers c JOIN o USING (customer_id)
GROUP BY ROLLUP (customer_id), c.customer_id;

-- case: using_column_of_a_cte_in_distinct
WITH o AS (SELECT customer_id FROM sales.orders)
SELECT DISTINCT customer_id FROM o JOIN crm.customers c USING (customer_id) ORDER BY o.customer_id;

-- case: using_takes_the_side_without_a_modifier
SELECT balance::text FROM crm.accounts JOIN (SELECT max_price AS balance FROM crm.wishlists) w USING (balance)
JOIN sales.orders o ON o.order_id = 1;

-- case: simple_case_does_not_read_an_equality_key
SELECT CASE c.region_id WHEN 1 THEN 'first' END, c.region_id = 1, count(*)
FROM crm.customers c JOIN sales.orders o USING (customer_id) GROUP BY c.region_id, ROLLUP (2);
