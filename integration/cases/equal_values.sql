-- case: each_side_keeps_its_own_scale
SELECT account_no, a.account_no::text, o.account_no::text FROM crm.accounts a JOIN sales.orders o USING (account_no);

-- case: zero_keeps_its_sign_through_a_subquery
SELECT o.order_id, (SELECT o.risk_score::text || count(*) FROM crm.accounts a WHERE a.risk_score = o.risk_score)
FROM sales.orders o;

-- case: intervals_counted_once
SELECT count(*)
FROM (SELECT promised_in FROM sales.orders UNION SELECT payment_terms FROM crm.accounts UNION SELECT lead_time
    FROM catalog.suppliers) x;

-- case: documents_intersect
SELECT count(*) FROM (SELECT meta FROM sales.orders INTERSECT SELECT prefs FROM crm.customers) x;

-- case: case_blind_semi_join
SELECT o.order_id FROM sales.orders o WHERE o.handle IN (SELECT handle FROM crm.customers);

-- case: case_blind_constant_stays_on_its_side
SELECT o.order_id, c.customer_id
FROM sales.orders o
JOIN crm.customers c ON o.handle = c.handle
WHERE o.handle = 'User15';

-- case: case_blind_full_join
SELECT o.order_id, c.customer_id FROM sales.orders o FULL JOIN crm.customers c ON o.handle = c.handle;

-- case: case_blind_using_column
SELECT count(DISTINCT handle), count(*) FILTER (WHERE handle = 'USER15')
FROM sales.orders o
JOIN crm.customers c USING (handle);

-- case: citext_grouped_before_its_join
SELECT s.supplier_id, c.customer_id, x.n
FROM (SELECT email, count(*) AS n FROM sales.orders GROUP BY email) x
LEFT JOIN crm.customers c ON c.email = x.email
LEFT JOIN catalog.suppliers s ON s.contact_email = x.email;

-- case: text_keys_stay_out_of_citext_groups
SELECT c.customer_id, x.n
FROM crm.customers c
JOIN (SELECT email, count(*) OVER (PARTITION BY email) AS n FROM sales.orders) x ON x.email::text = c.email::text;

-- case: forced_text_keys_stay_out_of_citext_windows
SELECT /*+ RuntimeFilter(c x) Leading(c x) */ c.customer_id, x.n
FROM crm.customers c
JOIN (SELECT email, count(*) OVER (PARTITION BY email) AS n FROM sales.orders) x ON x.email::text = c.email::text;

-- case: numeric_keys_against_float_groups
SELECT a.account_id, x.n
FROM crm.accounts a
JOIN (SELECT risk_score, count(*) AS n FROM sales.orders GROUP BY 1) x USING (risk_score);

-- case: nan_is_the_largest
SELECT max(c.credit_limit + o.total), sum(c.credit_limit), avg(c.credit_limit), max(o.risk_score)
FROM crm.customers c
JOIN sales.orders o USING (customer_id);
