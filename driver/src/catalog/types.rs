//! A listing's types, each resolved from the types that it is made of.

use std::collections::HashMap;

use tokio_postgres::types::{Field, Kind, Type};

use super::data_type::{DataType, Parts};
use super::listing::{Columns, SchemaNames, TypeRow};
use super::quote::qualified;

/// Bounds the recursion. Types are made in OID order, so that most parts are resolved before they are needed.
const MAX_DEPTH: usize = 64;

/// A type that may be a domain.
#[derive(Debug, Clone)]
pub struct Declared {
    pg: Type,
    pub base: DataType,
    /// The SQL name, for a domain.
    pub domain: Option<String>,
    /// Whether a domain gives its base type a modifier.
    pub modified: bool,
    /// The base type with that modifier, as `psql` shows it.
    pub modified_base: Option<String>,
}

struct Resolver<'a> {
    rows: HashMap<u32, &'a TypeRow>,
    schemas: &'a SchemaNames<'a>,
    columns: &'a Columns<'a>,
    done: HashMap<u32, Declared>,
}

pub fn resolve(rows: &[TypeRow], schemas: &SchemaNames, columns: &Columns) -> HashMap<u32, Declared> {
    let by_oid = rows.iter().map(|row| (row.oid, row)).collect();
    let mut resolver = Resolver { rows: by_oid, schemas, columns, done: HashMap::with_capacity(rows.len()) };
    for row in rows {
        resolver.get(row.oid, MAX_DEPTH);
    }
    resolver.done
}

impl Resolver<'_> {
    fn get(&mut self, oid: u32, depth: usize) -> Option<Declared> {
        if !self.done.contains_key(&oid) {
            let declared = match Type::from_oid(oid) {
                Some(builtin) => DataType::builtin(builtin).into(),
                None => self.make(self.rows.get(&oid)?, depth.checked_sub(1)?)?,
            };
            self.done.insert(oid, declared);
        }
        self.done.get(&oid).cloned()
    }

    fn make(&mut self, row: &TypeRow, depth: usize) -> Option<Declared> {
        let schema = *self.schemas.get(&row.schema)?;
        let mut sql = qualified(schema, &row.name);
        let named = |kind| Type::new(row.name.clone(), row.oid, kind, schema.to_owned());
        let (mut element, mut fields, mut subtype) = (None, Vec::new(), None);
        let kind = match row.kind {
            'd' => {
                let Declared { pg, base, modified, modified_base, .. } = self.get(row.base, depth)?;
                let modified_base = row.modified_base.clone().or(modified_base);
                let modified = modified || row.modified;
                return Some(Declared {
                    pg: named(Kind::Domain(pg)),
                    base,
                    domain: Some(sql),
                    modified_base,
                    modified,
                });
            }
            'e' => Kind::Enum(row.labels.clone().unwrap_or_default()),
            'p' => Kind::Pseudo,
            'r' | 'm' => {
                let Declared { pg, base, .. } = self.get(row.subtype, depth)?;
                subtype = Some(base);
                if row.kind == 'r' { Kind::Range(pg) } else { Kind::Simple }
            }
            'c' => {
                let mut members = Vec::new();
                for column in self.columns.get(&row.relation).copied().unwrap_or_default() {
                    let Declared { pg, base, .. } = self.get(column.ty, depth)?;
                    members.push(Field::new(column.name.clone(), pg));
                    fields.push((column.name.clone(), base));
                }
                Kind::Composite(members)
            }
            _ if row.element != 0 => {
                let Declared { pg, base, domain, .. } = self.get(row.element, depth)?;
                // A type can have subscripts without being its element's array.
                if self.rows.get(&row.element)?.array == row.oid {
                    sql = format!("{}[]", domain.as_deref().unwrap_or(base.sql()));
                    element = Some(base);
                }
                Kind::Array(pg)
            }
            _ => Kind::Simple,
        };
        let mut parts = element.iter().chain(&subtype).chain(fields.iter().map(|(_, ty)| ty));
        let send = row.send_schema.and_then(|oid| self.schemas.get(&oid)).zip(row.send.as_ref());
        let send = send.filter(|_| parts.all(|ty| ty.send().is_some())).map(|(schema, name)| qualified(schema, name));
        let parts = Parts { pg: named(kind), sql, send, element, fields, subtype, collatable: row.collation != 0 };
        Some(DataType::new(parts).into())
    }
}

impl From<DataType> for Declared {
    fn from(base: DataType) -> Self {
        Self { pg: base.pg().clone(), base, domain: None, modified: false, modified_base: None }
    }
}
