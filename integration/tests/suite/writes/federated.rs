//! Writes to an unsharded space, fed by others.

use fedjoin::Config;
use fedjoin_integration::{Layout, Placement};

use super::Twins;
use crate::common::{builder, connect, failure, space_config, too_large};

const FILL: &str = "INSERT INTO crm.ledger (id, amount, day)
    SELECT order_id, total, ship_by FROM sales.orders WHERE order_id BETWEEN 1 AND 40 AND total < 4000";

#[tokio::test]
async fn an_insert_takes_rows_from_any_spaces() {
    let twins = Twins::new(Layout::Sharded(Placement::Modulo)).await;
    for sql in [
        "INSERT INTO ledger (note) SELECT 'counted' FROM orders WHERE order_id BETWEEN 1 AND 3 RETURNING *",
        "INSERT INTO ledger (id, amount, note, day, level, tags)
         SELECT 100 + o.order_id, o.total % 4000 / 7, o.status, '2024-02-29', c.tier, p.tags FROM orders o
         JOIN customers c USING (customer_id) JOIN products p ON p.product_id = o.order_id RETURNING ledger, id + 1",
        "INSERT INTO ledger AS l (id, amount, level) SELECT 1000 + nextval('counter'), count(*), 'gold' FROM orders
         GROUP BY status ORDER BY 2 DESC, status LIMIT 3 RETURNING l.id, l.amount",
        "WITH big AS (SELECT max(list_price) AS price FROM products) INSERT INTO ledger (id, amount, note)
         VALUES (2000, (SELECT price % 100 FROM big), DEFAULT), (2001, NULL, (SELECT min(code) FROM currencies))",
        "INSERT INTO ledger (WITH w AS (SELECT product_id FROM products) SELECT 3000 + abs(product_id) % 50 FROM w
         UNION SELECT 3100 FROM orders)",
        "INSERT INTO ledger (id, note) VALUES (4000, 'alone') RETURNING (SELECT count(*) FROM orders), note",
    ] {
        twins.changes("ledger", sql, &[]).await;
    }
    let sql = "INSERT INTO ledger (id, note, amount) SELECT 5000 + order_id, $1, $2::integer FROM orders
        WHERE order_id BETWEEN 1 AND $3 RETURNING id, note || $4";
    twins.changes("ledger", sql, &[&"'); --", &7, &9i64, &"!"]).await;
}

#[tokio::test]
async fn on_conflict_sees_the_stored_and_the_proposed_row() {
    let twins = Twins::new(Layout::Plain).await;
    twins.changes("ledger", FILL, &[]).await;
    let insert = |last: i32| {
        format!(
            "INSERT INTO ledger AS l (id, amount) SELECT product_id, 1 FROM products WHERE product_id BETWEEN 1 AND {last}"
        )
    };
    for sql in [
        format!("{} UNION SELECT 900, 2 ON CONFLICT DO NOTHING RETURNING id", insert(10)),
        format!("{} ON CONFLICT (id) DO UPDATE SET amount = l.amount + excluded.amount, note = 'again'", insert(20)),
        format!(
            "{} ON CONFLICT ON CONSTRAINT ledger_pkey DO UPDATE SET (day, note) = (NULL, DEFAULT)
             WHERE l.id < (SELECT count(*) FROM currencies) RETURNING *",
            insert(30)
        ),
    ] {
        twins.changes("ledger", &sql, &[]).await;
    }
    twins.fails("ledger", "INSERT INTO ledger SELECT 1 FROM orders ON CONFLICT (id) DO UPDATE SET amount = 0").await;
}

#[tokio::test]
async fn updates_and_deletes_match_rows_across_spaces() {
    let twins = Twins::new(Layout::Sharded(Placement::Hash)).await;
    twins.changes("ledger", FILL, &[]).await;
    for (table, sql) in [
        (
            "ledger",
            "UPDATE ledger l SET amount = l.amount / 2 + p.pack_size, note = left(p.name, 12), level = 'gold'
          FROM products p WHERE p.product_id = l.id RETURNING l.*, p.sku, p.list_price * l.amount",
        ),
        (
            "ledger",
            "UPDATE ledger SET note = o.status, day = DEFAULT FROM orders o
          LEFT JOIN products p ON p.product_id = o.order_id WHERE o.order_id = ledger.id AND o.order_id % 2 = 0",
        ),
        ("ledger", "UPDATE ledger SET amount = (SELECT count(*) FROM order_lines WHERE order_id = id) WHERE id > 5"),
        ("ledger", "UPDATE ledger SET amount = (SELECT count(*) FROM orders), note = 'all' RETURNING id"),
        (
            "ledger",
            "WITH cheap AS (SELECT product_id FROM products WHERE list_price < 20)
          DELETE FROM ledger WHERE id IN (TABLE cheap) RETURNING id",
        ),
        (
            "ledger",
            "DELETE FROM ledger USING orders o, order_lines l
          WHERE o.order_id = id AND l.order_id = o.order_id AND l.quantity > 2",
        ),
        // Its partitions have rows at the same places.
        ("tickets", "UPDATE tickets t SET priority = 9 FROM orders o WHERE o.order_id = t.order_id AND o.order_id < 9"),
        ("tickets", "DELETE FROM tickets t WHERE NOT EXISTS (SELECT FROM orders WHERE order_id = t.order_id)"),
    ] {
        twins.changes(table, sql, &[]).await;
    }
    let sql = "UPDATE customers c SET tier = $1 FROM orders o WHERE o.customer_id = c.customer_id AND o.order_id = $2";
    twins.changes("customers", &sql.replace("$1", "$1::text::tier"), &[&"gold", &2i64]).await;
}

