//! Runs a write on its one server, and commits it before any row is returned.

use super::commit::commit;
use super::route::{self, locate};
use super::{Env, Frame, Out, read};
use crate::error::{Error, Result};
use crate::plan::{Eval, Feed, Fragment, Operator};
use crate::remote::Server;
use crate::types::Type;
use crate::value::Batch;

pub async fn run<'a>(
    op: &'a Operator,
    fragment: &'a Fragment,
    feed: Option<&'a Feed>,
    mut env: Env<'a>,
    out: Out,
) -> Result<()> {
    let (run, space) = (env.run, env.tree().spaces.name(fragment.space));
    let mut shards = route::shards(fragment, &env).await?;
    let source = match feed {
        Some(_) => Some(env.collect(&op.inputs[0]).await?),
        None => None,
    };
    if let Some((feed, source)) = feed.zip(source.as_ref()) {
        if let Some((ty, keys)) = &feed.key {
            shards = homes(fragment, ty, keys, &source.frame, &env).await.map_err(|it| it.in_space(space, None))?;
        }
        env = env.with(feed.slot, source.frame.clone());
    }
    let sql = fragment.sql(env.tree(), 0, None)?;
    run.record(op, |record| record.sent = Some((sql.clone(), 0, shards.clone())));
    let (batches, affected) = match shards[..] {
        [] => Default::default(),
        [shard] => {
            let server = Server { space: fragment.space, shard };
            run.routes.written.get_or_init(|| server);
            let written = run.session.execute(server, read::request(fragment, &sql, &[], &env).await?).await?;
            check_stored(op, fragment, &written.0, shard, &env).await?;
            written
        }
        _ => {
            let message = format!(
                "cannot write \"{}\": its rows may be on {} shards, and a write can change only one",
                op.label,
                shards.len()
            );
            return Err(Error::unsupported(message).in_space(space, None));
        }
    };
    Box::pin(commit(run, run.routes.written.get().copied())).await?;
    run.affected.get_or_init(|| affected);
    // Without RETURNING, any rows are just the stored keys.
    for batch in batches.into_iter().filter(|_| fragment.stored_key.is_none() || !op.columns.is_empty()) {
        out.emit(Frame::new(&fragment.outputs, batch)).await;
    }
    Ok(())
}

/// Fails if the server gave a row a routing key that belongs on another shard. A NULL may be on any.
async fn check_stored(op: &Operator, fragment: &Fragment, rows: &[Batch], shard: usize, env: &Env<'_>) -> Result<()> {
    let (Some(key), tree) = (fragment.stored_key, env.tree()) else { return Ok(()) };
    for keys in rows.iter().filter_map(|batch| batch.columns.last()) {
        let homes = locate(fragment, tree[key].ty.pg(), keys, tree).await?;
        if !homes.is_some_and(|homes| keys.iter().zip(homes).all(|(key, home)| key.is_none() || home == Some(shard))) {
            let message = format!(
                "cannot write \"{}\": the server gave a row a routing key that does not belong on its shard",
                op.label
            );
            return Err(Error::unsupported(message).in_space(tree.spaces.name(fragment.space), Some(shard)));
        }
    }
    Ok(())
}

/// The shards that hold the rows' routing keys.
async fn homes<'a>(
    fragment: &Fragment,
    ty: &Type,
    keys: &'a [Eval],
    rows: &Frame,
    env: &Env<'a>,
) -> Result<Vec<usize>> {
    let mut shards = std::collections::BTreeSet::new();
    for key in keys.iter().filter(|_| rows.rows() > 0) {
        let mut values = env.eval(key, rows).await?;
        if let Some(shards) = &fragment.shards {
            values = shards.as_stored(values)?;
        }
        let homes = locate(fragment, ty, &values, env.tree()).await?;
        let homes = homes.and_then(|homes| homes.into_iter().collect::<Option<Vec<usize>>>());
        let message = "cannot write a row whose routing key is NULL, or belongs to no shard";
        shards.extend(homes.ok_or_else(|| Error::unsupported(message))?);
    }
    Ok(shards.into_iter().collect())
}
