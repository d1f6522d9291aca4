-- case: of_an_aggregate
SELECT c.customer_id, max(o.ship_city COLLATE "C") < max(c.surname)
FROM crm.customers c JOIN sales.orders o USING (customer_id)
GROUP BY 1

-- case: of_a_window
SELECT o.order_id, max(o.ship_city COLLATE "C") OVER () < c.surname
FROM crm.customers c JOIN sales.orders o USING (customer_id)

-- case: of_a_group_key
SELECT o.ship_city COLLATE "C" < max(c.surname), grouping(o.ship_city COLLATE "C")
FROM crm.customers c JOIN sales.orders o USING (customer_id)
GROUP BY ROLLUP (o.ship_city COLLATE "C")

-- case: of_a_set_function
SELECT unnest(c.tags COLLATE "C") < o.ship_city
FROM crm.customers c JOIN sales.orders o USING (customer_id)

-- case: of_an_outer_aggregate
SELECT (SELECT count(*) FROM crm.customers c WHERE c.surname < max(o.ship_city COLLATE "C")) FROM sales.orders o

-- case: ends_with_its_query
-- error: 42P22
SELECT city < surname FROM (SELECT max(o.ship_city COLLATE "C") AS city, max(c.surname) AS surname FROM crm.customers c JOIN sales.orders o USING (customer_id)) q
