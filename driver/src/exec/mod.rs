//! Runs a plan. Each operator is a stream of frames that pulls from its inputs.

mod advice;
mod aggregate;
mod append;
mod call;
mod commit;
mod env;
mod estimate;
mod eval;
mod explain;
mod frame;
mod guess;
mod join;
mod keys;
mod learn;
mod once;
mod order;
mod page;
mod parts;
mod read;
mod recursive;
mod route;
mod row_wise;
mod run;
mod spill;
mod streams;
mod threads;
mod trace;
mod write;

pub use run::{Run, StepLimit};

use futures::StreamExt;

use env::Env;
use frame::Frame;
use spill::Stock;
use streams::{Frames, Out, forward, frames};

use crate::error::{Error, Result};
use crate::plan::{Operator, Work};

/// The operator's rows, in frames that are never empty and have just its columns. Nothing starts until it is polled.
fn open<'a>(op: &'a Operator, env: &Env<'a>) -> Frames<'a> {
    open_first(op, env, None)
}

/// As [`open`], but a read asks each server for no more than `most` rows.
fn open_first<'a>(op: &'a Operator, env: &Env<'a>, most: Option<usize>) -> Frames<'a> {
    let (run, env) = (env.run, env.clone());
    let rows = match &op.work {
        Work::Read(fragment) => {
            let rows = frames(|out| read::run(op, fragment, most, env, out));
            if let Some(size) = fragment.batch { streams::rebatched(rows, size, run) } else { rows }
        }
        &Work::MostGroups(most) => frames(|out| most_groups(op, most, env, out)),
        Work::Write(fragment, feed) => frames(|out| write::run(op, fragment, feed.as_ref(), env, out)),
        Work::Join(join) => frames(|out| join::run(op, join, env, out)),
        Work::Aggregate(aggregate) => frames(|out| aggregate::run(op, aggregate, env, out)),
        Work::Order(order) => frames(|out| order::run(op, order, env, out)),
        Work::Page(page) => frames(|out| page::run(op, page, env, out)),
        Work::Append(arms) => frames(|out| append::run(op, arms, env, out)),
        Work::Recursive { slot, all_columns, arms, keys } => {
            frames(|out| recursive::run(op, (*slot, all_columns, arms, keys), env, out))
        }
        Work::Filter(_) | Work::Map(_) | Work::Apply { .. } | Work::Repeat(_) => {
            frames(|out| row_wise::run(op, env, out))
        }
        Work::OneRow | Work::Slot(..) | Work::Cte(..) | Work::Window(_) | Work::Step(_) | Work::Choice => {
            frames(|out| simple(op, env, out))
        }
    };
    streams::finished(op, rows, run)
}

async fn simple<'a>(op: &'a Operator, env: Env<'a>, out: Out) -> Result<()> {
    match &op.work {
        Work::OneRow => out.emit(Frame::blank(1)).await,
        Work::Slot(slot, sources) => out.emit(env.rows(*slot)?.renamed(sources, &op.columns)?).await,
        Work::Cte(index, sources) => match &*env.cte(*index).await? {
            Stock::Memory(held) => out.emit(held.frame.renamed(sources, &op.columns)?).await,
            Stock::Disk(tape) => {
                env.run.record(op, |record| record.note(spill::SPILLED));
                forward(tape.frames().map(|frame| frame?.renamed(sources, &op.columns)).boxed(), &out).await?
            }
        },
        Work::Window(calls) => {
            let mut held = env.collect(&op.inputs[0]).await?;
            for call in calls {
                env.compute(call, &mut held.frame).await?;
            }
            out.emit(held.frame.clone()).await;
        }
        // A step ends, within its limit, before anything that follows it begins.
        Work::Step(_) => {
            forward(streams::stored(open(&op.inputs[0], &env), &op.inputs[0].columns, env.run), &out).await?
        }
        Work::Choice => forward(open(&op.inputs[estimate::cheapest(op, &env).0], &env), &out).await?,
        _ => return Err(Error::internal("an operator has no code")),
    }
    Ok(())
}

async fn most_groups<'a>(op: &'a Operator, most: usize, env: Env<'a>, out: Out) -> Result<()> {
    let groups = env.collect(&op.inputs[0]).await?;
    if groups.frame.rows() > most {
        let message = format!(
            "there are more than {most} groups, the limit set by AGG_ATTR; raise groupKeyLimit, or keep that many \
             with stopExceedLimit='false'"
        );
        return Err(Error::limit(crate::SqlState::PROGRAM_LIMIT_EXCEEDED, message));
    }
    forward(streams::slices(groups), &out).await
}
