//! Column types that the shop lacks: a domain with overloads, and an array without equality.

use crate::production::service::Service;

const MEMBERS: &str = "
    CREATE DOMAIN level AS int NOT NULL CHECK (VALUE > 0);
    CREATE TABLE members AS SELECT n AS id, n::level AS level FROM generate_series(1, 3) n;
    CREATE FUNCTION kind(level, int) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'level'$$;
    CREATE FUNCTION kind(int, int) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'int'$$;
    CREATE OPERATOR ### (FUNCTION = kind, LEFTARG = level, RIGHTARG = int);
    CREATE OPERATOR ### (FUNCTION = kind, LEFTARG = int, RIGHTARG = int)";

const VISITS: &str = "CREATE TABLE visits AS SELECT n AS id FROM generate_series(2, 5) n";

#[tokio::test]
async fn a_column_keeps_its_domain() {
    let service = Service::new(1).await;
    service.in_crm(MEMBERS).await;
    service.in_sales(VISITS).await;
    let driver = service.driver().await;
    for sql in [
        "SELECT kind(m.level, v.id), kind(m.id, v.id), m.level ### v.id FROM members m JOIN visits v USING (id)",
        "SELECT v.id, kind(m.level, v.id) FROM visits v LEFT JOIN members m USING (id)",
        "SELECT kind(coalesce(level, level), v.id), kind(coalesce(level, 1), v.id) FROM members JOIN visits v USING (id)",
        "SELECT kind(level, v.id) FROM (SELECT * FROM members UNION ALL SELECT * FROM members) m, visits v",
        "SELECT kind(level, v.id) FROM (SELECT level FROM members GROUP BY ROLLUP (level)) m, visits v",
        "SELECT kind(l, v.id) FROM (SELECT DISTINCT id::level AS l FROM members) m, visits v",
        "WITH m AS (SELECT * FROM members) SELECT kind(m.level, v.id) FROM m JOIN visits v USING (id), m again",
        "SELECT (SELECT max(kind(m.level, v.id)) FROM visits v WHERE v.id > m.id) FROM members m",
    ] {
        service.check(&driver, sql).await;
    }
}

#[tokio::test]
async fn an_array_without_equality_may_depend_on_the_group_key() {
    let service = Service::new(1).await;
    let pages = r#"CREATE TABLE pages (id int PRIMARY KEY, parts json[]);
        INSERT INTO pages VALUES (2, '[0:1]={"{ }",NULL}'), (3, NULL), (4, '{}')"#;
    service.in_crm(pages).await;
    service.in_sales(VISITS).await;
    let sql = "SELECT x.* FROM (SELECT id, parts, count(*) FROM pages GROUP BY id) x JOIN visits USING (id)";
    service.check(&service.driver().await, sql).await;
}
