//! Unhinted joins read little. The servers' counters are the proof.

use fedjoin::Driver;
use fedjoin_integration::Counters;

use crate::production::service::Service;

const ACCOUNTS: &str = "
    CREATE TABLE accounts AS SELECT n AS id, n % 10 AS plan, 'account ' || n AS name FROM generate_series(1, 5000) n;
    ALTER TABLE accounts ADD PRIMARY KEY (id); ANALYZE accounts";

/// Each account but every fourth has ten events.
const EVENTS: &str = "
    CREATE TABLE events AS SELECT n AS id, n * 7 % 5000 + 1 AS account, n % 11 AS score, n / 100 AS day
    FROM generate_series(1, 50000) n WHERE n % 4 > 0;
    ALTER TABLE events ADD PRIMARY KEY (id); CREATE INDEX ON events (account); CREATE INDEX ON events (day);
    ALTER TABLE events ALTER account SET NOT NULL; ANALYZE events";

/// Checks the answer, and returns the rows that `crm` and `sales` sent for a statement that has run before.
async fn rows_read(service: &Service<'_>, driver: &Driver, sql: &str) -> [i64; 2] {
    service.check(driver, sql).await;
    let (counters, [crm, sales]) = (Counters::new(service.server).await, [&service.crm, &service.sales[0]]);
    counters.reset(crm).await;
    counters.reset(sales).await;
    service.check(driver, sql).await;
    [counters.usage_of(crm, "accounts").await.rows, counters.usage_of(sales, "events").await.rows]
}

#[tokio::test]
async fn each_space_sends_little_more_than_the_answer_needs() {
    let service = Service::new(1).await;
    service.in_crm(ACCOUNTS).await;
    service.in_sales(EVENTS).await;
    let driver = service.driver().await;
    let page = "SELECT e.id, a.name FROM events e JOIN accounts a ON a.id = e.account";
    let totals = "SELECT a.name, count(*), sum(e.score) FROM accounts a LEFT JOIN events e ON a.id = e.account";
    let days = "SELECT e.day, count(DISTINCT a.plan) FROM accounts a JOIN events e ON a.id = e.account";
    let some = "SELECT a.name FROM accounts a WHERE a.name LIKE 'account 12_'";
    for (sql, most) in [
        (format!("{page} ORDER BY e.id DESC LIMIT 20 OFFSET 10 -- ordered"), [30, 30]),
        (format!("{page} WHERE a.plan = 2 ORDER BY e.id LIMIT 20 -- ordered"), [100, 600]),
        (format!("{page} WHERE a.plan = 2 ORDER BY e.day, a.name, e.id LIMIT 20 -- ordered"), [100, 700]),
        (format!("{page} WHERE a.name LIKE 'account 12_'"), [10, 100]),
        (
            "SELECT count(*) FROM (SELECT FROM accounts WHERE id < 3 UNION ALL SELECT FROM events LIMIT 5) x".into(),
            [5, 5],
        ),
        (format!("{some} AND EXISTS (SELECT FROM events e WHERE e.account = a.id AND e.score > 8)"), [10, 10]),
        (format!("{some} AND NOT EXISTS (SELECT FROM events e WHERE e.account = a.id)"), [10, 10]),
        (format!("{some} AND a.id NOT IN (SELECT account FROM events WHERE score > 1)"), [10, 10]),
        (format!("{totals} GROUP BY a.id ORDER BY a.id DESC LIMIT 20 -- ordered"), [20, 20]),
        (format!("{totals} GROUP BY a.id HAVING sum(e.score) > 50 ORDER BY a.id LIMIT 20 -- ordered"), [300, 300]),
        (format!("{days} GROUP BY e.day ORDER BY e.day DESC LIMIT 3 -- ordered"), [500, 500]),
        ("SELECT id FROM events WHERE account = ANY (ARRAY(SELECT id FROM accounts WHERE id < 9))".into(), [1, 80]),
        (format!("{some} AND 45 < (SELECT sum(score) FROM events e WHERE e.account = a.id)"), [10, 10]),
        (
            "SELECT a.name, t.count FROM (SELECT account, count(*) FROM events GROUP BY account) t
            RIGHT JOIN accounts a ON a.id = t.account WHERE a.name LIKE 'account 12_'"
                .into(),
            [10, 10],
        ),
    ] {
        let read = rows_read(&service, &driver, &sql).await;
        assert!(
            (0..2).all(|at| (1..=most[at]).contains(&read[at])),
            "{read:?}\n{}",
            driver.explain(&sql, &[]).await.unwrap()
        );
    }
    // A page that few rows fill, or none, still has the right ones.
    for name in ["account 4002", "no one"] {
        service
            .check(
                &driver,
                &format!(
                    "{page} WHERE lower(a.name) || e.score > '{name}' AND a.id + e.score = 4004 ORDER BY e.id LIMIT 5"
                ),
            )
            .await;
    }
}

