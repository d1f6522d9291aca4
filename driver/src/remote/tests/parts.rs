use std::collections::BTreeSet;

use super::*;
use crate::value::{Batch, Packing};

const TABLE: &str = "CREATE TABLE t AS SELECT g AS n, 'old' AS v FROM generate_series(0, 7999) g";

/// Eight parts that together give `value` for each row of `t`.
fn parts(value: &str) -> Vec<Request> {
    (0..8).map(|part| request(&format!("SELECT {value} FROM t, pg_sleep(0.1) WHERE n % 8 = {part}"))).collect()
}

fn texts(batches: &[Batch]) -> Vec<String> {
    let values = batches.iter().flat_map(|batch| batch.columns[0].iter());
    values.map(|value| String::from_utf8_lossy(value.unwrap()).into_owned()).collect()
}

async fn read(session: &Session, parts: Vec<Request>) -> Result<Vec<String>> {
    Ok(texts(&session.read_parts(SERVER, parts, 3).try_collect::<Vec<_>>().await?))
}

#[tokio::test(flavor = "multi_thread")]
async fn parts_share_the_sessions_snapshot_and_role() {
    let revoke = "REVOKE EXECUTE ON FUNCTION pg_export_snapshot FROM public";
    for (pool_size, setup, spares) in [(8, "", true), (1, "", false), (8, revoke, false)] {
        let fixture = Fixture::new(pool_size, &format!("{TABLE}; GRANT SELECT ON t TO pg_monitor; {setup}")).await;
        let context = Context { role: Some("pg_monitor".into()), ..Context::default() };
        let need = Need { server: SERVER, snapshot: true, write: false };
        let session = fixture.cluster.session(&[need], &context).await.unwrap();
        first(&session, request("SELECT v FROM t LIMIT 1")).await.unwrap();
        fixture.admin.batch_execute("UPDATE t SET v = 'new'").await.unwrap();
        let rows = read(&session, parts("concat_ws(' ', v, current_user, pg_backend_pid(), n)")).await.unwrap();
        assert!(rows.iter().all(|row| row.starts_with("old pg_monitor ")));
        let distinct = |at| rows.iter().map(|row| row.split(' ').nth(at)).collect::<BTreeSet<_>>().len();
        assert_eq!((rows.len(), distinct(3), distinct(2) > 1), (8000, 8000, spares));
    }
}

#[tokio::test]
async fn parts_take_a_snapshot_and_let_later_statements_pass() {
    let fixture = Fixture::new(8, TABLE).await;
    let session = fixture.session(false, false).await;
    let mut stream = session.read_parts(SERVER, parts("repeat(v, 3000)"), 2);
    let mut batches = vec![stream.next().await.unwrap().unwrap()];
    fixture.admin.batch_execute("UPDATE t SET v = 'new'").await.unwrap();
    assert_eq!(first(&session, request("SELECT max(v) FROM t")).await.unwrap(), "old");
    batches.extend(stream.try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(texts(&batches).iter().filter(|row| row.starts_with("old")).count(), 8000);
}

#[tokio::test]
async fn a_migration_that_waits_for_the_session_does_not_hang_its_parts() {
    let fixture = Fixture::new(8, TABLE).await;
    let session = fixture.session(true, false).await;
    first(&session, request("SELECT v FROM t LIMIT 1")).await.unwrap();
    let reader = async move {
        let waiting = "SELECT count(*)::text FROM pg_locks WHERE NOT granted AND relation = 't'::regclass";
        while first(&session, request(waiting)).await.unwrap() == "0" {}
        read(&session, parts("v")).await.unwrap().len()
    };
    let (altered, rows) = futures::join!(fixture.admin.batch_execute("ALTER TABLE t ADD w int"), reader);
    assert_eq!((altered.unwrap(), rows), ((), 8000));
}

#[tokio::test]
async fn a_failed_part_stops_the_others() {
    let fixture = Fixture::new(8, "").await;
    let mut parts = vec![request("SELECT pg_sleep(600)::text"); 3];
    parts[0] = request("SELECT (1 / (random() * 0)::int)::text FROM pg_sleep(0.5)");
    let error = read(&fixture.session(false, false).await, parts).await.unwrap_err();
    assert_eq!(error.code().unwrap().code(), "22012");
    tokio::time::timeout(Duration::from_secs(30), fixture.wait_for_sleepers(0)).await.unwrap();
}

#[tokio::test]
async fn packed_rows_are_the_plain_rows() {
    let setup = "CREATE TABLE t AS SELECT nullif(g, 7) AS n, repeat('x', nullif(g % 50, 3)) AS v FROM generate_series(1, 9000) g";
    let fixture = Fixture::new(1, setup).await;
    let session = fixture.session(false, false).await;
    let packings = |not_null| [Type::INT4, Type::TEXT].map(|ty| Packing::of(&ty, not_null).unwrap());
    let read = async |sql: &str, packed| {
        let request = Request { columns: [Type::INT4, Type::TEXT].into(), packed, ..request(sql) };
        let batches: Vec<_> = session.read(SERVER, request).try_collect().await?;
        assert!(batches.iter().all(|batch| batch.rows > 0));
        let owned = |column: &crate::value::Column| column.iter().map(|value| value.map(<[u8]>::to_vec)).collect();
        Result::<Vec<Vec<_>>>::Ok(Batch::concat(&batches, 2).columns.iter().map(owned).collect())
    };
    let packed = async |ty: &str, not_null: bool, condition: &str| {
        let [n, v] = packings(not_null);
        let (n, v) = (n.sql("n", "int4send"), v.sql("v", "textsend"));
        let sql = format!("SELECT NULL::{ty}, NULL::text, count(*), {n}, {v} FROM t WHERE {condition}");
        read(&sql, Some(packings(not_null).into())).await
    };
    for (not_null, condition) in [(false, "true"), (false, "false"), (true, "n > 0"), (true, "false")] {
        let plain = read(&format!("SELECT n, v FROM t WHERE {condition}"), None).await.unwrap();
        assert_eq!(packed("int4", not_null, condition).await.unwrap(), plain);
    }
    for (ty, not_null, condition) in [("float4", false, "true"), ("int4", true, "true"), ("int4", true, "n IS NULL")] {
        assert_eq!(packed(ty, not_null, condition).await.unwrap_err().kind(), ErrorKind::SchemaChanged);
    }
    let bare = Request { columns: [].into(), ..request("SELECT FROM t") };
    assert_eq!(session.execute(SERVER, bare).await.unwrap().0.iter().map(|batch| batch.rows).sum::<usize>(), 9000);
}
