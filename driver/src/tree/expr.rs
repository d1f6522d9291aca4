//! Expressions: the user's syntax over column ids.

use std::collections::HashMap;

use super::{ColId, Hosts, Node, Rel, SlotId, Ty};
use crate::sql::ast::{Call, JoinKind, Literal, Op, Sublink};
use crate::types::Type;

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub args: Vec<Expr>,
    /// Unknown until described.
    pub ty: Ty,
    /// The spaces that can do this one operation, given its operands.
    pub hosts: Hosts,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Column(ColId),
    /// Anything but a call.
    Op(Op),
    Call(Box<Call>, Callee),
    Subquery(Box<Subquery>),
    /// A cast to the expression's own type.
    Convert,
    /// The whole row of a derived table, with its field names.
    NamedRow(Vec<String>),
    /// A USING column, until its type is known.
    Merged(JoinKind),
    /// A column that stands for an expression of its own query, until it is known whether that has a COLLATE clause's
    /// rank. Only an outer query sees it weakened.
    Lifted,
    /// A value that the client computes once, and sends as a parameter.
    Once(usize),
    /// Whether the operands are among a slot's rows: its columns, and the types they are sent as.
    Keys(SlotId, Vec<(ColId, Ty)>),
}

/// What the catalogs say of a function's name.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Callee {
    pub aggregate: bool,
    pub set: bool,
    /// It returns an anonymous record of OUT parameters.
    pub record: bool,
    pub volatile: bool,
    pub strict: bool,
    /// Some space has an overload outside `pg_catalog`.
    pub own: bool,
    /// It may be a user's function, which may read tables.
    pub reads: bool,
}

#[derive(Clone, PartialEq)]
pub struct Subquery {
    pub link: Sublink,
    pub rel: Rel,
    pub outputs: Vec<ColId>,
}

impl Expr {
    pub fn new(kind: Kind, args: Vec<Expr>) -> Expr {
        Expr { kind, args, ty: Ty::unknown(), hosts: Hosts::ANY }
    }

    pub fn op(op: Op, args: Vec<Expr>) -> Expr {
        Expr::new(Kind::Op(op), args)
    }

    pub fn typed(self, ty: Ty) -> Expr {
        let origin = self.args.iter().fold(ty.origin, |origin, arg| origin | arg.ty.origin);
        Expr { ty: Ty { origin, ..ty }, ..self }
    }

    pub fn boolean(op: Op, args: Vec<Expr>) -> Expr {
        Expr::op(op, args).typed(Ty::builtin(Type::BOOL))
    }

    pub fn null() -> Expr {
        Expr::op(Op::Literal(Literal::Null), Vec::new())
    }

    pub fn truth(value: bool) -> Expr {
        Expr::boolean(Op::Literal(Literal::Bool(value)), Vec::new())
    }

    pub fn int(value: i32) -> Expr {
        Expr::op(Op::Literal(Literal::Number(value.to_string())), Vec::new()).typed(Ty::builtin(Type::INT4))
    }

    /// A call of a built-in function.
    pub fn call(name: &str, args: Vec<Expr>, callee: Callee) -> Expr {
        let call = Call {
            name: crate::sql::ast::Name { qualifier: Vec::new(), last: name.into(), position: 0 },
            args: vec![String::new(); args.len()],
            star: false,
            distinct: false,
            order: Vec::new(),
            within_group: false,
            filter: false,
            over: None,
        };
        Expr::new(Kind::Call(Box::new(call), callee), args)
    }

    /// A column's value as its type's output function prints it, which a cast to text need not be.
    pub fn printed(column: Expr) -> Expr {
        let ty = Ty { data: Ty::builtin(Type::TEXT).data, ..column.ty.clone() };
        let hosts = column.hosts;
        let exact =
            column.ty.is_int() || column.ty.data.is_enum() || column.ty.is(&Type::TEXT) || column.ty.is(&Type::VARCHAR);
        let text = ["CASE WHEN num_nulls(", ") = 0 THEN concat(", ") END"].map(String::from).to_vec();
        let printed = Expr::op(Op::Syntax { name: "text", text }, vec![column.clone(), column.clone()]);
        Expr { hosts, ..if exact { Expr::new(Kind::Convert, vec![column]) } else { printed } }.typed(ty)
    }

    pub fn subquery(link: Sublink, args: Vec<Expr>, rel: Rel, outputs: Vec<ColId>) -> Expr {
        Expr::new(Kind::Subquery(Box::new(Subquery { link, rel, outputs })), args)
    }

