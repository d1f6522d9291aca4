//! Functions in FROM, and the columns that they give.

use super::expr::{forbid_aggregates, forbid_windows, schema};
use super::from::Item;
use super::{Binder, Bound, column};
use crate::catalog::DataType;
use crate::error::Result;
use crate::sql::ast::{self, Alias, Op};
use crate::tree::{ColId, Expr, Kind, Node, Rel};

impl Binder<'_, '_> {
    pub(super) fn functions(
        &mut self,
        calls: Vec<Expr>,
        ordinality: bool,
        types: &[ast::TypeName],
        alias: Option<&Alias>,
    ) -> Result<Item> {
        let call_name = |call: &Expr| call.as_call().map_or("?column?", |call| &call.name.last).to_owned();
        let name = alias.map_or_else(|| calls.first().map(call_name).unwrap_or_default(), |alias| alias.name.clone());
        let mut record: Vec<_> = alias.iter().flat_map(|alias| alias.columns.clone()).zip(types.to_vec()).collect();
        let mut names: Vec<String> = record.iter().map(|(name, _)| name.clone()).collect();
        record.iter_mut().try_for_each(|(_, ty)| self.type_name(ty).map(drop))?;
        for call in &calls {
            forbid_aggregates(call, "FROM")?;
            forbid_windows(call, "FROM")?;
            match self.field_names(call) {
                _ if !record.is_empty() => {}
                fields if fields.is_empty() => {
                    names.push(if calls.len() == 1 { name.clone() } else { call_name(call) })
                }
                fields => names.extend(fields),
            }
        }
        names.extend(ordinality.then(|| "ordinality".to_owned()));
        let columns: Vec<ColId> = names.iter().map(|name| self.untyped(name)).collect();
        let scalar = columns.first().copied().filter(|_| columns.len() == 1 && record.is_empty());
        let outputs = names.into_iter().zip(columns.clone()).collect();
        let rel = Rel::leaf(Node::Functions { calls, record, ordinality, columns });
        let (rel, mut scope) = self.derived(Bound { rel, outputs }, &name, alias)?;
        if let Some(id) = scalar {
            scope.tables[0].whole_row = column(id);
        }
        Ok((rel, scope))
    }

    /// The fields of a composite value, as far as the catalogs tell before types are known.
    pub(super) fn field_names(&self, value: &Expr) -> Vec<String> {
        let fields =
            |ty: Option<&DataType>| ty.iter().flat_map(|ty| ty.fields()).map(|(name, _)| name.clone()).collect();
        let Kind::Call(call, _) = &value.kind else {
            return fields(self.evident_type(value));
        };
        let first = value.args.first().and_then(|arg| self.evident_type(arg));
        match call.name.last.as_str() {
            "unnest" if first.is_none_or(|ty| ty.pg().name() != "tsvector") => {
                fields(first.and_then(DataType::element))
            }
            name if name.contains("_populate_record") => fields(first),
            name => {
                let catalogs = self.tree.spaces.catalogs.iter().filter(|(space, _)| value.hosts.has(*space));
                let mut found = catalogs.filter_map(|(_, catalog)| catalog.function(schema(&call.name), name));
                found.next().map(|function| function.columns.clone()).unwrap_or_default()
            }
        }
    }

    fn evident_type(&self, value: &Expr) -> Option<&DataType> {
        match &value.kind {
            Kind::Column(id) => Some(&self.tree[*id].ty.data),
            Kind::Op(Op::Cast(ty)) if !ty.array => {
                self.tree.spaces.catalog(value.hosts.iter().next()?).ok()?.type_named(schema(&ty.name), &ty.name.last)
            }
            _ => None,
        }
    }
}
