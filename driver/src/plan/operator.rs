//! What the client runs. Operators name columns by id, so a join may take its inputs in any order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytes::Bytes;

use super::Fragment;
use crate::sql::ast::Direction;
use crate::tree::{ColId, Hosts, JoinKind, SlotId, Step};
use crate::types::Type;
use crate::value::{Arithmetic, Class};

pub struct Operator {
    pub work: Work,
    pub inputs: Vec<Operator>,
    /// The columns that its consumer reads.
    pub columns: Vec<ColId>,
    /// The spaces whose tables it and its inputs read.
    pub spaces: Hosts,
    /// Its expressions call a server, so that it should take its input in large batches.
    pub calls: bool,
    /// For EXPLAIN.
    pub label: String,
}

pub enum Work {
    Read(Arc<Fragment>),
    /// With a feed, it has one input.
    Write(Arc<Fragment>, Option<Feed>),
    OneRow,
    /// With each column's id in the slot.
    Slot(SlotId, Vec<ColId>),
    /// With each column's id in the CTE's body.
    Cte(usize, Vec<ColId>),
    Filter(Vec<Eval>),
    Map(Vec<Compute>),
    Join(Join),
    Apply {
        right: Box<Subplan>,
        outer: bool,
    },
    Aggregate(Aggregate),
    /// Each subplan sees all rows at once, and adds its columns.
    Window(Vec<Subplan>),
    Order(Order),
    /// UNION ALL, with each input's columns in the order of the operator's.
    Append(Vec<Vec<ColId>>),
    /// Each row that many times.
    Repeat(Eval),
    /// `keys` are empty under UNION ALL.
    Recursive {
        slot: SlotId,
        all_columns: Vec<ColId>,
        arms: Vec<Vec<ColId>>,
        keys: Vec<Key>,
    },
    Step(Arc<Step>),
    /// Fails past that many rows.
    MostGroups(usize),
    Choice,
    Page(Page),
}

/// How a write takes its input's rows.
pub struct Feed {
    pub slot: SlotId,
    /// In a sharded space, the routing key's type, and its values for each of the input's rows.
    pub key: Option<(Type, Vec<Eval>)>,
}

/// An expression, evaluated a batch at a time.
pub enum Eval {
    Column(ColId),
    Constant(Option<Bytes>),
    Param(usize),
    Once(usize),
    /// AND stops at false, and OR at true.
    Logic {
        stop: bool,
        args: Vec<Eval>,
    },
    Not(Box<Eval>),
    IsNull(Box<Eval>),
    /// `accepts` is the result for less, equal and greater. With `nulls`, NULL equals NULL alone.
    Compare {
        accepts: [bool; 3],
        nulls: bool,
        args: Box<[(Eval, Class); 2]>,
    },
    Arithmetic(Arithmetic, Box<[(Eval, Type); 2]>),
    Cast(Box<Eval>, Type, Type),
    Case(Vec<Eval>),
    Coalesce(Vec<Eval>),
    Row(Vec<Eval>, Vec<u32>),
    /// The subplan's one row's column, or NULL.
    Value(Box<Subplan>, ColId),
    Exists(Box<Subplan>),
    /// With more columns, each computed once.
    With(Vec<(ColId, Eval)>, Box<Eval>),
    /// An enum value's place among these labels.
    Position(Box<Eval>, Vec<String>),
}

pub enum Compute {
    Here(ColId, Eval),
    /// Several columns from one server, in one round trip.
    There(Box<Subplan>),
}

/// A plan that runs on rows which its caller puts in a slot.
pub struct Subplan {
    pub slot: SlotId,
    /// Computed for the slot first.
    pub extra: Vec<(ColId, Eval)>,
    pub inputs: Vec<ColId>,
    /// The slot's column that numbers its rows.
    pub number: ColId,
    pub plan: Operator,
    /// The result's column that says which row it answers. Without one, it answers all.
    pub answers: Option<ColId>,
    /// Rows with the same inputs may get different results.
    pub volatile: bool,
}

/// A value in a form that the client can compare.
pub struct Key {
    pub eval: Eval,
    pub class: Class,
    /// A rank from a server, which holds only among the rows ranked together.
    pub ranked: bool,
}

pub struct Join {
    /// Any kind but inner has two inputs.
    pub kind: JoinKind,
    /// The inputs run one after another, as they were written.
    pub ordered: bool,
    /// Ordered inputs that take no keys and cannot fail, so that they may start before their turn.
    pub early: Inputs,
    pub conditions: Vec<Condition>,
    pub edges: Vec<Edge>,
    pub passes: Vec<Pass>,
    /// Why an input gets no keys from another.
    pub withheld: Vec<(usize, String)>,
    /// The input that a hint makes probe the other's table.
    pub first: Option<usize>,
    /// Each input that a hint makes begin after another.
    pub waits: Vec<(usize, usize)>,
    /// The pass by which one input is read for each batch of the other, and the rows in a batch.
    pub lookup: Option<(usize, usize)>,
}

