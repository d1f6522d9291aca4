//! Values as wire bytes, and tokio-postgres's descriptions of user-defined types.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use bytes::BytesMut;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio_postgres::types::{Field, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};

use super::errors::schema_changed;
use super::{Param, Request, Server, Session};
use crate::error::{Error, Result};
use crate::value::Batch;

type Failure = Box<dyn std::error::Error + Send + Sync>;

const TYPE: &str = "SELECT t.typname, n.nspname, t.typtype, t.typbasetype, \
    CASE WHEN t.typlen < 0 THEN t.typelem ELSE 0::pg_catalog.oid END, \
    (SELECT rngsubtype FROM pg_catalog.pg_range WHERE rngtypid = t.oid), \
    ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder), \
    a.names, a.types \
    FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace, LATERAL ( \
    SELECT pg_catalog.array_agg(attname ORDER BY attnum), pg_catalog.array_agg(atttypid ORDER BY attnum) \
    FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) a (names, types) \
    WHERE t.oid = $1";

const TYPE_COLUMNS: [Type; 9] = [
    Type::NAME,
    Type::NAME,
    Type::CHAR,
    Type::OID,
    Type::OID,
    Type::OID,
    Type::NAME_ARRAY,
    Type::NAME_ARRAY,
    Type::OID_ARRAY,
];

/// The type to declare for a parameter. OID 0 leaves it to the server.
pub fn declared(ty: &Option<Type>) -> Type {
    static INFERRED: LazyLock<Type> = LazyLock::new(|| Type::new(String::new(), 0, Kind::Pseudo, String::new()));
    ty.as_ref().unwrap_or(&INFERRED).clone()
}

/// Leaves out the value, since tokio-postgres logs its parameters.
impl fmt::Debug for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Param").field("ty", &self.ty).finish_non_exhaustive()
    }
}

impl ToSql for Param {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        let Some(value) = &self.value else { return Ok(IsNull::Yes) };
        out.extend_from_slice(value);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// A value of any type, undecoded.
pub struct Raw<'a>(pub Option<&'a [u8]>);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Failure> {
        Ok(Self(Some(raw)))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self(None))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// The types that have these OIDs on `server`.
pub async fn look_up(session: &Session, server: Server, oids: &[u32]) -> Result<Vec<Type>> {
    let mut lookup = Lookup { session, server, known: HashMap::new() };
    let mut types = Vec::new();
    for &oid in oids {
        types.push(lookup.get(oid).await?);
    }
    Ok(types)
}

struct Lookup<'a> {
    session: &'a Session,
    server: Server,
    known: HashMap<u32, Type>,
}

impl Lookup<'_> {
    fn get(&mut self, oid: u32) -> BoxFuture<'_, Result<Type>> {
        match Type::from_oid(oid).or_else(|| self.known.get(&oid).cloned()) {
            Some(ty) => futures::future::ok(ty).boxed(),
            None => self.fetch(oid).boxed(),
        }
    }

    async fn fetch(&mut self, oid: u32) -> Result<Type> {
        let params = vec![Param { ty: Some(Type::OID), value: Some(oid.to_be_bytes().to_vec().into()) }];
        let columns = TYPE_COLUMNS.into();
        let request =
            Request { sql: TYPE.into(), params, columns, cache: true, plain: true, tables: true, packed: None };
        let (batches, _) = self.session.execute(self.server, request).await?;
        let row = batches.first().ok_or_else(|| schema_changed(format!("type {oid} no longer exists")))?;
        let kind = match (cell::<i8>(row, 2)? as u8, cell::<u32>(row, 4)?) {
            (b'e', _) => Kind::Enum(cell(row, 6)?),
            (b'p', _) => Kind::Pseudo,
            (b'd', _) => Kind::Domain(self.get(cell(row, 3)?).await?),
            (b'r', _) => Kind::Range(self.get(cell(row, 5)?).await?),
            (b'c', _) => {
                let (names, oids) = (cell::<Option<Vec<String>>>(row, 7)?, cell::<Option<Vec<u32>>>(row, 8)?);
                let mut fields = Vec::new();
                for (name, oid) in names.unwrap_or_default().into_iter().zip(oids.unwrap_or_default()) {
                    fields.push(Field::new(name, self.get(oid).await?));
                }
                Kind::Composite(fields)
            }
            (_, 0) => Kind::Simple,
            (_, element) => Kind::Array(self.get(element).await?),
        };
        let ty = Type::new(cell(row, 0)?, oid, kind, cell(row, 1)?);
        self.known.insert(oid, ty.clone());
        Ok(ty)
    }
}

fn cell<'a, T: FromSql<'a>>(row: &'a Batch, at: usize) -> Result<T> {
    T::from_sql_nullable(&TYPE_COLUMNS[at], row.columns[at].get(0))
        .map_err(|error| Error::internal(format!("cannot read a type's description: {error}")))
}
