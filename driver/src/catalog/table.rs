//! Tables and views, with their keys and statistics.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_postgres::types::Type;

use super::listing::{ColumnRow, IndexRow, Listing, Size, TableRow};
use super::on_write::{self, OnWrite};
use super::quote::{qualified, quote};
use super::types::Declared;
use super::{Collation, DataType};

/// The guess for a view, or a table that was never analysed.
const UNKNOWN_ROWS: f64 = 1000.0;

#[derive(Debug)]
pub struct Table {
    pub schema: String,
    pub name: String,
    /// Qualified, and quoted where needed.
    pub sql: String,
    pub columns: Vec<TableColumn>,
    /// Empty unless it is one of `unique_keys`.
    pub primary_key: Vec<usize>,
    /// Columns on which no two rows are ever equal, NULLs aside.
    pub unique_keys: Vec<Vec<usize>>,
    pub on_write: OnWrite,
    pub row_type: DataType,
    /// An estimate for one shard, partitions included, as is `pages`.
    pub rows: f64,
    pub pages: u64,
    /// A table or materialised view without children.
    pub heap: bool,
    /// A table, partitioned table or materialised view without row security.
    pub plain: bool,

    /// As in `pg_class.relkind`.
    pub kind: char,
    /// Made by the user for its own sake: not the system's or an extension's, a partition or a sequence.
    pub listed: bool,
}

#[derive(Debug)]
pub struct TableColumn {
    pub name: String,
    /// Quoted where needed.
    pub sql: String,
    pub ty: DataType,
    /// The type as `psql` shows it, with its modifier.
    pub declared: String,
    /// The SQL name of the column's domain.
    pub domain: Option<String>,
    /// Whether the column or its domain has a type modifier.
    pub modified: bool,
    /// The base type with that modifier, as `psql` shows it.
    pub modified_base: Option<String>,
    /// Computed from the row's other columns.
    pub generated: bool,
    pub collation: Option<Arc<Collation>>,
    pub not_null: bool,
    /// Whether it leads a btree or hash index of the whole table.
    pub indexed: bool,
    /// An estimate of the number of distinct values.
    pub distinct: Option<f64>,
}

/// What tables are made from.
pub(super) struct Tables<'a> {
    types: &'a HashMap<u32, Declared>,
    collations: &'a HashMap<u32, Arc<Collation>>,
    indexes: HashMap<u32, Vec<&'a IndexRow>>,
    on_write: HashMap<u32, OnWrite>,
    sizes: HashMap<u32, (f64, u64)>,
    spreads: HashMap<[&'a str; 3], f64>,
}

impl<'a> Tables<'a> {
    pub fn new(
        listing: &'a Listing,
        types: &'a HashMap<u32, Declared>,
        collations: &'a HashMap<u32, Arc<Collation>>,
    ) -> Self {
        let mut indexes = HashMap::<_, Vec<_>>::new();
        for index in &listing.definitions.indexes {
            indexes.entry(index.relation).or_default().push(index);
        }
        let spreads = listing.spreads.iter().map(|it| ([&*it.schema, &it.table, &it.column], it.distinct)).collect();
        Self {
            types,
            collations,
            indexes,
            on_write: on_write::by_table(listing),
            sizes: total_sizes(&listing.sizes),
            spreads,
        }
    }

    /// `None` if a column's type or collation is a session's temporary one.
    pub fn make(&self, schema: &str, table: &TableRow, columns: &[ColumnRow]) -> Option<Table> {
        // Constraints bind neither a foreign table's rows nor those of children by plain inheritance.
        let enforced = table.kind == 'p' || table.kind != 'f' && !table.has_children;
        let indexes = self.indexes.get(&table.oid).map_or(&[][..], Vec::as_slice);
        let unique = indexes.iter().filter(|index| enforced && index.is_unique);
        let keys: Vec<_> = unique.filter_map(|index| Some((index.is_primary, self.key(index, columns)?))).collect();
        let (rows, pages) = self.sizes.get(&table.oid).copied().unwrap_or((UNKNOWN_ROWS, 0));
        let column = |(at, column): (usize, &ColumnRow)| {
            let Declared { base, domain, modified, modified_base, .. } = self.types.get(&column.ty)?.clone();
            let spread = || self.spreads.get(&[schema, &table.name, &column.name]).copied();
            let spread = if keys.iter().any(|(_, key)| *key == [at]) { Some(-1.0) } else { spread() };
            Some(TableColumn {
                name: column.name.clone(),
                sql: quote(&column.name),
                ty: base,
                declared: column.declared.clone(),
                domain,
                modified: modified || column.modified,
                modified_base: column.modified.then(|| column.declared.clone()).or(modified_base),
                generated: column.generated,
                collation: if column.collation == 0 {
                    None
                } else {
                    Some(self.collations.get(&column.collation)?.clone())
                },
                not_null: enforced && column.not_null,
                indexed: indexes.iter().any(|index| index.columns.first() == Some(&column.number)),
                distinct: spread.map(|spread| if spread < 0.0 { -spread * rows } else { spread }.max(1.0)),
            })
        };
        let system = matches!(schema, "pg_catalog" | "information_schema");
        Some(Table {
            schema: schema.to_owned(),
            name: table.name.clone(),
            sql: qualified(schema, &table.name),
            columns: columns.iter().enumerate().map(column).collect::<Option<_>>()?,
            primary_key: keys.iter().find(|(primary, _)| *primary).map(|(_, key)| key.clone()).unwrap_or_default(),
            unique_keys: keys.into_iter().map(|(_, key)| key).collect(),
            on_write: self.on_write.get(&table.oid).cloned().unwrap_or_default(),
            row_type: self
                .types
                .get(&table.row_type)
                .map_or_else(|| DataType::builtin(Type::RECORD), |ty| ty.base.clone()),
            rows,
            pages,
            heap: matches!(table.kind, 'r' | 'm') && !table.has_children,
            plain: matches!(table.kind, 'r' | 'p' | 'm') && !table.row_security,
            kind: table.kind,
            listed: !system && !table.auxiliary && table.kind != 'S',
        })
    }

    /// A unique index's columns, if values that it tells apart are unequal in the columns' own collations.
    fn key(&self, index: &IndexRow, columns: &[ColumnRow]) -> Option<Vec<usize>> {
        let place = |(number, collation): (&i16, &u32)| {
            let at = columns.iter().position(|column| column.number == *number)?;
            let own = columns[at].collation;
            (own == *collation || self.collations.get(&own)?.deterministic).then_some(at)
        };
        index.columns.iter().zip(&index.collations).map(place).collect()
    }
}

/// Each table's rows and pages, with those of its descendants.
fn total_sizes(sizes: &[Size]) -> HashMap<u32, (f64, u64)> {
    let parents: HashMap<u32, u32> = sizes.iter().filter_map(|size| Some((size.relation, size.parent?))).collect();
    let mut totals = HashMap::<u32, (f64, u64)>::new();
    for size in sizes.iter().filter(|size| !size.partitioned) {
        let lineage = std::iter::successors(Some(size.relation), |child| parents.get(child).copied());
        for relation in lineage.take(parents.len() + 1) {
            let (rows, pages) = totals.entry(relation).or_default();
            *rows += if size.rows < 0.0 { UNKNOWN_ROWS } else { size.rows };
            *pages += size.pages;
        }
    }
    totals
}
