//! Tables that are large enough to be read in ranges of pages.

use fedjoin::Driver;

use crate::production::migrations::agrees;
use crate::production::promptly;
use crate::production::service::Service;

const EVENTS: &str = "
    CREATE DOMAIN level AS int2;
    CREATE TYPE kind AS ENUM ('view', 'buy');
    CREATE TABLE events WITH (fillfactor = 20, autovacuum_enabled = false) AS
    SELECT n AS id, n % 200 + 1 AS customer, (n % 5)::level AS level, nullif(n % 7, 0) / 4.0 AS price,
        CASE WHEN n % 3 > 0 THEN repeat('é', n % 4) END::char(3) AS code, ARRAY[n] AS list,
        (enum_range(NULL::kind))[n % 2 + 1] AS kind, ''::text AS body
    FROM generate_series(1, 25000) n;
    ANALYZE events";

const FROM: &str = "FROM events e JOIN customers c ON c.id = e.customer";

/// Checks the answer, and returns the text of each read that went in ranges of pages.
async fn parts(service: &Service<'_>, driver: &Driver, sql: &str) -> String {
    service.check(driver, sql).await;
    let plan = driver.explain_analyze(sql, &[]).await.unwrap();
    let in_parts = plan.nodes().filter_map(|node| node.sql.as_deref()).filter(|sql| sql.contains(".ctid >="));
    let text: String = in_parts.collect();
    assert!(!text.is_empty(), "{plan}");
    text
}

#[tokio::test]
async fn parts_hold_every_row_once_however_they_are_sent() {
    let service = Service::new(1).await;
    service.in_sales(EVENTS).await;
    let driver = service.driver().await;
    let (packed, rest) = (format!("SELECT e.id, e.level, e.price, e.code, e.kind, e.body, c.name {FROM}"), "e.list");
    assert!(parts(&service, &driver, &packed).await.contains("string_agg"));
    assert!(!parts(&service, &driver, &format!("SELECT {rest}, c.name {FROM}")).await.contains("string_agg"));

    // The statistics now know of less than half the pages, and the first ranges are empty.
    service.in_sales("INSERT INTO events SELECT * FROM events; DELETE FROM events WHERE id < 4000").await;
    assert!(parts(&service, &driver, &packed).await.contains("string_agg"));

    // A value stored out of line can be so large that a packed range would pass PostgreSQL's limit.
    let long = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1000) n)";
    service.in_sales(&format!("UPDATE events SET body = {long} WHERE id = 5000")).await;
    assert!(!parts(&service, &driver, &packed).await.contains("string_agg"));
}

#[tokio::test]
async fn a_role_with_rights_on_some_columns_reads_a_large_table() {
    let service = Service::new(1).await;
    service.in_sales(EVENTS).await;
    let role = format!("reader_of_{}", service.crm);
    service.run(&service.crm, &format!("CREATE ROLE {role}; GRANT SELECT ON customers TO {role}")).await;
    service.run(&service.sales[0], &format!("GRANT SELECT (id, customer) ON events TO {role}")).await;
    service.check(&service.driver().await.with_role(role), &format!("SELECT e.id, c.name {FROM}")).await;
}

#[tokio::test]
async fn groups_that_span_ranges_are_merged() {
    let service = Service::new(1).await;
    let visits =
        "CREATE TABLE visits AS SELECT n % 230000 AS visitor, n % 9 AS minutes FROM generate_series(1, 260000) n;
        ALTER TABLE visits ALTER visitor SET (n_distinct = 230000); ANALYZE visits";
    service.in_sales(visits).await;
    let sql = "SELECT c.name, v.count, v.mean FROM customers c,
        (SELECT visitor, count(*), avg(minutes) AS mean FROM visits GROUP BY visitor HAVING sum(minutes) > 11) v
        WHERE c.id = (v.visitor + v.count) % 5000";
    assert!(parts(&service, &service.driver().await, sql).await.contains("GROUP BY"));
}

