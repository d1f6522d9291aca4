//! What each space holds.

mod cache;
mod collation;
mod data_type;
mod function;
mod listing;
mod on_write;
pub mod placement;
mod quote;
mod table;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

pub use cache::{Catalogs, Viewer, load};
pub use collation::{Collation, TypeCollation};
pub use data_type::DataType;
pub use function::Function;
pub use placement::{Placement, Placements};
pub use quote::quote;
pub use table::{Table, TableColumn};

use crate::error::{Error, Result};
use crate::types::Type;
use listing::{Columns, Definitions, Listing, SchemaNames};
use quote::qualified;

const DEFAULT_COLLATION_OID: u32 = 100;

/// One space's definitions, as one role sees them. A look-up without a schema follows the search path.
#[derive(Debug)]
pub struct Catalog {
    /// A hash of the definitions, without the statistics.
    pub version: u64,
    pub loaded: std::time::Instant,
    /// Where it was read. Statements are described there too, since its OIDs hold on no other shard.
    pub shard: usize,
    /// What [`listing::STAMP`] returned then.
    stamp: Option<bytes::Bytes>,
    pub time_zone: Arc<str>,
    /// Whether the server's encoding is UTF-8.
    pub utf8: bool,
    pub default_collation: Arc<Collation>,
    /// The schemas that exist and that the role may use, `pg_catalog` included.
    pub search_path: Vec<String>,
    schemas: BTreeMap<String, Schema>,
    types: HashMap<u32, DataType>,
    /// Equal types, which can be several if they are in different schemas.
    twins: HashMap<DataType, Vec<DataType>>,
    /// By identity, the default first.
    collations: HashMap<String, Vec<Arc<Collation>>>,
    /// By a composite type's OID and a field's name. The default is left out.
    field_collations: HashMap<(u32, String), Arc<Collation>>,
    /// Merged over the search path.
    functions: HashMap<String, Function>,
    operators: HashSet<String>,
}

#[derive(Debug, Default)]
struct Schema {
    tables: BTreeMap<String, Arc<Table>>,
    /// With the collation that a domain declares.
    types: HashMap<String, (DataType, Option<Arc<Collation>>)>,
    collations: HashMap<String, Arc<Collation>>,
    functions: HashMap<String, Function>,
}

impl Catalog {
    pub fn table(&self, schema: Option<&str>, name: &str) -> Option<&Arc<Table>> {
        self.find(schema, |schema| schema.tables.get(name))
    }

    /// Whether the table's bare name finds it.
    pub fn is_visible(&self, table: &Table) -> bool {
        self.table(None, &table.name).is_some_and(|found| found.sql == table.sql)
    }

