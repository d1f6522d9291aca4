//! The relational tree that the stages hand to each other. No I/O.

mod domain;
mod expr;
mod failure;
mod mark;
mod moment;
mod rel;
mod spaces;
mod syntax;
mod traits;
mod ty;
mod write;

use std::sync::Arc;

pub use expr::{Callee, Expr, Kind, Subquery};
pub use mark::{Lookup, Mark, Method, OnePhase, Role, ScanHints, Verdict};
pub use moment::Moment;
pub use rel::{Def, Join, JoinKind, Node, Order, Rel, Scan, ScanColumn, Step};
pub use spaces::{Hosts, Spaces};
pub use syntax::{direction_sql, functions_sql, operation_sql};
pub use ty::{Collate, Ty};
pub use write::{Assignment, Change, Conflict, Insert, Write};

use crate::catalog::{Table, TableColumn};
use crate::sql::ast::TypeName;

/// A column, unique within its statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColId(pub u32);

/// A place for rows that the client supplies while the statement runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SlotId(pub u32);

/// What a statement's relations share.
#[derive(Clone)]
pub struct Tree {
    pub spaces: Spaces,
    /// The bodies of the CTEs that are computed once and kept.
    pub ctes: Vec<Rel>,
    /// The bodies of those that each reader copies, inner ones first, until the statement is described.
    pub originals: Vec<Rel>,
    pub write: Option<Write>,
    /// The slots that are filled with a kept CTE's rows.
    pub broadcasts: Vec<(SlotId, usize)>,
    /// For hints, by their places in the statement.
    pub verdicts: Vec<(usize, Verdict)>,
    columns: Vec<ColumnInfo>,
    slots: u32,
}

#[derive(Clone)]
pub struct ColumnInfo {
    /// For EXPLAIN and messages.
    pub label: String,
    pub ty: Ty,
    /// The table column that it reads.
    pub base: Option<(Arc<Table>, usize)>,
    /// A column whose domain it has too.
    pub typed_as: Option<ColId>,
    /// The domain that its definition casts to.
    pub cast_to: Option<Arc<TypeName>>,
    /// Its definition's collation comes from a COLLATE clause. See [`Kind::Lifted`].
    pub explicit: bool,
}

impl ColumnInfo {
    pub fn table_column(&self) -> Option<&TableColumn> {
        self.base.as_ref().map(|(table, at)| &table.columns[*at])
    }

    /// Whether no two rows of its table share a value.
    pub fn is_unique(&self) -> bool {
        self.base.as_ref().is_some_and(|(table, at)| table.unique_keys.iter().any(|key| key == &[*at]))
    }
}

impl Tree {
    pub fn new(spaces: Spaces) -> Self {
        let (ctes, originals, write, broadcasts, verdicts, columns, slots) = Default::default();
        Self { spaces, ctes, originals, write, broadcasts, verdicts, columns, slots }
    }

    pub fn add(&mut self, label: impl Into<String>, ty: Ty) -> ColId {
        self.columns.push(ColumnInfo {
            label: label.into(),
            ty,
            base: None,
            typed_as: None,
            cast_to: None,
            explicit: false,
        });
        ColId(self.columns.len() as u32 - 1)
    }

    /// The id that the next new column will have.
    pub fn next_id(&self) -> ColId {
        ColId(self.columns.len() as u32)
    }

    /// A new column like `id`.
    pub fn copy(&mut self, id: ColId) -> ColId {
        self.columns.push(self[id].clone());
        ColId(self.columns.len() as u32 - 1)
    }

    pub fn slot(&mut self) -> SlotId {
        self.slots += 1;
        SlotId(self.slots - 1)
    }

    pub fn column(&self, id: ColId) -> Expr {
        let ty = self[id].ty.clone();
        Expr { kind: Kind::Column(id), args: Vec::new(), hosts: self.spaces.with_type(&ty.data), ty }
    }

    /// A column for `expr`: itself if it is one, else a new one defined in `defs`.
    pub fn define(&mut self, expr: Expr, defs: &mut Vec<Def>) -> ColId {
        if let Some(id) = expr.as_column().filter(|_| !expr.ty.collate.is_explicit()) {
            return id;
        }
        let id = self.add(self.show(&expr), expr.ty.stored());
        self.note_domain(id, &expr);
        defs.push((id, expr));
        id
    }

