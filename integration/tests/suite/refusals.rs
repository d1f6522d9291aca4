//! Each refusal in `docs/promise.md`: valid SQL that gets 0A000 and its cause.

use fedjoin::{ErrorKind, SqlState};
use fedjoin_integration::{Layout, Shop, outcome};

use crate::common::{driver, failure};

/// Words of the message, and a statement in which `#` joins two spaces.
const REFUSED: &[(&str, &str)] = &[
    ("anonymous record", "SELECT (c.name, 1) # UNION SELECT (o.coupon, 2) #"),
    ("anonymous record", "SELECT x.r FROM (SELECT (c.name, o.total) AS r # LIMIT 5) x ORDER BY 1"),
    ("anonymous record", "SELECT ARRAY(SELECT (c.name, o.total) #)::text"),
    (
        "more than once",
        "SELECT (WITH x AS (SELECT random() + o.total AS r) SELECT count(*) FROM x JOIN x y USING (r)) #",
    ),
    (
        "more than once",
        "SELECT (WITH x AS (SELECT random() + o.total AS r) SELECT max((SELECT r + region_id FROM x)) FROM crm.regions) #",
    ),
    (
        "more than once",
        "SELECT x.* #, LATERAL (SELECT count(*) FROM crm.regions WHERE random() < o.total GROUP BY ROLLUP (code)) x",
    ),
    ("no one space has all the types", "SELECT array_agg((c.tier, o.status)) #"),
    ("field of an anonymous record", "SELECT (x.r).key FROM (SELECT jsonb_each(c.prefs) AS r #) x"),
    ("a window's key", "SELECT rank() OVER (ORDER BY unnest(c.tags)) #"),
    ("nested rows", "SELECT ((c.tier, o.status), 1) = ((c.tier, o.status), 2) #"),
    ("set-returning function", "SELECT unnest(enum_range(c.tier)), unnest(o.history) #"),
    ("columns of a function in FROM", "SELECT x.* #, unnest(ARRAY[c.address]) x"),
    ("name the fields", "SELECT (coalesce(c.address)).* #"),
    ("compared with a subquery", "SELECT (rank() OVER (), o.total) < (SELECT 1, 2) #"),
    (
        "binary form",
        "SELECT count(x.acl) FROM (SELECT array_agg(acldefault('r', region_id)) AS acl FROM crm.regions) x FULL JOIN sales.orders ON false",
    ),
    (
        "size from an outer query",
        "SELECT x.* FROM crm.regions r, LATERAL (SELECT count(*) OVER (ROWS r.region_id PRECEDING) #) x",
    ),
    ("CYCLE", "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) CYCLE i SET seen USING path SELECT i #, n"),
    (
        "SEARCH",
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n WHERE false) SEARCH DEPTH FIRST BY i SET at SELECT i #, n",
    ),
    ("XMLELEMENT", "SELECT xmlelement(name a, c.name) #"),
    ("ORDER BY with USING", "SELECT c.name # ORDER BY c.name USING ~<~"),
    ("inside ROWS FROM", "SELECT x.* #, ROWS FROM (jsonb_to_record('{}') AS (a int), unnest(c.tags)) x"),
    ("COLLATE in a column definition list", "SELECT x.a #, jsonb_to_record('{}') x (a text COLLATE \"C\")"),
    ("TABLESAMPLE", "SELECT 1 #, crm.regions TABLESAMPLE system ((SELECT 50))"),
    ("locking rows", "SELECT c.name # FOR UPDATE"),
    ("EXPLAIN option", "EXPLAIN (FORMAT json) SELECT c.name #"),
    ("SHOW", "SHOW work_mem"),
    ("MERGE", "MERGE INTO sales.orders o USING crm.customers c ON false WHEN MATCHED THEN DELETE"),
];

#[tokio::test]
async fn valid_sql_that_cannot_be_answered_is_refused_with_its_cause() {
    let (driver, reference) = (driver(Shop::shared(Layout::Plain).await).await, Shop::reference().await);
    let mut faults = Vec::new();
    for (words, sql) in REFUSED {
        let sql = sql.replace('#', "FROM crm.customers c JOIN sales.orders o USING (customer_id)");
        reference.prepare(&sql).await.expect(&sql);
        let error = driver.query(&sql, &[]).await.err();
        let refusal = error
            .as_ref()
            .filter(|it| it.kind() == ErrorKind::Unsupported && it.code() == Some(&SqlState::FEATURE_NOT_SUPPORTED));
        if !refusal.is_some_and(|it| it.to_string().contains(words)) {
            faults.push(format!("{sql}\n{error:?}"));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[tokio::test]
async fn syntax_that_is_refused_across_spaces_runs_in_one() {
    let (driver, reference) = (driver(Shop::shared(Layout::Plain).await).await, Shop::reference().await);
    for (_, sql) in REFUSED.iter().filter(|(words, _)| ["CYCLE", "SEARCH", "ORDER BY with USING"].contains(words)) {
        let sql = sql.replace('#', "FROM crm.customers c");
        let expected = outcome(&reference, &sql, &[]).await.expect(&sql).rows.len();
        assert_eq!(driver.query(&sql, &[]).await.expect(&sql).len(), expected);
    }
    let error = failure(&driver, "SELECT xmlelement(name a, name) FROM crm.customers", &[]).await;
    assert!(error.to_string().contains("driver.space"), "{error}");
}

/// These are newer than the oldest reference.
#[tokio::test]
async fn sql_json_syntax_is_refused() {
    let driver = driver(Shop::shared(Layout::Plain).await).await;
    for value in ["name IS JSON", "json_value(name::jsonb, '$.a' RETURNING int)"] {
        let error = failure(&driver, &format!("SELECT {value} FROM crm.customers"), &[]).await;
        assert_eq!(error.code(), Some(&SqlState::FEATURE_NOT_SUPPORTED), "{error}");
    }
}
