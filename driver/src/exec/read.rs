//! Sends a fragment to its servers, with the keys and rows that it takes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};

use super::frame::Held;
use super::learn::Seen;
use super::route::{self, locate, resized};
use super::spill::Stock;
use super::streams::collect;
use super::{Env, Frame, Out, Run, parts};
use crate::SqlState;
use crate::catalog::placement::FAN_OUT;
use crate::error::{Error, Result};
use crate::plan::{Filter, Fragment, Input, Operator, Part, Sql};
use crate::remote::{Param, Request, Server};
use crate::tree::Step;
use crate::types::Type;
use crate::value::{flatten_arrays, write_array};

/// A prepared statement soon gets a generic plan, which searches an array of keys one by one. That does no harm
/// with this few, or with a few more if an index finds each.
const FEW_KEYS: usize = 8;
const FEW_INDEXED_KEYS: usize = 256;
/// Keys that match less of their table than this are best found by index, however many they are.
const SMALL_SHARE: f64 = 0.02;

/// The filters whose slots are filled, with their keys as this fragment takes them.
pub type Filters<'a> = Vec<(&'a Filter, Frame)>;

pub async fn run<'a>(
    op: &'a Operator,
    fragment: &'a Fragment,
    most: Option<usize>,
    mut env: Env<'a>,
    out: Out,
) -> Result<()> {
    let mut loaded = Vec::new();
    for &(slot, cte) in &fragment.broadcasts {
        let rows = match &*env.cte(cte).await? {
            Stock::Memory(held) => held.frame.clone(),
            Stock::Disk(tape) => {
                let Held { frame, memory } = Box::pin(collect(tape.frames(), &tape.ids, env.run)).await?;
                loaded.push(memory);
                frame
            }
        };
        env = env.with(slot, rows);
    }
    let run = env.run;
    let limit = fragment.step.as_deref().map(|step| step_limit(step, run));
    let (bits, filters, too_wide) = filters(fragment, &env)?;
    if too_wide {
        Box::pin(check_types(fragment, &env)).await?;
    }
    let shards = with_keys(route::shards(fragment, &env).await?, filters, fragment, &env).await?;
    let most = most.into_iter().chain(limit.map(|limit| limit + 1)).min();
    let sql = fragment.sql(env.tree(), bits, most)?;
    let divided = if most.is_none() { parts::wanted(op, fragment, &env) } else { None };
    run.record(op, |record| {
        record.sent = Some((sql.clone(), bits, shards.iter().map(|(shard, _)| *shard).collect()));
        record.actual.keys +=
            shards.iter().flat_map(|(_, filters)| filters).map(|(_, keys)| keys.rows() as u64).sum::<u64>();
    });
    let mut reads = Vec::with_capacity(shards.len());
    for (shard, filters) in shards {
        let server = Server { space: fragment.space, shard };
        let batches = match divided {
            Some(table) => parts::read((op, fragment, table), server, (bits, filters), env.clone()),
            None => run.session.read(server, request(fragment, &sql, &filters, &env).await?),
        };
        let count = move |rows| run.record(op, |record| *record.shard_rows.entry(shard).or_default() += rows);
        count(0);
        reads.push(batches.inspect_ok(move |batch| count(batch.rows)));
    }
    let mut batches = match reads.len() {
        1 => reads.remove(0).left_stream(),
        _ => stream::iter(reads).flatten_unordered(FAN_OUT).boxed().right_stream(),
    };
    let (mut rows, mut waited, mut since) = (0, Duration::ZERO, Instant::now());
    while let Some(batch) = batches.try_next().await? {
        rows += batch.rows;
        if let Some(step) = fragment.step.as_deref().filter(|_| Some(rows) > limit) {
            return Err(too_large(step, &op.label, run).in_space(env.tree().spaces.name(fragment.space), None));
        }
        run.record(op, |record| record.actual.bytes += batch.size() as u64);
        waited += since.elapsed();
        out.emit(Frame::new(&fragment.outputs, batch)).await;
        since = Instant::now();
    }
    let seen = Seen { rows, filters: bits, waited: waited + since.elapsed() };
    if most.is_none_or(|most| rows < most) && env.is_notable(fragment, &seen) {
        Box::pin(env.learn(fragment, seen)).await?;
    }
    Ok(())
}

