//! Queries: WITH, set operations, VALUES and LIMIT.

use std::cell::Cell;
use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::from::rename;
use super::scope::Scope;
use super::select::Tail;
use super::{Binder, Bound};
use crate::SqlState;
use crate::error::{Error, Result};
use crate::sql::ast::{self, Body, Name, SetOp};
use crate::tree::{ColId, Expr, Node, Order, Rel, SlotId};

/// Most columns that copies of correlated CTEs may add, since copies of copies multiply.
const MOST_COLUMNS: u32 = 200_000;

#[derive(Clone)]
pub struct Cte {
    name: String,
    outputs: Vec<(String, ColId)>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Kept(usize),
    Copied(Rel),
    /// As `Copied`, but a second run might give other rows. With [`Binder::loops`] where it is defined, until it is read.
    Volatile(Rel, Rc<Cell<Option<usize>>>),
    Working(SlotId),
    /// Named in its own seed, or in a body that is no UNION.
    Malformed,
    /// Named before its turn.
    Unbound,
}

impl Binder<'_, '_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Bound> {
        let outer = self.ctes.len();
        let bound = self.nested(|binder| binder.with(query).and_then(|()| binder.ordered(query)));
        self.ctes.truncate(outer);
        bound
    }

    /// Under RECURSIVE a CTE may name a later one, and is then bound again after it.
    fn with(&mut self, query: &ast::Query) -> Result<()> {
        let (outer, mut names) = (self.ctes.len(), HashSet::new());
        for name in query.with.iter().map(|cte| &cte.alias.name) {
            if !names.insert(name) {
                let message = format!("WITH query name \"{name}\" specified more than once");
                return Err(Error::query(SqlState::DUPLICATE_ALIAS, message));
            }
            let unbound = Cte { name: name.clone(), outputs: Vec::new(), source: Source::Unbound };
            self.ctes.extend(query.recursive.then_some(unbound));
        }
        let mut waiting: VecDeque<(usize, &ast::Cte)> = (outer..).zip(&query.with).collect();
        let mut put_off = 0;
        while let Some((at, cte)) = waiting.pop_front() {
            let known = self.ctes.len();
            let bound = if query.recursive { self.recursive(at, cte) } else { self.query(&cte.query) };
            self.ctes.truncate(known);
            let mut bound = match bound {
                Err(error) if query.recursive && put_off < waiting.len() && is_refusal(&error) => {
                    (self.ctes[at].source, put_off) = (Source::Unbound, put_off + 1);
                    waiting.push_back((at, cte));
                    continue;
                }
                bound => bound?,
            };
            rename(&mut bound.outputs, Some(&cte.alias))?;
            let copied = cte.materialized == Some(false) && !bound.rel.is_volatile();
            let cte = self.keep(cte.alias.name.clone(), bound, copied);
            if query.recursive {
                self.ctes[at] = cte
            } else {
                self.ctes.push(cte)
            }
            put_off = 0;
        }
        Ok(())
    }

    fn ordered(&mut self, query: &ast::Query) -> Result<Bound> {
        let (mut bound, Tail { mut order, late }) = match &query.body {
            Body::Select(select) => self.select(select, &query.order)?,
            Body::Write(write) => (self.nested(|binder| binder.write(write))?, Tail::default()),
            body => {
                let bound = self.body(body)?;
                let (bound, order) = self.order_result(bound, &query.order, matches!(body, Body::Set { .. }))?;
                (bound, Tail { order, late: Vec::new() })
            }
        };
        order.offset = query.offset.as_ref().map(|offset| self.scalar(offset, "OFFSET")).transpose()?;
        order.limit = query.limit.as_ref().map(|limit| self.scalar(limit, "LIMIT")).transpose()?;
        order.ties = query.with_ties;
        if order.ties && query.order.is_empty() {
            return Err(Error::query(SqlState::SYNTAX_ERROR, "WITH TIES cannot be specified without ORDER BY clause"));
        }
        bound.rel = Tail { order, late }.over(bound.rel);
        Ok(bound)
    }

    /// Makes a relation readable any number of times. One that depends on an outer row cannot be kept.
    pub(super) fn keep(&mut self, name: String, bound: Bound, copied: bool) -> Cte {
        let mut open = Vec::new();
        bound.rel.walk(&mut |rel| match rel.node {
            Node::Recursive { slot, .. } => open.push((slot, false)),
            Node::Working { slot, .. } if !open.contains(&(slot, false)) => open.push((slot, true)),
            _ => {}
        });
        let source = if copied || open.iter().any(|(_, open)| *open) || !bound.rel.outer_columns().is_empty() {
            self.tree.originals.push(bound.rel.clone());
            match bound.rel.is_volatile() {
                true => Source::Volatile(bound.rel, Rc::new(Cell::new(Some(self.loops())))),
                false => Source::Copied(bound.rel),
            }
        } else {
            self.tree.ctes.push(bound.rel);
            Source::Kept(self.tree.ctes.len() - 1)
        };
        Cte { name, outputs: bound.outputs, source }
    }

    /// How many FROM clauses and recursions may run what is now being bound again and again.
    fn loops(&self) -> usize {
        self.scopes.iter().filter(|scope| !scope.tables.is_empty()).count()
            + self.ctes.iter().filter(|cte| matches!(cte.source, Source::Working(_))).count()
    }

    pub(super) fn cte(&mut self, name: &Name) -> Result<Option<Bound>> {
        let found = self.ctes.iter().rev().find(|cte| name.qualifier.is_empty() && cte.name == name.last).cloned();
        found.map(|cte| self.read(&cte)).transpose()
    }

    pub(super) fn read(&mut self, cte: &Cte) -> Result<Bound> {
        let sources: Vec<ColId> = cte.outputs.iter().map(|(_, id)| *id).collect();
        // A type that is known already tells what USING merges, and which fields a value has.
        let like = |(name, id): &(String, ColId)| self.tree.add(name, self.tree[*id].ty.clone());
        let mut ids: Vec<ColId> = cte.outputs.iter().map(like).collect();
        // Even a reading that fails counts, so that binding again cannot go on for ever.
        if self.untyped("").0 > MOST_COLUMNS {
            return Err(Error::limit(SqlState::STATEMENT_TOO_COMPLEX, "the statement reads its CTEs too many times"));
        }
        let columns = ids.iter().copied().zip(sources.clone()).collect();
        let rel = match &cte.source {
            Source::Kept(index) => Rel::leaf(Node::Cte { index: *index, columns }),
            Source::Working(slot) => Rel::leaf(Node::Working { slot: *slot, columns }),
            Source::Volatile(_, unread) if unread.take() != Some(self.loops()) => {
                return Err(Error::unsupported(
                    "rows that depend on both an outer query and a volatile function cannot be read more than once",
                ));
            }
            Source::Copied(rel) | Source::Volatile(rel, _) => {
                ids = sources;
                self.tree.duplicate(rel, &mut ids)
            }
            Source::Unbound => {
                return Err(Error::unsupported("mutual recursion between WITH items is not implemented"));
            }
            Source::Malformed => {
                let message = format!("recursive query \"{}\" does not have the form seed UNION step", cte.name);
                return Err(Error::query(SqlState::INVALID_RECURSION, message));
            }
        };
        Ok(Bound { rel, outputs: cte.outputs.iter().map(|(name, _)| name.clone()).zip(ids).collect() })
    }

    /// `at` is its place among the CTEs.
    fn recursive(&mut self, at: usize, cte: &ast::Cte) -> Result<Bound> {
        self.ctes[at].source = Source::Malformed;
        let query = &cte.query;
        let bare = query.order.is_empty() && query.limit.is_none() && query.offset.is_none();
        Ok(match &query.body {
            Body::Set { op: SetOp::Union, all, arms } if bare && arms.len() > 1 => {
                let (seed, step) = arms.split_at(arms.len() - 1);
                self.with(query)?;
                let seed = self.set(SetOp::Union, *all, seed)?;
                let mut outputs: Vec<_> =
                    seed.outputs.iter().map(|(name, _)| (name.clone(), self.untyped(name))).collect();
                rename(&mut outputs, Some(&cte.alias))?;
                let slot = self.tree.slot();
                (self.ctes[at].outputs, self.ctes[at].source) = (outputs.clone(), Source::Working(slot));
                let step = self.body(&step[0])?;
                let reads = check_step(&step.rel, slot)?;
                let mut bound = self.combine(SetOp::Union, *all, vec![seed, step])?;
                if let (true, Node::Set { arms, columns, .. }) = (reads, &bound.rel.node) {
                    let columns = outputs.iter().map(|(_, id)| id).chain(&columns[outputs.len()..]).copied().collect();
                    bound.rel.node = Node::Recursive { slot, all: *all, columns, arms: arms.clone() };
                    bound.outputs = outputs;
                }
                bound
            }
            _ => self.query(query).map_err(|error| match error.code() {
                Some(&SqlState::INVALID_RECURSION) if !bare => {
                    Error::unsupported("ORDER BY or LIMIT in a recursive query is not implemented")
                }
                _ => error,
            })?,
        })
    }

    fn body(&mut self, body: &Body) -> Result<Bound> {
        match body {
            Body::Select(select) => {
                let (bound, tail) = self.select(select, &[])?;
                Ok(Bound { rel: tail.over(bound.rel), ..bound })
            }
            Body::Query(query) => self.query(query),
            Body::Write(write) => self.nested(|binder| binder.write(write)),
            Body::Set { op, all, arms } => self.set(*op, *all, arms),
            Body::Values(rows) => {
                let rows: Vec<Vec<_>> = rows.iter().map(|row| self.values(row)).collect::<Result<_>>()?;
                let width = rows.first().map_or(0, Vec::len);
                if rows.iter().any(|row| row.len() != width) {
                    return Err(Error::query(SqlState::SYNTAX_ERROR, "VALUES lists must all be the same length"));
                }
                let outputs: Vec<_> =
                    (1..=width).map(|n| format!("column{n}")).map(|it| (it.clone(), self.untyped(&it))).collect();
                let columns = outputs.iter().map(|(_, id)| *id).collect();
                Ok(Bound { rel: Rel::leaf(Node::Values { columns, rows }), outputs })
            }
        }
    }

    fn set(&mut self, op: SetOp, all: bool, arms: &[Body]) -> Result<Bound> {
        let mut arms: Vec<Bound> = arms.iter().map(|arm| self.body(arm)).collect::<Result<_>>()?;
        // Two literals become text before a third arm has a say.
        if arms.len() > 2 && open_columns(&arms[0]).zip(open_columns(&arms[1])).any(|(a, b)| a && b) {
            let first = self.combine(op, all, arms.drain(..2).collect())?;
            arms.insert(0, first);
        }
        if arms.len() == 1 { Ok(arms.remove(0)) } else { self.combine(op, all, arms) }
    }

    fn combine(&mut self, op: SetOp, all: bool, mut arms: Vec<Bound>) -> Result<Bound> {
        if arms.iter().any(|arm| arm.outputs.len() != arms[0].outputs.len()) {
            let message = "each arm of a UNION, INTERSECT or EXCEPT must have the same number of columns";
            return Err(Error::query(SqlState::SYNTAX_ERROR, message));
        }
        let outputs: Vec<_> = arms[0].outputs.iter().map(|(name, _)| (name.clone(), self.untyped(name))).collect();
        let mut columns: Vec<ColId> = outputs.iter().map(|(_, id)| *id).collect();
        // Rows without columns are all equal, yet no rows make no group.
        if columns.is_empty() {
            columns.push(self.untyped("row"));
            for arm in &mut arms {
                let mut defs = Vec::new();
                arm.outputs.push((String::new(), self.tree.define(Expr::truth(true), &mut defs)));
                arm.rel = arm.rel.take().map(defs);
            }
        }
        let node = Node::Set { op, all, columns, arms: arms.iter().map(Bound::ids).collect() };
        Ok(Bound { rel: Rel::new(node, arms.into_iter().map(|arm| arm.rel).collect()), outputs })
    }

    /// ORDER BY on a result that has no FROM clause of its own.
    fn order_result(
        &mut self,
        bound: Bound,
        keys: &[(ast::Expr, ast::Direction)],
        set: bool,
    ) -> Result<(Bound, Order)> {
        let scope = Scope { tables: Vec::new(), columns: bound.outputs.clone() };
        let mut list = super::select::List::of(&bound.outputs);
        let keys = self.within(scope, |binder| binder.sort_keys(&mut list, keys))?;
        if set && list.exprs.len() > bound.outputs.len() {
            let message = "invalid UNION/INTERSECT/EXCEPT ORDER BY clause: only result column names can be used";
            return Err(Error::query(SqlState::FEATURE_NOT_SUPPORTED, message));
        }
        let mut defs = Vec::new();
        let keys =
            keys.into_iter().map(|(at, direction)| (self.tree.define(list.exprs[at].clone(), &mut defs), direction));
        let order = Order { keys: keys.collect(), ..Order::default() };
        Ok((Bound { rel: bound.rel.map(defs), ..bound }, order))
    }
}

