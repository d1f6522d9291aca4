-- case: equality_of_quotients_does_not_stand_for_that_of_columns
SELECT count(*)
FROM crm.customers c, crm.accounts a, catalog.products p
WHERE c.customer_id = p.product_id AND a.account_id = p.product_id AND c.customer_id / 10 = a.account_id / 10;

-- case: equality_with_an_offset_does_not_stand_for_that_of_columns
SELECT count(*)
FROM crm.customers c, crm.accounts a, catalog.products p
WHERE c.customer_id = p.product_id AND a.account_id = p.product_id AND c.customer_id = a.account_id + 1;

-- case: two_columns_of_one_table_equal_a_third
SELECT l.order_id, l.line_no
FROM sales.order_lines l, catalog.products p
WHERE l.quantity = p.product_id AND l.product_id = p.product_id AND l.quantity / 10 = l.product_id / 10;

-- case: fact_stays_beneath_an_aggregate_without_groups
SELECT p.product_id, (SELECT count(*) FROM (SELECT count(*) FROM crm.regions WHERE p.product_id = 1) x,
    crm.wishlists w WHERE w.product_id = p.product_id)
FROM catalog.products p;

-- case: char_constant_is_not_carried_from_varchar_to_text
SELECT a.account_id, x.code
FROM crm.accounts a
JOIN (SELECT DISTINCT name || ' ' AS code FROM (SELECT code::text AS name FROM sales.currencies) y) x
    ON a.currency_code = x.code
WHERE a.currency_code = 'EUR'::char(3);

-- case: subquery_routed_by_an_earlier_subquery
SELECT (SELECT count(*) FROM sales.orders o WHERE o.order_id = x.id)
FROM (SELECT (SELECT max(minor_units) FROM sales.currencies) AS id) x;

-- case: subquery_routed_by_an_earlier_correlated_subquery
SELECT x.code, (SELECT count(*) FROM sales.orders o WHERE o.order_id = x.id)
FROM (SELECT code, (SELECT max(minor_units) FROM sales.currencies b WHERE b.code = a.code) AS id
    FROM sales.currencies a) x;

-- case: full_join_on_a_copy_of_an_outer_column
SELECT p.product_id, (SELECT count(*) FROM crm.regions r
    FULL JOIN (SELECT p.pack_size AS size FROM crm.notes) x ON r.region_id = x.size)
FROM catalog.products p;
