//! A large read of one table, in ranges of its pages or of its filter's keys.
//!
//! Such a read is bound by what each row costs its one backend to send. Several backends share the ranges, and each
//! sends a range as one value for each column.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::estimate::{Estimate, estimate};
use super::threads::aside;
use super::{Env, read};
use crate::catalog::Table;
use crate::error::Result;
use crate::plan::{Form, Fragment, Input, LARGE_READ, Operator, SCANNED_ROW};
use crate::remote::{Param, Request, Server};
use crate::types::Type;
use crate::value::{Batch, read_int, write_array};

/// With a smaller share of the table's rows, an index may beat reading every page.
const LEAST_SHARE: f64 = 0.04;
const MOST_CONNECTIONS: usize = 4;
/// Each has some megabytes of rows on their way, which must stay small beside the memory limit.
const MEMORY_A_CONNECTION: usize = 32 << 20;
const PAGES_A_CONNECTION: usize = 1000;
const RANGE_PAGES: usize = 128;
const RANGE_GROUPS: f64 = 150_000.0;
/// Grouping within a range should leave one row of this many.
const LEAST_SHRINKING: f64 = 6.0;
/// More parts even out the connections' work, but each is sent the keys again.
const PARTS_A_CONNECTION: usize = 8;

/// The table's pages now; whether any value may lie outside them, toasted or as the default of an added column; and
/// whether some columns are still NOT NULL. No row unless ranges of pages can be read.
const SIZE: &str = "SELECT pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int, \
    reltoastrelid <> 0 AND pg_catalog.pg_relation_size(reltoastrelid) > 0 OR long_default, not_null \
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_am a ON a.oid = relam, LATERAL (\
        SELECT COALESCE(pg_catalog.bool_or(pg_catalog.length(attmissingval::text) > 1000), false), \
            COALESCE(pg_catalog.array_agg(attname::text) FILTER (WHERE attnotnull), '{}') @> $2 \
        FROM pg_catalog.pg_attribute WHERE attrelid = c.oid) columns(long_default, not_null) \
    WHERE c.oid = pg_catalog.to_regclass($1) AND amname = 'heap' AND NOT relhassubclass \
    AND pg_catalog.current_setting('server_version_num')::int >= 140000 \
    AND pg_catalog.has_table_privilege(c.oid, 'SELECT')";

/// A table as it is now.
struct Size {
    pages: usize,
    form: Form,
}

/// The fragment's table, if so much of it will be read that parts pay.
pub fn wanted<'a>(op: &Operator, fragment: &'a Fragment, env: &Env) -> Option<&'a Table> {
    if fragment.connections.is_some() {
        return fragment.divisible.as_deref();
    }
    let table = fragment.divisible.as_deref().filter(|_| fragment.guess.get().is_some())?;
    let (rows, work) = on_each_shard(op, fragment, env);
    // A server divides the work for few groups by itself.
    let large = if fragment.grouped {
        work >= table.pages as f64 + table.rows * SCANNED_ROW
    } else {
        rows >= table.rows * LEAST_SHARE
    };
    (large && rows >= LARGE_READ).then_some(table)
}

/// The rows expected, and the server's cost.
fn on_each_shard(op: &Operator, fragment: &Fragment, env: &Env) -> (f64, f64) {
    let (whole, shards) = (estimate(op, env), env.run.routes.of(fragment).len().max(1) as f64);
    (whole.rows / shards, whole.scanning / shards)
}

/// How many connections read the table's `pages`, and how many pages a range has.
fn divide(op: &Operator, fragment: &Fragment, table: &Table, pages: usize, env: &Env) -> (usize, usize) {
    let (mut connections, mut range) = (pages.div_ceil(PAGES_A_CONNECTION), RANGE_PAGES);
    if fragment.grouped {
        // Each range may send every group again, so there are few, unless one would have too many groups for memory.
        let groups = on_each_shard(op, fragment, env).0;
        (connections, range) = match groups <= RANGE_GROUPS {
            true => (connections.min((table.rows / groups / LEAST_SHRINKING) as usize), pages),
            false => (connections, (pages as f64 * RANGE_GROUPS / table.rows) as usize),
        };
    }
    let connections = fragment.connections.unwrap_or(connections.min(most_connections(env))).min(pages).max(1);
    (connections, range.min(pages.div_ceil(connections)).max(1))
}

fn most_connections(env: &Env) -> usize {
    MOST_CONNECTIONS.min(env.run.budget.limit() / MEMORY_A_CONNECTION)
}

