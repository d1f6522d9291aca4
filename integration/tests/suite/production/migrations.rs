//! Tables that change under a running driver.

use std::cell::Cell;
use std::time::Duration;

use fedjoin::Driver;
use fedjoin_integration::{Failure, difference};

use super::faults::streamed;
use super::service::{JOIN, Service};
use super::{code, eventually, promptly, text};
use crate::common::connect;

/// Whole on one server, joined on the client, and evaluated on a server.
const READS: [&str; 4] = [
    "SELECT id, name, tier FROM customers WHERE id < 9",
    "SELECT c.name, c.tier, o.total FROM customers c JOIN orders o ON o.customer = c.id WHERE o.id < 9",
    "SELECT c.id, sum(o.total), max(o.note || c.name) FROM customers c JOIN orders o ON o.customer = c.id GROUP BY 1",
    "SELECT /*+ DYNAMIC_FILTER */ o.note FROM customers c JOIN orders o ON o.total = c.id WHERE c.id < 3",
];

/// Unlike `check`, it runs the text without preparing it first, and errors count as answers.
pub async fn agrees(service: &Service<'_>, driver: &Driver, sql: &str, after: &str) {
    let expected = service.expected(sql).await;
    let actual = streamed(driver, sql)
        .await
        .map_err(|(error, _)| Failure { code: error.code().cloned(), message: error.to_string() });
    assert_eq!(difference(sql, &expected.outcome, &actual), None, "{sql}\nafter {after}");
}

#[tokio::test]
async fn a_changed_column_is_planned_anew() {
    let service = Service::new(2).await;
    // A driver for each read, since the first to meet a change renews the catalog for all.
    let drivers = futures::future::join_all(READS.map(|_| service.driver())).await;
    for migration in [
        "",
        "ALTER TABLE orders ADD extra int DEFAULT 1",
        "ALTER TABLE orders ALTER total TYPE real",
        "ALTER TABLE orders ALTER total TYPE numeric(9, 2)",
        "ALTER TABLE orders ALTER customer TYPE bigint",
        "ALTER TABLE customers ALTER id TYPE smallint",
        "ALTER TABLE customers ALTER name TYPE char(20)",
        "ALTER TYPE tier ADD VALUE 'bronze' BEFORE 'silver'",
        "UPDATE customers SET tier = 'bronze' WHERE id = 2",
        "ALTER TABLE customers ALTER tier TYPE text",
        "ALTER TABLE orders DROP note",
        "ALTER TABLE orders ADD note text DEFAULT 'new'",
        "ALTER TABLE orders ALTER total TYPE text",
        "ALTER TABLE customers RENAME TO clients",
        "CREATE TABLE customers AS SELECT tier, name, id::int FROM clients WHERE id > 1",
    ] {
        if migration.contains("orders") {
            service.in_sales(&format!("DROP VIEW IF EXISTS stuck_orders; {migration}")).await;
        } else {
            service.in_crm(&format!("DROP VIEW IF EXISTS stuck_customers; {migration}")).await;
        }
        for (driver, sql) in drivers.iter().zip(READS) {
            agrees(&service, driver, sql, migration).await;
        }
    }
}

#[tokio::test]
async fn a_widened_key_is_found() {
    let service = Service::new(2).await;
    service.in_sales("DROP VIEW stuck_orders; ALTER TABLE orders ALTER id TYPE int").await;
    service.in_crm("CREATE TABLE wanted AS SELECT 5000000001 AS id; ANALYZE wanted").await;
    let reads = [
        "SELECT o.note FROM wanted w JOIN orders o ON o.id = w.id",
        "SELECT /*+ DYNAMIC_FILTER */ w.id FROM wanted w WHERE EXISTS (SELECT FROM orders o WHERE o.id = w.id)",
        "SELECT note FROM orders WHERE id = 5000000001",
        "SELECT note FROM orders WHERE id IN (2, 5000000001)",
    ];
    let drivers = futures::future::join_all(reads.map(|_| service.driver())).await;
    for (driver, sql) in drivers.iter().zip(reads) {
        agrees(&service, driver, sql, "nothing").await;
    }
    service.in_sales("ALTER TABLE orders ALTER id TYPE bigint; UPDATE orders SET id = 5000000001 WHERE id = 1").await;
    for (driver, sql) in drivers.iter().zip(reads) {
        agrees(&service, driver, sql, "widening").await;
    }
}

