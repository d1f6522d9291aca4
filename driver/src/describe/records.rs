//! Anonymous records, which no server can be sent, and which may hold the types of several spaces.

use super::{Stop, Typed, Typer};
use crate::SqlState;
use crate::catalog::DataType;
use crate::error::Error;
use crate::sql::ast::Op;
use crate::tree::{Callee, Expr, Kind, Ty};
use crate::types::Type;

impl Typer<'_> {
    /// The type of an anonymous record's field, which only the operation that makes the record can tell.
    pub(super) fn record_field(&mut self, expr: &mut Expr) -> Typed<DataType> {
        let record = &expr.args[0];
        let known = match &record.kind {
            Kind::Call(_, callee) => {
                expr.hosts = expr.hosts & record.hosts;
                callee.record
            }
            _ => record.is_row() || record.as_whole_row().is_some(),
        };
        match self.ask(expr) {
            Err(Stop::Failed(error)) if !known && error.code() == Some(&SqlState::UNDEFINED_COLUMN) => {
                let message = "a field of an anonymous record can be selected only from the call or ROW that makes it";
                Err(Error::unsupported(message).into())
            }
            data => data,
        }
    }

    /// Where no space has all of an operation's types, says the same in a way that needs fewer.
    /// Returns whether that has typed the expression.
    pub(super) fn rewrite_for_a_host(&mut self, expr: &mut Expr) -> Typed<bool> {
        let rows = expr.is_comparison() && expr.args.iter().all(|arg| arg.is(&Op::Row));
        let hosts = self.candidates(expr);
        if rows && (hosts & self.tree.spaces.with_operands(expr)).is_empty() {
            *expr = self.order_rows(expr)?;
            return Ok(true);
        }
        // No server can be sent a record, so it must be made where it is used.
        let records = expr.collated_operands().iter().filter(|arg| arg.ty.is(&Type::RECORD));
        if records.fold(hosts, |hosts, record| hosts & record.all_hosts()).is_empty() && expr.prints_arguments() {
            let (count, json) =
                (expr.collated_operands().len(), expr.function_name().is_some_and(|it| it.contains("json")));
            expr.args[..count].iter_mut().try_for_each(|arg| self.make_portable(arg, json))?;
        }
        Ok(false)
    }

    /// `(a, b) < (c, d)` as `a < c OR (a = c AND b < d)`.
    fn order_rows(&mut self, expr: &Expr) -> Typed<Expr> {
        let Some((operator, left, right)) = expr.as_infix().filter(|(operator, ..)| operator.starts_with(['<', '>']))
        else {
            return Err(Error::unsupported("nested rows of several spaces' types cannot be compared").into());
        };
        let mut result = None;
        for (a, b) in left.args.iter().zip(&right.args).rev() {
            let mut compare = |operator: &str| {
                let mut expr = Expr::op(Op::Infix(operator.into()), vec![a.clone(), b.clone()]);
                self.operation(&mut expr).map(|()| expr)
            };
            result = Some(match result {
                None => compare(operator)?,
                Some(rest) => Expr::any(vec![compare(&operator[..1])?, Expr::all(vec![compare("=")?, rest])]),
            });
        }
        Ok(result.unwrap_or_else(|| Expr::truth(true)))
    }

    /// Replaces a value of a space's own type by a built-in one that prints alike, as text or as `json`.
    pub(super) fn make_portable(&mut self, expr: &mut Expr, json: bool) -> Typed {
        let element = expr.ty.data.element();
        if expr.ty.is(&Type::RECORD) && (expr.is_row() || expr.is(&Op::Case { simple: false })) {
            expr.args.iter_mut().try_for_each(|field| self.make_portable(field, json))?;
            expr.hosts = self.tree.spaces.with_operands(expr);
        } else if element.unwrap_or(&expr.ty.data).is_enum() {
            self.coerce(expr, &Ty::builtin(if element.is_some() { Type::TEXT_ARRAY } else { Type::TEXT }));
        } else if json && !expr.ty.data.is_builtin() && (expr.ty.is_composite() || element.is_some()) {
            *expr = Expr::call("to_json", vec![expr.clone()], Callee { strict: true, ..Callee::default() });
            self.operation(expr)?;
        } else if !json && !expr.ty.data.is_builtin() && expr.ty.is_composite() {
            self.coerce(expr, &Ty::builtin(Type::TEXT));
        }
        Ok(())
    }
}
