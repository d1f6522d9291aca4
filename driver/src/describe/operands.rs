//! Settles the operands that PostgreSQL reads by their form, since planning changes that form: a column may give
//! way to its definition, and an expression to a column that holds its value.

use super::probe::is_inline;
use super::{Stop, Typed, Typer};
use crate::sql::ast::Op;
use crate::tree::{Expr, Kind, Ty};
use crate::types::Type;

impl Typer<'_> {
    /// `expr` is typed.
    pub(super) fn settle_operands(&mut self, expr: &mut Expr) -> Typed {
        if matches!(expr.kind, Kind::Call(..) | Kind::Op(Op::Infix(_) | Op::InList | Op::Quantified { .. }))
            || matches!(expr.kind, Kind::Op(Op::Syntax { .. } | Op::Case { simple: true }))
            || (expr.is(&Op::Array) && !is_inline(expr))
        {
            self.type_moments(expr)?;
        }
        if expr.is(&Op::InList) {
            self.type_list(expr)?;
        }
        hide_rows(expr);
        Ok(())
    }

    /// The items of a list get the type that is common to them and to the value. Columns would not.
    fn type_list(&mut self, list: &mut Expr) -> Typed {
        let stays = |item: &Expr| matches!(item.kind, Kind::Op(Op::Literal(_) | Op::Param(_)));
        if list.args.len() < 3 || list.args[1..].iter().all(stays) {
            return Ok(());
        }
        let common = match self.unify(list.args.clone().iter_mut().collect()) {
            Ok(common) if !common.is_composite() && common.data.element().is_none() => common,
            // Each item is then compared by itself.
            Ok(_) | Err(Stop::Failed(_)) => return Ok(()),
            Err(ask) => return Err(ask),
        };
        list.args[1..].iter_mut().for_each(|item| self.coerce_to(item, &common.data));
        Ok(())
    }

    /// Casts each literal such as 'now' to the date or time type that its operation reads it as, so that the planner
    /// can find it. The server tells that type of a parameter in its place.
    fn type_moments(&mut self, expr: &mut Expr) -> Typed {
        if moments(expr).is_empty() {
            return Ok(());
        }
        let mut trial = expr.clone();
        let open = self.open(moments(&mut trial));
        let types = self.inferred(trial, open)?;
        for (literal, ty) in moments(expr).into_iter().zip(types) {
            ty.filter(Ty::is_temporal).iter().for_each(|ty| self.coerce(literal, ty));
        }
        Ok(())
    }

    /// Puts new parameters in place of `literals`, and returns the first one's position.
    pub(super) fn open(&mut self, literals: Vec<&mut Expr>) -> usize {
        let first = self.params.len();
        for literal in literals {
            *literal = Expr::op(Op::Param(self.params.len()), Vec::new());
            self.params.push(None);
        }
        first
    }

    /// Takes back the parameters of [`Self::open`], with the types that a server infers for them in `trial`.
    pub(super) fn inferred(&mut self, mut trial: Expr, first: usize) -> Typed<Vec<Option<Ty>>> {
        let (asked, types) = (self.ask(&mut trial), self.params.split_off(first));
        if let Err(ask @ Stop::Ask(_)) = asked { Err(ask) } else { Ok(types) }
    }
}

fn moments(expr: &mut Expr) -> Vec<&mut Expr> {
    let mut found = Vec::new();
    for arg in &mut expr.args {
        if is_inline(arg) {
            found.extend(moments(arg));
        } else if arg.as_moment().is_some() {
            found.push(arg);
        }
    }
    found
}

/// `ROW(…)` compares field by field, and a NULL field makes the result NULL. In a record from a column, NULLs are
/// equal. Within COALESCE, it stays a record when its definition takes its place.
pub fn hide_rows(expr: &mut Expr) {
    let listed = matches!(expr.kind, Kind::Op(Op::InList) | Kind::Subquery(_));
    if !listed && expr.as_infix().is_none() {
        return;
    }
    let nested = matches!(expr.kind, Kind::Subquery(_));
    for arg in &mut expr.args {
        let value = matches!(arg.kind, Kind::Column(_) | Kind::NamedRow(_)) || (nested && arg.is_row());
        if value && (arg.ty.is(&Type::RECORD) || (listed && arg.ty.is_composite())) {
            *arg = Expr { hosts: arg.hosts, ..Expr::op(Op::Coalesce, vec![arg.clone()]) }.typed(arg.ty.clone());
        }
    }
}