/// `bits` and `filters` are as for the whole read.
pub fn read<'a>(
    (op, fragment, table): (&'a Operator, &'a Fragment, &'a Table),
    server: Server,
    (bits, filters): (u64, read::Filters<'a>),
    env: Env<'a>,
) -> BoxStream<'a, Result<Batch>> {
    let start = async move {
        let session = &env.run.session;
        if let Some(parts) = by_keys(fragment, bits, &filters, &env).await? {
            let connections = most_connections(&env).max(1);
            env.run.record(op, |record| {
                record.note(format!("read in ranges of keys, over up to {connections} connections"))
            });
            return Ok(session.read_parts(server, parts, connections));
        }
        let size = size(fragment, table, server, &env).await?;
        let sql = fragment.sql_as(env.tree(), bits, None, size.as_ref().map_or(Form::Whole, |size| size.form))?;
        let request = read::request(fragment, &sql, &filters, &env).await?;
        let Some(Size { pages, form }) = size else { return Ok(session.read(server, request)) };
        let packed = fragment.packings(env.tree()).filter(|_| form == Form::Packed);
        let (connections, range) = divide(op, fragment, table, pages, &env);
        let count = connections * if filters.is_empty() { PARTS_A_CONNECTION } else { 1 };
        let part = |ranges: &[[u32; 2]]| {
            let mut part = Request { cache: false, packed: packed.clone(), ..request.clone() };
            for ((input, _), param) in sql.inputs.iter().zip(&mut part.params) {
                if let Input::Pages { end } = input {
                    let tids: Vec<_> = ranges.iter().map(|range| tid(range[usize::from(*end)])).collect();
                    param.value = Some(write_array(Type::TID.oid(), tids.iter().map(|tid| Some(&tid[..]))));
                }
            }
            part
        };
        let ranges = ranges(pages, range);
        let parts = ranges.chunks(ranges.len().div_ceil(count)).map(part).collect();
        env.run.record(op, |record| {
            record.sent.iter_mut().for_each(|(sent, ..)| *sent = sql.clone());
            record.note(format!("read in ranges of pages, over up to {connections} connections"));
        });
        Ok::<_, crate::Error>(session.read_parts(server, parts, connections))
    };
    stream::once(start).try_flatten().boxed()
}

/// A statement for each range of the keys, if an index serves them best. Given them all, a server would scan.
async fn by_keys<'a>(
    fragment: &Fragment,
    bits: u64,
    filters: &read::Filters<'a>,
    env: &Env<'a>,
) -> Result<Option<Vec<Request>>> {
    let [(filter, keys)] = &filters[..] else { return Ok(None) };
    // No row may equal two keys.
    let ([(id, ty)], None) = (&filter.keys[..], fragment.connections) else { return Ok(None) };
    let shards = env.run.routes.of(fragment).len() as f64;
    let count = keys.rows() as f64 * if filter.routed.is_some() { shards } else { 1.0 };
    if !(ty.is_int() || ty.is(&Type::UUID)) || !Estimate::by_index(&filter.reach, count, most_connections(env)) {
        return Ok(None);
    }
    let (sql, column) = (fragment.sql(env.tree(), bits, None)?, keys.get(*id)?.clone());
    let order = aside(true, move || {
        let mut order: Vec<u32> = (0..column.len() as u32).collect();
        order.sort_unstable_by_key(|row| column.get(*row as usize));
        Ok(order)
    });
    let mut parts = Vec::new();
    for rows in order.await?.chunks(read::few_keys(filter)) {
        parts.push(read::request(fragment, &sql, &[(*filter, keys.take(rows))], env).await?);
    }
    Ok(Some(parts).filter(|parts| !parts.is_empty()))
}

async fn size(fragment: &Fragment, table: &Table, server: Server, env: &Env<'_>) -> Result<Option<Size>> {
    let columns = fragment.outputs.iter().filter_map(|id| env.tree()[*id].table_column());
    let not_null = columns.filter(|column| column.not_null).map(|column| Some(column.name.as_bytes()));
    let params = vec![
        Param { ty: Some(Type::TEXT), value: Some(table.sql.clone().into()) },
        Param { ty: Some(Type::TEXT_ARRAY), value: Some(write_array(Type::TEXT.oid(), not_null)) },
    ];
    let request = Request { params, cache: true, ..Request::once(SIZE, [Type::INT8, Type::BOOL, Type::BOOL], true) };
    let reply: Vec<Batch> = env.run.session.read(server, request).try_collect().await?;
    let Some([Some(pages), Some(elsewhere), Some(not_null)]) =
        reply.first().map(|row| [0, 1, 2].map(|at| row.columns[at].get(0)))
    else {
        return Ok(None);
    };
    let form = if not_null == [0] { Form::Ranges } else { fragment.form_of_parts(env.tree(), elsewhere != [0]) };
    Ok(Some(Size { pages: u32::try_from(read_int(pages)?).unwrap_or(u32::MAX) as usize, form }))
}

/// The last has no end, since the table may have grown.
fn ranges(pages: usize, size: usize) -> Vec<[u32; 2]> {
    let end = |start: usize| if start + size < pages { (start + size) as u32 } else { u32::MAX };
    (0..pages.max(1)).step_by(size).map(|start| [start as u32, end(start)]).collect()
}

/// The place before a page's first row.
fn tid(page: u32) -> [u8; 6] {
    let [a, b, c, d] = page.to_be_bytes();
    [a, b, c, d, 0, 0]
}