/// The equalities between two inputs.
pub struct Edge {
    pub inputs: Inputs,
    /// How many different keys there are, if the statistics tell.
    pub domain: Option<f64>,
}

/// A set of a join's inputs.
pub type Inputs = u128;

pub struct Condition {
    pub inputs: Inputs,
    pub columns: Vec<ColId>,
    pub eval: Eval,
    pub equality: Option<Equality>,
    pub matcher: Option<Matcher>,
}

pub struct Equality {
    pub sides: [Side; 2],
    pub nulls_match: bool,
}

pub struct Side {
    pub inputs: Inputs,
    pub key: Key,
}

/// A server that joins two inputs' distinct values, and returns their numbers in pairs.
pub struct Matcher {
    pub sides: [Matched; 2],
    pub plan: Operator,
}

pub struct Matched {
    pub input: usize,
    pub slot: SlotId,
    pub columns: Vec<ColId>,
    pub number: ColId,
}

/// A way to filter one input of a join by another's rows.
pub struct Pass {
    pub from: usize,
    pub to: usize,
    pub slot: SlotId,
    pub keys: Vec<(ColId, Eval)>,
    /// By equal keys, which NULL never is; else by the join's whole condition.
    pub exact: bool,
    /// Sent whatever it costs.
    pub forced: bool,
    /// How many different keys the source's table holds, if known.
    pub distinct: Option<f64>,
    pub reach: Reach,
}

/// What keys do to the read that they filter.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Where the keys come.
    pub slot: SlotId,
    /// How many keys it would take to match every row.
    pub domain: f64,
    pub table_rows: f64,
    /// What it costs the servers to read all of the table.
    pub scan_cost: f64,
    pub indexed: bool,
    /// The read only tells which keys have a row, which an index answers at the first.
    pub probes: bool,
    /// The read's own conditions confine the key, and with it the keys that come.
    pub narrowed: bool,
}

pub struct Aggregate {
    pub keys: Vec<Key>,
    /// Taken from each group's first row.
    pub kept: Vec<ColId>,
    pub here: Vec<(ColId, Call)>,
    /// Each sees all rows at once, with their group in `group`.
    pub there: Vec<Subplan>,
    pub group: ColId,
}

/// An aggregate that the client computes.
pub struct Call {
    pub function: Function,
    pub arg: Eval,
    pub filter: Option<Eval>,
    pub distinct: Vec<Key>,
}

pub enum Function {
    Count,
    /// With the result's type, and whether the argument is an integer.
    Sum(Type, bool),
    Avg(bool),
    /// The extreme in that direction.
    Extreme(Class, std::cmp::Ordering),
}

/// See [`crate::tree::Order`].
pub struct Order {
    pub keys: Vec<(Key, Direction)>,
    pub distinct: usize,
    pub limit: Option<Eval>,
    pub offset: Option<Eval>,
    pub ties: bool,
    pub partitioned: bool,
}

/// See [`crate::tree::Node::Page`].
pub struct Page {
    pub slot: SlotId,
    pub wanted: Vec<Eval>,
    /// Merges the first rows of several shards.
    pub merge: Option<Order>,
    /// The bits of the share of driver rows that have lately yielded a row; 0 before the first run.
    pub seen: AtomicU64,
    /// How many runs in a row have tried in vain to fill it.
    pub misses: AtomicU32,
}

impl Operator {
    pub(super) fn new(work: Work, inputs: Vec<Operator>, columns: &[ColId], label: String) -> Operator {
        let own = match &work {
            Work::Read(fragment) => Hosts::only(fragment.space),
            Work::Cte(..) => Hosts::ANY,
            _ => Hosts::NONE,
        };
        let spaces = inputs.iter().fold(own, |spaces, input| spaces | input.spaces);
        let operator = Operator { work, inputs, columns: columns.to_vec(), spaces, calls: false, label };
        Operator { calls: !operator.subplans().is_empty(), ..operator }
    }

