-- case: whole_row_has_its_type
SELECT o.order_id, z, pg_typeof(z)::text, (z).b, to_jsonb(z)
FROM crm.customers c JOIN sales.orders o USING (customer_id)
LEFT JOIN unnest(ARRAY[c.address]::postal_address[]) z (a, b) ON o.order_id % 2 = 0

-- case: fields_of_a_set_of_records
SELECT o.order_id, (jsonb_each_text(jsonb_build_object('name', c.name, 'total', o.total))).*
FROM crm.customers c JOIN sales.orders o USING (customer_id)

-- case: field_of_a_record_as_group_key
SELECT (jsonb_each(jsonb_build_object(c.name, o.total))).key, count(*)
FROM crm.customers c JOIN sales.orders o USING (customer_id)
GROUP BY 1

-- case: no_such_field
-- error: 42703
SELECT (jsonb_each(c.prefs)).nothing FROM crm.customers c JOIN sales.orders o USING (customer_id)

-- case: special_forms_in_from
SELECT o.order_id, greatest.*, btrim.*, coalesce.*, extract.*, nullif.*, now = now(), d = current_date
FROM crm.customers c JOIN sales.orders o USING (customer_id),
    greatest(c.region_id, o.total), trim(c.name), coalesce(o.coupon, c.name), extract(year FROM c.signed_up),
    nullif(c.region_id, 1), now(), current_date d

-- case: special_forms_in_step
SELECT o.order_id, z.*
FROM crm.customers c JOIN sales.orders o USING (customer_id),
    ROWS FROM (least(c.region_id, o.total), generate_series(1, 2), CAST(c.region_id AS smallint)) WITH ORDINALITY z

-- case: array_of_rows_as_json
SELECT array_to_json(array_agg(q ORDER BY order_id))::text, to_jsonb(array_agg(q ORDER BY order_id))
FROM (SELECT o.order_id, o.status, c.tier FROM crm.customers c JOIN sales.orders o USING (customer_id)) q

-- case: no_such_field_of_a_whole_row
-- error: 42703
SELECT (c).nothing FROM (SELECT customer_id FROM crm.customers) c JOIN sales.orders o USING (customer_id)