#[tokio::test]
async fn a_write_fails_as_it_would_on_one_server() {
    let twins = Twins::new(Layout::Plain).await;
    twins.changes("ledger", FILL, &[]).await;
    for sql in [
        "INSERT INTO ledger (id) SELECT order_id FROM orders WHERE order_id BETWEEN 1 AND 99 ORDER BY 1 DESC",
        "INSERT INTO ledger (id, note) SELECT 500 + product_id, name || name FROM products",
        "INSERT INTO ledger (id, day) SELECT 500 + product_id, name FROM products",
        "INSERT INTO ledger (id, amount) SELECT 500 + order_id, 1 / (order_id - 30) FROM orders WHERE order_id < 99",
        "INSERT INTO ledger (id, nothing) SELECT 1, 2 FROM orders",
        "INSERT INTO ledger (id) SELECT 1, 2 FROM orders",
        "INSERT INTO ledger (id, amount) SELECT 1 FROM orders",
        "UPDATE ledger SET amount = 4990 + order_id FROM orders WHERE order_id = id",
        "UPDATE ledger SET amount = sum(total) FROM orders WHERE order_id = id",
        "UPDATE ledger SET amount = 1, amount = 2 FROM orders WHERE order_id = id",
        "DELETE FROM ledger USING orders WHERE order_id = id ORDER BY id",
        "DELETE FROM ledger USING orders WHERE order_id = id LIMIT ALL",
        "DELETE FROM ledger USING orders WHERE order_id = id WINDOW w AS ()",
        "DELETE FROM ledger USING orders FOR READ ONLY",
        "DELETE FROM ledger USING LATERAL (SELECT FROM orders WHERE order_id = id) o",
        "UPDATE ledger SET amount = n FROM orders, generate_series(1, id) n",
        "DELETE FROM ledger USING orders WHERE order_id = id RETURNING 1 / (id - id)",
    ] {
        twins.fails("ledger", sql).await;
    }
    for (sql, cause) in [
        ("DELETE FROM ledger_view USING orders WHERE order_id = id", "view"),
        ("UPDATE ledger SET tags[1] = handle FROM orders WHERE order_id = id", "element"),
        ("UPDATE ledger SET amount = 1 FROM orders WHERE order_id = id RETURNING status", "no such type"),
        ("WITH gone AS (DELETE FROM ledger RETURNING id) SELECT * FROM gone, orders", "inside another"),
        ("UPDATE ledger SET id = -id RETURNING (SELECT count(*) FROM orders WHERE order_id = id)", "written row"),
    ] {
        twins.refuses("ledger", sql, cause).await;
    }
}

#[tokio::test]
async fn nothing_writes_to_a_space_that_is_not_writable() {
    let twins = Twins::new(Layout::Plain).await;
    let wipe = "CREATE FUNCTION wipe() RETURNS integer LANGUAGE sql AS 'DELETE FROM stock; SELECT 1'";
    let catalog = twins.shop.server().connect(&twins.shop.space("catalog").databases[0]).await;
    catalog.batch_execute(wipe).await.unwrap();
    for sql in [
        "DELETE FROM stock",
        "INSERT INTO stock (product_id) SELECT customer_id FROM customers",
        "WITH gone AS (DELETE FROM stock RETURNING 1) TABLE gone",
    ] {
        twins.refuses("stock", sql, "writable = true").await;
    }
    for sql in ["SELECT catalog.wipe()", "INSERT INTO ledger (id) SELECT catalog.wipe() FROM stock LIMIT 1"] {
        assert_eq!(failure(&twins.driver, sql, &[]).await.code().unwrap().code(), "25006", "{sql}");
        twins.agree_on("stock", sql).await;
    }
    let read_only = connect(builder(&twins.shop)).await;
    assert!(failure(&read_only, FILL, &[]).await.to_string().contains("writable = true"));
}