    /// Tells it from the plan's other operators.
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The subplans that its expressions call.
    pub fn subplans(&self) -> Vec<&Operator> {
        let mut found = Vec::new();
        let mut evals: Vec<&Eval> = Vec::new();
        let mut plans: Vec<&Subplan> = Vec::new();
        match &self.work {
            Work::Filter(conditions) => evals.extend(conditions),
            Work::Map(computes) => computes.iter().for_each(|compute| match compute {
                Compute::Here(_, eval) => evals.push(eval),
                Compute::There(subplan) => plans.push(subplan),
            }),
            Work::Join(join) => {
                let sides = join.conditions.iter().flat_map(|it| &it.equality).flat_map(|it| &it.sides);
                evals.extend(join.conditions.iter().map(|it| &it.eval).chain(sides.map(|side| &side.key.eval)));
                evals.extend(join.passes.iter().flat_map(|pass| &pass.keys).map(|(_, eval)| eval));
                found.extend(join.conditions.iter().flat_map(|it| &it.matcher).map(|matcher| &matcher.plan));
            }
            Work::Write(_, Some(Feed { key: Some((_, keys)), .. })) => evals.extend(keys),
            Work::Apply { right, .. } => plans.push(right),
            Work::Aggregate(Aggregate { keys, here, there, .. }) => {
                evals.extend(keys.iter().chain(here.iter().flat_map(|(_, call)| &call.distinct)).map(|key| &key.eval));
                evals.extend(here.iter().flat_map(|(_, call)| call.filter.iter().chain([&call.arg])));
                plans.extend(there);
            }
            Work::Window(calls) => plans.extend(calls),
            Work::Order(order) | Work::Page(Page { merge: Some(order), .. }) => {
                evals.extend(order.keys.iter().map(|(key, _)| &key.eval).chain(&order.limit).chain(&order.offset));
            }
            Work::Recursive { keys, .. } => evals.extend(keys.iter().map(|key| &key.eval)),
            _ => {}
        }
        found.extend(called(evals, plans));
        found
    }

    /// Whether it or any operator beneath it, in subplans too, passes `test`.
    pub fn contains(&self, test: &impl Fn(&Operator) -> bool) -> bool {
        test(self) || self.inputs.iter().chain(self.subplans()).any(|input| input.contains(test))
    }

    /// How many statements may read `space`'s tables in one run; 2 stands for any more than one.
    pub fn reads(&self, space: usize) -> usize {
        let inputs: Vec<usize> = self.inputs.iter().map(|input| input.reads(space)).collect();
        let own = match (&self.work, &inputs[..]) {
            (Work::Read(fragment), _) => usize::from(fragment.space == space && fragment.tables),
            (Work::Write(fragment, _), _) => {
                usize::from(fragment.space == space && fragment.tables) + inputs.iter().sum::<usize>()
            }
            (Work::Join(Join { lookup: Some((pass, _)), passes, .. }), [left, right]) => {
                left + right + inputs[passes[*pass].to]
            }
            (Work::Choice, _) => inputs.iter().copied().max().unwrap_or(0),
            // Each try at a page stands alone.
            (Work::Page(_), [driver, rest, unpaged]) => (driver + rest).max(*unpaged),
            (Work::Recursive { .. }, [seed, step]) => seed + 2 * step,
            _ => inputs.iter().sum(),
        };
        (own + self.subplans().iter().map(|plan| 2 * plan.reads(space)).sum::<usize>()).min(2)
    }
}

fn called<'a>(mut evals: Vec<&'a Eval>, mut plans: Vec<&'a Subplan>) -> Vec<&'a Operator> {
    let mut found = Vec::new();
    while !evals.is_empty() || !plans.is_empty() {
        for eval in std::mem::take(&mut evals) {
            eval.parts(&mut evals, &mut plans);
        }
        for subplan in std::mem::take(&mut plans) {
            evals.extend(subplan.extra.iter().map(|(_, eval)| eval));
            found.push(&subplan.plan);
        }
    }
    found
}

impl Eval {
    pub fn subplans(&self) -> Vec<&Operator> {
        called(vec![self], Vec::new())
    }

    fn parts<'a>(&'a self, evals: &mut Vec<&'a Eval>, plans: &mut Vec<&'a Subplan>) {
        match self {
            Eval::Logic { args, .. } | Eval::Case(args) | Eval::Coalesce(args) | Eval::Row(args, _) => {
                evals.extend(args)
            }
            Eval::Not(arg) | Eval::IsNull(arg) | Eval::Cast(arg, ..) | Eval::Position(arg, _) => evals.push(arg),
            Eval::With(defs, body) => evals.extend(defs.iter().map(|(_, eval)| eval).chain([&**body])),
            Eval::Compare { args, .. } => evals.extend(args.iter().map(|(arg, _)| arg)),
            Eval::Arithmetic(_, args) => evals.extend(args.iter().map(|(arg, _)| arg)),
            Eval::Value(subplan, _) | Eval::Exists(subplan) => plans.push(subplan),
            Eval::Column(_) | Eval::Constant(_) | Eval::Param(_) | Eval::Once(_) => {}
        }
    }
}