#[tokio::test]
async fn a_page_of_groups_or_windows_has_all_the_rows_that_they_see() {
    for shards in [1, 3] {
        let service = Service::new(shards).await;
        let more = "INSERT INTO orders SELECT n, nullif(n * 7 % 5100, 3), n / 30, nullif(n % 97, 0), 'note ' || n % 900
            FROM generate_series(2001, 30000) n; CREATE INDEX ON orders (tenant)";
        service.in_crm(ACCOUNTS).await;
        service.in_sales(more).await;
        service.keep_own_orders().await;
        let driver = service.driver().await;
        let (inner, left) = ["JOIN", "LEFT JOIN"].map(|join| format!("{join} accounts a ON a.id = o.customer")).into();
        let running = "WINDOW w AS (ORDER BY o.tenant DESC) ORDER BY 1 DESC, 2 LIMIT 40";
        for (select, rest) in [
            ("o.tenant, count(*), sum(a.plan)", format!("{inner} GROUP BY 1 ORDER BY 1 DESC LIMIT 4 OFFSET 1")),
            ("o.tenant, a.plan, avg(o.total)", format!("{left} GROUP BY 1, 2 ORDER BY 1 DESC, 3, 2 LIMIT 13")),
            ("o.tenant, count(a.id)", format!("{left} GROUP BY 1 HAVING count(a.id) < 30 ORDER BY 1 DESC LIMIT 3")),
            ("o.tenant, max(o.note || a.name)", format!("{inner} WHERE a.plan = 4 GROUP BY 1 ORDER BY 1 DESC LIMIT 5")),
            ("DISTINCT o.tenant, a.plan", format!("{inner} ORDER BY 1 DESC, 2 LIMIT 15")),
            ("o.customer, count(*), min(a.name)", format!("{left} GROUP BY 1 ORDER BY 1 NULLS FIRST LIMIT 6")),
            ("a.id, a.name, sum(o.total)", format!("RIGHT {inner} GROUP BY a.id ORDER BY 1 DESC LIMIT 7")),
            ("o.tenant, o.id, rank() OVER w, sum(a.plan) OVER w", format!("{inner} {running}")),
            ("o.tenant, o.id, lag(a.name) OVER (ORDER BY o.tenant DESC, a.plan, o.id)", format!("{left} {running}")),
            ("o.tenant, o.id, count(a.id) OVER (PARTITION BY o.tenant)", format!("{left} {running}")),
            ("o.tenant, o.id, count(*) OVER (PARTITION BY a.plan ORDER BY o.tenant DESC)", format!("{left} {running}")),
        ] {
            let sql = format!("SELECT {select} FROM orders o {rest} -- ordered");
            service.check(&driver, &sql).await;
            let plan = driver.explain_analyze(&sql, &[]).await.unwrap();
            let mut ran = plan.nodes().filter(|node| node.actual.is_some()).filter_map(|node| node.sql.as_deref());
            assert!(ran.any(|sql| sql.contains("WITH TIES")), "{plan}");
        }
        for sees_later_rows in [
            "count(a.id) OVER ()",
            "count(a.id) OVER (ORDER BY o.tenant)",
            "count(a.id) OVER (ORDER BY o.id DESC, o.tenant DESC) + rank() OVER (ORDER BY a.plan)",
            "count(a.id) OVER (w GROUPS BETWEEN CURRENT ROW AND 9 FOLLOWING)",
            "cume_dist() OVER w",
            "percent_rank() OVER w",
            "ntile(7) OVER (ORDER BY o.tenant DESC, o.id)",
            "lead(o.id, 300) OVER (ORDER BY o.tenant DESC, o.id)",
            "lag(o.tenant, -300) OVER (ORDER BY o.tenant DESC, o.id)",
        ] {
            service
                .check(&driver, &format!("SELECT o.tenant, o.id, {sees_later_rows} FROM orders o {left} {running}"))
                .await;
        }
        let any = format!("SELECT DISTINCT o.total, a.plan FROM orders o {inner} LIMIT 50");
        service
            .check(&driver, &format!("SELECT count(*), count(DISTINCT coalesce(total, 0) * 10 + plan) FROM ({any}) t"))
            .await;
    }
}

#[tokio::test]
async fn a_page_that_cannot_be_filled_is_soon_left_untried() {
    let service = Service::new(1).await;
    service.in_crm(ACCOUNTS).await;
    service.in_sales(EVENTS).await;
    let driver = service.driver().await;
    let sql = "SELECT e.id FROM events e JOIN accounts a ON a.id = e.account WHERE a.plan + e.id + e.score * 1000 < 200
        ORDER BY e.score, e.id LIMIT 20";
    let mut tried = Vec::new();
    for _ in 0..2 {
        let plan = driver.explain_analyze(sql, &[]).await.unwrap();
        let mut ran = plan.nodes().filter(|node| node.actual.is_some()).filter_map(|node| node.sql.as_deref());
        tried.push(ran.any(|sql| sql.contains("ORDER BY")));
    }
    assert_eq!(tried, [true, false]);
}