/// Also the bit of each, and whether a key was left out because the type of its column cannot hold it.
fn filters<'a>(fragment: &'a Fragment, env: &Env<'a>) -> Result<(u64, Filters<'a>, bool)> {
    let (mut bits, mut filters, mut too_wide) = (0, Vec::new(), false);
    for (at, filter) in fragment.filters.iter().enumerate().filter(|(_, filter)| env.count(filter.slot).is_some()) {
        let mut keys = env.rows(filter.slot)?.select(&filter.keys.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
        let mut sendable = true;
        for (id, ty) in &filter.keys {
            if ty.is_int() && env.tree()[*id].ty.data != ty.data {
                let column = resized(keys.get(*id)?, ty.pg())?;
                let fit: Vec<u32> = (0..).zip(column.iter()).filter_map(|(row, key)| key.and(Some(row))).collect();
                too_wide |= fit.len() < keys.get(*id)?.iter().flatten().count();
                keys.set(*id, column);
                keys = keys.take(&fit);
            }
            sendable &=
                !filter.ascii_only || !ty.may_hold_text() || keys.get(*id)?.iter().flatten().all(<[u8]>::is_ascii);
        }
        if sendable {
            bits |= 1 << at;
            filters.push((filter, keys));
        }
    }
    Ok((bits, filters, too_wide))
}

/// Fails if a column has been widened since the plan was made. The read itself would not show that: it may not be sent.
async fn check_types(fragment: &Fragment, env: &Env<'_>) -> Result<()> {
    let sql = fragment.sql(env.tree(), 0, None)?;
    let params: Vec<_> = sql.inputs.iter().map(|(_, ty)| ty.clone()).collect();
    for &shard in env.run.routes.of(fragment) {
        let found = env.run.session.describe(Server { space: fragment.space, shard }, &sql.text, &params).await?;
        if !found.columns.iter().map(|(_, oid)| *oid).eq(fragment.wire_types.iter().map(Type::oid)) {
            return Err(Error::schema_changed());
        }
    }
    Ok(())
}

/// Each shard with only its own keys. One that has none for some filter is left out.
async fn with_keys<'a>(
    shards: Vec<usize>,
    filters: Filters<'a>,
    fragment: &Fragment,
    env: &Env<'a>,
) -> Result<Vec<(usize, Filters<'a>)>> {
    let mut shards: Vec<(usize, Filters)> = shards.into_iter().map(|shard| (shard, Vec::new())).collect();
    for (filter, keys) in filters {
        let homes = match filter.routed.map(|at| &filter.keys[at]) {
            Some((id, ty)) => locate(fragment, ty.pg(), keys.get(*id)?, env.tree()).await?,
            None => None,
        };
        let rows = homes.map(|homes| {
            let mut rows = vec![Vec::new(); env.tree().spaces.settings(fragment.space).shard_count()];
            (0..).zip(homes).for_each(|(row, home)| home.into_iter().for_each(|home| rows[home].push(row)));
            rows
        });
        shards.retain(|(shard, _)| rows.as_ref().map_or(keys.rows(), |rows| rows[*shard].len()) > 0);
        for (shard, own) in &mut shards {
            own.push((filter, rows.as_ref().map_or_else(|| keys.clone(), |rows| keys.take(&rows[*shard]))));
        }
    }
    Ok(shards)
}

pub async fn request<'a>(
    fragment: &Fragment,
    sql: &Sql,
    filters: &[(&Filter, Frame)],
    env: &Env<'a>,
) -> Result<Request> {
    let mut params = Vec::with_capacity(sql.inputs.len());
    // A column of arrays gives four parameters.
    let mut flattened = HashMap::new();
    for (input, ty) in &sql.inputs {
        let value = match *input {
            Input::Param(at) => env.run.params[at].clone(),
            Input::Pages { .. } => None,
            Input::Once(at) => env.constant(&env.run.plan.onces[at]).await?.bytes(0),
            Input::Column { slot, column, part, element } => {
                let own = filters.iter().find(|(filter, _)| filter.slot == slot);
                let whole = own.map_or_else(|| env.rows(slot), |(_, keys)| Ok(keys))?.get(column)?;
                let key = (slot, column);
                if part != Part::Values && !flattened.contains_key(&key) {
                    flattened.insert(key, flatten_arrays(whole)?);
                }
                let values = match part {
                    Part::Values => whole,
                    Part::Rows => &flattened[&key].rows,
                    Part::Marks => &flattened[&key].marks,
                    Part::Present => &flattened[&key].present,
                    Part::Elements => &flattened[&key].elements,
                };
                Some(write_array(element, values.iter()))
            }
        };
        params.push(Param { ty: ty.clone(), value });
    }
    let few = |(filter, keys): &(&Filter, Frame)| keys.rows() <= few_keys(filter);
    let sent: f64 = fragment.slots.iter().filter_map(|slot| env.count(*slot)).sum();
    Ok(Request {
        params,
        cache: sql.lasting && filters.iter().all(few) && sent <= FEW_INDEXED_KEYS as f64,
        tables: fragment.tables,
        ..Request::once(sql.text.clone(), fragment.wire_types.clone(), fragment.plain)
    })
}

/// The most keys that a generic plan serves well.
pub fn few_keys(Filter { reach, .. }: &Filter) -> usize {
    if reach.indexed { FEW_INDEXED_KEYS.max((reach.domain * SMALL_SHARE).min(4096.0) as usize) } else { FEW_KEYS }
}

pub fn step_limit(step: &Step, run: &Run) -> usize {
    // One more must still be a `bigint`.
    step.limit.unwrap_or(run.step_limit.rows).min(i64::MAX as usize - 1)
}

fn too_large(step: &Step, tables: &str, run: &Run) -> Error {
    let Step { number, label, .. } = step;
    let reading = if label == tables || tables.is_empty() { String::new() } else { format!(", reading {tables}") };
    let source = if step.limit.is_some() { "the hint's maxResponseSize" } else { run.step_limit.source };
    let message = format!(
        "step {number} ({label}{reading}) returned more than {} rows, the limit set by {source}; narrow the step's \
         conditions, put a more selective table before it, raise maxResponseSize, or drop the DYNAMIC_FILTER hint",
        step_limit(step, run)
    );
    Error::limit(SqlState::PROGRAM_LIMIT_EXCEEDED, message)
}
