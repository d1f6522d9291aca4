//! The type, collation and hosts of each operation.

use super::operands::hide_rows;
use super::probe::is_inline;
use super::{Typed, Typer};
use crate::SqlState;
use crate::catalog::DataType;
use crate::error::Error;
use crate::sql::ast::{JoinKind, Literal, Name, Op, Sublink};
use crate::tree::{Callee, Collate, Expr, Hosts, Kind, Ty};
use crate::types::Type;
use crate::value::{self, Class};

impl Typer<'_> {
    /// Types an expression whose result is stored, so that it cannot stay unknown.
    pub(super) fn value(&mut self, expr: &mut Expr) -> Typed {
        self.expr(expr)?;
        if expr.ty.is(&Type::UNKNOWN) {
            self.coerce(expr, &Ty::builtin(Type::TEXT));
        }
        Ok(())
    }

    pub(super) fn condition(&mut self, expr: &mut Expr) -> Typed {
        self.expr(expr)?;
        self.require_boolean(expr)
    }

    fn require_boolean(&mut self, expr: &mut Expr) -> Typed {
        if !expr.ty.is(&Type::BOOL) && !expr.ty.is(&Type::UNKNOWN) {
            let message = format!("a condition must be type boolean, not type {}", expr.ty.pg().name());
            return Err(Error::query(SqlState::DATATYPE_MISMATCH, message).into());
        }
        self.coerce(expr, &Ty::builtin(Type::BOOL));
        Ok(())
    }

    pub(super) fn coerce(&mut self, expr: &mut Expr, ty: &Ty) {
        if let Kind::Op(Op::Param(at)) = expr.kind {
            expr.ty = self.params[at].get_or_insert_with(|| Ty { data: ty.data.clone(), ..Ty::unknown() }).clone();
            expr.hosts = self.tree.spaces.with_type(&expr.ty.data);
        }
        *expr = self.tree.convert(std::mem::replace(expr, Expr::null()), ty);
    }

    /// As [`Self::coerce`], and the value keeps its collation.
    pub(super) fn coerce_to(&mut self, value: &mut Expr, data: &DataType) {
        let collate = if data.collatable() { value.ty.collate.clone() } else { Collate::None };
        self.coerce(value, &Ty { data: data.clone(), collate, origin: Hosts::NONE });
    }

    pub(super) fn expr(&mut self, expr: &mut Expr) -> Typed {
        if let Kind::Subquery(subquery) = &mut expr.kind {
            self.rel(&mut subquery.rel)?;
        }
        let cast = matches!(expr.kind, Kind::Op(Op::Cast(_)));
        let to_composite = matches!(&expr.kind, Kind::Op(Op::Cast(ty)) if self.is_composite(&ty.name));
        for arg in &mut expr.args {
            // Of all records, only `ROW(…)` can be cast to a composite type.
            if to_composite && matches!(arg.kind, Kind::NamedRow(_)) {
                arg.kind = Kind::Op(Op::Row);
            }
            // `ARRAY[…]::type[]` takes its element type from the cast.
            if cast && arg.is(&Op::Array) { self.elements(arg)? } else { self.expr(arg)? }
        }
        self.operation(expr)
    }

    fn is_composite(&self, name: &Name) -> bool {
        let schema = name.qualifier.last().map(String::as_str);
        let mut types = self.tree.spaces.catalogs.iter().filter_map(|(_, it)| it.type_named(schema, &name.last));
        types.any(|ty| !ty.fields().is_empty())
    }

    fn elements(&mut self, array: &mut Expr) -> Typed {
        array.args.iter_mut().try_for_each(|arg| if arg.is(&Op::Array) { self.elements(arg) } else { self.expr(arg) })
    }

    /// Types one operation, whose operands are typed.
    pub(super) fn operation(&mut self, expr: &mut Expr) -> Typed {
        let builtin = DataType::builtin;
        let data = match &expr.kind {
            Kind::Column(id) => {
                *expr = self.tree.column(*id);
                return Ok(());
            }
            Kind::Op(Op::Param(at)) => {
                self.untyped_param |= self.params[*at].is_none();
                self.params[*at].as_ref().map_or(builtin(Type::UNKNOWN), |ty| ty.data.clone())
            }
            Kind::Op(Op::Literal(Literal::Null | Literal::String(_))) => builtin(Type::UNKNOWN),
            Kind::Op(Op::Literal(Literal::Number(text))) => builtin(value::number_type(text)),
            Kind::Op(Op::And | Op::Or | Op::Not) => {
                expr.args.iter_mut().try_for_each(|arg| self.require_boolean(arg))?;
                builtin(Type::BOOL)
            }
            Kind::Op(Op::Literal(Literal::Bool(_)) | Op::IsNull { .. }) => builtin(Type::BOOL),
            Kind::Op(Op::Now) => builtin(Type::TIMESTAMPTZ),
            Kind::Op(Op::Row) | Kind::NamedRow(_) => builtin(Type::RECORD),
            Kind::Op(Op::Case { simple: false }) => {
                let last = expr.args.len() - 1;
                let (conditions, mut results): (Vec<_>, Vec<_>) =
                    expr.args.iter_mut().enumerate().partition(|(at, _)| at % 2 == 0 && *at < last);
                conditions.into_iter().try_for_each(|(_, condition)| self.require_boolean(condition))?;
                // PostgreSQL weighs the ELSE result first.
                results.rotate_right(1);
                self.unify(results.into_iter().map(|(_, result)| result).collect())?.data
            }
            Kind::Op(Op::Coalesce) => self.unify(expr.args.iter_mut().collect())?.data,
            Kind::Lifted => {
                *expr = self.lifted(expr.args.remove(0));
                return Ok(());
            }
            Kind::Op(Op::Field(_)) if expr.args[0].ty.is(&Type::RECORD) => self.record_field(expr)?,
            Kind::Merged(kind) => return self.merged(*kind, expr),
            Kind::Subquery(_) => return self.subquery(expr).map(|()| hide_rows(expr)),
            Kind::Call(..) if let Some(named) = self.domain_of(expr) => {
                *expr = named;
                return Ok(());
            }
            _ => match evident(expr) {
                Some(ty) => builtin(ty),
                None if self.rewrite_for_a_host(expr)? => return Ok(()),
                None => self.ask(expr)?,
            },
        };
        self.finish(expr, data)?;
        self.settle_operands(expr)
    }

    /// `pg_typeof` of a column whose type is a domain, since its values travel in the base type.
    fn domain_of(&self, call: &Expr) -> Option<Expr> {
        let column = call.args.first().filter(|_| call.function_name() == Some("pg_typeof"))?;
        let domain = self.tree[column.as_column()?].table_column()?.domain.clone()?;
        let ty = Ty { origin: column.ty.origin, ..Ty::builtin(Type::REGTYPE) };
        let name = Expr::op(Op::Literal(Literal::String(domain)), Vec::new());
        Some(Expr { hosts: ty.origin, ..Expr::new(Kind::Convert, vec![name]) }.typed(ty))
    }

    /// The spaces that have an operation's name and the types that decide its result.
    pub(super) fn candidates(&self, expr: &Expr) -> Hosts {
        let operand =
            |arg: &Expr| if is_inline(arg) { self.candidates(arg) } else { self.tree.spaces.with_type(&arg.ty.data) };
        expr.collated_operands().iter().fold(expr.hosts & self.tree.spaces.all(), |hosts, arg| hosts & operand(arg))
    }

    pub(super) fn ask(&mut self, expr: &mut Expr) -> Typed<DataType> {
        let (mut hosts, origin) = (self.candidates(expr), origin(&expr.args));
        if hosts.is_empty() && expr.is_comparison() && !expr.args.iter().any(Expr::is_row) {
            let [left, right] = [0, 1].map(|at| expr.args[at].ty.pg().name());
            let message = format!("operator does not exist: {left} cannot be compared with {right}");
            return Err(Error::query(SqlState::UNDEFINED_FUNCTION, message).into());
        }
        let differ = match &expr.kind {
            Kind::Call(_, callee) => callee.own,
            Kind::Op(Op::Cast(_)) => true,
            Kind::Op(Op::Infix(operator) | Op::Prefix(operator) | Op::Quantified { operator, .. }) => {
                operator.starts_with("OPERATOR")
                    || !self.tree.spaces.having(|it| it.has_own_operator(operator)).is_empty()
            }
            _ => false,
        };
        // Two spaces' functions of one name need not do the same, so the operands' space decides.
        if let Kind::Call(_, Callee { reads: true, .. }) = expr.kind {
            let builtin = |it: &crate::catalog::Catalog| {
                expr.as_call()
                    .and_then(|call| it.function(None, &call.name.last))
                    .is_some_and(|function| function.builtin)
            };
            hosts =
                hosts.pick(origin).filter(|_| self.tree.spaces.having(builtin).is_empty()).map_or(hosts, Hosts::only);
        }
        let (mut types, hosts) =
            self.probe((hosts, origin, differ), |stubs| format!("SELECT {}", stubs.operation(expr)))?;
        expr.hosts = hosts;
        Ok(types.pop().ok_or_else(|| Error::internal("a probe returned no column"))?)
    }

    /// Gives a typed operation its collation, origin and hosts.
    fn finish(&mut self, expr: &mut Expr, data: DataType) -> Typed {
        expr.args.iter_mut().for_each(|arg| self.settle_params(arg));
        let mut origin = origin(&expr.args);
        if matches!(expr.kind, Kind::Call(_, Callee { reads: true, .. })) && expr.hosts.iter().count() == 1 {
            origin = origin | expr.hosts;
        }
        let collate = self.collation(expr, &data, origin)?;
        expr.ty = Ty { data, collate, origin };
        if expr.is_comparison() {
            read_literal_as_neighbour(&mut expr.args);
        }
        self.check_collations(expr)?;
        expr.hosts = expr.hosts & self.tree.spaces.with_operands(expr);
        Ok(())
    }

    pub(super) fn settle_params(&self, expr: &mut Expr) {
        match expr.kind {
            Kind::Op(Op::Param(at)) => {
                expr.ty = self.params[at].clone().unwrap_or_else(Ty::unknown);
                expr.hosts = self.tree.spaces.with_type(&expr.ty.data);
            }
            _ if is_inline(expr) => {
                expr.args.iter_mut().for_each(|arg| self.settle_params(arg));
                expr.ty.origin = origin(&expr.args);
            }
            _ => {}
        }
    }

    /// Casts values to their common type, as CASE, UNION and VALUES do.
    pub(super) fn unify(&mut self, mut values: Vec<&mut Expr>) -> Typed<Ty> {
        let mut types: Vec<Ty> = Vec::new();
        for value in values.iter().filter(|value| !value.ty.is(&Type::UNKNOWN)) {
            if types.iter().all(|ty| ty.data != value.ty.data) {
                types.push(value.ty.clone());
            }
        }
        let hosts = types.iter().fold(Hosts::ANY, |hosts, ty| hosts & self.tree.spaces.with_type(&ty.data));
        let data = match &types[..] {
            [] => DataType::builtin(Type::TEXT),
            [only] => only.data.clone(),
            [a, b, ..] if hosts.is_empty() => {
                let message = format!("types {} and {} cannot be matched", a.pg().name(), b.pg().name());
                let code = if a.data.is_enum() && b.data.is_enum() {
                    SqlState::CANNOT_COERCE
                } else {
                    SqlState::DATATYPE_MISMATCH
                };
                return Err(Error::query(code, message).into());
            }
            _ => {
                let (mut common, _) = self.probe((hosts, Hosts::NONE, false), |stubs| {
                    format!("SELECT COALESCE({})", types.iter().map(|ty| stubs.null(ty)).collect::<Vec<_>>().join(", "))
                })?;
                common.pop().ok_or_else(|| Error::internal("a probe returned no column"))?
            }
        };
        values.iter_mut().for_each(|value| self.coerce_to(value, &data));
        let origin = values.iter().fold(Hosts::NONE, |origin, value| origin | value.ty.origin);
        Ok(Ty { data, collate: Collate::of(values.iter().map(|value| &value.ty.collate)), origin })
    }

    /// A USING column is the side that an outer join keeps, or else the side that needs no cast.
    fn merged(&mut self, kind: JoinKind, expr: &mut Expr) -> Typed {
        let ty = self.unify(expr.args.iter_mut().collect())?;
        let uncast = |at: usize| expr.args[at].as_column().is_some();
        let side = match kind {
            JoinKind::Full => {
                expr.kind = Kind::Op(Op::Coalesce);
                return self.finish(expr, ty.data);
            }
            JoinKind::Inner => usize::from(!uncast(0) && uncast(1)),
            JoinKind::Left => 0,
            JoinKind::Right => 1,
        };
        *expr = expr.args.swap_remove(side);
        Ok(())
    }

    fn subquery(&mut self, expr: &mut Expr) -> Typed {
        let Kind::Subquery(subquery) = &expr.kind else { return Ok(()) };
        let outputs: Vec<Expr> = subquery.outputs.iter().map(|id| self.tree.column(*id)).collect();
        let origin = origin(&outputs) | origin(&expr.args) | subquery.rel.spaces();
        let mut hosts = self.tree.spaces.all();
        let ty = match &subquery.link {
            Sublink::Exists => Ty::builtin(Type::BOOL),
            Sublink::Scalar => outputs[0].ty.clone(),
            Sublink::Array => {
                let mut array = Expr::call("array_agg", outputs, Callee { aggregate: true, ..Callee::default() });
                self.operation(&mut array)?;
                hosts = array.hosts;
                array.ty
            }
            Sublink::Any(operator) | Sublink::All(operator) => {
                for (operand, output) in expr.args.iter_mut().zip(outputs) {
                    let mut test = Expr::op(Op::Infix(operator.clone()), vec![operand.clone(), output.clone()]);
                    self.operation(&mut test)?;
                    self.require_boolean(&mut test)?;
                    hosts = hosts & test.hosts;
                    self.settle_params(operand);
                    if operand.is_bare_literal() {
                        self.coerce(operand, &Ty { collate: Collate::None, ..output.ty });
                    }
                }
                Ty::builtin(Type::BOOL)
            }
        };
        (expr.ty, expr.hosts) = (Ty { origin, ..ty }, hosts);
        Ok(())
    }
}

pub fn origin(exprs: &[Expr]) -> Hosts {
    exprs.iter().fold(Hosts::NONE, |origin, expr| origin | expr.ty.origin)
}

/// The result type of the commonest operations, which need no probe.
fn evident(expr: &Expr) -> Option<Type> {
    let (operator, left, right) = expr.as_infix().filter(|_| expr.args.iter().all(|arg| arg.ty.data.is_builtin()))?;
    match operator {
        "+" | "-" | "*" | "/" => value::arithmetic_type(left.ty.pg(), right.ty.pg()),
        _ if expr.is_comparison() => Class::pair(left.ty.pg(), right.ty.pg()).map(|_| Type::BOOL),
        _ => None,
    }
}

/// A quoted literal in a comparison has the other operand's type.
fn read_literal_as_neighbour(args: &mut [Expr]) {
    for (literal, other) in [(0, 1), (1, 0)] {
        let data = &args[other].ty.data;
        if args[literal].is_bare_literal() && data.is_builtin() && Class::of(data.pg()).is_some() {
            args[literal].ty.data =
                if args[other].ty.is(&Type::VARCHAR) { DataType::builtin(Type::TEXT) } else { data.clone() };
        }
    }
}
