//! Operations that a server does over the client's rows, which it is sent as arrays.

use super::Compiler;
use crate::error::{Error, Result};
use crate::plan::rewrite::Domain;
use crate::plan::site::site;
use crate::plan::{Eval, Subplan};
use crate::sql::ast::Op;
use crate::tree::{ColId, Def, Expr, Hosts, Kind, Node, Rel, SlotId, Subquery, Ty};
use crate::types::Type;

/// The rows that a server is sent, and what it computes from them.
pub struct Sent {
    pub space: usize,
    pub defs: Vec<Def>,
    pub slot: SlotId,
    pub number: ColId,
    pub extra: Vec<(ColId, Eval)>,
}

impl Compiler {
    /// The space that can do an operation and the most of what is beneath it.
    pub(super) fn host(&self, expr: &Expr) -> Result<usize> {
        let spaces = &self.tree.spaces;
        let rank = |space: usize| {
            let foreign = !expr.ty.origin.has(space);
            Some((
                self.parts_left(expr, space)?,
                foreign,
                !self.used.has(space),
                spaces.settings(space).is_sharded(),
                space,
            ))
        };
        let best = (expr.hosts & spaces.all()).iter().filter_map(rank).min();
        best.map(|(.., space)| space).ok_or_else(|| self.refusal(expr))
    }

    pub(super) fn refusal(&self, expr: &Expr) -> Error {
        let spaces = &self.tree.spaces;
        let cause = if !spaces.all().within(spaces.sharing(expr.ty.origin)) {
            "share_with keeps its operands from the spaces that could evaluate it"
        } else if expr.contains(&|it| matches!(it.kind, Kind::Column(_) | Kind::Subquery(_)) && !it.ty.can_be_sent()) {
            "PostgreSQL cannot be sent a value of its operand's type, such as an anonymous record"
        } else {
            "no one space has all the types, collations and functions that it needs"
        };
        let labels: Vec<&str> = expr.columns().into_iter().map(|id| &*self.tree[id].label).collect();
        let subject =
            if labels.is_empty() { self.tree.show(expr) } else { format!("an expression over {}", labels.join(", ")) };
        Error::unsupported(format!("{subject} cannot be evaluated across spaces: {cause}"))
    }

    /// Whether one server can do all of it.
    pub(super) fn goes_whole(&self, expr: &Expr) -> bool {
        self.host(expr).is_ok_and(|space| self.parts_left(expr, space) == Some(0))
    }

    /// How many parts must be computed elsewhere if `space` does this operation.
    fn parts_left(&self, expr: &Expr, space: usize) -> Option<usize> {
        let fits = match &expr.kind {
            Kind::Column(_) => self.receives(&expr.ty, space),
            Kind::Subquery(subquery) => expr.hosts.has(space) && self.can_run(subquery, space),
            _ => expr.hosts.has(space),
        };
        let operand = |arg: &Expr| self.operand_parts(arg, space).or(self.can_precompute(arg, space).then_some(1));
        fits.then(|| expr.args.iter().map(operand).sum())?
    }

    /// As [`Self::parts_left`], for an operand that is to stay in the server's text.
    fn operand_parts(&self, arg: &Expr, space: usize) -> Option<usize> {
        // A part that is computed first would meet rows that these keep from it.
        let lazy = matches!(arg.kind, Kind::Op(Op::Case { .. } | Op::Coalesce | Op::And | Op::Or));
        self.parts_left(arg, space).filter(|parts| *parts == 0 || !lazy || !self.can_precompute(arg, space))
    }

    fn can_precompute(&self, arg: &Expr, space: usize) -> bool {
        arg.as_column().is_none() && self.receives(&arg.ty, space)
    }

    fn receives(&self, ty: &Ty, space: usize) -> bool {
        self.tree.spaces.receiving(ty).has(space)
    }

    fn can_run(&self, subquery: &Subquery, space: usize) -> bool {
        let columns = subquery.rel.outer_columns();
        // A volatile subquery without outer columns must run once, not once a batch.
        let repeatable = !columns.is_empty() || !subquery.rel.is_volatile();
        site(&subquery.rel, &self.tree).is_some_and(|site| site.spread.is_none() && site.hosts.has(space))
            && columns.iter().all(|id| self.receives(&self.tree[*id].ty, space))
            && repeatable
            && !Domain::would_scan(&columns, &subquery.rel, &self.tree)
    }

