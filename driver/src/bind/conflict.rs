//! Whether one shard can tell all the conflicts that ON CONFLICT asks about.

use crate::catalog::Table;
use crate::sql::ast::Arbiters;

/// Whether rows that conflict always have the same routing `key`, and so share a shard.
pub fn stays_on_one_shard(arbiters: &Arbiters, table: &Table, key: &str) -> bool {
    let collation = table.columns.iter().find(|column| column.name == key).and_then(|it| it.collation.as_ref());
    let has_key =
        |columns: &[String]| columns.iter().any(|it| it == key) && collation.is_none_or(|it| it.deterministic);
    let mut known = table.on_write.arbiters.iter();
    match arbiters {
        Arbiters::Columns(columns) => has_key(columns),
        // The catalog does not tell what lies beneath a view or foreign table.
        _ if !matches!(table.kind, 'r' | 'p') => false,
        Arbiters::Constraint(name) => known.all(|it| it.name != *name || has_key(&it.columns)),
        Arbiters::All => known.all(|it| has_key(&it.columns)),
    }
}
