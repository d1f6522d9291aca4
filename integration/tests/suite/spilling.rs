//! Joins, sorts and grouping past the memory limit.

use fedjoin::{Driver, SqlState};

use crate::common::{connect, failure};
use crate::production::service::Service;

const CAP: usize = 128 << 10;

/// Each is several times the cap. In `hot`, half the rows have one value and a tenth have none.
fn table(name: &str, rows: usize, step: usize) -> String {
    format!(
        "CREATE TABLE {name} AS
         SELECT n AS id, n * {step} % 5000 AS k, CASE WHEN n % 2 = 0 THEN 0 WHEN n % 10 > 1 THEN n END AS hot,
             (n % 3 = 0) AS few, (chr(65 + n % 26 + n % 2 * 32) || md5(n::text)) COLLATE \"en-x-icu\" AS word,
             md5((n % 2500)::text) COLLATE \"C\" AS code, jsonb_build_array(CASE WHEN n % 2 = 0 THEN 0 ELSE n END) AS doc
         FROM generate_series(1, {rows}) n;
         CREATE TABLE wide_{name} AS SELECT id, repeat(code, 40) AS wide FROM {name} WHERE id < 200;
         ANALYZE {name}, wide_{name}"
    )
}

async fn large() -> (Service<'static>, Driver) {
    let service = Service::new(1).await;
    service.in_crm(&table("a", 4000, 7)).await;
    service.in_sales(&table("b", 5000, 6)).await;
    let driver = connect(service.builder().runtime_filters(false).memory_limit(CAP)).await;
    (service, driver)
}

/// Asserts that an operator of that name spills in each statement, and that the answers are right.
async fn spills(operator: &str, statements: &[String]) {
    let (service, driver) = large().await;
    for sql in statements {
        service.check(&driver, sql).await;
        let plan = driver.explain_analyze(sql, &[]).await.unwrap();
        let mut spilled = plan.nodes().filter(|node| node.notes.iter().any(|note| note.contains("spilled")));
        assert!(spilled.any(|node| node.operator.contains(operator)), "{sql}\n{plan}");
    }
    service.until_at_rest(&driver).await;
}

#[tokio::test]
async fn joins_of_every_kind() {
    let mut statements = Vec::new();
    // The held side has the common key in the second, and the streamed side in the third.
    for on in ["a.k = b.k", "a.hot = b.k AND a.id > b.id", "a.k = b.hot", "a.code = b.code AND a.few = b.few"] {
        for kind in ["", "LEFT", "RIGHT", "FULL"] {
            statements.push(format!("SELECT a.id, a.word, b.id, b.word FROM a {kind} JOIN b ON {on}"));
        }
        for not in ["", "NOT"] {
            statements.push(format!("SELECT id, word FROM a WHERE {not} EXISTS (SELECT FROM b WHERE {on})"));
            statements.push(format!("SELECT id, word FROM b WHERE {not} EXISTS (SELECT FROM a WHERE {on})"));
        }
    }
    statements.push("SELECT a.word, b.word, c.word FROM a JOIN b ON a.k = b.k JOIN a c ON c.id = b.id".into());
    spills("Hash join", &statements).await;
}

#[tokio::test]
async fn joins_without_an_equality() {
    let statements = [
        "SELECT * FROM wide_a a LEFT JOIN wide_b b ON a.id > b.id + 190",
        "SELECT * FROM wide_a a RIGHT JOIN wide_b b ON a.id > b.id + 190",
        "SELECT * FROM wide_a a JOIN wide_b b ON a.id > b.id + 190 AND a.wide < b.wide",
    ]
    .map(String::from);
    spills("Nested loop", &statements).await;
}

const BOTH: &str = "(SELECT * FROM a UNION ALL SELECT id + 10000, k, hot, few, word, code, doc FROM b) t";

