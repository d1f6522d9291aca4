//! Joins a stream of rows with one held input.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::overflow::{self, Marks};
use super::pairs::{Paired, Pairs};
use super::table::{Method, Table};
use crate::error::Result;
use crate::exec::spill::{Ready, Stock};
use crate::exec::streams::{FRAME_ROWS, next};
use crate::exec::threads::{MANY_ROWS, THREADS, aside};
use crate::exec::{Env, Frame, Frames, Out};
use crate::plan::{Condition, Eval, Operator};
use crate::tree::{ColId, JoinKind};
use crate::value::Column;

pub struct Stage<'a> {
    pub op: &'a Operator,
    pub env: Env<'a>,
    pub method: Method<'a>,
    kind: JoinKind,
    /// Which input is held.
    input: usize,
    tests: Vec<&'a Eval>,
    /// Those that are read after it.
    columns: Vec<ColId>,
    /// Those, and the ones that `tests` read.
    read: Vec<ColId>,
}

impl<'a> Stage<'a> {
    pub fn new(
        (op, kind): (&'a Operator, JoinKind),
        input: usize,
        mut conditions: Vec<&'a Condition>,
        columns: Vec<ColId>,
        env: Env<'a>,
    ) -> Self {
        let method = Method::take(&mut conditions, input);
        let read = columns.iter().chain(conditions.iter().flat_map(|it| &it.columns)).copied().collect();
        Stage { op, env, method, kind, input, tests: conditions.iter().map(|it| &it.eval).collect(), columns, read }
    }

    pub async fn run(self, stock: Stock, rows: Frames<'a>, out: Out) -> Result<()> {
        match stock.ready(self.op, &self.method.held, self.env.run).await? {
            Ok(ready) => self.in_memory(ready, true, rows, &out).await,
            Err(tape) => Box::pin(overflow::run(&self, tape, rows, &out)).await,
        }
    }

    /// Only the `whole` input's table is sized from the history, and added to it.
    pub async fn in_memory(
        &self,
        Ready { held, mut work }: Ready,
        whole: bool,
        rows: Frames<'a>,
        out: &Out,
    ) -> Result<()> {
        let table = match whole && held.frame.rows() > MANY_ROWS && !self.method.held.is_empty() {
            true => Box::pin(self.build_as_before(&held.frame)).await?,
            false => self.method.build(&held.frame, held.frame.rows(), &self.env).await?,
        };
        work.fit(table.size() + held.frame.rows());
        self.probe(&table, &held.frame, rows, None, out).await
    }

    /// A table with room for every row would be mostly empty if the rows have shared few keys before.
    async fn build_as_before(&self, held: &Frame) -> Result<Table<'a, '_>> {
        let (Stage { op, env, input, .. }, rows) = (self, held.rows() as f64);
        let keys =
            env.entries(op, *input).await.filter(|share| *share < 0.5).map(|share| (share * rows).round() as usize);
        env.run.record(op, |record| record.sized = keys.or(record.sized));
        let table = self.method.build(held, keys.unwrap_or(held.rows()), env).await?;
        env.learn_entries(op, *input, table.len() as f64 / rows).await;
        Ok(table)
    }

    /// Whether the streamed rows come out alone, and if so the matched ones or the others.
    pub fn streamed_alone(&self) -> Option<bool> {
        self.alone(usize::from(self.input == 0))
    }

    /// The same of the held rows.
    pub fn held_alone(&self) -> Option<bool> {
        self.alone(self.input)
    }

    fn alone(&self, side: usize) -> Option<bool> {
        match self.kind {
            JoinKind::Inner => None,
            JoinKind::Semi => (side == 0).then_some(true),
            kind => kind.preserves(side).then_some(false),
        }
    }

    /// With `marks`, `held` is one block of several, and no streamed row comes out alone yet.
    pub async fn probe(
        &self,
        table: &Table<'a, '_>,
        held: &Frame,
        rows: Frames<'a>,
        mut marks: Option<&mut Marks>,
        out: &Out,
    ) -> Result<()> {
        let (theirs, only_left) =
            (Arc::new(held.among(&self.read)), matches!(self.kind, JoinKind::Semi | JoinKind::Anti));
        let mut held_matched = vec![false; self.held_alone().map_or(0, |_| theirs.rows())];
        // Frames are dealt out as they come, so neither a large shard nor a common key falls to one thread.
        let spread = !self.op.calls && held.rows() >= FRAME_ROWS && *THREADS > 1;
        let begun = rows.map_ok(|frame| self.begin(frame, table, &theirs, !only_left, spread));
        let mut begun = if spread { begun.try_buffered(*THREADS).boxed() } else { begun.and_then(|it| it).boxed() };
        // A held row that is settled by its first match is left out, each time that as many pairs as rows were tried.
        let (thins, mut tried, mut left) = (only_left && self.input == 0, 0, None);
        while let Some((mut pairs, mut first)) = next(&mut begun).await? {
            if let Some(groups) = left.clone().filter(|_| table.is_stable()) {
                pairs.resume(groups);
            }
            let count = pairs.own.rows();
            let mut matched = marks.as_ref().map_or_else(|| vec![false; count], |marks| marks.next(count));
            if only_left && self.tests.is_empty() {
                pairs.mark(&mut matched, &mut held_matched, table.is_stable());
            }
            let (most, settles) = (self.most_pairs(count), only_left && self.input == 1);
            while let Some(mut paired) = first.take().or_else(|| pairs.next(most, if settles { &matched } else { &[] }))
            {
                if !self.tests.is_empty() || self.kind != JoinKind::Inner {
                    let passed;
                    (paired.frame, passed) = self.env.filter(&self.tests, paired.frame).await?;
                    for at in passed.into_iter().map(|at| at as usize) {
                        matched[paired.own[at] as usize] = true;
                        held_matched.get_mut(paired.theirs[at] as usize).into_iter().for_each(|mark| *mark = true);
                    }
                }
                tried += paired.own.len();
                if thins && tried >= theirs.rows().max(count) {
                    (tried, left) = (0, Some(pairs.leave_out(&held_matched)));
                }
                if !only_left && paired.frame.rows() > 0 {
                    out.emit(paired.frame).await;
                }
                tokio::task::consume_budget().await;
            }
            match &mut marks {
                Some(marks) => marks.set(&matched),
                None => self.emit_alone(&pairs.own, &matched, self.streamed_alone(), out).await,
            }
        }
        self.emit_alone(&theirs, &held_matched, self.held_alone(), out).await;
        Ok(())
    }

    /// Looks a frame's rows up and, if `paired`, makes their first pairs, which as a rule are all.
    async fn begin(
        &self,
        frame: Frame,
        table: &Table<'a, '_>,
        theirs: &Arc<Frame>,
        paired: bool,
        spread: bool,
    ) -> Result<(Pairs, Option<Paired>)> {
        let (lookup, own, theirs) = (table.look_up(&frame, &self.env).await?, frame.among(&self.read), theirs.clone());
        let (most, in_passes) = if paired { (self.most_pairs(own.rows()), false) } else { (0, self.input == 1) };
        // Frames are short while the client waits for the servers, and more threads would then gain nothing.
        aside(spread && own.rows() >= FRAME_ROWS / 2, move || {
            let mut pairs = Pairs::new(own, theirs, lookup, in_passes)?;
            let first = pairs.next(most, &[]);
            Ok((pairs, first))
        })
        .await
    }

    fn most_pairs(&self, rows: usize) -> usize {
        rows.max(if self.op.calls { 16 } else { 1 } * FRAME_ROWS)
    }

    /// Gives the rows whose mark is `wanted`, with NULLs for the other side's columns.
    pub async fn emit_alone(&self, frame: &Frame, marks: &[bool], wanted: Option<bool>, out: &Out) {
        let Some(wanted) = wanted else { return };
        let rows: Vec<u32> = (0..).zip(marks).filter(|(_, mark)| **mark == wanted).map(|(row, _)| row).collect();
        for rows in rows.chunks(FRAME_ROWS) {
            let mut frame = frame.take(rows);
            for id in &self.columns {
                if !frame.ids.contains(id) {
                    frame.set(*id, Column::repeat(None, rows.len()));
                }
            }
            out.emit(frame).await;
        }
    }
}
