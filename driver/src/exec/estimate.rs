//! How many rows an operator will give, and at what cost. No I/O.
//!
//! Costs are in the units of PostgreSQL's planner, of which one is a few microseconds.

use super::join::{Known, Turn, schedule};
use super::{Env, guess};
use crate::plan::{Eval, Fragment, Join, Operator, Reach, Work};
use crate::tree::{JoinKind, SlotId};
use crate::value::read_int;

/// One round trip.
pub const TRIP: f64 = 30.0;
/// Moving one row to the client, and using it there.
const ROW: f64 = 0.2;
/// The same for a pre-aggregate's group, which a server finds far slower to make than its planner says.
const GROUP: f64 = 0.7;
/// Sending one key, and hashing it or finding it in an index.
const KEY: f64 = 0.2;
const INDEXED_KEY: f64 = 0.5;
/// Fetching a row that an index found.
const INDEXED_ROW: f64 = 0.3;
/// The most rows that are taken to be fetched before one meets the conditions.
const PROBED_ROWS: f64 = 6.0;
/// Looking a row up among hashed keys.
const TEST: f64 = 0.005;
/// The share of rows that a condition is taken to pass.
const PASSING: f64 = 0.33;

#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub rows: f64,
    /// The servers' work, which only keys with an index behind them can cut.
    pub scanning: f64,
    /// Work that is in step with the rows read.
    moving: f64,
    fixed: f64,
    /// See [`Env::keyed`].
    keyed: Option<(SlotId, f64)>,
}

impl Estimate {
    pub fn cost(&self) -> f64 {
        self.scanning + self.moving + self.fixed
    }

    /// The share of its rows that `keys` keys should pass.
    pub fn share(&self, reach: &Reach, keys: f64) -> f64 {
        let domain = if reach.narrowed { reach.domain * (self.rows / reach.table_rows).min(1.0) } else { reach.domain };
        (keys / domain.max(1.0)).min(1.0)
    }

    /// With `keys` keys to filter its read.
    pub fn filtered(self, reach: &Reach, keys: f64) -> Estimate {
        let times = self.keyed.filter(|(slot, _)| *slot == reach.slot).map_or(1.0, |(_, times)| times);
        let share = (self.share(reach, keys) * times).min(1.0);
        // Without an index the table is still scanned, but most of what its rows cost after that is spared.
        let spared = (self.scanning - reach.scan_cost).max(0.0) * (1.0 - share) * 0.8;
        let hashed = self.scanning - spared + keys * KEY + reach.table_rows.min(self.scanning * 30.0) * TEST;
        let fetched = reach.table_rows * (keys / reach.domain * times.max(1.0)).min(1.0);
        let by_index = keys * INDEXED_KEY + fetched * INDEXED_ROW + self.scanning * share * 2.0;
        let by_probe = keys * (INDEXED_KEY + (fetched / keys / 2.0).min(PROBED_ROWS) * INDEXED_ROW);
        let scanning = if reach.indexed { hashed.min(if reach.probes { by_probe } else { by_index }) } else { hashed };
        Estimate { rows: self.rows * share, scanning, moving: self.moving * share, ..self }
    }

    /// Whether an index finds the rows of `keys` keys for less than a scan that `connections` share, each with all keys.
    pub fn by_index(reach: &Reach, keys: f64, connections: usize) -> bool {
        let fetched = reach.table_rows * (keys / reach.domain).min(1.0);
        let scanned = reach.scan_cost + reach.table_rows * TEST + keys * KEY * connections as f64;
        reach.indexed && keys * INDEXED_KEY + fetched * INDEXED_ROW < scanned
    }

    /// How many rows cost as much to move as the servers' work.
    pub fn work_in_rows(&self) -> f64 {
        self.scanning / ROW
    }

    fn plus(self, other: Estimate) -> Estimate {
        Estimate {
            rows: self.rows + other.rows,
            scanning: self.scanning + other.scanning,
            moving: self.moving + other.moving,
            fixed: self.fixed + other.fixed,
            keyed: None,
        }
    }

    pub fn of(rows: f64) -> Estimate {
        Estimate { rows, ..Estimate::default() }
    }
}

pub fn estimate(op: &Operator, env: &Env) -> Estimate {
    let input = |at: usize| crate::roomy(|| estimate(&op.inputs[at], env));
    let with_rows = |rows: &dyn Fn(f64) -> f64| {
        let input = input(0);
        let (each, trips) = if op.calls { (4.0 * ROW, TRIP) } else { (ROW / 4.0, 0.0) };
        Estimate {
            rows: rows(input.rows),
            moving: input.moving + input.rows * each,
            fixed: input.fixed + trips,
            ..input
        }
    };
    match &op.work {
        Work::Read(fragment) => read(fragment, f64::INFINITY, env),
        Work::OneRow | Work::Write(..) => Estimate::of(1.0),
        Work::Slot(slot, _) => Estimate::of(env.count(*slot).unwrap_or(1.0)),
        Work::Cte(index, _) => *env.run.cte_estimates[*index].get_or_init(|| {
            Estimate::of(
                env.run.plan.ctes[*index].as_ref().map_or(0.0, |body| crate::roomy(|| estimate(body, env)).rows),
            )
        }),
        // Hopeful, since an input that is thought small is read early, and its true size then guides the rest.
        Work::Filter(_) => with_rows(&|rows| rows * PASSING * PASSING),
        Work::Map(_) | Work::Apply { .. } | Work::Window(_) | Work::Repeat(_) | Work::Step(_) | Work::MostGroups(_) => {
            with_rows(&|rows| rows)
        }
        Work::Recursive { .. } => with_rows(&|rows| rows * 10.0),
        Work::Aggregate(aggregate) => {
            let values = |eval: &Eval| if let Eval::Column(id) = eval { env.tree().distinct(*id) } else { None };
            let groups: f64 =
                aggregate.keys.iter().map(|key| values(&key.eval).unwrap_or(f64::INFINITY).max(1.0)).product();
            with_rows(&|rows| rows.max(1.0).min(groups))
        }
        Work::Order(order) => {
            let limit = order.limit.as_ref().filter(|_| !order.partitioned).and_then(|limit| count(limit, env));
            with_rows(&|rows| rows.min(limit.unwrap_or(rows)))
        }
        Work::Append(_) => (0..op.inputs.len()).map(input).fold(Estimate::default(), Estimate::plus),
        Work::Choice => cheapest(op, env).1,
        Work::Page(_) => input(2),
        Work::Join(join) => joined(join, &(0..op.inputs.len()).map(input).collect::<Vec<_>>()),
    }
}