    pub fn all(mut parts: Vec<Expr>) -> Expr {
        if parts.len() > 1 { Expr::boolean(Op::And, parts) } else { parts.pop().unwrap_or_else(|| Expr::truth(true)) }
    }

    pub fn any(mut parts: Vec<Expr>) -> Expr {
        if parts.len() > 1 { Expr::boolean(Op::Or, parts) } else { parts.pop().unwrap_or_else(|| Expr::truth(false)) }
    }

    pub fn negated(self) -> Expr {
        Expr::boolean(Op::Not, vec![self])
    }

    pub fn conjuncts(self) -> Vec<Expr> {
        match self.kind {
            Kind::Op(Op::And) => self.args.into_iter().flat_map(Expr::conjuncts).collect(),
            Kind::Op(Op::Literal(Literal::Bool(true))) => Vec::new(),
            _ => vec![self],
        }
    }

    pub fn is(&self, op: &Op) -> bool {
        matches!(&self.kind, Kind::Op(own) if own == op)
    }

    /// Whether they are equal but for the ids of their subqueries' own columns.
    pub fn is_like(&self, other: &Expr) -> bool {
        if self == other || !self.has_subquery() {
            return self == other;
        }
        let [own, theirs] = [self, other].map(|expr| {
            let mut ids = Vec::new();
            expr.subqueries().iter().for_each(|it| it.rel.walk(&mut |rel| ids.extend(rel.node.defined())));
            ids
        });
        let renamed: HashMap<ColId, ColId> = own.into_iter().zip(theirs).collect();
        let mut copy = self.clone();
        copy.rename(&|id| *id = renamed.get(id).copied().unwrap_or(*id));
        copy.unhinted() == other.clone().unhinted()
    }

    /// Without what hints have left in its subqueries, which tells where each hint was written.
    fn unhinted(mut self) -> Expr {
        self.rewrite(&mut |part| {
            if let Kind::Subquery(subquery) = &mut part.kind {
                subquery.rel.walk_mut(&mut |rel| match &mut rel.node {
                    Node::Mark(_) | Node::Step(_) => *rel = rel.inputs.remove(0),
                    Node::Aggregate { one_phase, .. } => *one_phase = None,
                    _ => {}
                });
            }
            false
        });
        self
    }

    pub fn as_column(&self) -> Option<ColId> {
        if let Kind::Column(id) = self.kind { Some(id) } else { None }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let Kind::Call(call, _) = &self.kind { Some(call) } else { None }
    }

    pub fn as_infix(&self) -> Option<(&str, &Expr, &Expr)> {
        match (&self.kind, &self.args[..]) {
            (Kind::Op(Op::Infix(operator)), [left, right]) => Some((operator, left, right)),
            _ => None,
        }
    }

    pub fn as_equality(&self) -> Option<(&Expr, &Expr)> {
        self.as_infix().filter(|(operator, ..)| *operator == "=").map(|(_, left, right)| (left, right))
    }

    pub fn is_row(&self) -> bool {
        matches!(self.kind, Kind::Op(Op::Row) | Kind::NamedRow(_))
    }

    /// The [`Kind::NamedRow`] within the whole row of a derived table or function.
    pub fn as_whole_row(&self) -> Option<&Expr> {
        let (Kind::Op(Op::Case { simple: false }), [_, row, padding]) = (&self.kind, &self.args[..]) else {
            return None;
        };
        let row = if matches!(row.kind, Kind::Op(Op::Cast(_))) { &row.args[0] } else { row };
        let padding = if padding.kind == Kind::Convert { &padding.args[0] } else { padding };
        Some(row).filter(|row| matches!(row.kind, Kind::NamedRow(_)) && padding.is_null_literal())
    }

    /// A quoted string or NULL, whose type PostgreSQL takes from its context.
    pub fn is_bare_literal(&self) -> bool {
        matches!(self.kind, Kind::Op(Op::Literal(Literal::Null | Literal::String(_))))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(&self.kind, Kind::Call(call, callee) if callee.aggregate && call.over.is_none())
    }

    /// The arguments of an ordered-set aggregate that are evaluated once for a group.
    pub fn direct_arguments(&self) -> &[Expr] {
        &self.args[..self.as_call().filter(|call| call.within_group).map_or(0, |call| call.args.len())]
    }

