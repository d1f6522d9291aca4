//! Writes to one shard, and those that would need more.

use fedjoin_integration::{Layout, Placement};

use super::Twins;
use crate::common::Params;

#[tokio::test]
async fn a_write_goes_to_the_one_shard_of_its_keys() {
    let twins = Twins::new(Layout::Sharded(Placement::Modulo)).await;
    let writes: [(&str, &str, Params); 13] = [
        ("orders", "INSERT INTO orders (order_id, status, total) VALUES ($1, 'paid', 5) RETURNING status", &[&9001i64]),
        ("orders", "INSERT INTO orders (order_id, total) VALUES (9002, 1), ('9005', DEFAULT), (abs(-9008), 3)", &[]),
        (
            "orders",
            "INSERT INTO orders (order_id, total) VALUES (9001, 1)
          ON CONFLICT (order_id) DO UPDATE SET total = orders.total + excluded.total RETURNING total",
            &[],
        ),
        (
            "order_lines",
            "INSERT INTO order_lines (order_id, line_no, product_id)
          SELECT $1, product_id, product_id FROM products WHERE product_id BETWEEN 1 AND 5",
            &[&9001i64],
        ),
        (
            "orders",
            "INSERT INTO orders (order_id, customer_id)
          SELECT 9100 + 3 * customer_id, customer_id FROM customers WHERE customer_id BETWEEN 1 AND 9",
            &[],
        ),
        (
            "orders",
            "UPDATE orders SET total = total + 1, coupon = $2 WHERE order_id = $1 RETURNING *",
            &[&9001i64, &"x"],
        ),
        (
            "orders",
            "UPDATE orders o SET total = (SELECT count(*) FROM order_lines l WHERE l.order_id = o.order_id)
          FROM currencies c WHERE c.code = o.currency_code AND o.order_id IN (1, 4, 7)",
            &[],
        ),
        (
            "order_lines",
            "UPDATE order_lines l SET unit_price = p.list_price FROM products p
          WHERE p.product_id = l.product_id AND l.order_id = 9001 RETURNING l.line_no, p.name",
            &[],
        ),
        (
            "order_lines",
            "DELETE FROM order_lines l USING orders o WHERE o.order_id = l.order_id AND o.order_id = 2",
            &[],
        ),
        (
            "orders",
            "DELETE FROM orders WHERE order_id = (SELECT min(9001 + product_id) FROM products WHERE product_id > 0)",
            &[],
        ),
        ("orders", "UPDATE orders SET total = 1 WHERE order_id = (SELECT 1)", &[]),
        ("orders", "UPDATE orders SET total = 2 WHERE order_id IN (SELECT abs(-4))", &[]),
        ("orders", "UPDATE orders SET total = n FROM (VALUES (1, 3), (4, 5)) v(id, n) WHERE order_id = id", &[]),
    ];
    for (table, sql, params) in writes {
        twins.changes(table, sql, params).await;
    }
    // Each evaluation gives another key, and the row must lie where the stored one says.
    for base in 1..=9 {
        let sql = format!("INSERT INTO orders (order_id) VALUES ({base}00000 + (random() * 999)::integer)");
        twins.driver.execute(&sql, &[]).await.unwrap();
    }
    for (shard, database) in twins.shop.space("sales").databases.iter().enumerate() {
        let misplaced = format!("SELECT FROM orders WHERE order_id > 0 AND order_id % 3 <> {shard}");
        assert_eq!(twins.shop.server().connect(database).await.execute(&misplaced, &[]).await.unwrap(), 0);
    }
    let none = "INSERT INTO orders (order_id) SELECT customer_id FROM customers WHERE name = 'nobody'";
    assert_eq!(twins.driver.execute(none, &[]).await.unwrap(), 0);
}

#[tokio::test]
async fn a_write_that_one_shard_cannot_make_is_refused() {
    let twins = Twins::new(Layout::Sharded(Placement::Modulo)).await;
    for (sql, cause) in [
        ("INSERT INTO orders (order_id) VALUES (9001), (9002)", "2 shards"),
        ("INSERT INTO orders (order_id) SELECT 9000 + product_id::bigint FROM products", "3 shards"),
        ("INSERT INTO orders (order_id) VALUES (9001), (NULL)", "NULL"),
        ("INSERT INTO orders (total) VALUES (1)", "routing key"),
        ("INSERT INTO orders (order_id) VALUES (9001), (DEFAULT)", "routing key"),
        ("INSERT INTO orders (order_id) VALUES (1) ON CONFLICT (order_id) DO UPDATE SET order_id = 9002", "move a row"),
        ("UPDATE orders SET order_id = 9001 WHERE order_id = 1", "move a row"),
        ("UPDATE orders SET total = 0 WHERE customer_id = 1", "no condition"),
        ("UPDATE orders SET total = 0 WHERE order_id IN (1, 2)", "2 shards"),
        ("DELETE FROM orders USING customers c WHERE c.customer_id = orders.customer_id", "3 shards"),
    ] {
        twins.refuses("orders", sql, cause).await;
    }
    twins.refuses("currencies", "UPDATE currencies SET rate = 1", "replicated").await;
    drop(twins);
    let twins = Twins::new(Layout::Sharded(Placement::Colocated)).await;
    twins.refuses("orders", "INSERT INTO orders (order_id) VALUES (9001)", "cannot tell").await;
    twins.refuses("orders", "DELETE FROM orders WHERE order_id = 1", "cannot tell").await;
}
