//! The types of each relation's columns.

use super::collation::require_collation;
use super::{Typed, Typer};
use crate::SqlState;
use crate::error::Error;
use crate::sql::ast::{Op, SetOp};
use crate::tree::{ColId, Collate, Def, Expr, Hosts, Kind, Node, Rel, Ty};
use crate::types::Type;
use crate::value::Class;

impl Typer<'_> {
    pub(super) fn rel(&mut self, rel: &mut Rel) -> Typed {
        if !matches!(rel.node, Node::Set { .. } | Node::Recursive { .. }) {
            rel.inputs.iter_mut().try_for_each(|input| self.rel(input))?;
        }
        match &mut rel.node {
            Node::Values { columns, rows } => {
                rows.iter_mut().flatten().try_for_each(|value| self.expr(value))?;
                for (at, id) in columns.iter().enumerate() {
                    self.tree[*id].ty = self.unify(rows.iter_mut().map(|row| &mut row[at]).collect())?.stored();
                }
            }
            Node::Functions { calls, fields, record, ordinality, columns } => {
                self.functions(calls, (fields, record), *ordinality, columns)?
            }
            Node::Working { columns, .. } | Node::Cte { columns, .. } => {
                for (id, source) in columns {
                    self.tree[*id].ty = self.tree[*source].ty.clone();
                    self.tree[*id].typed_as = Some(*source);
                    self.tree[*id].explicit = self.tree[*source].explicit;
                }
            }
            Node::Inner(conditions) => conditions.iter_mut().try_for_each(|condition| self.condition(condition))?,
            Node::Join(join) => join.on.iter_mut().try_for_each(|condition| self.condition(condition))?,
            Node::Generate(defs) | Node::Map(defs) | Node::Window(defs) => self.defs(defs)?,
            Node::Aggregate { keys, calls, .. } => {
                self.defs(calls)?;
                keys.iter().try_for_each(|key| self.key(*key, false))?;
            }
            Node::Order(order) => {
                order.keys.iter().try_for_each(|(key, _)| self.key(*key, true))?;
                order.offset.iter_mut().chain(&mut order.limit).try_for_each(|count| self.count(count))?;
            }
            Node::Set { op, all, columns, arms } => {
                self.set(&mut rel.inputs, columns, arms)?;
                if *op != SetOp::Union || !*all {
                    if columns.iter().any(|id| self.tree[*id].ty.collate == Collate::Conflict) {
                        return Err(Error::query(
                            SqlState::COLLATION_MISMATCH,
                            "collation mismatch between implicit collations",
                        )
                        .into());
                    }
                    columns.iter().try_for_each(|id| self.key(*id, false))?;
                }
            }
            Node::Recursive { columns, arms, .. } => self.recursive(&mut rel.inputs, columns, arms)?,
            _ => {}
        }
        Ok(())
    }

    fn defs(&mut self, defs: &mut [Def]) -> Typed {
        for (id, expr) in defs {
            self.value(expr)?;
            self.tree[*id].ty = expr.ty.stored();
            self.tree[*id].explicit = expr.ty.collate.is_explicit();
            self.tree.note_domain(*id, expr);
        }
        Ok(())
    }

    /// Checks that a column can be grouped or sorted by.
    fn key(&mut self, id: ColId, sorted: bool) -> Typed {
        let ty = self.tree[id].ty.clone();
        if sorted || ty.collate == Collate::Conflict {
            require_collation(&ty.collate)?;
        }
        if Class::of(ty.pg()).is_none() {
            let clause = if sorted { "ORDER" } else { "GROUP" };
            let hosts = self.tree.spaces.with_type(&ty.data);
            self.probe((hosts, ty.origin, false), |stubs| format!("SELECT {} {clause} BY 1", stubs.null(&ty)))?;
        }
        Ok(())
    }

    fn count(&mut self, count: &mut Expr) -> Typed {
        self.expr(count)?;
        if !count.ty.is_int() && !count.ty.is(&Type::UNKNOWN) {
            let hosts = self.tree.spaces.with_type(&count.ty.data);
            self.probe((hosts, Hosts::NONE, false), |stubs| format!("SELECT LIMIT {}", stubs.operand(count)))?;
        }
        self.coerce(count, &Ty::builtin(Type::INT8));
        Ok(())
    }

    /// Types an arm, and returns its outputs. Those that are bare literals or parameters are taken
    /// out of it untyped, since the other arms decide their type.
    fn arm(&mut self, input: &mut Rel, outputs: &[ColId]) -> Typed<Vec<Expr>> {
        let (mut open, mut read, mut list) = (Vec::new(), Vec::new(), &mut *input);
        if let Node::Order(order) = &list.node {
            read.extend(order.keys.iter().map(|(id, _)| *id));
            list = &mut list.inputs[0];
        }
        if let Node::Map(defs) = &mut list.node {
            let is_open = |expr: &Expr| expr.is_bare_literal() || matches!(expr.kind, Kind::Op(Op::Param(_)));
            read.extend(defs.iter().flat_map(|(_, expr)| expr.columns()));
            open.extend(defs.extract_if(.., |(id, expr)| outputs.contains(id) && !read.contains(id) && is_open(expr)));
        }
        self.rel(input)?;
        let output = |id: &ColId| match open.iter().find(|(own, _)| own == id) {
            Some((_, expr)) => expr.clone(),
            None => self.tree.column(*id),
        };
        let mut values: Vec<Expr> = outputs.iter().map(output).collect();
        values.iter_mut().try_for_each(|value| self.expr(value))?;
        // A COLLATE clause in the arm's own select list outranks the other arms' collations.
        let mut top = &*input;
        while let Node::Order(_) | Node::Aggregate { .. } = top.node {
            top = &top.inputs[0];
        }
        if let Node::Map(defs) = &top.node {
            for (id, def) in defs.iter().filter(|(_, def)| def.ty.collate.is_explicit()) {
                let own = values.iter_mut().filter(|value| value.as_column() == Some(*id));
                own.for_each(|value| value.ty.collate = def.ty.collate.clone());
            }
        }
        Ok(values)
    }

    fn close_arm(&mut self, input: &mut Rel, values: Vec<Expr>) -> Vec<ColId> {
        let mut defs = Vec::new();
        let ids = values.into_iter().map(|value| self.tree.define(value, &mut defs)).collect();
        *input = input.take().map(defs);
        ids
    }

    fn set(&mut self, inputs: &mut [Rel], columns: &[ColId], arms: &mut [Vec<ColId>]) -> Typed {
        let values = inputs.iter_mut().zip(&*arms).map(|(input, arm)| self.arm(input, arm));
        let mut values: Vec<Vec<Expr>> = values.collect::<Typed<_>>()?;
        for (at, id) in columns.iter().enumerate() {
            self.tree[*id].ty = self.widen(values.iter_mut().map(|arm| &mut arm[at]).collect())?.stored();
            // The keys of grouping sets have theirs already.
            let typed_as = self.tree.all_typed_as(values.iter().map(|arm| &arm[at]));
            self.tree[*id].typed_as = self.tree[*id].typed_as.or(typed_as);
            self.tree[*id].explicit = arms.iter().any(|arm| self.tree[arm[at]].explicit);
        }
        for ((input, arm), values) in inputs.iter_mut().zip(arms).zip(values) {
            *arm = self.close_arm(input, values);
        }
        Ok(())
    }

    /// A chain of UNIONs settles its type two arms at a time, so a value may be cast more than once.
    fn widen(&mut self, mut values: Vec<&mut Expr>) -> Typed<Ty> {
        for next in 1..values.len() {
            let (earlier, pair) = values[..=next].split_at_mut(next - 1);
            // The NULLs of grouping sets wait for a type. A user's first two arms are already a set of their own.
            if pair.iter().all(|value| value.ty.is(&Type::UNKNOWN)) {
                continue;
            }
            let before = pair[0].ty.data.clone();
            let data = self.unify(pair.iter_mut().map(|value| &mut **value).collect())?.data;
            if data != before {
                earlier.iter_mut().for_each(|value| self.coerce_to(value, &data));
            }
        }
        self.unify(values)
    }

    /// The seed alone decides the types.
    fn recursive(&mut self, inputs: &mut [Rel], columns: &[ColId], arms: &mut [Vec<ColId>]) -> Typed {
        let origin = inputs[1].spaces();
        self.set(&mut inputs[..1], columns, &mut arms[..1])?;
        columns.iter().for_each(|id| self.tree[*id].ty.origin = self.tree[*id].ty.origin | origin);
        let mut values = self.arm(&mut inputs[1], &arms[1])?;
        for (id, value) in columns.iter().zip(&mut values) {
            let mut seed = self.tree.column(*id);
            if self.unify(vec![&mut seed, value])?.data != self.tree[*id].ty.data {
                let message = format!(
                    "recursive query column \"{}\" has one type in its seed and another overall",
                    self.tree[*id].label
                );
                return Err(Error::query(SqlState::DATATYPE_MISMATCH, message).into());
            }
        }
        arms[1] = self.close_arm(&mut inputs[1], values);
        Ok(())
    }
}