    /// Replaces `expr` by a column defined in `defs`. Equal ones get one column, so that they stay equal: an
    /// aggregate with DISTINCT may be ordered only by its arguments.
    pub fn extract(&mut self, expr: &mut Expr, defs: &mut Vec<Def>) {
        let ty = expr.ty.clone();
        let known = defs.iter().find(|(_, own)| own == expr && !own.is_volatile()).map(|(id, _)| *id);
        let id = known.unwrap_or_else(|| self.define(std::mem::replace(expr, Expr::null()), defs));
        // An explicit collation must still outrank the other operands'.
        *expr = Expr { ty, ..self.column(id) };
    }

    /// A boolean operator on typed operands.
    pub fn compare(&self, operator: &str, left: Expr, right: Expr) -> Expr {
        let mut expr = Expr::boolean(crate::sql::ast::Op::Infix(operator.into()), vec![left, right]);
        expr.hosts = self.spaces.with_operands(&expr);
        expr
    }

    /// `expr` cast to `ty`, unless it has that type already.
    pub fn convert(&self, expr: Expr, ty: &Ty) -> Expr {
        if expr.ty.data == ty.data && !expr.is_bare_literal() {
            return expr;
        }
        let hosts = self.spaces.with_type(&ty.data) & self.spaces.with_type(&expr.ty.data);
        let ty = Ty { origin: expr.ty.origin, ..ty.clone() };
        Expr { kind: Kind::Convert, args: vec![expr], ty, hosts }
    }

    /// Whether equal values of a column are identical, so that any of them can stand for the others.
    pub fn equal_means_same(&self, id: ColId) -> bool {
        use crate::value::Class::{Bool, Bytes, Date, Int, Numeric, Text, Time, Timestamp};
        match self[id].ty.equality() {
            Some(Numeric) => self[id].table_column().is_some_and(|column| column.modified),
            class => matches!(class, Some(Bool | Int | Text | Date | Time | Timestamp | Bytes)),
        }
    }

    /// The rows of a column's table on all its shards, by the statistics.
    pub fn table_rows(&self, id: ColId) -> Option<f64> {
        let ((table, _), space) = (self[id].base.as_ref()?, self[id].ty.origin.iter().next()?);
        let whole = self.spaces.placement(space, table).is_whole();
        Some(table.rows * if whole { 1.0 } else { self.spaces.settings(space).shard_count() as f64 })
    }

    /// How many different values a table's column holds on all its shards, by the statistics.
    pub fn distinct(&self, id: ColId) -> Option<f64> {
        let (table, at) = self[id].base.as_ref()?;
        let each = if self[id].is_unique() { table.rows } else { table.columns[*at].distinct? };
        // Few values are likely the same few on every shard.
        Some(if each > table.rows / 10.0 { each * self.table_rows(id)? / table.rows.max(1.0) } else { each })
    }

    /// A copy of `rel` with new ids for the columns that it defines, `outputs` among them.
    pub fn duplicate(&mut self, rel: &Rel, outputs: &mut [ColId]) -> Rel {
        let mut renamed = std::collections::HashMap::new();
        rel.walk(&mut |rel| {
            for id in rel.node.defined() {
                renamed.entry(id).or_insert_with(|| self.copy(id));
            }
        });
        let rename = |id: &mut ColId| *id = renamed.get(id).copied().unwrap_or(*id);
        outputs.iter_mut().for_each(rename);
        let mut copy = rel.clone();
        copy.rename(&rename);
        copy
    }

    /// The expression as a reader would know it.
    pub fn show(&self, expr: &Expr) -> String {
        const MOST_OPERANDS: usize = 12;
        match &expr.kind {
            Kind::Column(id) => self[*id].label.clone(),
            Kind::Subquery(_) => "(subquery)".into(),
            Kind::Once(_) => "(value computed first)".into(),
            Kind::Convert | Kind::Merged(_) | Kind::Lifted => self.show(&expr.args[0]),
            _ if expr.args.len() > MOST_OPERANDS => format!("({}, …)", self.show(&expr.args[0])),
            _ => operation_sql(expr, expr.args.iter().map(|arg| self.show(arg)).collect()),
        }
    }
}

impl std::ops::Index<ColId> for Tree {
    type Output = ColumnInfo;

    fn index(&self, id: ColId) -> &ColumnInfo {
        &self.columns[id.0 as usize]
    }
}

impl std::ops::IndexMut<ColId> for Tree {
    fn index_mut(&mut self, id: ColId) -> &mut ColumnInfo {
        &mut self.columns[id.0 as usize]
    }
}
