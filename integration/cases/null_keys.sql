-- case: null_safe_and_plain_keys_together
SELECT c.customer_id, o.order_id
FROM crm.customers c
JOIN sales.orders o ON o.customer_uuid IS NOT DISTINCT FROM c.public_id AND o.is_gift IS NOT DISTINCT FROM c.is_active;

-- case: null_safe_key_spelt_with_or
SELECT t.ticket_id, o.order_id
FROM crm.tickets t
JOIN sales.orders o ON o.customer_id = t.customer_id OR (o.customer_id IS NULL AND t.customer_id IS NULL);

-- case: null_safe_citext
SELECT c.customer_id, o.order_id FROM crm.customers c JOIN sales.orders o ON o.email IS NOT DISTINCT FROM c.email;

-- case: null_safe_rows
SELECT t.ticket_id, o.order_id
FROM crm.tickets t
LEFT JOIN sales.orders o ON NOT (o.customer_id, o.order_id) IS DISTINCT FROM (t.customer_id, t.order_id);

-- case: except_all_counts_null_rows
SELECT customer_id, NULL::int FROM sales.orders EXCEPT ALL SELECT customer_id, NULL FROM crm.tickets;

-- case: arrays_with_nulls_are_equal
SELECT t.ticket_id, o.order_id
FROM crm.tickets t
JOIN sales.orders o ON ARRAY[o.customer_id] = ARRAY[t.customer_id::bigint];

-- case: set_operation_without_columns
SELECT FROM crm.customers INTERSECT ALL SELECT FROM sales.currencies;

-- case: union_without_columns
SELECT FROM crm.blocked_customers UNION SELECT FROM sales.orders WHERE order_id < 0 AND order_id > 0;

-- case: grouped_by_a_row_of_two_spaces
SELECT (c.tier, o.status), count(*) FROM crm.customers c FULL JOIN sales.orders o USING (customer_id) GROUP BY 1;

-- case: grouped_by_a_parenthesised_list
SELECT c.region_id, o.is_gift, count(*)
FROM crm.customers c
FULL JOIN sales.orders o USING (customer_id)
GROUP BY (c.region_id, o.is_gift);

-- case: row_not_in_with_partial_nulls
SELECT t.ticket_id, (t.customer_id, t.order_id) NOT IN (SELECT customer_id, order_id FROM sales.orders
    WHERE order_id < 110)
FROM crm.tickets t;

-- case: row_less_than_all
SELECT t.ticket_id, (t.customer_id, t.order_id) < ALL (SELECT customer_id, order_id FROM sales.orders
    WHERE customer_id > 30)
FROM crm.tickets t;

-- case: not_in_an_empty_subquery_keeps_nulls
SELECT order_id
FROM sales.orders
WHERE customer_id NOT IN (SELECT customer_id FROM crm.blocked_customers)
    AND NOT total = ANY (SELECT max_price FROM crm.wishlists WHERE false);

-- case: in_is_unknown
SELECT c.customer_id FROM crm.customers c WHERE (c.customer_id IN (SELECT customer_id FROM sales.orders)) IS UNKNOWN;

-- case: null_literal_in_a_subquery
SELECT NULL IN (SELECT customer_id FROM crm.customers), NULL NOT IN (SELECT customer_id FROM crm.blocked_customers),
    99999 IN (SELECT customer_id FROM sales.orders), '1' = ALL (SELECT order_id FROM sales.orders);

-- case: in_a_union_of_spaces_with_a_null
SELECT p.product_id, p.product_id NOT IN (SELECT product_id FROM crm.wishlists UNION SELECT product_id
    FROM sales.order_lines)
FROM catalog.products p;

-- case: composite_in_a_subquery
SELECT o.order_id, c.address IN (SELECT address FROM crm.customers x JOIN sales.orders y USING (customer_id)
    WHERE y.order_id < 4)
FROM sales.orders o
JOIN crm.customers c USING (customer_id);

-- case: aggregate_in_a_subquery_test
SELECT o.customer_id
FROM sales.orders o
GROUP BY 1
HAVING count(*) >= ALL (SELECT count(*) FROM crm.tickets GROUP BY customer_id)
    AND (min(order_id), 1) > (SELECT min(ticket_id), 2 FROM crm.tickets);

-- case: not_in_between_columns_without_nulls
SELECT c.customer_id FROM crm.customers c WHERE c.customer_id NOT IN (SELECT order_id FROM sales.orders WHERE order_id % 3 = 0);

-- case: not_in_a_padded_column_without_nulls
SELECT c.customer_id FROM crm.customers c
WHERE c.customer_id NOT IN (SELECT b.order_id FROM sales.orders a LEFT JOIN sales.orders b ON b.order_id = a.order_id / 2);

-- case: padded_column_without_nulls_not_in
SELECT c.customer_id, r.region_id FROM crm.customers c LEFT JOIN crm.regions r USING (region_id)
WHERE r.region_id NOT IN (SELECT order_id FROM sales.orders WHERE order_id % 3 = 0);

-- case: not_in_a_rolled_up_column_without_nulls
SELECT c.customer_id FROM crm.customers c
WHERE c.customer_id NOT IN (SELECT order_id FROM sales.orders WHERE order_id % 3 = 0 GROUP BY ROLLUP (order_id));

-- case: row_not_in_with_one_column_that_has_nulls
SELECT c.customer_id FROM crm.customers c
WHERE (c.customer_id, c.referred_by) NOT IN (SELECT order_id, customer_id FROM sales.orders);

-- case: correlated_not_in_between_columns_without_nulls
SELECT c.customer_id FROM crm.customers c
WHERE c.customer_id NOT IN (SELECT o.order_id FROM sales.orders o WHERE o.customer_id <= c.referred_by);