    pub(super) fn sent(&mut self, space: usize) -> Sent {
        let number = self.number();
        Sent { space, defs: Vec::new(), slot: self.tree.slot(), number, extra: Vec::new() }
    }

    pub(super) fn number(&mut self) -> ColId {
        self.tree.add("row number", Ty::builtin(Type::INT4))
    }

    /// Adds a definition, whose outermost operation the server can do.
    pub(super) fn add(&mut self, sent: &mut Sent, (id, mut expr): Def) -> Result<()> {
        let guards: Vec<Option<ColId>> = (0..expr.args.len()).map(|at| guard(&expr, at)).collect();
        let mut args = &mut expr.args[..];
        for run in guards.chunk_by(|a, b| a == b) {
            let (own, mut parts);
            ((own, args), parts) = (args.split_at_mut(run.len()), Vec::new());
            self.leave_parts(own, sent.space, &mut parts);
            for (id, part) in parts {
                sent.extra.push((id, guarded(self.eval(&part)?, run[0])));
            }
        }
        sent.defs.push((id, expr));
        Ok(())
    }

    fn leave_parts(&mut self, args: &mut [Expr], space: usize, parts: &mut Vec<Def>) {
        for arg in args {
            match self.operand_parts(arg, space) {
                Some(0) => {}
                Some(_) => self.leave_parts(&mut arg.args, space, parts),
                None => self.tree.extract(arg, parts),
            }
        }
    }

    /// Row-wise definitions.
    pub(super) fn remote(&mut self, space: usize, defs: Vec<Def>) -> Result<Subplan> {
        let volatile = defs.iter().any(|(_, expr)| expr.is_volatile());
        let mut sent = self.sent(space);
        defs.into_iter().try_for_each(|def| self.add(&mut sent, def))?;
        let by_row = volatile || sent.defs.iter().any(|(_, expr)| !expr.columns().is_empty());
        let answers = by_row.then_some(sent.number);
        self.subplan(sent, answers, volatile, Node::Map)
    }

    /// `node` says what the server does with the definitions.
    pub(super) fn subplan(
        &mut self,
        Sent { space, defs, slot, number, extra }: Sent,
        answers: Option<ColId>,
        volatile: bool,
        node: impl FnOnce(Vec<Def>) -> Node,
    ) -> Result<Subplan> {
        let outputs: Vec<ColId> = answers.into_iter().chain(defs.iter().map(|(id, _)| *id)).collect();
        let node = node(defs);
        let mut columns = [node.reads(), Vec::from_iter(answers.or(volatile.then_some(number)))].concat();
        columns.sort_unstable();
        columns.dedup();
        let rows = if columns.is_empty() { Rel::one_row() } else { sent_rows(slot, &columns) };
        let plan = self.evaluation(rows.under(node), space, &outputs)?;
        columns.retain(|id| *id != number);
        Ok(Subplan { slot, extra, inputs: columns, number, plan, answers, volatile })
    }

    /// The best of `hosts` to be sent values from `origin`.
    pub(super) fn pick(&self, hosts: Hosts, origin: Hosts) -> Option<usize> {
        let spaces = &self.tree.spaces;
        let rank = |space: &usize| (!origin.has(*space), !self.used.has(*space), spaces.settings(*space).is_sharded());
        (hosts & spaces.all()).iter().min_by_key(rank)
    }
}

/// The column that is a call's FILTER, if that keeps rows from its operand `at`.
pub fn guard(call: &Expr, at: usize) -> Option<ColId> {
    let filter = call.as_call()?.filter_at()?;
    call.args[filter].as_column().filter(|_| (call.direct_arguments().len()..filter).contains(&at))
}

/// NULL for the rows that `guard` keeps from it.
pub fn guarded(eval: Eval, guard: Option<ColId>) -> Eval {
    match guard {
        Some(id) => Eval::Case(vec![Eval::Column(id), eval, Eval::Constant(None)]),
        None => eval,
    }
}

pub fn sent_rows(slot: SlotId, columns: &[ColId]) -> Rel {
    Rel::leaf(Node::Slot { slot, columns: columns.iter().map(|id| (*id, *id)).collect(), sent: true })
}
