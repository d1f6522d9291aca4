//! Relations.

use std::sync::Arc;

use super::{ColId, Expr, Hosts, Kind, Mark, OnePhase, ScanHints, SlotId};
use crate::catalog::Table;
use crate::sql::ast::{Direction, SetOp, TypeName};

/// A column and the expression that gives its value.
pub type Def = (ColId, Expr);

/// A relation and the columns, in order, that its consumer reads.
pub type Arm = (Rel, Vec<ColId>);

#[derive(Clone, PartialEq)]
pub struct Rel {
    pub node: Node,
    pub inputs: Vec<Rel>,
}

#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nodes are few, and rewrites match on an Order in place")]
pub enum Node {
    Scan(Scan),
    Values {
        columns: Vec<ColId>,
        rows: Vec<Vec<Expr>>,
    },
    /// Functions in FROM.
    Functions {
        calls: Vec<Expr>,
        /// The names of each call's fields or OUT parameters, if it has any.
        fields: Vec<Vec<String>>,
        record: Vec<(String, TypeName)>,
        ordinality: bool,
        columns: Vec<ColId>,
    },
    /// Set-returning functions in a select list.
    Generate(Vec<Def>),
    /// Rows that the client holds, as (new column, the slot's column). Only `sent` ones go to a server.
    Slot {
        slot: SlotId,
        columns: Vec<(ColId, ColId)>,
        sent: bool,
    },
    /// The last round of a recursion, as (new column, the recursion's column).
    Working {
        slot: SlotId,
        columns: Vec<(ColId, ColId)>,
    },
    /// A kept CTE, as (new column, the body's column).
    Cte {
        index: usize,
        columns: Vec<(ColId, ColId)>,
    },
    /// The inputs' product where all conditions hold: one empty row, a filter or an inner join.
    Inner(Vec<Expr>),
    Join(Join),
    /// The right input for each row of the left, whose columns it reads. `outer` keeps every left row.
    Apply {
        outer: bool,
    },
    /// The input with more columns. A definition may read earlier ones.
    Map(Vec<Def>),
    /// `carried` columns are the same throughout a group. A `partial` one may give a group in pieces.
    Aggregate {
        keys: Vec<ColId>,
        carried: Vec<ColId>,
        calls: Vec<Def>,
        partial: bool,
        one_phase: Option<OnePhase>,
    },
    Window(Vec<Def>),
    Order(Order),
    /// `arms` has each input's columns, in the order of `columns`.
    Set {
        op: SetOp,
        all: bool,
        columns: Vec<ColId>,
        arms: Vec<Vec<ColId>>,
    },
    /// A seed, and a step that reads [`Node::Working`].
    Recursive {
        slot: SlotId,
        all: bool,
        columns: Vec<ColId>,
        arms: Vec<Vec<ColId>>,
    },
    /// One step under DYNAMIC_FILTER.
    Step(Arc<Step>),
    Mark(Arc<Mark>),
    /// Inputs with the same rows and columns; the cheapest runs.
    Choice,
    /// Enough rows for a LIMIT. The inputs: a sorted driver, the rest of the query over the slot that
    /// holds the driver's first rows, and the query as it would run without paging.
    Page {
        slot: SlotId,
        wanted: Vec<Expr>,
        ties: bool,
    },
}

#[derive(Clone)]
pub struct Scan {
    pub space: usize,
    pub table: Arc<Table>,
    pub alias: String,
    pub only: bool,
    pub sample: Option<String>,
    pub hints: Arc<ScanHints>,
    pub columns: Vec<(ColId, ScanColumn)>,
}