/// Which input costs least.
pub fn cheapest(op: &Operator, env: &Env) -> (usize, Estimate) {
    let each = op.inputs.iter().map(|input| crate::roomy(|| estimate(input, env))).enumerate();
    each.min_by(|a, b| a.1.cost().total_cmp(&b.1.cost())).unwrap_or_default()
}

/// For a page's driver, asked for its `most` first rows.
pub fn first_rows(op: &Operator, most: f64, env: &Env) -> Estimate {
    if let Work::Read(fragment) = &op.work { read(fragment, most, env) } else { estimate(op, env) }
}

/// The value of a LIMIT or OFFSET, if it needs no computing.
pub fn count(eval: &Eval, env: &Env) -> Option<f64> {
    match eval {
        Eval::Constant(value) => value.as_ref(),
        Eval::Param(at) => env.run.params[*at].as_ref(),
        Eval::Cast(arg, from, _) if crate::value::is_int(from) => return count(arg, env),
        _ => None,
    }
    .and_then(|value| Some(read_int(value).ok()?.max(0) as f64))
}

fn read(fragment: &Fragment, most: f64, env: &Env) -> Estimate {
    let shards = env.run.routes.of(fragment).len() as f64;
    let given = fragment.slots.iter().filter(|slot| fragment.broadcasts.iter().all(|(own, _)| own != *slot));
    let sent = given.map(|slot| env.count(*slot).unwrap_or(1.0)).reduce(f64::max);
    let (rows, scanning) = match (env.guess(fragment), sent) {
        (None, Some(sent)) => (sent / shards.max(1.0), sent * (INDEXED_KEY + INDEXED_ROW)),
        (guess, _) => {
            let guess = guess.unwrap_or_else(|| guess::unasked(fragment));
            (guess.rows.min(most), guess.startup + (guess.cost - guess.startup) * (most / guess.rows.max(1.0)).min(1.0))
        }
    };
    let rows = rows * shards;
    let moving = rows * if fragment.grouped { GROUP } else { ROW };
    let whole = Estimate { rows, scanning: scanning * shards, moving, fixed: TRIP, keyed: env.keyed(fragment) };
    let filters = fragment.filters.iter().filter_map(|filter| Some((&filter.reach, env.count(filter.slot)?)));
    filters.fold(whole, |estimate, (reach, keys)| estimate.filtered(reach, keys))
}

fn joined(join: &Join, inputs: &[Estimate]) -> Estimate {
    let known: Vec<Known> = inputs.iter().copied().map(Known::Expected).collect();
    // Keys from above reach only the left side of these, so they spare nothing of a right side that is read first.
    let apart =
        |turn: &Turn| matches!(join.kind, JoinKind::Semi | JoinKind::Anti) && turn.input == 1 && turn.passes.is_empty();
    let cost = |turn: &Turn| {
        if apart(turn) { Estimate { fixed: turn.estimate.cost(), ..Estimate::default() } } else { turn.estimate }
    };
    let reads = schedule(join, &known).iter().map(cost).fold(Estimate::default(), Estimate::plus);
    let ends = |set: u128| [set.trailing_zeros(), set.ilog2()].map(|at| inputs[at as usize].rows);
    let domains =
        join.edges.iter().map(|edge| edge.domain.unwrap_or_else(|| ends(edge.inputs).into_iter().fold(1.0, f64::max)));
    // In logarithms, since a product of many inputs can overflow.
    let product: f64 =
        inputs.iter().map(|input| input.rows.ln()).chain(domains.map(|domain| -domain.max(1.0).ln())).sum();
    let others = join.conditions.iter().filter(|it| join.edges.iter().all(|edge| edge.inputs != it.inputs)).count();
    let matches = (product.exp() * PASSING.powi(others as i32)).min(1e18);
    let rows = match join.kind {
        JoinKind::Semi => matches.min(inputs[0].rows),
        JoinKind::Anti => (inputs[0].rows - matches).max(inputs[0].rows * PASSING),
        kind => (0..2).filter(|at| kind.preserves(*at)).map(|at| inputs[at].rows).fold(matches, f64::max),
    };
    Estimate { rows, moving: reads.moving + rows * ROW / 4.0, ..reads }
}
