//! The shape of a write. Its expressions are the definitions of the statement's topmost Map, and are named here by id.

use super::{ColId, Expr, Scan};
use crate::catalog::TableColumn;
use crate::value::Modifier;

#[derive(Clone)]
pub struct Write {
    pub target: Scan,
    pub change: Change,
}

/// A place among the target's columns, and its new value. `None` is DEFAULT.
pub type Assignment = (usize, Option<ColId>);

#[derive(Clone)]
pub enum Change {
    Insert(Insert),
    Update(Vec<Assignment>),
    Delete,
}

#[derive(Clone)]
pub struct Insert {
    /// Those of VALUES, or the one that each row of a query gives. All assign the same columns.
    pub rows: Vec<Vec<Assignment>>,
    pub from_query: bool,
    pub overriding: Option<&'static str>,
    pub conflict: Option<Conflict>,
}

#[derive(Clone)]
pub struct Conflict {
    /// The SQL between ON CONFLICT and DO.
    pub index: String,
    pub excluded: Scan,
    /// Empty for DO NOTHING.
    pub set: Vec<Assignment>,
    pub filter: Option<ColId>,
}

impl Write {
    pub fn insert(&self) -> Option<&Insert> {
        if let Change::Insert(insert) = &self.change { Some(insert) } else { None }
    }

    /// The assignments that make new rows, or else change the rows that are found.
    pub fn assignments(&self) -> Vec<Assignment> {
        match &self.change {
            Change::Insert(insert) => insert.rows.concat(),
            _ => self.updates().to_vec(),
        }
    }

    /// Whether the server may store another routing `key` than the one by which the client chose the shard.
    pub fn may_alter(&self, key: &TableColumn) -> bool {
        let table = &self.target.table;
        let unseen = key.generated || table.on_write.before_trigger || !matches!(table.kind, 'r' | 'p');
        match &self.change {
            Change::Insert(insert) => {
                let modified = key.modified_base.as_ref().is_some_and(|it| Modifier::of(key.ty.pg(), it).is_none());
                unseen || modified || insert.overriding == Some("overriding user value")
            }
            Change::Update(_) => unseen,
            Change::Delete => false,
        }
    }

    /// The assignments to rows that are there already.
    pub fn updates(&self) -> &[Assignment] {
        match &self.change {
            Change::Update(set) | Change::Insert(Insert { conflict: Some(Conflict { set, .. }), .. }) => set,
            _ => &[],
        }
    }
}

impl Expr {
    /// Whether this one operation reads or changes a sequence.
    pub fn uses_sequence(&self) -> bool {
        self.recalls_sequence() || self.is_named(&["nextval", "setval"])
    }

    /// Whether this one operation gives what a sequence last gave on its connection.
    pub fn recalls_sequence(&self) -> bool {
        self.is_named(&["currval", "lastval"])
    }
}
