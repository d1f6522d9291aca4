//! Column types that the shop lacks: domains with overloads or collations, small composites, and an array without
//! equality.

use fedjoin::SqlState;

use crate::common::failure;
use crate::production::service::Service;

const MEMBERS: &str = "
    CREATE DOMAIN level AS int NOT NULL CHECK (VALUE > 0);
    CREATE TABLE members AS SELECT n AS id, n::level AS level FROM generate_series(1, 3) n;
    CREATE FUNCTION kind(level, int) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'level'$$;
    CREATE FUNCTION kind(int, int) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT 'int'$$;
    CREATE OPERATOR ### (FUNCTION = kind, LEFTARG = level, RIGHTARG = int);
    CREATE OPERATOR ### (FUNCTION = kind, LEFTARG = int, RIGHTARG = int)";

const WORDS: &str = r#"
    CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE DOMAIN loose AS text COLLATE blind;
    CREATE DOMAIN phrase AS text COLLATE "und-x-icu";
    CREATE TABLE words AS SELECT n AS id, substr('aBcDe', n, 1) COLLATE "und-x-icu" AS word FROM generate_series(1, 5) n;
    CREATE FUNCTION all_words() RETURNS SETOF words STABLE LANGUAGE sql AS 'TABLE words';
    CREATE FUNCTION letter(int) RETURNS loose IMMUTABLE LANGUAGE sql AS $$SELECT chr(64 + $1)::loose$$;
    CREATE FUNCTION loosen(text) RETURNS loose IMMUTABLE LANGUAGE sql AS 'SELECT $1::loose';
    CREATE FUNCTION spell(int, OUT id int, OUT word phrase) STABLE LANGUAGE sql AS 'SELECT id, word::phrase FROM words WHERE id = $1';
    CREATE FUNCTION either(int) RETURNS loose IMMUTABLE LANGUAGE sql AS $$SELECT 'a'::loose$$;
    CREATE FUNCTION either(date) RETURNS phrase IMMUTABLE LANGUAGE sql AS $$SELECT 'a'::phrase$$;
    CREATE TYPE single AS (id int);
    CREATE FUNCTION singles() RETURNS SETOF single STABLE LANGUAGE sql AS 'SELECT id FROM words'"#;

const NOTES: &str = "CREATE TABLE notes AS SELECT n AS id, substr('AbCd', n, 1) AS note FROM generate_series(1, 4) n";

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

#[tokio::test]
async fn domains_and_fields_keep_their_collations_and_functions_their_rows() {
    let service = Service::new(1).await;
    service.in_crm(WORDS).await;
    service.in_sales(NOTES).await;
    let driver = service.driver().await;
    for sql in [
        "SELECT note::loose = 'a', loose(note) = 'a', (note COLLATE \"C\")::loose = 'a' FROM notes JOIN words USING (id)",
        "SELECT count(*) FROM notes n JOIN customers c ON n.note::loose = chr(96 + c.id % 26)",
        "SELECT max(note::phrase), min(note::phrase) FROM notes JOIN words USING (id)",
        "SELECT letter(id) = note, letter('2') = note, loosen('B') = note FROM notes JOIN words USING (id)",
        "SELECT note = ANY ('{a}'::loose[]), note = ANY (ARRAY['a']::loose[]) FROM notes JOIN words USING (id)",
        "SELECT max(z.word), max((z).word) FROM all_words() z JOIN notes USING (id) WHERE id < 4",
        "SELECT min((w).word), min((ROW(w.word, note)).f1) FROM words w JOIN notes USING (id)",
        "SELECT min(z.word), min((spell(n.id)).word) FROM notes n, spell(n.id) z",
        "SELECT z FROM notes n, letter(n.id) z WHERE z = n.note",
        "SELECT max(z.a) FROM notes JOIN words USING (id), jsonb_to_record(jsonb_build_object('a', note)) z (a phrase)",
        "SELECT min(CASE (SELECT word FROM words WHERE id = 1) WHEN 'a' THEN note END) FROM notes WHERE id > 1",
        "SELECT to_jsonb(z), z IS NULL, pg_typeof(z)::text FROM singles() z RIGHT JOIN notes ON z.id = notes.id + 2",
    ] {
        service.check(&driver, sql).await;
    }
    for sql in [
        "SELECT either(id) FROM notes JOIN words USING (id)",
        "SELECT z.* FROM singles() s JOIN notes USING (id), unnest(ARRAY[s]) z",
    ] {
        assert_eq!(failure(&driver, sql, &[]).await.code(), Some(&SqlState::FEATURE_NOT_SUPPORTED), "{sql}");
    }
}
