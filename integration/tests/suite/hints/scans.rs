//! Hints on scans and aggregates.

use fedjoin_integration::{Layout, eventually};

use super::{SHARDED, numbers, strict, verdicts};
use crate::common::{count, driver, too_large};

#[tokio::test]
async fn a_local_limit_bounds_each_shards_rows_after_the_tables_own_conditions() {
    let counted = strict(SHARDED).await;
    for sql in [
        "SELECT count(*) FROM orders /*+ SCAN_ATTR(localLimit='2') */ WHERE order_id > 100",
        "SELECT /*+ SCAN_ATTR(localLimit=2) */ count(order_id) FROM (SELECT * FROM orders WHERE order_id > 100) o",
        "SELECT count(*) FROM orders /*+ SCAN_ATTR(localLimit=2) */ LEFT JOIN currencies ON code = currency_code",
    ] {
        numbers(&counted.driver, sql).await;
        counted.shop.counters().await;
        assert_eq!(numbers(&counted.driver, sql).await, [6], "{sql}");
        assert_eq!(counted.reads("sales", "orders").await, [(1, 2); 3], "{sql}");
    }
}

#[tokio::test]
async fn only_the_named_shards_are_read() {
    let counted = strict(SHARDED).await;
    for (option, shards) in [
        ("partitionIds='1,2'", &[1, 2][..]),
        ("partitionIds=0", &[0]),
        ("partitionIds='-1'", &[0, 1, 2]),
        ("hashValues='4, 9'", &[0, 1]),
        ("hashValues=4,9 partitionIds=1,2", &[1]),
    ] {
        let sql = format!("SELECT count(*) FROM orders /*+ SCAN_ATTR({option}) */");
        let expected = count(&format!("orders WHERE (order_id % 3 + 3) % 3 = ANY (ARRAY{shards:?})")).await;
        assert_eq!(numbers(&counted.driver, &sql).await, [expected], "{option}");
        counted.shop.counters().await;
        numbers(&counted.driver, &sql).await;
        let reads = [0, 1, 2].map(|shard| if shards.contains(&shard) { (1, 1) } else { (0, 0) });
        assert_eq!(counted.reads("sales", "orders").await, reads, "{option}");
    }
}

#[tokio::test]
async fn a_batch_has_the_rows_that_the_hint_says() {
    let counted = strict(Layout::Plain).await;
    // The client computes the condition, and stops after the first batch.
    let sql =
        "SELECT order_id FROM orders /*+ SCAN_ATTR(batchSize='7') */ UNION ALL SELECT 1 FROM regions OFFSET 1 LIMIT 1";
    let plan = counted.driver.explain_analyze(sql, &[]).await.unwrap();
    assert_eq!(plan.nodes().find(|node| node.detail == "orders").unwrap().actual.unwrap().rows, 7, "{plan}");
    counted
        .check("SELECT /*+ SCAN_ATTR(batchSize=7) */ total, name FROM orders JOIN customers USING (customer_id)", &[])
        .await;
}

#[tokio::test]
async fn no_index_serves_the_named_fields() {
    let counted = strict(Layout::Plain).await;
    let server = counted.shop.server().connect(&counted.shop.space("sales").databases[0]).await;
    server.batch_execute("SET enable_seqscan = off").await.unwrap();
    for (hint, indexed) in [("Gather(o)", true), ("NO_INDEX(tableName='orders', fields='total, order_id')", false)] {
        let sql = format!(
            "SELECT /*+ {hint} */ o.total, c.name FROM orders o JOIN customers c USING (customer_id) WHERE order_id = 2"
        );
        counted.check(&sql, &[]).await;
        let plan = counted.driver.explain(&sql, &[]).await.unwrap();
        let sent = plan.nodes().find(|node| node.space.as_deref() == Some("sales")).unwrap().sql.clone().unwrap();
        let lines = server.query(&format!("EXPLAIN {sent}"), &[]).await.unwrap();
        assert_eq!(lines.iter().any(|line| line.get::<_, &str>(0).contains("Index Cond")), indexed, "{sent}");
    }
}

