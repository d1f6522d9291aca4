//! What a write's literals, functions, sequences and clock give.

use fedjoin::Rule;

use super::small::Small;

const LOG: &str = "CREATE TABLE log (n integer); CREATE SEQUENCE counter;
    CREATE FUNCTION note() RETURNS integer LANGUAGE sql AS 'INSERT INTO log VALUES (1) RETURNING 1';
    CREATE TABLE t (id integer, n bigint, made timestamptz DEFAULT now())";

#[tokio::test]
async fn expressions_mean_what_they_would_on_one_server() {
    let spans =
        "CREATE DOMAIN years AS interval year; CREATE TABLE spans (y interval year, m interval minute, d years)";
    let small = Small::unsharded(&format!("{LOG}; {spans}; INSERT INTO t VALUES (1), (2), (3)")).await;
    for (sql, rows) in [
        ("INSERT INTO spans SELECT '3', '90', '4' FROM u WHERE id = 1 RETURNING *", "3 years,01:30:00,4 years"),
        ("UPDATE spans SET y = '5' FROM u WHERE id = 1 RETURNING y", "5 years"),
        // Unread volatile columns are evaluated, but not the select list of EXISTS.
        ("WITH z AS (SELECT id, note() FROM t) INSERT INTO spans (y) SELECT NULL FROM z JOIN u USING (id)", ""),
        ("INSERT INTO spans (y) SELECT NULL FROM u, (SELECT note()) z WHERE id = 1", ""),
        ("INSERT INTO spans (y) SELECT NULL FROM u WHERE EXISTS (SELECT note() FROM t)", ""),
        ("SELECT count(*) FROM log", "4"),
        ("INSERT INTO t (n) SELECT nextval('counter') FROM u WHERE id = 1 UNION ALL SELECT 0 RETURNING n", "1;0"),
        ("INSERT INTO t (n) SELECT nextval('counter'::regclass) + next(id) FROM u WHERE id = 1 RETURNING n", "4"),
        ("INSERT INTO t (id, n) SELECT nextval('counter'), currval('counter') FROM u RETURNING id, n", "3,3;4,4"),
        ("INSERT INTO t (n) SELECT nextval('counter') + next(t.id) FROM t, generate_series(1, 9000) WHERE n = 3", ""),
        ("INSERT INTO t (id) SELECT id FROM u WHERE id = 1 RETURNING made = now()", "t"),
        // Within one space, and with results as text.
        ("WITH gone AS (DELETE FROM home.log RETURNING n) SELECT count(*) FROM gone", "4"),
        ("WITH z AS (SELECT count(*) FROM home.log) INSERT INTO log TABLE z RETURNING n", "0"),
    ] {
        small.gives(sql, rows).await;
    }
    small.fails("UPDATE t SET id = nextval('counter'), n = currval('counter') + next(0)", "0A000", "currval").await;
}

#[tokio::test]
async fn a_volatile_column_is_computed_in_order_and_within_the_limit() {
    let small = Small::unsharded(&format!("{LOG}; INSERT INTO t SELECT generate_series(1, 5)")).await;
    let numbered = |from: &str, tail: &str| format!("(SELECT t.id, nextval('counter') AS n FROM {from} {tail})");
    let joined = "t LEFT JOIN u USING (id)";
    for (rows, expected) in [
        (numbered("t", "ORDER BY id DESC LIMIT 2") + " z LEFT JOIN u USING (id) ORDER BY id", "4,2;5,1"),
        (numbered(joined, "ORDER BY id DESC LIMIT 2") + " z ORDER BY id", "4,4;5,3"),
        (numbered(joined, "ORDER BY id DESC") + " z ORDER BY id LIMIT 2", "1,9;2,8"),
        (numbered(joined, "ORDER BY id DESC OFFSET 3") + " z ORDER BY id", "1,14;2,13"),
    ] {
        let sql = format!("INSERT INTO t (id, n) SELECT z.id, z.n FROM {rows} RETURNING id, n");
        small.gives(&sql, expected).await;
        small.gives("DELETE FROM home.t WHERE n > 0", "").await;
    }
}

#[tokio::test]
async fn an_insert_that_reads_its_own_server_twice_sees_one_snapshot() {
    let level = "CREATE FUNCTION level() RETURNS text STABLE LANGUAGE sql
        AS $$ SELECT current_setting('transaction_isolation') $$";
    let small = Small::unsharded(&format!("{level}; CREATE TABLE t AS SELECT 1 AS id, '' AS seen")).await;
    for value in ["level()", "(SELECT current_setting('transaction_isolation') FROM t LIMIT 1)"] {
        let sql = format!("INSERT INTO t (seen) SELECT {value} FROM t JOIN u USING (id) RETURNING seen");
        small.gives(&sql, "repeatable read").await;
    }
}

#[tokio::test]
async fn functions_write_on_one_shard_or_the_write_fails() {
    let small = Small::new("", LOG, Rule::Modulo, &[("t", "id")]).await;
    // A sequence on the first shard gives a key of the second.
    small.gives("INSERT INTO t (id) VALUES (nextval('counter')) RETURNING id", "1").await;
    small.gives("INSERT INTO t (id) SELECT id FROM u WHERE id = 2 RETURNING made = now()", "t").await;
    for sql in [
        "UPDATE t SET n = z.n FROM (SELECT note() AS n FROM t WHERE id = 2) z WHERE id = 1",
        "INSERT INTO t (id) SELECT 3 FROM t WHERE note() = 0",
    ] {
        small.fails(sql, "0A000", "second shard").await;
    }
    small.gives("SELECT count(n), (SELECT count(*) FROM log) FROM t", "0,0").await;
    small.gives("INSERT INTO t (id) SELECT 3 FROM t WHERE id = 2 AND note() = 0", "").await;
    small.gives("UPDATE t SET n = z.n FROM (SELECT note() AS n FROM t WHERE id = 1) z WHERE id = 1", "").await;
    small.gives("INSERT INTO t (id, n) SELECT id, note() FROM u WHERE id = 1 RETURNING made = now()", "t").await;
    small.gives("SELECT count(*) FROM log", "3").await;
}
