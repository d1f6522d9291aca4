-- case: types_of_two_spaces_in_from
SELECT o.order_id, y
FROM crm.customers c JOIN sales.orders o USING (customer_id), string_to_table(c.tier::text, left(o.status::text, 1)) y

-- case: types_of_two_spaces_in_a_select_list
SELECT o.order_id, string_to_table(c.tier::text, left(o.status::text, 1))
FROM crm.customers c JOIN sales.orders o USING (customer_id)