#[tokio::test]
async fn a_parallel_read_uses_that_many_connections_and_one_snapshot() {
    let counted = strict(Layout::Plain).await;
    let database = &counted.shop.space("sales").databases[0];
    let server = counted.shop.server().connect(database).await;
    server.batch_execute("CREATE TABLE big AS SELECT generate_series(1, 20000)::bigint AS n").await.unwrap();
    for hint in ["LOCAL_PARALLEL(tableName='big', parallelNum='3')", "LOCAL_PARALLEL(big, 3)"] {
        counted.shop.counters().await;
        let mut rows =
            numbers(&counted.driver, &format!("SELECT /*+ {hint} */ n FROM sales.big WHERE n % 2 = 0")).await;
        rows.sort_unstable();
        assert_eq!(rows, (1..=10_000).map(|n| 2 * n).collect::<Vec<_>>());
        assert!(counted.reads("sales", "big").await[0].0 >= 3);
    }
    // A read may end before another connection has opened, so it is given some work and several tries.
    let backends = "SELECT /*+ LOCAL_PARALLEL(big, 3) */ pg_backend_pid()::bigint FROM sales.big
        WHERE md5(repeat(n::text, 1000)) <> ''";
    let used = async || std::collections::HashSet::<i64>::from_iter(numbers(&counted.driver, backends).await).len();
    eventually("three connections", async || used().await == 3).await;
    let imports = "SELECT FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid WHERE datname = $1 AND query LIKE '%export_snapshot()'";
    assert!(counted.shop.server().connect("postgres").await.execute(imports, &[database]).await.unwrap() > 0);
}

#[tokio::test]
async fn a_normal_aggregate_has_one_phase() {
    let counted = strict(SHARDED).await;
    let sql = |hint: &str, key: &str| format!("SELECT /*+ {hint} */ {key}, sum(quantity) FROM order_lines GROUP BY 1");
    let groups = counted.check(&sql("NORMAL_AGG(distributionCheck='true')", "order_id"), &[]).await;
    assert_eq!(counted.rows("sales", "order_lines").await, groups as i64);
    let unchecked = "NORMAL_AGG(distributionCheck='false', propScope='all')";
    for sql in [sql(unchecked, "line_no"), format!("SELECT /*+ {unchecked} */ * FROM ({}) d", sql("", "line_no"))] {
        counted.check(&sql, &[]).await;
        assert_eq!(counted.rows("sales", "order_lines").await, count("order_lines").await);
    }
    let (lenient, checked) = (driver(&counted.shop).await, sql("NORMAL_AGG", "line_no"));
    assert!(verdicts(&lenient, &checked).await[0].contains("distributionCheck"));
    counted.shop.counters().await;
    let groups = lenient.query(&checked, &[]).await.unwrap().len() as i64;
    assert!(counted.rows("sales", "order_lines").await <= 3 * groups);
}

#[tokio::test]
async fn groups_past_the_limit_fail_or_are_left_out() {
    for layout in [Layout::Plain, SHARDED] {
        let counted = strict(layout).await;
        let sql =
            |options: &str| format!("SELECT /*+ AGG_ATTR({options}) */ count(*), line_no FROM order_lines GROUP BY 2");
        let groups = counted.check(&sql(""), &[]).await;
        counted.check(&sql(&format!("groupKeyLimit='{groups}'")), &[]).await;
        let tight = sql(&format!("groupKeyLimit='{}'", groups - 1));
        for tail in ["", "HAVING line_no = 1", "LIMIT 1"] {
            assert!(too_large(&counted.driver, &format!("{tight} {tail}")).await.contains("groupKeyLimit"));
        }
        let kept = counted.driver.query(&sql("groupKeyLimit=2, stopExceedLimit='false'"), &[]).await.unwrap();
        assert_eq!(kept.len(), 2);
        for row in kept {
            let whole = count(&format!("order_lines WHERE line_no = {}", row.get::<_, i16>(1))).await;
            assert_eq!(row.get::<_, i64>(0), whole);
        }
    }
}
