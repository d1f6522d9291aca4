//! The system catalogs as a server lists them. An OID of 0 means none.

use std::collections::HashMap;

use serde::Deserialize;

/// Returns a [`Listing`] as `json`, and what [`STAMP`] returns.
pub const SQL: &str = concat!("SELECT (\n", include_str!("listing.sql"), "), (\n", include_str!("stamp.sql"), ")");

/// Returns a text that changes when the definitions do.
pub const STAMP: &str = include_str!("stamp.sql");

#[derive(Deserialize)]
pub struct Listing {
    pub definitions: Definitions,
    pub sizes: Vec<Size>,
    pub spreads: Vec<Spread>,
}

/// All but the statistics, in a fixed order.
#[derive(Deserialize, Hash)]
pub struct Definitions {
    pub time_zone: String,
    pub encoding: String,
    pub search_path: Vec<String>,
    pub locale: Locale,
    pub operators: Vec<String>,
    pub schemas: Vec<SchemaRow>,
    pub tables: Vec<TableRow>,
    pub columns: Vec<ColumnRow>,
    pub indexes: Vec<IndexRow>,
    pub arbiters: Vec<ArbiterRow>,
    /// The tables that have one.
    pub before_triggers: Vec<u32>,
    pub types: Vec<TypeRow>,
    pub functions: Vec<FunctionRow>,
    pub collations: Vec<CollationRow>,
}

#[derive(Deserialize, Hash)]
pub struct SchemaRow {
    pub oid: u32,
    pub name: String,
}

#[derive(Deserialize, Hash)]
pub struct TableRow {
    pub oid: u32,
    pub schema: u32,
    pub name: String,
    pub kind: char,
    pub row_type: u32,
    pub row_security: bool,
    pub has_children: bool,
    pub auxiliary: bool,
}

#[derive(Deserialize, Hash)]
pub struct ColumnRow {
    pub relation: u32,
    pub number: i16,
    pub name: String,
    pub ty: u32,
    pub modified: bool,
    pub collation: u32,
    pub declared: String,
    pub generated: bool,
    pub not_null: bool,
}

#[derive(Deserialize, Hash)]
pub struct IndexRow {
    pub relation: u32,
    /// Column numbers, with 0 for an expression.
    pub columns: Vec<i16>,
    pub collations: Vec<u32>,
    pub is_primary: bool,
    pub is_unique: bool,
}

#[derive(Deserialize, Hash)]
pub struct ArbiterRow {
    pub relation: u32,
    pub name: String,
    pub columns: Vec<i16>,
    /// An exclusion constraint's, one for each column.
    pub operators: Vec<String>,
}

#[derive(Deserialize, Hash)]
pub struct TypeRow {
    pub oid: u32,
    pub schema: u32,
    pub name: String,
    pub kind: char,
    pub base: u32,
    pub element: u32,
    pub array: u32,
    pub relation: u32,
    pub subtype: u32,
    pub modified: bool,
    pub modified_base: Option<String>,
    pub collation: u32,
    pub labels: Option<Vec<String>>,
    pub send_schema: Option<u32>,
    pub send: Option<String>,
}

#[derive(Deserialize, Hash)]
pub struct FunctionRow {
    pub schema: u32,
    pub name: String,
    pub kind: char,
    pub set: bool,
    pub volatility: char,
    pub strict: bool,
    pub result: u32,
    pub modes: Option<Vec<char>>,
    pub names: Option<Vec<String>>,
    /// One for each of `modes`.
    pub types: Option<Vec<u32>>,
    pub extension: bool,
}

#[derive(Deserialize, Hash)]
pub struct CollationRow {
    pub id: u32,
    pub schema: u32,
    pub collname: String,
    pub collisdeterministic: bool,
    #[serde(flatten)]
    pub locale: Locale,
}

/// The columns that `pg_collation` and `pg_database` share, under the names of every version.
#[derive(Deserialize, Hash)]
pub struct Locale {
    #[serde(alias = "collprovider", alias = "datlocprovider")]
    pub provider: Option<char>,
    #[serde(alias = "collcollate", alias = "datcollate")]
    pub collate: Option<String>,
    #[serde(alias = "collctype", alias = "datctype")]
    pub ctype: Option<String>,
    #[serde(alias = "colliculocale", alias = "colllocale", alias = "daticulocale", alias = "datlocale")]
    pub name: Option<String>,
    #[serde(alias = "collicurules", alias = "daticurules")]
    pub rules: Option<String>,
}

#[derive(Deserialize)]
pub struct Size {
    pub relation: u32,
    /// Negative if the table was never analysed.
    pub rows: f64,
    pub pages: u64,
    pub parent: Option<u32>,
    pub partitioned: bool,
}

#[derive(Deserialize)]
pub struct Spread {
    pub schema: String,
    pub table: String,
    pub column: String,
    /// If negative, a share of the rows.
    pub distinct: f64,
}

/// Schema names by OID.
pub type SchemaNames<'a> = HashMap<u32, &'a str>;

/// Each relation's columns, in order.
pub type Columns<'a> = HashMap<u32, &'a [ColumnRow]>;

impl Definitions {
    pub fn schema_names(&self) -> SchemaNames<'_> {
        self.schemas.iter().map(|schema| (schema.oid, schema.name.as_str())).collect()
    }

    pub fn columns_by_relation(&self) -> Columns<'_> {
        self.columns.chunk_by(|a, b| a.relation == b.relation).map(|columns| (columns[0].relation, columns)).collect()
    }
}