#[tokio::test]
async fn hints_follow_the_verb() {
    let twins = Twins::new(Layout::Plain).await;
    twins.changes("ledger", FILL, &[]).await;
    for sql in [
        "INSERT HINT INTO ledger (id) SELECT 500 + order_id FROM orders WHERE order_id BETWEEN 1 AND 20",
        "UPDATE HINT ledger SET amount = 1 FROM orders WHERE order_id = id",
        "DELETE HINT FROM ledger USING orders WHERE order_id = id",
    ] {
        let hinted = |rows: usize| sql.replace("HINT", &format!("/*+ DYNAMIC_FILTER(maxResponseSize={rows}) */"));
        too_large(&twins.driver, &hinted(3)).await;
        twins.agree_on("ledger", sql).await;
        twins.changes("ledger", &hinted(500), &[]).await;
    }
    let both = "INSERT /*+ DYNAMIC_FILTER */ INTO ledger SELECT /*+ DYNAMIC_FILTER */ order_id FROM orders";
    assert!(failure(&twins.driver, both, &[]).await.to_string().contains("not both"));
}

#[tokio::test]
async fn explain_changes_nothing_and_text_results_are_the_servers() {
    let twins = Twins::new(Layout::Plain).await;
    let plan = twins.driver.explain(FILL, &[]).await.unwrap().to_string();
    assert!(plan.starts_with("Write in crm: ledger") && plan.contains("from sales to crm"), "{plan}");
    twins.agree_on("ledger", "EXPLAIN").await;
    let sql = "INSERT INTO ledger (id, amount) SELECT order_id, 2 FROM orders WHERE order_id = 1 RETURNING amount";
    let mut rows = twins.driver.query_text(sql, &[]).await.unwrap();
    let row = futures::TryStreamExt::try_next(&mut rows).await.unwrap().unwrap();
    assert_eq!((row.get::<_, &str>(0), rows.rows_affected()), ("2.0", Some(1)));
}

#[tokio::test]
async fn values_of_any_type_arrive_unchanged() {
    let twins = Twins::new(Layout::Plain).await;
    let columns = "(id bigint, sku char(8), weight real, related integer[], attrs jsonb, email public.citext,
        lead_time interval, network cidr, cost money, flags bit(4), condition text)";
    twins.in_crm(&format!("CREATE TABLE copies {columns}")).await;
    let sql = "INSERT INTO copies SELECT product_id, sku, weight_kg, related, attrs, contact_email, lead_time, network,
        unit_cost, flags, condition FROM products LEFT JOIN suppliers USING (supplier_id) LEFT JOIN stock USING (product_id)";
    twins.changes("copies", sql, &[]).await;
    let sql = "UPDATE copies SET related = coalesce(p.related, ARRAY[id::integer]), sku = 'x', flags = '1010', lead_time = '1 day', attrs = $1::text::jsonb
        FROM products p WHERE p.product_id = id + 1 RETURNING copies.related, p.tags";
    twins.changes("copies", sql, &[&"[1]"]).await;
}

#[tokio::test]
async fn a_large_table_beside_the_target_can_feed_it() {
    let twins = Twins::new(Layout::Plain).await;
    twins.in_crm("CREATE TABLE big AS SELECT generate_series(1, 2000) AS n").await;
    let sql = "INSERT /*+ LOCAL_PARALLEL(big, 2) HashJoin(big orders) */ INTO ledger (id)
        SELECT n FROM big JOIN orders ON order_id = n";
    twins.changes("ledger", sql, &[]).await;
}

#[tokio::test]
async fn share_with_keeps_a_spaces_values_out_of_the_target() {
    let mut twins = Twins::new(Layout::Plain).await;
    twins.changes("ledger", FILL, &[]).await;
    let [crm, sales] = ["crm", "sales"].map(|name| space_config(twins.shop.space(name)));
    let spaces = Config::builder().space_with("crm", crm.writable(true));
    twins.driver = connect(spaces.space_with("sales", sales.share_with(["sales"]))).await;
    for sql in [
        "INSERT INTO ledger (id) SELECT 500 + order_id FROM orders",
        "INSERT INTO ledger (id) VALUES ((SELECT count(*) FROM orders))",
        "UPDATE ledger SET note = status FROM orders WHERE order_id = id",
    ] {
        twins.refuses("ledger", sql, "share_with").await;
    }
}
