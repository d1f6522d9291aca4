//! Expressions.

use super::json_rows::gather_as_json;
use super::{Binder, column};
use crate::SqlState;
use crate::error::{Error, Result};
use crate::sql::ast::{self, Call, Name, Op, Sublink, TypeName};
use crate::tree::{Callee, Expr, Hosts, Kind};

/// Most parts that the copies of an IN list's value may have, since copies of copies multiply.
const MOST_COPIED_PARTS: usize = 100_000;

impl Binder<'_, '_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match expr {
            ast::Expr::Name(name) => self.name(name).or_else(|error| self.computed_column(name).ok_or(error)),
            ast::Expr::Star(name) => Ok(self.table(name)?.whole_row.clone()),
            ast::Expr::Fields(value) => self.expr(value),
            ast::Expr::Subquery(link, operands, query) => self.subquery(link, operands, query),
            ast::Expr::Op(Op::Row, fields) => Ok(Expr::op(Op::Row, self.fields(fields)?)),
            ast::Expr::Op(Op::Infix(operator), operands)
                if let [row @ ast::Expr::Op(Op::Row, _), ast::Expr::Subquery(Sublink::Scalar, _, query)] =
                    &operands[..]
                    && !operator.ends_with("DISTINCT FROM") =>
            {
                self.compare_with_row(operator, row, query)
            }
            ast::Expr::Op(op, operands) => {
                let args = self.exprs(operands)?;
                self.operation(op.clone(), args)
            }
        }
    }

    /// `t.f` may mean `f(t)`.
    fn computed_column(&mut self, name: &Name) -> Option<Expr> {
        let table = self.table(name).ok().filter(|table| table.columns.iter().all(|(own, _)| *own != name.last))?;
        let Expr { kind: Kind::Call(call, _), args, .. } =
            Expr::call(&name.last, vec![table.whole_row.clone()], Callee::default())
        else {
            return None;
        };
        let takes_rows = ["row_to_json", "to_json", "to_jsonb", "count", "array_agg", "json_agg", "jsonb_agg"];
        let call = self.call(*call, args).ok()?;
        call.function_name().is_none_or(|name| takes_rows.contains(&name)).then_some(call)
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// A row's fields, with stars written out.
    fn fields(&mut self, fields: &[ast::Expr]) -> Result<Vec<Expr>> {
        let fields: Vec<_> = fields.iter().map(|field| self.expand(field)).collect::<Result<_>>()?;
        Ok(fields.into_iter().flatten().map(|(_, field)| field).collect())
    }

    /// An expression of a clause that sees single rows.
    pub(super) fn scalar(&mut self, expr: &ast::Expr, clause: &str) -> Result<Expr> {
        only_scalar(self.expr(expr)?, clause)
    }

    /// A row of VALUES.
    pub(super) fn values(&mut self, row: &[ast::Expr]) -> Result<Vec<Expr>> {
        self.fields(row)?.into_iter().map(|value| only_scalar(value, "VALUES")).collect()
    }

    /// The columns of a star, with their names, or else the one expression.
    pub(super) fn expand(&mut self, expr: &ast::Expr) -> Result<Vec<(Option<String>, Expr)>> {
        match expr {
            ast::Expr::Star(name) => {
                Ok(self.star(name)?.into_iter().map(|(name, id)| (Some(name), column(id))).collect())
            }
            ast::Expr::Fields(value) => {
                let value = self.expr(value)?;
                let names = self.field_names(&value);
                if names.is_empty() {
                    return Err(Error::unsupported("(…).* needs a composite column or function here; name the fields"));
                }
                Ok(names.into_iter().map(|name| (Some(name.clone()), field(value.clone(), name))).collect())
            }
            _ => Ok(vec![(None, self.expr(expr)?)]),
        }
    }

    fn subquery(&mut self, link: &Sublink, operands: &[ast::Expr], query: &ast::Query) -> Result<Expr> {
        let bound = self.query(query)?;
        self.first_outputs.extend(bound.outputs.first().map(|(name, id)| (*id, name.clone())));
        // The one operand `t.*` is a whole row, unless the subquery has a column for each field.
        let operands = if bound.outputs.len() == 1 { self.exprs(operands)? } else { self.fields(operands)? };
        let wanted = if operands.is_empty() { 1 } else { operands.len() };
        let outputs = if *link == Sublink::Exists { Vec::new() } else { bound.ids() };
        if *link != Sublink::Exists && outputs.len() != wanted {
            let message = format!("subquery returns {} columns where {wanted} must be", outputs.len());
            return Err(Error::query(SqlState::SYNTAX_ERROR, message));
        }
        Ok(Expr::subquery(link.clone(), operands, bound.rel, outputs))
    }

    /// `(a, b) < (SELECT x, y …)` as `(SELECT (a, b) < (x, y) …)`.
    fn compare_with_row(&mut self, operator: &str, row: &ast::Expr, query: &ast::Query) -> Result<Expr> {
        let (bound, mut row, mut defs) = (self.query(query)?, self.expr(row)?, Vec::new());
        if row.contains(&|part| part.is_window() || part.is_set_returning() || part.is(&Op::Grouping)) {
            return Err(Error::unsupported(
                "a row that holds a window or set function cannot be compared with a subquery",
            ));
        }
        self.take_aggregates(&mut row)?;
        let fields = Expr::op(Op::Row, bound.ids().into_iter().map(column).collect());
        let id = self.tree.define(compare_rows(operator, &row, &fields)?, &mut defs);
        Ok(Expr::subquery(Sublink::Scalar, Vec::new(), bound.rel.map(defs), vec![id]))
    }

    fn operation(&mut self, op: Op, mut args: Vec<Expr>) -> Result<Expr> {
        let rows = !args.is_empty() && args.iter().all(|arg| arg.is(&Op::Row));
        Ok(match op {
            Op::Call(call) => self.call(*call, args)?,
            Op::Cast(mut ty) => {
                let hosts = self.type_name(&mut ty)?;
                let own = args[0].as_column().and_then(|id| self.tree[id].table_column());
                let plain = !ty.modified && !ty.array && own.is_some_and(|it| it.domain.is_none() && !it.modified);
                // As in PostgreSQL, a cast to a column's own type is the column.
                if plain && own.is_some_and(|it| it.ty.is_builtin() && it.ty.pg().name() == ty.name.last) {
                    return Ok(args.remove(0));
                }
                Expr { hosts, ..Expr::op(Op::Cast(ty), args) }
            }
            Op::Collate(mut name) => {
                let spaces = &self.tree.spaces;
                let hosts =
                    spaces.strip(&mut name) & spaces.having(|it| it.collation(schema(&name), &name.last).is_some());
                let hosts = require(hosts, SqlState::UNDEFINED_OBJECT, "collation", &name)?;
                Expr { hosts, ..Expr::op(Op::Collate(name), args) }
            }
            Op::Grouping => self.place_aggregate(Expr::op(op, args))?,
            Op::Field(name) => field(args.remove(0), name),
            Op::Infix(operator) if rows => compare_rows(&operator, &args[0], &args[1])?,
            Op::InList if rows => {
                Expr::any(args[1..].iter().map(|row| compare_rows("=", &args[0], row)).collect::<Result<_>>()?)
            }
            Op::InList if args.len() > 2 && args[1..].iter().any(|item| self.reads_own(item)) => {
                self.split_list(args)?
            }
            // A row would be compared field by field, where CASE takes it as one value.
            // A test that is written out would be taken for a group key that is like it.
            Op::Case { simple: true }
                if args[0].can_be_copied()
                    && !args[0].is_bare_literal()
                    && !args[0].is_row()
                    && !self.levels.iter().any(|level| level.equality_keys) =>
            {
                let subject = args.remove(0);
                for arm in args.chunks_exact_mut(2) {
                    arm[0] = Expr::op(Op::Infix("=".into()), vec![subject.clone(), arm[0].clone()]);
                }
                return self.operation(Op::Case { simple: false }, args);
            }
            Op::Case { .. } | Op::Coalesce => {
                args.iter().try_for_each(|arg| forbid_sets(arg, "CASE or COALESCE"))?;
                Expr::op(op, args)
            }
            _ => Expr::op(op, args),
        })
    }

    /// As PostgreSQL does, compares the value with each item that reads this query's columns, and with the others as
    /// one list. Those alone are given a common type.
    fn split_list(&mut self, mut items: Vec<Expr>) -> Result<Expr> {
        let (value, mut parts) = (items.remove(0), 0);
        value.walk(&mut |_| parts += 1);
        for subquery in value.subqueries() {
            subquery.rel.walk(&mut |rel| rel.node.exprs().iter().for_each(|it| it.walk(&mut |_| parts += 1)));
        }
        if parts * items.len() > MOST_COPIED_PARTS {
            return Err(Error::limit(SqlState::STATEMENT_TOO_COMPLEX, "an IN list repeats its value too many times"));
        }
        let mut tests = Vec::new();
        if items.iter().filter(|item| !self.reads_own(item)).count() > 1 {
            let list = [value.clone()].into_iter().chain(items.extract_if(.., |item| !self.reads_own(item)));
            tests.push(Expr::op(Op::InList, list.collect()));
        }
        for item in items {
            tests.push(self.operation(Op::Infix("=".into()), vec![value.clone(), item])?);
        }
        Ok(Expr::any(tests))
    }

    /// Takes the space off a type's name, and returns the spaces that have the type.
    pub(super) fn type_name(&self, ty: &mut TypeName) -> Result<Hosts> {
        let (spaces, name) = (&self.tree.spaces, &mut ty.name);
        let hosts =
            spaces.strip(name) & spaces.having(|catalog| catalog.type_named(schema(name), &name.last).is_some());
        require(hosts, SqlState::UNDEFINED_OBJECT, "type", name)
    }

    fn call(&mut self, mut call: Call, args: Vec<Expr>) -> Result<Expr> {
        let spaces = &self.tree.spaces;
        let named = spaces.strip(&mut call.name);
        let (mut callee, mut hosts) = (Callee { strict: true, ..Callee::default() }, Hosts::NONE);
        for (space, catalog) in spaces.catalogs.iter().filter(|(space, _)| named.has(*space)) {
            if let Some(function) = catalog.function(schema(&call.name), &call.name.last) {
                callee.aggregate |= function.aggregate;
                callee.set |= function.set;
                callee.record |= function.columns.len() > 1 && function.row.is_none();
                callee.volatile |= function.volatile;
                callee.strict &= function.strict;
                callee.own |= function.own;
                callee.reads |= function.own && !function.extension;
            } else if catalog.type_named(schema(&call.name), &call.name.last).is_none() {
                continue;
            }
            hosts = hosts | Hosts::only(*space);
        }
        let hosts = require(hosts, SqlState::UNDEFINED_FUNCTION, "function", &call.name)?;
        let mut expr = Expr { hosts, ..Expr::new(Kind::Call(Box::new(call), callee), args) };
        gather_as_json(&mut expr);
        let window_keys =
            expr.as_call().map(Call::key_ranges).map_or(0..0, |(_, partition, order)| partition.start..order.end);
        if expr.args[window_keys].iter().any(|key| key.contains(&Expr::is_set_returning)) {
            return Err(Error::unsupported("a set-returning function cannot be a window's key; call it in FROM"));
        }
        for arg in &expr.args {
            if expr.is_aggregate() {
                forbid_aggregates(arg, "the arguments of an aggregate")?;
                forbid_windows(arg, "the arguments of an aggregate")
                    .map_err(|error| Error::query(SqlState::GROUPING_ERROR, error.to_string()))?;
            }
            if expr.is_aggregate() || expr.is_window() {
                forbid_windows(arg, "the arguments of a window function")?;
                forbid_sets(arg, "the arguments of an aggregate or window function")?;
            }
        }
        if expr.is_aggregate() { self.place_aggregate(expr) } else { Ok(expr) }
    }
}

