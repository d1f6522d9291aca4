//! Functions in FROM, and the columns that they give.

use super::expr::{forbid_aggregates, forbid_sets, forbid_windows, schema};
use super::from::Item;
use super::{Binder, Bound, column};
use crate::catalog::{DataType, Function, quote};
use crate::error::Result;
use crate::sql::ast::{Alias, Name, Op, TypeName};
use crate::tree::{ColId, Expr, Kind, Node, Rel};

impl Binder<'_, '_> {
    pub(super) fn functions(
        &mut self,
        calls: Vec<Expr>,
        labels: &[String],
        ordinality: bool,
        types: &[TypeName],
        alias: Option<&Alias>,
    ) -> Result<Item> {
        let name = alias.map(|alias| &alias.name).or(labels.first()).cloned().unwrap_or_default();
        let mut record: Vec<_> = alias.iter().flat_map(|alias| alias.columns.clone()).zip(types.to_vec()).collect();
        let mut names: Vec<String> = record.iter().map(|(name, _)| name.clone()).collect();
        record.iter_mut().try_for_each(|(_, ty)| self.type_name(ty).map(drop))?;
        let fields: Vec<Vec<String>> = calls.iter().map(|call| self.field_names(call)).collect();
        for ((call, label), fields) in calls.iter().zip(labels).zip(&fields) {
            forbid_aggregates(call, "FROM")?;
            forbid_windows(call, "FROM")?;
            call.args.iter().try_for_each(|arg| forbid_sets(arg, "the arguments of a function in FROM"))?;
            match &fields[..] {
                _ if !record.is_empty() => {}
                [] => names.push(if calls.len() == 1 { &name } else { label }.clone()),
                _ => names.extend_from_slice(fields),
            }
        }
        names.extend(ordinality.then(|| "ordinality".to_owned()));
        let columns: Vec<ColId> = names.iter().map(|name| self.untyped(name)).collect();
        // The whole row of a lone function is its result.
        let lone = calls.first().filter(|_| calls.len() == 1 && !ordinality && record.is_empty());
        let row_type = lone.and_then(|call| self.evident_type(call)).filter(|ty| !ty.fields().is_empty());
        let cast = row_type.map(|ty| self.cast_to(ty));
        let scalar = columns.first().copied().filter(|_| lone.is_some() && columns.len() == 1);
        let outputs = names.into_iter().zip(columns.clone()).collect();
        let rel = Rel::leaf(Node::Functions { calls, fields, record, ordinality, columns });
        let (rel, mut scope) = self.derived(Bound { rel, outputs }, &name, alias)?;
        let whole_row = &mut scope.tables[0].whole_row;
        match (cast, scalar) {
            // The row stays under the CASE that makes it NULL where an outer join pads.
            (Some(cast), _) => whole_row.args[1] = Expr { args: vec![whole_row.args[1].clone()], ..cast },
            (None, Some(id)) => *whole_row = column(id),
            (None, None) => {}
        }
        Ok((rel, scope))
    }

    /// A cast, without its operand.
    fn cast_to(&self, ty: &DataType) -> Expr {
        let (schema, last) = (ty.pg().schema(), ty.pg().name());
        let hosts = self.tree.spaces.having(|catalog| catalog.type_named(Some(schema), last) == Some(ty));
        let name = Name { qualifier: vec![schema.to_owned()], last: last.to_owned(), position: 0 };
        let cast = Op::Cast(TypeName { name, sql: quote(last), array: false, modified: false });
        Expr { hosts, ..Expr::op(cast, Vec::new()) }
    }

    /// The fields of a composite value, as far as the catalogs tell before types are known.
    pub(super) fn field_names(&self, value: &Expr) -> Vec<String> {
        match self.evident_type(value) {
            Some(ty) => ty.fields().iter().map(|(name, _)| name.clone()).collect(),
            None => self.function(value).map(|function| function.columns.clone()).unwrap_or_default(),
        }
    }

    fn function(&self, value: &Expr) -> Option<&Function> {
        let name = &value.as_call()?.name;
        let mut catalogs = self.tree.spaces.catalogs.iter().filter(|(space, _)| value.hosts.has(*space));
        catalogs.find_map(|(_, catalog)| catalog.function(schema(name), &name.last))
    }

    fn evident_type(&self, value: &Expr) -> Option<&DataType> {
        let first = || self.evident_type(value.args.first()?);
        match &value.kind {
            Kind::Column(id) => Some(&self.tree[*id].ty.data),
            Kind::Op(Op::Cast(ty)) if !ty.array => self.cast_type(value, ty),
            Kind::Op(Op::Field(name)) => first()?.fields().iter().find(|(own, _)| own == name).map(|(_, ty)| ty),
            // As a function's whole row is.
            Kind::Op(Op::Case { simple: false }) if value.args.len() == 3 && value.args[2].is_null_literal() => {
                self.evident_type(&value.args[1])
            }
            Kind::Call(call, _) => match (call.name.last.as_str(), value.args.first()) {
                ("unnest", Some(array @ Expr { kind: Kind::Op(Op::Cast(ty)), .. })) if ty.array => {
                    self.cast_type(array, ty)
                }
                ("unnest", _) => first()?.element(),
                (name, _) if name.contains("_populate_record") => first(),
                _ => self.function(value)?.row.as_ref(),
            },
            _ => None,
        }
    }

    /// The type that a cast names, which for an array is the element's.
    fn cast_type(&self, cast: &Expr, ty: &TypeName) -> Option<&DataType> {
        self.tree.spaces.catalog(cast.hosts.iter().next()?).ok()?.type_named(schema(&ty.name), &ty.name.last)
    }
}
