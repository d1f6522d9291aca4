//! `'now'` is the query's `now()`. A prepared statement on the reference has the time of its preparation.

use fedjoin_integration::{Layout, Placement, Shop};

use crate::common::driver;

#[tokio::test]
async fn now_as_a_literal_is_one_instant_on_every_server() {
    let driver = driver(Shop::shared(Layout::Sharded(Placement::Modulo)).await).await;
    for condition in [
        "'now'::timestamptz = now()",
        "now() = ' NOW '",
        "timestamp 'now' = localtimestamp AND 'now'::timetz = current_time AND 'now'::time(0) = localtime(0)",
        "o.at = c.at",
        "coalesce(nullif(o.placed_at, o.placed_at), 'now') = now()",
        "now() IN ('now', 'epoch') AND (o.order_id, now()) >= (o.order_id, 'now')",
        "lower(tstzrange('now', NULL)) = now() AND upper('(,now]'::tstzrange) = now()",
        "now() = ALL ('{now,now}') AND now() = ALL (ARRAY['now']::timestamptz[])",
        "concat('now', c.customer_id) = 'now' || c.customer_id AND length('now') = 3",
    ] {
        let sql = format!(
            "SELECT bool_and({condition}) FROM (SELECT *, 'now'::timestamptz AS at FROM sales.orders LIMIT 99) o
             JOIN (SELECT DISTINCT customer_id, 'now'::timestamptz AS at FROM crm.customers) c USING (customer_id)"
        );
        for _ in 0..2 {
            assert!(driver.query_one(&sql, &[]).await.expect(&sql).get::<_, bool>(0), "{sql}");
        }
    }
}
