//! The types of the columns of functions in FROM.

use super::expr::origin;
use super::{Typed, Typer};
use crate::error::Error;
use crate::sql::ast::TypeName;
use crate::tree::{ColId, Collate, Expr, Ty, functions_sql};

impl Typer<'_> {
    pub(super) fn functions(
        &mut self,
        calls: &mut [Expr],
        (fields, record): (&[Vec<String>], &[(String, TypeName)]),
        ordinality: bool,
        columns: &[ColId],
    ) -> Typed {
        calls.iter_mut().try_for_each(|call| self.value(call))?;
        let mut hosts = calls.iter().fold(self.tree.spaces.all(), |hosts, call| hosts & call.hosts);
        for (_, ty) in record {
            let schema = ty.name.qualifier.last().map(String::as_str);
            hosts = hosts & self.tree.spaces.having(|catalog| catalog.type_named(schema, &ty.name.last).is_some());
        }
        let origin = origin(calls);
        let (types, _) = self.probe((hosts, origin, false), |stubs| {
            let stub = |call: &Expr| if call.as_call().is_some() { stubs.operation(call) } else { stubs.operand(call) };
            format!("SELECT * FROM {}", functions_sql(calls, calls.iter().map(stub).collect(), record, ordinality))
        })?;
        let unforeseen = |(call, names): (&Expr, &Vec<String>)| names.is_empty() && !call.ty.data.fields().is_empty();
        if types.len() != columns.len() || calls.iter().zip(fields).any(unforeseen) {
            return Err(Error::unsupported("the columns of a function in FROM cannot be told from its name").into());
        }
        let mut sources = calls.iter().zip(fields).flat_map(|(call, names)| {
            names.iter().map(Some).chain(names.is_empty().then_some(None)).map(move |name| (call, name))
        });
        for (at, (id, data)) in columns.iter().zip(types).enumerate() {
            let collate = match (record.get(at), sources.next().filter(|_| data.collatable())) {
                (Some((_, ty)), _) => self.defined_collation(&ty.name, &data, &mut hosts, origin)?,
                (_, Some((call, Some(name)))) if !call.ty.data.collatable() => {
                    self.field_collation(call, name, &data, &mut hosts)?
                }
                // A lone OUT parameter is the result itself.
                (_, Some((call, _))) => call.ty.collate.clone(),
                _ => Collate::None,
            };
            let collate = if data.collatable() { self.or_default(collate, origin)? } else { collate };
            self.tree[*id].ty = Ty { data, collate, origin }.stored();
        }
        drop(sources);
        calls.iter_mut().for_each(|call| call.hosts = hosts);
        Ok(())
    }
}
