//! Which values PostgreSQL would give a domain. The tree has only base types, but a domain can pick an overload.

use std::sync::Arc;

use super::syntax::type_sql;
use super::{ColId, Expr, Kind, Tree};
use crate::catalog::Catalog;
use crate::sql::ast::{Op, Sublink};

impl Tree {
    /// The column from which `id` has its domain.
    pub fn source(&self, mut id: ColId) -> ColId {
        while let Some(source) = self[id].typed_as {
            id = source;
        }
        id
    }

    /// Notes the domain that a column has from its definition.
    pub fn note_domain(&mut self, id: ColId, expr: &Expr) {
        self[id].typed_as = self.typed_as(expr);
        self[id].cast_to = match &expr.kind {
            Kind::Op(Op::Cast(ty)) if !ty.array && ty.name.last != expr.ty.pg().name() => Some(Arc::new(ty.clone())),
            _ => None,
        };
    }

    /// The domain of a column, if that catalog has it.
    pub fn domain(&self, id: ColId, catalog: &Catalog) -> Option<String> {
        let column = &self[self.source(id)];
        let known = match (&column.base, &column.cast_to) {
            (Some((table, _)), _) => Arc::ptr_eq(catalog.table(Some(&table.schema), &table.name)?, table),
            (None, cast) => {
                let name = &cast.as_ref()?.name;
                *catalog.type_named(name.qualifier.last().map(String::as_str), &name.last)? == column.ty.data
            }
        };
        self.domain_name(id).filter(|_| known)
    }

    fn domain_name(&self, id: ColId) -> Option<String> {
        let column = &self[self.source(id)];
        column.table_column().map_or_else(|| column.cast_to.as_deref().map(type_sql), |own| own.domain.clone())
    }

    /// A column whose domain an expression keeps.
    pub fn typed_as(&self, expr: &Expr) -> Option<ColId> {
        match &expr.kind {
            Kind::Column(id) => Some(*id),
            Kind::Subquery(subquery) if subquery.link == Sublink::Scalar => subquery.outputs.first().copied(),
            Kind::Op(Op::Coalesce | Op::Syntax { name: "greatest" | "least", .. }) => self.all_typed_as(&expr.args),
            Kind::Op(Op::Case { simple }) => {
                self.all_typed_as(expr.args[usize::from(*simple)..].chunks(2).filter_map(<[Expr]>::last))
            }
            _ => None,
        }
    }

    /// As [`Self::typed_as`], for the common type of several. That is a domain only if all have it.
    pub fn all_typed_as<'a>(&self, values: impl IntoIterator<Item = &'a Expr>) -> Option<ColId> {
        let mut ids = values.into_iter().map(|value| self.typed_as(value));
        let first = ids.next()??;
        let own = self.domain_name(first)?;
        ids.all(|id| id.and_then(|id| self.domain_name(id)).as_ref() == Some(&own)).then_some(first)
    }
}