#[tokio::test]
async fn a_new_table_column_or_function_is_found_at_once() {
    let service = Service::new(1).await;
    let driver = service.driver().await;
    service.check(&driver, JOIN).await;
    for (migration, sql) in [
        ("CREATE TABLE vips AS SELECT 7 AS id", "SELECT note FROM vips JOIN orders USING (id)"),
        ("ALTER TABLE vips ADD rank int DEFAULT 3", "SELECT rank, note FROM vips JOIN orders USING (id)"),
        (
            "CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n",
            "SELECT twice(total) FROM vips JOIN orders USING (id)",
        ),
    ] {
        agrees(&service, &driver, sql, "nothing").await;
        service.in_crm(migration).await;
        service.check(&driver, sql).await;
    }
}

#[tokio::test]
async fn a_star_gains_a_column_at_a_refresh_or_at_the_catalogs_end() {
    let service = Service::new(1).await;
    let (refreshed, sql) = (service.driver().await, "SELECT * FROM customers JOIN orders USING (id) WHERE id = 1");
    let expiring = connect(service.builder().catalog_lifetime(Duration::from_millis(200))).await;
    service.check(&refreshed, sql).await;
    service.check(&expiring, sql).await;
    service.in_sales("ALTER TABLE orders ADD extra int DEFAULT 1").await;
    refreshed.refresh_catalog().await;
    service.check(&refreshed, sql).await;
    tokio::time::sleep(Duration::from_millis(200)).await;
    service.check(&expiring, sql).await;
}

#[tokio::test]
async fn a_prepared_statement_follows_its_tables() {
    let service = Service::new(1).await;
    let driver = service.driver().await;
    let statement = driver.prepare("SELECT total FROM customers JOIN orders USING (id) WHERE id = $1").await.unwrap();
    assert_eq!(driver.query_one(&statement, &[&7i64]).await.unwrap().get::<_, i32>(0), 7);
    service.in_sales("DROP VIEW stuck_orders; ALTER TABLE orders ALTER total TYPE real").await;
    let row = driver.query_one(&statement, &[&7i64]).await.unwrap();
    assert_eq!(row.get::<_, f32>(0), 7.0);
    assert!(row.try_get::<_, i32>(0).is_err());
}

#[tokio::test]
async fn half_migrated_shards_work_while_the_columns_used_agree() {
    for shard in 0..2 {
        let service = Service::new(2).await;
        let warm = service.driver().await;
        service.check(&warm, JOIN).await;
        let migration = "DROP VIEW stuck_orders; ALTER TABLE orders DROP tenant, ADD extra int, ALTER total TYPE real";
        service.run(&service.sales[shard], migration).await;
        for driver in [warm, service.driver().await] {
            service.check(&driver, "SELECT c.name, o.note FROM customers c JOIN orders o ON o.customer = c.id").await;
            for sql in [JOIN, "SELECT sum(total) FROM orders", "SELECT tenant FROM orders", "SELECT extra FROM orders"]
            {
                let error = promptly(driver.query(sql, &[])).await.map(|rows| rows.len()).expect_err(sql);
                assert!(["0A000", "42703"].contains(&code(&error)), "{sql}\n{error}");
            }
        }
    }
}

#[tokio::test]
async fn bytes_are_never_misread_during_migrations() {
    let service = Service::new(1).await;
    service.in_sales("DROP VIEW stuck_orders").await;
    let (driver, answers) = (service.driver().await, Cell::new(0));
    let sql = "SELECT sum(o.total + c.id)::int::text FROM customers c JOIN orders o ON o.total = c.id WHERE o.id < 5";
    let read = async || loop {
        match text(&driver, sql).await {
            Ok(sum) => {
                assert_eq!(sum, "20");
                answers.update(|count| count + 1);
            }
            Err(error) => assert!(error.is_transient(), "{error:?}"),
        }
    };
    let migrate = async {
        for ty in ["real", "int", "float8", "bigint", "numeric"].repeat(2) {
            service.run(&service.sales[0], &format!("ALTER TABLE orders ALTER total TYPE {ty}")).await;
            let before = answers.get();
            eventually("queries go on", async || answers.get() > before + 8).await;
        }
    };
    tokio::select! {
        () = migrate => {}
        _ = futures::future::join_all([read(), read(), read(), read()]) => {}
    }
}