    /// By schema and name, the system's included.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.schemas.values().flat_map(|schema| schema.tables.values())
    }

    /// A domain gives its base type.
    pub fn type_by_oid(&self, oid: u32) -> Option<&DataType> {
        self.types.get(&oid)
    }

    /// By its name in `pg_type`, so `int4` and not `integer`. A domain gives its base type.
    pub fn type_named(&self, schema: Option<&str>, name: &str) -> Option<&DataType> {
        self.find(schema, |schema| schema.types.get(name)).map(|(ty, _)| ty)
    }

    /// The collation of a domain, unless it is the default.
    pub fn domain_collation(&self, schema: Option<&str>, name: &str) -> Option<&Arc<Collation>> {
        self.find(schema, |schema| schema.types.get(name))?.1.as_ref()
    }

    /// The collation of a composite type's field, unless it is the default.
    pub fn field_collation(&self, row: &DataType, field: &str) -> Option<&Arc<Collation>> {
        self.field_collations.get(&(self.same_type(row)?.pg().oid(), field.to_owned()))
    }

    /// This space's type of the same identity, from the same schema if there are several.
    pub fn same_type(&self, other: &DataType) -> Option<&DataType> {
        let twins = self.twins.get(other)?;
        twins.iter().find(|twin| twin.sql() == other.sql()).or(twins.first())
    }

    pub fn collation(&self, schema: Option<&str>, name: &str) -> Option<&Arc<Collation>> {
        self.find(schema, |schema| schema.collations.get(name))
    }

    /// A collation of this space that behaves alike. One of the same name comes first, since two names conflict.
    pub fn same_collation(&self, other: &Collation) -> Option<&Arc<Collation>> {
        let alike = self.collations.get(&other.identity)?;
        alike.iter().find(|own| own.sql == other.sql).or(alike.first())
    }

    pub fn function(&self, schema: Option<&str>, name: &str) -> Option<&Function> {
        match schema {
            Some(schema) => self.schemas.get(schema)?.functions.get(name),
            None => self.functions.get(name),
        }
    }

    /// Whether an operator of this name is defined outside `pg_catalog`.
    pub fn has_own_operator(&self, name: &str) -> bool {
        self.operators.contains(name)
    }

    fn find<'a, T>(&'a self, schema: Option<&str>, get: impl Fn(&'a Schema) -> Option<T>) -> Option<T> {
        match schema {
            Some(schema) => get(self.schemas.get(schema)?),
            None => self.search_path.iter().find_map(|schema| get(self.schemas.get(schema)?)),
        }
    }

    /// From the value that [`listing::SQL`] returns.
    fn read(json: &[u8]) -> Result<Self> {
        let listing: Listing = serde_json::from_slice(json)
            .map_err(|cause| Error::internal("the server's catalog could not be read").caused_by(cause))?;
        let definitions = &listing.definitions;
        let (names, columns) = (definitions.schema_names(), definitions.columns_by_relation());
        let types = types::resolve(&definitions.types, &names, &columns);
        let mut catalog = Self::empty(definitions);
        let collations = catalog.add_collations(definitions, &names);
        let type_collations = catalog.add_type_collations(definitions, &columns, &collations);
        for row in &definitions.types {
            if let (Some(declared), Some(schema)) = (types.get(&row.oid), catalog.schema(&names, row.schema)) {
                let ty = &declared.base;
                let collation = collations.get(&row.collation).filter(|it| !it.is_default && declared.domain.is_some());
                schema.types.insert(row.name.clone(), (ty.clone(), collation.cloned()));
                catalog.types.insert(row.oid, ty.clone());
                if declared.domain.is_none() {
                    catalog.twins.entry(ty.clone()).or_default().push(ty.clone());
                }
            }
        }
        let tables = table::Tables::new(&listing, &types, &collations);
        for row in &definitions.tables {
            let columns = columns.get(&row.oid).copied().unwrap_or_default();
            let table = names.get(&row.schema).and_then(|schema| tables.make(schema, row, columns));
            if let (Some(table), Some(schema)) = (table, catalog.schema(&names, row.schema)) {
                schema.tables.insert(row.name.clone(), Arc::new(table));
            }
        }
        catalog.add_functions(definitions, &names, &type_collations);
        Ok(catalog)
    }

    fn empty(definitions: &Definitions) -> Self {
        let default =
            Collation::new(qualified("pg_catalog", "default"), &definitions.locale, true, &definitions.encoding);
        let default = Arc::new(Collation { is_default: true, ..default });
        Self {
            loaded: std::time::Instant::now(),
            shard: 0,
            stamp: None,
            version: BuildHasherDefault::<DefaultHasher>::new().hash_one(definitions),
            time_zone: definitions.time_zone.as_str().into(),
            utf8: definitions.encoding == "UTF8",
            collations: [(default.identity.clone(), vec![default.clone()])].into(),
            default_collation: default,
            search_path: definitions.search_path.clone(),
            schemas: definitions.schemas.iter().map(|schema| (schema.name.clone(), Schema::default())).collect(),
            types: HashMap::new(),
            twins: HashMap::new(),
            field_collations: HashMap::new(),
            functions: HashMap::new(),
            operators: definitions.operators.iter().cloned().collect(),
        }
    }

    fn schema(&mut self, names: &SchemaNames, oid: u32) -> Option<&mut Schema> {
        self.schemas.get_mut(*names.get(&oid)?)
    }

    /// Returns the collations by OID.
    fn add_collations(&mut self, definitions: &Definitions, names: &SchemaNames) -> HashMap<u32, Arc<Collation>> {
        let add = |row: &listing::CollationRow| {
            let sql = qualified(names.get(&row.schema)?, &row.collname);
            let collation = match row.id {
                DEFAULT_COLLATION_OID => self.default_collation.clone(),
                _ => Arc::new(Collation::new(sql, &row.locale, row.collisdeterministic, &definitions.encoding)),
            };
            // One for the database's encoding is listed after, and hides, one of that name for any encoding.
            self.schema(names, row.schema)?.collations.insert(row.collname.clone(), collation.clone());
            self.collations.entry(collation.identity.clone()).or_default().push(collation.clone());
            Some((row.id, collation))
        };
        definitions.collations.iter().filter_map(add).collect()
    }

    /// Notes the collations of fields, and returns those of types by OID.
    fn add_type_collations(
        &mut self,
        definitions: &Definitions,
        columns: &Columns,
        collations: &HashMap<u32, Arc<Collation>>,
    ) -> HashMap<u32, TypeCollation> {
        let declared = |oid: u32| collations.get(&oid).filter(|it| !it.is_default).cloned();
        let mut types = HashMap::new();
        for row in &definitions.types {
            let fields = columns.get(&row.relation).copied().unwrap_or_default().iter();
            let fields = fields.filter_map(|it| Some(((row.oid, it.name.clone()), declared(it.collation)?)));
            self.field_collations.extend(fields);
            let collation = match row.collation {
                0 if row.kind == 'p' && row.name.starts_with("any") => TypeCollation::Polymorphic,
                0 => continue,
                // That `name` is in "C" follows from the type alone, so overloads need not be told apart for it.
                _ if Type::from_oid(row.oid).is_some() => TypeCollation::Default,
                oid => declared(oid).map_or(TypeCollation::Default, TypeCollation::Declared),
            };
            types.insert(row.oid, collation);
        }
        types
    }

    fn add_functions(
        &mut self,
        definitions: &Definitions,
        names: &SchemaNames,
        collations: &HashMap<u32, TypeCollation>,
    ) {
        for row in &definitions.functions {
            let Some(&name) = names.get(&row.schema) else { continue };
            let function = Function::new(row, name == "pg_catalog", self.types.get(&row.result), collations);
            let own = self.schemas.get_mut(name).map(|schema| &mut schema.functions);
            let visible = self.search_path.iter().any(|schema| schema == name).then_some(&mut self.functions);
            for functions in own.into_iter().chain(visible) {
                functions.entry(row.name.clone()).or_insert_with(|| function.clone()).merge(&function);
            }
        }
    }
}
