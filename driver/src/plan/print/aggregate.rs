//! SQL for groups and their aggregates.

use super::{Printer, Select};
use crate::error::Result;
use crate::sql::ast::Op;
use crate::tree::{ColId, Def, Expr, Rel, Ty};
use crate::types::Type;
use crate::value::Class;

impl Printer<'_> {
    pub(super) fn aggregate(&mut self, rel: &Rel, keys: &[ColId], carried: &[ColId], calls: &[Def]) -> Result<Select> {
        let select = self.rel(&rel.inputs[0])?;
        // The text of a computed column might read only an outer query's columns, or none.
        let outer = select.computed && !rel.outer_columns().is_empty();
        let mut select = self.wrap_if(!select.is_plain() || outer, select)?;
        let calls = self.keep_level(&mut select, calls);
        select = self.define(select, &calls)?;
        let direct: Vec<ColId> =
            calls.iter().flat_map(|(_, call)| call.direct_arguments()).flat_map(Expr::columns).collect();
        let mut groups = self.texts(keys)?;
        for id in carried {
            let (text, ty) = (self.column(*id)?, &self.tree[*id].ty);
            if direct.contains(id) || can_be_grouped(ty) {
                groups.push(text);
            } else if ty.data.element().is_some() {
                // Arrays can be gathered only if all have one shape.
                let first = format!("CAST((array_agg(CAST({text} AS text)))[1] AS {})", self.local(&ty.data)?.sql());
                self.columns.insert(*id, first);
            } else {
                self.columns.insert(*id, format!("(array_agg({text}))[1]"));
            }
        }
        let columns = keys.iter().chain(carried).chain(calls.iter().map(|(id, _)| id)).copied().collect();
        Ok(Select { columns, groups: Some(groups), computed: true, ..select })
    }

    /// An aggregate over only an outer query's columns would be that query's, so it gets a FILTER on one of this.
    fn keep_level(&mut self, select: &mut Select, calls: &[Def]) -> Vec<Def> {
        let (mut calls, mut alias) = (calls.to_vec(), None);
        for (_, call) in &mut calls {
            let read: Vec<ColId> = call.args[call.direct_arguments().len()..].iter().flat_map(Expr::columns).collect();
            if !read.is_empty() && !read.iter().any(|id| select.columns.contains(id)) {
                let text = vec![format!("{}.here", alias.get_or_insert_with(|| self.alias("level")))];
                call.add_filter(Expr::boolean(Op::Syntax { name: "level", text }, Vec::new()));
            }
        }
        if let Some(alias) = alias {
            let join = if select.from.is_empty() { "" } else { " CROSS JOIN " };
            select.from += &format!("{join}(SELECT true) {alias}(here)");
        }
        calls
    }
}

/// Other types may have no equality. The text of an array would lose its collation, or its records' types.
fn can_be_grouped(ty: &Ty) -> bool {
    let element = ty.data.element();
    Class::of(element.unwrap_or(&ty.data).pg()).is_some()
        || (element.is_some() && ty.data.collatable())
        || ty.is(&Type::RECORD_ARRAY)
}