#[tokio::test]
async fn packed_columns_follow_their_table() {
    for shards in [1, 2] {
        let service = Service::new(shards).await;
        let columns = "ALTER TABLE orders ALTER total SET NOT NULL, ADD level level DEFAULT 1, ADD stage stage,
            ADD code bytea NOT NULL DEFAULT '\\x00ff'";
        let types = "CREATE DOMAIN level AS int; CREATE TYPE kind AS ENUM ('view', 'buy'); CREATE DOMAIN stage AS kind";
        service.in_sales(&format!("DROP VIEW stuck_orders; {types}; {columns}")).await;
        service.in_sales("UPDATE orders SET stage = 'buy' WHERE id % 3 = 0").await;
        let driver = service.driver().await;
        let sql = "SELECT o.total, o.level, o.stage, o.code, c.name FROM customers c
            FULL JOIN (SELECT /*+ LOCAL_PARALLEL(orders, 2) */ *, abs(tenant) AS size FROM orders) o ON c.id = o.size";
        assert!(parts(&service, &driver, sql).await.contains("string_agg"));
        for migration in [
            "ALTER TABLE orders ALTER total DROP NOT NULL; UPDATE orders SET total = NULL WHERE id > 1990",
            "ALTER TABLE orders ALTER tenant TYPE numeric USING tenant + 0.2",
            "ALTER TABLE orders ALTER level TYPE numeric USING level + 0.2",
        ] {
            service.in_sales(migration).await;
            agrees(&service, &driver, sql, migration).await;
        }
    }
}

#[tokio::test]
async fn groups_in_ranges_take_any_filter() {
    let service = Service::new(2).await;
    let sql = "SELECT count(*), sum(n) FROM customers c,
        (SELECT /*+ LOCAL_PARALLEL(orders, 2) */ id + 0 AS id, count(*) AS n FROM orders GROUP BY 1) o
        WHERE o.id < c.id AND c.id <= 3";
    let text = parts(&service, &service.driver().await, sql).await;
    assert!(text.contains("GROUP BY") && text.contains("EXISTS"), "{text}");
}

#[tokio::test]
async fn the_error_of_an_abandoned_read_is_not_hidden_behind_the_next() {
    let service = Service::new(1).await;
    service.in_sales(EVENTS).await;
    let sql =
        "(SELECT 1 FROM (SELECT id FROM events WHERE 1 / (id - 24000) < 5) e FULL JOIN customers USING (id) LIMIT 1)
        UNION ALL SELECT count(*)::int FROM events";
    match service.driver().await.query(sql, &[]).await {
        Ok(rows) => assert_eq!(rows.iter().map(|row| row.get(0)).collect::<Vec<i32>>(), [1, 25000]),
        Err(error) => assert_eq!(error.code(), Some(&fedjoin::SqlState::DIVISION_BY_ZERO)),
    }
}

/// Every pair has equal keys, and there are far too many to try them all.
#[tokio::test]
async fn a_semi_join_stops_at_each_rows_first_match() {
    let service = Service::new(1).await;
    let table = |name, rows| {
        format!("CREATE TABLE {name} AS SELECT generate_series(1, {rows}) AS id, 0 AS key; ANALYZE {name}")
    };
    service.in_crm(&table("few", 30_000)).await;
    service.in_sales(&table("many", 50_000)).await;
    let driver = service.driver().await;
    for (a, b) in [("few", "many"), ("many", "few")] {
        for (not, test) in
            [("", "b.id <> a.id"), ("NOT", "b.id % 1000 <> a.id"), ("", "b.id % 700 >= a.id % 701 - 690")]
        {
            let sql = format!(
                "SELECT count(*), sum(id) FROM {a} a WHERE {not} EXISTS (SELECT FROM {b} b WHERE b.key = a.key AND {test})"
            );
            promptly(service.check(&driver, &sql)).await;
        }
    }
}

#[tokio::test]
async fn many_keys_are_shared_out_where_an_index_serves_them() {
    let service = Service::new(1).await;
    let wanted = "CREATE TABLE wanted AS SELECT n * 13 % 150001 - 50 AS id FROM generate_series(1, 21000) n;
        INSERT INTO wanted SELECT * FROM wanted LIMIT 500; ANALYZE wanted";
    let items =
        "CREATE TABLE items AS SELECT n::bigint AS id, repeat('x', 200) AS body FROM generate_series(1, 150000) n;
        CREATE INDEX ON items (id); ANALYZE items";
    service.in_crm(wanted).await;
    service.in_sales(items).await;
    let (driver, sql) =
        (service.driver().await, "SELECT count(*), sum(i.id + w.id) FROM wanted w JOIN items i USING (id)");
    service.check(&driver, sql).await;
    let plan = driver.explain_analyze(sql, &[]).await.unwrap().to_string();
    assert!(plan.contains("read in ranges of keys"), "{plan}");
}