impl PartialEq for Scan {
    fn eq(&self, other: &Self) -> bool {
        self.columns == other.columns && Arc::ptr_eq(&self.table, &other.table)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScanColumn {
    Field(usize),
    System(&'static str),
    WholeRow,
}

#[derive(Clone, Default, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub on: Vec<Expr>,
    /// Under DYNAMIC_FILTER: left, then right.
    pub hinted: bool,
    /// Written without ON, so that a hinted step takes its equalities from WHERE.
    pub comma: bool,
    /// Each left row matches exactly one on the right, so the join is needless if nothing reads the right.
    pub lookup: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum JoinKind {
    #[default]
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl JoinKind {
    /// Whether that input's rows come out even when nothing matches them.
    pub fn preserves(self, input: usize) -> bool {
        matches!((self, input), (Self::Left | Self::Anti, 0) | (Self::Right, 1) | (Self::Full, _))
    }

    /// Whether that input's columns may be padded with NULLs.
    pub fn pads(self, input: usize) -> bool {
        self != Self::Anti && self.preserves(1 - input)
    }
}

/// A query's tail: ORDER BY, DISTINCT ON, OFFSET and LIMIT, in that order.
#[derive(Clone, Default, PartialEq)]
pub struct Order {
    pub keys: Vec<(ColId, Direction)>,
    /// Keep the first row of each run that is equal on this many leading keys.
    pub distinct: usize,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub ties: bool,
    /// The limit and offset apply to each value of the first key apart.
    pub partitioned: bool,
}

impl Order {
    pub fn is_limited(&self) -> bool {
        self.limit.is_some() || self.offset.is_some()
    }

    pub fn drops_rows(&self) -> bool {
        self.is_limited() || self.distinct > 0
    }
}

#[derive(Debug, PartialEq)]
pub struct Step {
    pub number: usize,
    pub label: String,
    /// The hint's `maxResponseSize`.
    pub limit: Option<usize>,
    pub skip: bool,
}

impl Rel {
    pub fn new(node: Node, inputs: Vec<Rel>) -> Rel {
        Rel { node, inputs }
    }

    pub fn leaf(node: Node) -> Rel {
        Rel::new(node, Vec::new())
    }

    pub fn one_row() -> Rel {
        Rel::leaf(Node::Inner(Vec::new()))
    }

    pub fn inner(mut inputs: Vec<Rel>, conditions: Vec<Expr>) -> Rel {
        if conditions.is_empty() && inputs.len() == 1 {
            inputs.remove(0)
        } else {
            Rel::new(Node::Inner(conditions), inputs)
        }
    }

    pub fn join(kind: JoinKind, left: Rel, right: Rel, on: Vec<Expr>) -> Rel {
        Rel::new(Node::Join(Join { kind, on, ..Join::default() }), vec![left, right])
    }

    pub fn under(self, node: Node) -> Rel {
        Rel::new(node, vec![self])
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Rel {
        Rel::inner(vec![self], conditions)
    }

    pub fn map(mut self, defs: Vec<Def>) -> Rel {
        match &mut self.node {
            Node::Map(own) => own.extend(defs),
            _ if defs.is_empty() => {}
            _ => return self.under(Node::Map(defs)),
        }
        self
    }

    pub fn distinct(self, keys: Vec<ColId>) -> Rel {
        self.aggregate(keys, Vec::new(), Vec::new())
    }

    pub fn aggregate(self, keys: Vec<ColId>, carried: Vec<ColId>, calls: Vec<Def>) -> Rel {
        self.under(Node::Aggregate { keys, carried, calls, partial: false, one_phase: None })
    }

    pub fn union_all(columns: Vec<ColId>, arms: Vec<Arm>) -> Rel {
        let (inputs, arms) = arms.into_iter().unzip();
        Rel::new(Node::Set { op: SetOp::Union, all: true, columns, arms }, inputs)
    }

    pub fn take(&mut self) -> Rel {
        std::mem::replace(self, Rel::one_row())
    }

    /// Its inputs, less one that runs for each row of another: that is planned once it is decorrelated.
    pub fn uncorrelated_inputs(&mut self) -> impl Iterator<Item = &mut Rel> {
        self.inputs.iter_mut().take(if matches!(self.node, Node::Apply { .. }) { 1 } else { usize::MAX })
    }

    /// The columns that it offers its consumer.
    pub fn columns(&self) -> Vec<ColId> {
        let mut columns = match &self.node {
            Node::Aggregate { keys, carried, .. } => [&keys[..], carried].concat(),
            Node::Set { .. } | Node::Recursive { .. } => Vec::new(),
            Node::Join(Join { kind: JoinKind::Semi | JoinKind::Anti, .. }) => self.inputs[0].columns(),
            Node::Choice | Node::Page { .. } => {
                let [.., first, second] = &self.inputs[..] else { return Vec::new() };
                let theirs = second.columns();
                first.columns().into_iter().filter(|id| theirs.contains(id)).collect()
            }
            _ => self.inputs.iter().flat_map(Rel::columns).collect(),
        };
        columns.extend(self.node.defined());
        columns
    }

    /// The columns that it reads from an enclosing query.
    pub fn outer_columns(&self) -> Vec<ColId> {
        let (mut read, mut defined) = (Vec::new(), std::collections::HashSet::new());
        self.walk(&mut |rel| {
            defined.extend(rel.node.defined());
            for expr in rel.node.exprs() {
                expr.walk(&mut |part| read.extend(part.as_column()));
            }
        });
        read.retain(|id| !defined.contains(id));
        read.sort_unstable();
        read.dedup();
        read
    }

    /// Visits every relation, parents first, those of subqueries too.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Rel)) {
        visit(self);
        for subquery in self.node.exprs().into_iter().flat_map(Expr::subqueries) {
            subquery.rel.walk(visit);
        }
        self.inputs.iter().for_each(|input| input.walk(visit));
    }

    /// Visits every relation, children first, those of subqueries too.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Rel)) {
        self.inputs.iter_mut().for_each(|input| input.walk_mut(visit));
        self.node.each_subquery(&mut |subquery| subquery.rel.walk_mut(visit));
        visit(self);
    }

    pub fn contains(&self, test: impl Fn(&Node) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |rel| found = found || test(&rel.node));
        found
    }

    pub fn has_steps(&self) -> bool {
        self.contains(|node| matches!(node, Node::Step(_)))
    }

    pub fn is_volatile(&self) -> bool {
        let volatile = |part: &Expr| matches!(&part.kind, Kind::Call(_, callee) if callee.volatile);
        self.contains(|node| {
            matches!(node, Node::Scan(Scan { sample: Some(_), .. }))
                || node.exprs().iter().any(|expr| expr.contains(&volatile))
        })
    }

    /// The spaces whose tables it scans.
    pub fn spaces(&self) -> Hosts {
        let mut spaces = Hosts::NONE;
        self.walk(&mut |rel| {
            if let Node::Scan(scan) = &rel.node {
                spaces = spaces | Hosts::only(scan.space);
            }
        });
        spaces
    }

    pub fn substitute(&mut self, defs: &[Def]) {
        self.node.exprs_mut().into_iter().for_each(|expr| expr.substitute(defs));
        self.inputs.iter_mut().for_each(|input| input.substitute(defs));
    }

    pub fn rename(&mut self, rename: &dyn Fn(&mut ColId)) {
        self.node.exprs_mut().into_iter().for_each(|expr| expr.rename(rename));
        self.inputs.iter_mut().for_each(|input| input.rename(rename));
        match &mut self.node {
            Node::Scan(scan) => scan.columns.iter_mut().for_each(|(id, _)| rename(id)),
            Node::Values { columns, .. } | Node::Functions { columns, .. } => columns.iter_mut().for_each(rename),
            Node::Generate(defs) | Node::Map(defs) | Node::Window(defs) => {
                defs.iter_mut().for_each(|(id, _)| rename(id))
            }
            Node::Slot { columns, .. } | Node::Cte { columns, .. } => columns.iter_mut().for_each(|(id, _)| rename(id)),
            Node::Working { columns, .. } => columns.iter_mut().flat_map(|(id, source)| [id, source]).for_each(rename),
            Node::Aggregate { keys, carried, calls, .. } => {
                keys.iter_mut().chain(carried).chain(calls.iter_mut().map(|(id, _)| id)).for_each(rename);
            }
            Node::Order(order) => order.keys.iter_mut().for_each(|(id, _)| rename(id)),
            Node::Set { columns, arms, .. } | Node::Recursive { columns, arms, .. } => {
                columns.iter_mut().chain(arms.iter_mut().flatten()).for_each(rename);
            }
            Node::Inner(_)
            | Node::Join(_)
            | Node::Apply { .. }
            | Node::Step(_)
            | Node::Mark(_)
            | Node::Choice
            | Node::Page { .. } => {}
        }
    }
}

/// The body of [`Node::exprs`] and [`Node::exprs_mut`].
macro_rules! exprs {
    ($node:expr, $iter:ident) => {
        match $node {
            Node::Values { rows, .. } => rows.$iter().flatten().collect(),
            Node::Functions { calls: exprs, .. }
            | Node::Inner(exprs)
            | Node::Join(Join { on: exprs, .. })
            | Node::Page { wanted: exprs, .. } => exprs.$iter().collect(),
            Node::Generate(defs) | Node::Map(defs) | Node::Window(defs) | Node::Aggregate { calls: defs, .. } => {
                defs.$iter().map(|(_, expr)| expr).collect()
            }
            Node::Order(Order { limit, offset, .. }) => offset.$iter().chain(limit).collect(),
            _ => Vec::new(),
        }
    };
}

impl Node {
    pub fn exprs(&self) -> Vec<&Expr> {
        exprs!(self, iter)
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        exprs!(self, iter_mut)
    }

    pub fn each_subquery(&mut self, visit: &mut dyn FnMut(&mut super::Subquery)) {
        for expr in self.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let Kind::Subquery(subquery) = &mut part.kind {
                    visit(subquery);
                }
                false
            });
        }
    }

    /// Whether one of its expressions [`Expr::sets_collation`].
    pub fn sets_collation(&self) -> bool {
        self.exprs().into_iter().any(Expr::sets_collation)
    }

    /// The columns that start here.
    pub fn defined(&self) -> Vec<ColId> {
        match self {
            Node::Scan(scan) => scan.columns.iter().map(|(id, _)| *id).collect(),
            Node::Values { columns, .. }
            | Node::Functions { columns, .. }
            | Node::Set { columns, .. }
            | Node::Recursive { columns, .. } => columns.clone(),
            Node::Slot { columns, .. } | Node::Working { columns, .. } | Node::Cte { columns, .. } => {
                columns.iter().map(|(id, _)| *id).collect()
            }
            Node::Generate(defs) | Node::Map(defs) | Node::Window(defs) | Node::Aggregate { calls: defs, .. } => {
                defs.iter().map(|(id, _)| *id).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns that it reads.
    pub fn reads(&self) -> Vec<ColId> {
        let mut ids: Vec<ColId> = self.exprs().into_iter().flat_map(Expr::columns).collect();
        match self {
            Node::Aggregate { keys, carried, .. } => ids.extend(keys.iter().chain(carried)),
            Node::Order(order) => ids.extend(order.keys.iter().map(|(id, _)| id)),
            Node::Set { arms, .. } | Node::Recursive { arms, .. } => ids.extend(arms.iter().flatten()),
            _ => {}
        }
        ids
    }
}
