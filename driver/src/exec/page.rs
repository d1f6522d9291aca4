//! Enough rows for a LIMIT, from as few of the sorted table's first rows as yield them.

use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt};

use super::estimate::{estimate, first_rows};
use super::frame::{Held, Pile};
use super::order::{Cut, sorted};
use super::{Env, Frames, Out, forward, open, open_first, streams};
use crate::error::Result;
use crate::memory::is_past_limit;
use crate::plan::{Operator, Page};
use crate::value::read_int;

const LEAST_GROWTH: f64 = 2.0;
/// After each run whose tries were in vain, up to this many, they may cost an eighth as much.
const MOST_MISSES: u32 = 2;
const CAUTION: f64 = 8.0;

pub async fn run<'a>(op: &'a Operator, page: &'a Page, env: Env<'a>, out: Out) -> Result<()> {
    let mut wanted = 0.0;
    for count in &page.wanted {
        wanted += env.constant(count).await?.get(0).map(read_int).transpose()?.map_or(f64::INFINITY, |it| it as f64);
    }
    let (mut tries, mut tried) = (Tries::new(op, page, wanted, &env), false);
    while let Some(count) = tries.next(&env) {
        tried = true;
        let (_first, all, found, rows) = match attempt(op, page, count, &env).await {
            // The plan without a page can spill.
            Err(error) if is_past_limit(&error) => break,
            tried => tried?,
        };
        if !all {
            let (before, now) =
                (page.seen.load(Relaxed), (found.rows.min(count) as f64 / count as f64).max(0.5 / count as f64));
            let before = if before == 0 { now } else { f64::from_bits(before) };
            page.seen.store((before + (now - before) / 4.0).to_bits(), Relaxed);
        }
        if all || found.rows as f64 >= wanted {
            page.misses.store(0, Relaxed);
            let found = found.finish();
            out.emit(found.frame.clone()).await;
            return forward(rows, &out).await;
        }
        tries.grow(found.rows);
    }
    let (misses, mut rows) = (page.misses.load(Relaxed), 0);
    page.misses.store(MOST_MISSES.min(misses + u32::from(tried)), Relaxed);
    let unpaged = open(&op.inputs[2], &env).inspect_ok(|frame| {
        rows += frame.rows();
        // A try might have filled this page.
        if !tried && rows as f64 >= wanted {
            page.misses.store(misses.saturating_sub(1), Relaxed);
        }
    });
    forward(unpaged.boxed(), &out).await
}

/// The driver's `count` first rows, whether they are all that it has, the first rows that they yield, and the rest.
async fn attempt<'a>(
    op: &'a Operator,
    page: &'a Page,
    count: usize,
    env: &Env<'a>,
) -> Result<(Held, bool, Pile, Frames<'a>)> {
    let (driver, rest) = (&op.inputs[0], &op.inputs[1]);
    let mut first = streams::collect(open_first(driver, env, Some(count)), &driver.columns, env.run).await?;
    let all = first.frame.rows() < count;
    if let Some(merge) = page.merge.as_ref().filter(|_| !all) {
        first.frame = first.frame.take(&sorted(merge, Cut { start: 0, end: count }, &first.frame, env).await?);
    }
    let mut rows = open(rest, &env.with(page.slot, first.frame.clone()));
    let mut found = Pile::new(&rest.columns, &env.run.budget);
    while !all
        && found.rows < count
        && let Some(frame) = rows.try_next().await?
    {
        found.push(frame)?;
    }
    Ok((first, all, found, rows))
}

/// How many of the driver's rows to try, for as long as that costs less than the plan without a page.
pub struct Tries<'a> {
    op: &'a Operator,
    page: &'a Page,
    wanted: f64,
    count: f64,
    /// What further tries may cost: at first, as much as the plan without a page.
    left: f64,
}

impl<'a> Tries<'a> {
    pub fn new(op: &'a Operator, page: &'a Page, wanted: f64, env: &Env<'a>) -> Self {
        let unpaged = estimate(&op.inputs[2], env);
        let share = match page.seen.load(Relaxed) {
            0 => unpaged.rows.max(1.0) / estimate(&op.inputs[0], env).rows.max(1.0),
            seen => f64::from_bits(seen),
        };
        let left = unpaged.cost() / CAUTION.powi(page.misses.load(Relaxed) as i32);
        Tries { op, page, wanted, count: enough(wanted, share), left }
    }

    pub fn next(&mut self, env: &Env<'a>) -> Option<usize> {
        let (driver, rest) = (first_rows(&self.op.inputs[0], self.count, env), &self.op.inputs[1]);
        self.left -= driver.cost() + estimate(rest, &env.supposing(self.page.slot, driver.rows)).cost();
        (self.left > 0.0 && self.count < f64::from(i32::MAX)).then_some(self.count as usize)
    }

    fn grow(&mut self, found: usize) {
        self.count = enough(self.wanted, found.max(1) as f64 / self.count)
            .max(rounded(self.count * LEAST_GROWTH * if found == 0 { 4.0 } else { 1.0 }));
    }
}

/// The rows that yield `wanted` nine times in ten, if each does with a chance of `share`.
fn enough(wanted: f64, share: f64) -> f64 {
    if share > 0.999 { wanted } else { rounded((wanted + 1.3 * (wanted * (1.0 - share)).sqrt()) / share) }
}

/// Rounds up to one of few numbers, since each is a statement of its own on the server.
fn rounded(count: f64) -> f64 {
    let unit = (count.log2().floor() - 2.0).max(0.0).exp2();
    (count / unit).ceil() * unit
}