    /// Adds a condition to an aggregate's FILTER.
    pub fn add_filter(&mut self, condition: Expr) {
        let Kind::Call(call, _) = &mut self.kind else { return };
        match call.filter_at() {
            Some(at) => {
                let own = std::mem::replace(&mut self.args[at], Expr::null());
                self.args[at] = Expr::boolean(Op::Case { simple: false }, vec![condition, own, Expr::truth(false)]);
            }
            None => {
                call.filter = true;
                self.args.push(condition);
            }
        }
    }

    /// Whether a COLLATE clause in it would outrank other collations, as its column's must not. One on a bare
    /// column is meant to: it is that of a set operation's arm.
    pub fn sets_collation(&self) -> bool {
        self.ty.collate.is_explicit() && self.as_column().is_none()
    }

    pub fn is_window(&self) -> bool {
        self.as_call().is_some_and(|call| call.over.is_some())
    }

    /// No server can be sent a record, so its field counts as one with the call.
    pub fn is_set_returning(&self) -> bool {
        let call = if matches!(self.kind, Kind::Op(Op::Field(_))) { &self.args[0] } else { self };
        matches!(&call.kind, Kind::Call(_, callee) if callee.set && (callee.record || self.as_call().is_some()))
    }

    /// What stands for it once the column `id` of the same query holds its value.
    pub fn lifted(&self, id: ColId) -> Expr {
        let column = Expr::new(Kind::Column(id), Vec::new());
        let collated = self.contains(&|part| matches!(part.kind, Kind::Op(Op::Collate(_)) | Kind::Lifted));
        if collated { Expr::new(Kind::Lifted, vec![column]) } else { column }
    }

    /// Whether any part passes `test`. Subqueries are not entered.
    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.contains(test))
    }

    pub fn has_subquery(&self) -> bool {
        self.contains(&|part| matches!(part.kind, Kind::Subquery(_)))
    }

    /// Visits every part, parents first. Subqueries are not entered.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.walk(visit));
    }

    /// Visits every part, parents first, except beneath those for which `visit` returns true.
    pub fn rewrite(&mut self, visit: &mut dyn FnMut(&mut Expr) -> bool) {
        if !visit(self) {
            self.args.iter_mut().for_each(|arg| arg.rewrite(visit));
        }
    }

    pub fn subqueries(&self) -> Vec<&Subquery> {
        let mut found = Vec::new();
        self.walk(&mut |part| {
            if let Kind::Subquery(subquery) = &part.kind {
                found.push(&**subquery);
            }
        });
        found
    }

    /// The columns that it reads, those that its subqueries take from outside included.
    pub fn columns(&self) -> Vec<ColId> {
        let mut ids = Vec::new();
        self.walk(&mut |part| match &part.kind {
            Kind::Column(id) => ids.push(*id),
            Kind::Subquery(subquery) => ids.extend(subquery.rel.outer_columns()),
            _ => {}
        });
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub fn reads_only(&self, columns: &[ColId]) -> bool {
        self.columns().iter().all(|id| columns.contains(id))
    }

    pub fn reads_any(&self, columns: &[ColId]) -> bool {
        self.columns().iter().any(|id| columns.contains(id))
    }

    /// Puts each definition in place of its column, in subqueries too.
    pub fn substitute(&mut self, defs: &[(ColId, Expr)]) {
        self.rewrite(&mut |part| match &mut part.kind {
            Kind::Column(id) => {
                if let Some((_, def)) = defs.iter().find(|(defined, _)| defined == id) {
                    let explicit = part.ty.collate.is_explicit().then(|| part.ty.collate.clone());
                    *part = def.clone();
                    part.ty.collate = explicit.unwrap_or(def.ty.collate.clone());
                }
                true
            }
            Kind::Subquery(subquery) => {
                subquery.rel.substitute(defs);
                false
            }
            _ => false,
        });
    }

    pub fn rename(&mut self, rename: &dyn Fn(&mut ColId)) {
        self.rewrite(&mut |part| {
            match &mut part.kind {
                Kind::Column(id) => rename(id),
                Kind::Subquery(subquery) => {
                    subquery.outputs.iter_mut().for_each(rename);
                    subquery.rel.rename(rename);
                }
                _ => {}
            }
            false
        });
    }

    /// The spaces that can do all its operations, leaving aside its subqueries' tables.
    pub fn all_hosts(&self) -> Hosts {
        self.args.iter().fold(self.hosts, |hosts, arg| hosts & arg.all_hosts())
    }
}
