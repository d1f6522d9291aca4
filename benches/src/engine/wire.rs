//! Parameters and rows, handled alike for every engine with tokio-postgres's types.

use std::error::Error;
use std::pin::pin;

use bytes::BytesMut;
use futures::{Stream, TryStreamExt};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, accepts, to_sql_checked};

use crate::answer::Sink;

type Fault = Box<dyn Error + Sync + Send>;

pub(super) type Columns = Vec<(String, Type)>;

/// An integer of whichever type the statement asks for.
#[derive(Debug)]
struct Integer(i64);

impl ToSql for Integer {
    fn to_sql(&self, ty: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        match *ty {
            Type::INT4 => i32::try_from(self.0)?.to_sql(ty, out),
            Type::NUMERIC => {
                let rests = std::iter::successors(Some(u64::try_from(self.0)?), |rest| Some(rest / 10_000));
                let digits: Vec<_> = rests.take_while(|&rest| rest > 0).map(|rest| (rest % 10_000) as i16).collect();
                // The count of digits, the first one's power of 10,000, the sign and the scale.
                let header = [digits.len() as i16, digits.len() as i16 - 1, 0, 0];
                out.extend(header.iter().chain(digits.iter().rev()).flat_map(|word| word.to_be_bytes()));
                Ok(IsNull::No)
            }
            _ => self.0.to_sql(ty, out),
        }
    }

    accepts!(INT4, INT8, NUMERIC);
    to_sql_checked!();
}

pub(super) struct Params(Vec<Integer>);

impl Params {
    pub fn new(values: &[i64]) -> Self {
        Self(values.iter().copied().map(Integer).collect())
    }

    pub fn as_dyn(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.0.iter().map(|value| value as _).collect()
    }
}

/// A value of any type, undecoded.
pub(super) struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    #[inline]
    fn from_sql(_: &Type, bytes: &'a [u8]) -> Result<Self, Fault> {
        Ok(Self(bytes))
    }

    #[inline]
    fn accepts(_: &Type) -> bool {
        true
    }
}

/// Passes every value of every row to `sink`.
pub(super) async fn drain<Row, E: Error + Send + Sync + 'static>(
    rows: impl Stream<Item = Result<Row, E>>,
    columns: &Columns,
    sink: &mut impl Sink,
    get: impl Fn(&Row, usize) -> Result<Option<Raw<'_>>, E>,
) -> anyhow::Result<()> {
    let mut rows = pin!(rows);
    while let Some(row) = rows.try_next().await? {
        for (column, (_, ty)) in columns.iter().enumerate() {
            sink.value(column, ty, get(&row, column)?.map(|raw| raw.0))?;
        }
        sink.end_row();
    }
    Ok(())
}
