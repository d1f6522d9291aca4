//! Each operation against a real server, on edge cases and seeded random values.

mod arithmetic;
mod arrays;
mod order;
mod packing;
mod samples;

use bytes::BytesMut;
use fedjoin_integration::Postgres;
use tokio_postgres::Client;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::*;

type Cause = Box<dyn std::error::Error + Sync + Send>;

/// A value, or an error's SQLSTATE and message.
type Outcome = Result<Option<Vec<u8>>, (String, String)>;

pub struct Reference(pub Client);

#[derive(Debug)]
struct Raw<'a>(&'a [u8]);

impl Reference {
    pub async fn connect() -> Self {
        Self(Postgres::shared().connect("postgres").await)
    }

    /// The first column of the result.
    pub async fn column(&self, sql: &str, params: &[(&Type, &[u8])]) -> Column {
        self.try_column(sql, params).await.unwrap_or_else(|error| panic!("{sql}: {error:?}")).1
    }

    async fn try_column(&self, sql: &str, params: &[(&Type, &[u8])]) -> Result<(Type, Column), (String, String)> {
        let values: Vec<_> = params.iter().map(|(_, value)| Raw(value)).collect();
        let params: Vec<_> = values.iter().zip(params).map(|(value, (ty, _))| (value as _, (*ty).clone())).collect();
        let rows = self.0.query_typed(sql, &params).await.map_err(|error| {
            let error = error.as_db_error().unwrap();
            (error.code().code().to_owned(), error.message().to_owned())
        })?;
        let values = rows.iter().map(|row| row.get::<_, Option<Raw>>(0).map(|raw| raw.0));
        Ok((rows[0].columns()[0].type_().clone(), values.collect()))
    }

    async fn outcome(&self, sql: &str, params: &[(&Type, &[u8])]) -> Outcome {
        self.try_column(sql, params).await.map(|(_, column)| column.get(0).map(Vec::from))
    }

    /// Values of a type, as the server sends them.
    pub async fn samples(&self, ty: &Type) -> Column {
        let texts = samples::texts(ty);
        let texts = array(&Type::TEXT, &texts.iter().map(Some).collect());
        self.column(&format!("SELECT unnest($1)::{}", ty.name()), &[(&Type::TEXT_ARRAY, &texts)]).await
    }
}

fn outcome(result: crate::error::Result<Column>) -> Outcome {
    let describe = |error: crate::Error| (error.code().unwrap().code().to_owned(), error.to_string());
    result.map(|column| column.get(0).map(Vec::from)).map_err(describe)
}

fn one(value: &[u8]) -> Column {
    Column::repeat(Some(value), 1)
}

pub fn array(element: &Type, values: &Column) -> bytes::Bytes {
    write_array(element.oid(), values.iter())
}

pub fn array_type(element: &Type) -> Type {
    let kind = tokio_postgres::types::Kind::Array(element.clone());
    (1..4000).filter_map(Type::from_oid).find(|ty| *ty.kind() == kind && ty.name().starts_with('_')).unwrap()
}

impl ToSql for Raw<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Cause> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

#[test]
fn keys_are_numbered_in_order_of_arrival() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut table, mut expected) = (KeyTable::with_capacity(0), std::collections::HashMap::new());
    for _ in 0..20_000 {
        let key: Vec<u8> = (0..random.usize(..13)).map(|_| random.u8(..2)).collect();
        let (known, next) = (expected.get(&key).copied(), expected.len() as u32);
        assert_eq!(table.find(&key), known);
        assert_eq!(table.intern(&key), (known.unwrap_or(next), known.is_none()));
        expected.entry(key).or_insert(next);
    }
    assert_eq!(table.len(), expected.len());
    assert!(table.size() > expected.keys().map(Vec::len).sum());
}

#[tokio::test]
async fn values_of_the_wrong_length_are_errors() {
    let reference = Reference::connect().await;
    for ty in [Type::BOOL, Type::INT4, Type::NUMERIC, Type::FLOAT8, Type::INTERVAL] {
        let class = Class::of(&ty).unwrap();
        for value in reference.samples(&ty).await.iter().flatten() {
            for wrong in [&value[1..], &[value, &[0]].concat()] {
                assert_eq!(class.write_key(wrong, &mut Vec::new()).unwrap_err().kind(), crate::ErrorKind::Internal);
                assert!(class.compare(value, class, wrong).is_err());
            }
        }
    }
    let whole = reference.column("SELECT '{{a,NULL},{bc,d}}'::text[]", &[]).await;
    let whole = whole.get(0).unwrap();
    assert!((0..whole.len()).all(|length| read_array(&whole[..length]).is_err()));
}