pub fn schema(name: &Name) -> Option<&str> {
    name.qualifier.last().map(String::as_str)
}

fn require(hosts: Hosts, code: SqlState, what: &str, name: &Name) -> Result<Hosts> {
    if hosts.is_empty() {
        return Err(Error::query(code, format!("{what} \"{}\" does not exist", name.last)).at(name.position));
    }
    Ok(hosts)
}

fn field(value: Expr, name: String) -> Expr {
    let row = value.as_whole_row().unwrap_or(&value);
    match &row.kind {
        // The whole row of a derived table, whose columns are NULL whenever it is.
        Kind::NamedRow(names) if names.contains(&name) => {
            row.args[names.iter().take_while(|own| **own != name).count()].clone()
        }
        _ => Expr::op(Op::Field(name), vec![value]),
    }
}

/// Writes row equality out by field, so that each field can be a join key.
fn compare_rows(operator: &str, left: &Expr, right: &Expr) -> Result<Expr> {
    if left.args.len() != right.args.len() {
        return Err(Error::query(SqlState::SYNTAX_ERROR, "unequal number of entries in row expressions"));
    }
    let infix = |a: &Expr, b: &Expr| Expr::op(Op::Infix(operator.into()), vec![a.clone(), b.clone()]);
    let pairs = left.args.iter().zip(&right.args).map(|(a, b)| infix(a, b));
    Ok(match operator {
        // Nested rows compare as values, in which NULLs are equal.
        _ if left.args.iter().chain(&right.args).any(Expr::is_row) => infix(left, right),
        "=" | "IS NOT DISTINCT FROM" => Expr::all(pairs.collect()),
        "<>" | "IS DISTINCT FROM" => Expr::any(pairs.collect()),
        _ => infix(left, right),
    })
}

fn only_scalar(expr: Expr, clause: &str) -> Result<Expr> {
    forbid_aggregates(&expr, clause)?;
    forbid_windows(&expr, clause)?;
    forbid_sets(&expr, clause)?;
    Ok(expr)
}

pub fn is_grouped(expr: &Expr) -> bool {
    expr.contains(&|part| part.is_aggregate() || part.is(&Op::Grouping))
}

fn forbid(found: bool, code: SqlState, what: &str, clause: &str) -> Result<()> {
    if found { Err(Error::query(code, format!("{what} functions are not allowed in {clause}"))) } else { Ok(()) }
}

pub fn forbid_aggregates(expr: &Expr, clause: &str) -> Result<()> {
    forbid(is_grouped(expr), SqlState::GROUPING_ERROR, "aggregate", clause)
}

pub fn forbid_windows(expr: &Expr, clause: &str) -> Result<()> {
    forbid(expr.contains(&Expr::is_window), SqlState::WINDOWING_ERROR, "window", clause)
}

pub fn forbid_sets(expr: &Expr, clause: &str) -> Result<()> {
    forbid(expr.contains(&Expr::is_set_returning), SqlState::FEATURE_NOT_SUPPORTED, "set-returning", clause)
}
