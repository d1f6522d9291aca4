//! SQL for some ranges of a table's pages.

use super::{Printer, Select};

use crate::error::{Error, Result};
use crate::plan::{Form, Fragment, Input};
use crate::tree::ColId;
use crate::types::Type;
use crate::value::Packing;

impl Printer<'_> {
    /// What keeps a scan of `table` within one range, if the statement reads ranges.
    pub(super) fn within_range(&self, table: &str) -> Option<String> {
        self.range.as_ref().map(|range| format!("{table}.ctid >= {range}.low AND {table}.ctid < {range}.high"))
    }

    /// `select`, which reads one range, for each.
    pub(super) fn parts(
        &mut self,
        select: Select,
        fragment: &Fragment,
        items: Vec<String>,
        form: Form,
    ) -> Result<String> {
        let rows = match form {
            Form::Packed => select.sql(&self.packed_row(fragment, &items)?),
            // OFFSET keeps the server from making a join of it.
            _ => select.sql(&items) + " OFFSET 0",
        };
        let [low, high] = [false, true].map(|end| self.parameter(Input::Pages { end }, Some(Type::TID_ARRAY)));
        let (range, part) = (self.range.take().unwrap_or_default(), self.alias("part"));
        Ok(format!("SELECT {part}.* FROM unnest({low}, {high}) {range}(low, high), LATERAL ({rows}) {part}"))
    }

    /// See [`Request::packed`](crate::remote::Request::packed).
    fn packed_row(&self, fragment: &Fragment, items: &[String]) -> Result<Vec<String>> {
        // The server folds these to NULLs.
        let shown = |item| format!("CASE WHEN false THEN (pg_catalog.array_agg({item}))[1] END");
        let mut row: Vec<String> = items.iter().map(shown).chain(["pg_catalog.count(*)".into()]).collect();
        let packings = fragment.packings(self.tree).ok_or_else(|| Error::internal("a read cannot be packed"))?;
        for ((item, id), packing) in items.iter().zip(&fragment.outputs).zip(&*packings) {
            row.push(self.packed(item, *id, *packing, fragment)?);
        }
        Ok(row)
    }

    fn packed(&self, item: &str, id: ColId, packing: Packing, fragment: &Fragment) -> Result<String> {
        let data = self.local(&self.tree[id].ty.data)?;
        let send = data.send().unwrap_or_default();
        // `enum_send` takes no domain. From shards, an enum is `bytea` already.
        Ok(match data.is_enum() && !self.tree.spaces.settings(fragment.space).is_sharded() {
            true => packing.sql(&format!("CAST({item} AS {})", data.sql()), send),
            false => packing.sql(item, send),
        })
    }
}