#[tokio::test]
async fn sorts() {
    let orders = [
        format!("id, word FROM {BOTH} ORDER BY k DESC, id"),
        format!("id FROM {BOTH} ORDER BY word, id DESC"),
        format!("hot FROM {BOTH} ORDER BY hot NULLS FIRST"),
        format!("doc FROM {BOTH} ORDER BY doc"),
        format!("id FROM {BOTH} ORDER BY hot, code, id OFFSET 3000 LIMIT 4000"),
        format!("hot FROM {BOTH} ORDER BY hot OFFSET 7 FETCH FIRST 3000 ROWS WITH TIES"),
        format!("DISTINCT ON (hot) hot, id FROM {BOTH} ORDER BY hot, word DESC, id OFFSET 5 LIMIT 1900"),
    ];
    spills("Sort", &orders.map(|order| format!("SELECT {order} -- ordered"))).await;
}

#[tokio::test]
async fn grouping() {
    let joined = "a JOIN b ON a.id = b.id";
    let statements = [
        format!("SELECT DISTINCT a.code, b.k FROM {joined}"),
        format!("SELECT a.hot + b.hot, count(*), sum(a.k * b.k), min(a.code), max(b.code) FROM {joined} GROUP BY 1"),
        format!("SELECT count(DISTINCT (a.code, b.k)), sum(DISTINCT a.k + b.id) FILTER (WHERE a.few) FROM {joined}"),
        format!("SELECT a.hot + b.hot, count(DISTINCT a.k + b.k), avg(DISTINCT b.id) FROM {joined} GROUP BY 1"),
        format!("SELECT a.doc, count(*), sum(a.k * b.k) FROM {joined} GROUP BY 1"),
        format!("SELECT a.k % 500, string_agg(a.code || b.code, '' ORDER BY a.id) FROM {joined} GROUP BY 1"),
        "SELECT code, k FROM a EXCEPT ALL SELECT code, k FROM b".into(),
    ];
    spills("Aggregate", &statements).await;
}

#[tokio::test]
async fn rows_that_are_read_twice() {
    let statements = [
        "SELECT a.few, b.few, count(a.word), max(a.k), min(b.id) FROM a JOIN b ON a.id = b.id GROUP BY CUBE (1, 2)",
        "WITH both_sides AS (SELECT a.id, b.k, a.word, b.code FROM a JOIN b ON a.id = b.id)
        SELECT x.word, y.code FROM both_sides x JOIN both_sides y ON x.k = y.id",
    ];
    spills("Kept rows", &statements.map(String::from)).await;
}

#[tokio::test]
async fn a_server_is_asked_about_fewer_rows_if_its_answer_does_not_fit() {
    let (service, driver) = large().await;
    service.check(&driver, "SELECT repeat(a.code || b.code, 40) FROM a JOIN b ON a.id = b.id AND a.id < 300").await;
}

#[tokio::test]
async fn a_page_that_does_not_fit_is_found_by_a_sort() {
    let (service, _) = large().await;
    service.in_crm("CREATE INDEX ON a (id)").await;
    let sql = "SELECT a.*, b.word FROM a JOIN b ON a.id = b.id ORDER BY a.id LIMIT 300 -- ordered";
    service.check(&service.driver().await.with_memory_limit(16 << 10), sql).await;
}

#[tokio::test]
async fn what_cannot_spill_fails_and_the_driver_goes_on() {
    let (service, driver) = large().await;
    for select in ["rank() OVER (ORDER BY a.word, b.word)", "string_agg(a.word, b.word)"] {
        let error = failure(&driver, &format!("SELECT {select} FROM a JOIN b ON a.id = b.id"), &[]).await;
        assert_eq!(error.code(), Some(&SqlState::OUT_OF_MEMORY), "{error}");
    }
    service.until_at_rest(&driver).await;
    service.check(&driver, "SELECT a.word, b.word FROM a JOIN b ON a.id = b.id").await;
}

#[tokio::test]
async fn files_go_to_the_configured_directory_and_have_no_name() {
    let ((service, _), directory) = (large().await, tempfile::tempdir().unwrap());
    let driver = connect(service.builder().temp_directory(directory.path())).await;
    let sql = "SELECT a.word, b.word FROM a FULL JOIN b ON a.id = b.id";
    let rows = driver.with_memory_limit(CAP).query_stream(sql, &[]).await.unwrap();
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    drop(rows);
    directory.close().unwrap();
    service.check(&driver, sql).await;
    assert_eq!(failure(&driver.with_memory_limit(CAP), sql, &[]).await.code(), Some(&SqlState::IO_ERROR));
}