/// Whether each column is a literal that has no type yet.
fn open_columns(arm: &Bound) -> impl Iterator<Item = bool> {
    let defs = if let Node::Map(defs) = &arm.rel.node { &defs[..] } else { &[] };
    arm.outputs.iter().map(|(_, id)| defs.iter().any(|(own, expr)| own == id && expr.is_bare_literal()))
}

fn is_refusal(error: &Error) -> bool {
    error.code() == Some(&SqlState::FEATURE_NOT_SUPPORTED)
}

/// Whether a recursion's step reads the last round, which it may do only once and in plain ways.
fn check_step(step: &Rel, slot: SlotId) -> Result<bool> {
    let is_working = |node: &Node| matches!(node, Node::Working { slot: own, .. } if *own == slot);
    let (mut reads, mut fault) = (0, None);
    step.walk(&mut |rel| {
        reads += usize::from(is_working(&rel.node));
        let beneath = |at: usize| rel.inputs[at].contains(is_working);
        if rel.node.exprs().iter().flat_map(|expr| expr.subqueries()).any(|it| it.rel.contains(is_working)) {
            fault = Some("within a subquery");
        }
        match &rel.node {
            Node::Join(join) if (0..2).any(|at| join.kind.pads(at) && beneath(at)) => {
                fault = Some("within an outer join")
            }
            Node::Aggregate { calls, .. } if !calls.is_empty() && beneath(0) => fault = Some("beneath an aggregate"),
            _ => {}
        }
    });
    match fault.or((reads > 1).then_some("more than once")) {
        Some(fault) => {
            Err(Error::query(SqlState::INVALID_RECURSION, format!("a recursive reference must not appear {fault}")))
        }
        None => Ok(reads == 1),
    }
}
