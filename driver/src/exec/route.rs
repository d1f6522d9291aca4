//! Which shards a read goes to.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Env;
use crate::error::Result;
use crate::plan::{Eval, Fragment, Plan, Route, Shards, Test};
use crate::remote::{Cluster, Need, Server};
use crate::tree::Tree;
use crate::types::{Kind, Type};
use crate::value::{Column, ColumnBuilder, is_int, read_array, read_int, write_int};

#[derive(Default)]
pub struct Routes {
    /// The shards that each fragment may read, as far as the parameters tell. Empty if no space is sharded.
    shards: Vec<Vec<usize>>,
    /// The server that a write changes, once its rows have told.
    pub written: OnceLock<Server>,
}

impl Routes {
    pub async fn find(env: &Env<'_>, cluster: &Cluster) -> Result<Routes> {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let fragments = &env.run.plan.fragments;
        let count = |fragment: &Fragment| env.tree().spaces.settings(fragment.space).shard_count();
        if fragments.iter().all(|fragment| count(fragment) == 1 && fragment.shards.is_none()) {
            return Ok(Routes::default());
        }
        let mut routes = Vec::with_capacity(fragments.len());
        for fragment in fragments {
            routes.push(match &fragment.shards {
                Some(shards) if shards.late => (0..count(fragment)).collect(),
                Some(shards) => matching(fragment, shards, env).await?,
                None => Vec::new(),
            });
        }
        // What any shard can answer goes to the one that is written, to one that is read anyway, or else
        // to each live one in turn.
        for (at, fragment) in fragments.iter().enumerate() {
            if routes[at].is_empty() && fragment.shards.as_ref().is_none_or(|shards| shards.pinned) {
                let mut beside = fragments.iter().zip(&routes).filter(|(other, _)| other.space == fragment.space);
                let written = beside.clone().find(|(other, shards)| other.writes && shards.len() == 1);
                let home = written.into_iter().chain(&mut beside).find_map(|(_, shards)| shards.first().copied());
                let in_turn = |count: usize| {
                    let first = TURN.fetch_add(1, Relaxed) % count;
                    cluster.live_first(fragment.space, (first..count).chain(0..first))[0]
                };
                routes[at]
                    .push(home.unwrap_or_else(|| if count(fragment) == 1 { 0 } else { in_turn(count(fragment)) }));
            }
        }
        Ok(Routes { shards: routes, written: OnceLock::new() })
    }

    pub fn of(&self, fragment: &Fragment) -> &[usize] {
        self.shards.get(fragment.id).map_or(&[0], Vec::as_slice)
    }

    pub fn needs<'p>(&self, plan: &'p Plan) -> Cow<'p, [Need]> {
        if self.shards.is_empty() {
            return Cow::Borrowed(&plan.needs);
        }
        let mut needs = Vec::new();
        for need in &plan.needs {
            let own = plan.fragments.iter().filter(|fragment| fragment.space == need.server.space);
            let shards = own.flat_map(|fragment| self.of(fragment));
            needs.extend(shards.map(|&shard| Need { server: Server { shard, ..need.server }, ..*need }));
        }
        Cow::Owned(needs)
    }
}

/// The shards that the read must go to, now that all values are known.
pub async fn shards<'a>(fragment: &'a Fragment, env: &Env<'a>) -> Result<Vec<usize>> {
    // What any shard can answer belongs in the write's transaction.
    if let Some(server) =
        env.run.routes.written.get().filter(|it| it.space == fragment.space && fragment.shards.is_none())
    {
        return Ok(vec![server.shard]);
    }
    let Some(shards @ Shards { late: true, .. }) = &fragment.shards else {
        return Ok(env.run.routes.of(fragment).to_vec());
    };
    let found = Box::pin(matching(fragment, shards, env)).await?;
    Ok(if found.is_empty() && shards.pinned { vec![0] } else { found })
}

async fn matching<'a>(fragment: &Fragment, shards: &'a Shards, env: &Env<'a>) -> Result<Vec<usize>> {
    let settings = env.tree().spaces.settings(fragment.space);
    let allowed = |shard: &usize| shards.only.as_ref().is_none_or(|only| only.contains(shard));
    let mut found: Vec<usize> = (0..settings.shard_count()).filter(allowed).collect();
    for Route { key, test } in shards.routes.iter().take(if shards.pinned { 1 } else { usize::MAX }) {
        let values = shards.as_stored(values(test, env).await?)?;
        let keys = if is_int(key) { resized(&values, key)? } else { values.clone() };
        if let Test::Among(_) | Test::InArray(_) = test {
            if let Some(mut homes) = locate(fragment, key, &keys, env.tree()).await? {
                // The column may have been widened since the plan was made.
                let lost = values.iter().zip(keys.iter()).filter(|(value, key)| value.is_some() && key.is_none());
                let wide = resized(&lost.map(|(value, _)| value).collect(), &Type::INT8)?;
                if wide.len() > 0 {
                    homes.extend(locate(fragment, &Type::INT8, &wide, env.tree()).await?.unwrap_or_default());
                }
                found.retain(|shard| homes.contains(&Some(*shard)));
            }
        } else if let Some((routing, bound)) = settings.routing.as_ref().zip(keys.iter().next().flatten()) {
            let (low, high) = if let Test::AtLeast(_) = test { (Some(bound), None) } else { (None, Some(bound)) };
            let span = routing.span(key, low, high, settings.shard_count());
            found.retain(|shard| span.contains(shard));
        }
    }
    Ok(found)
}

async fn values<'a>(test: &'a Test<(Eval, Type)>, env: &Env<'a>) -> Result<Column> {
    let mut values = ColumnBuilder::default();
    for (eval, ty) in test.values() {
        match (env.constant(eval).await?.get(0), ty.kind()) {
            (Some(array), Kind::Array(_)) => read_array(array)?.1.into_iter().for_each(|value| values.push(value)),
            (value, _) => values.push(value),
        }
    }
    Ok(values.finish())
}

/// Integers in the width of `ty`, with NULL for those that it cannot hold.
pub fn resized(integers: &Column, ty: &Type) -> Result<Column> {
    let (mut resized, mut bytes) = (ColumnBuilder::with_capacity(integers.len()), Vec::new());
    for value in integers.iter() {
        bytes.clear();
        let fits = value.map(read_int).transpose()?.is_some_and(|value| write_int(value, ty, &mut bytes));
        resized.push(fits.then_some(&bytes));
    }
    Ok(resized.finish())
}

/// The shard of each key, if the space's rule can tell.
pub async fn locate(fragment: &Fragment, ty: &Type, keys: &Column, tree: &Tree) -> Result<Option<Vec<Option<usize>>>> {
    let settings = tree.spaces.settings(fragment.space);
    let Some(routing) = &settings.routing else { return Ok(None) };
    let homes = routing.locate(ty, keys, settings.shard_count()).await;
    homes.map_err(|error| error.in_space(tree.spaces.name(fragment.space), None))
}
