//! A result's checksums, which take the same memory for any number of rows.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use crate::workload::Query;

/// Receives each value of each row, as wire bytes.
pub(crate) trait Sink: Send {
    fn value(&mut self, column: usize, ty: &Type, bytes: Option<&[u8]>) -> Result<()>;
    fn end_row(&mut self);
}

/// The sink of timed runs.
pub(crate) struct Discard;

impl Sink for Discard {
    #[inline]
    fn value(&mut self, _: usize, _: &Type, bytes: Option<&[u8]>) -> Result<()> {
        std::hint::black_box(bytes);
        Ok(())
    }

    fn end_row(&mut self) {}
}

/// What can be compared with an engine whose types differ from PostgreSQL's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub rows: u64,
    /// Each column's sum: text by its length, dates in days since 1970.
    sums: Vec<f64>,
}

/// A digest of one result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    totals: Totals,
    /// Present where the rows came as PostgreSQL's own bytes.
    exact: Option<Exact>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Exact {
    /// Names and types.
    columns: Vec<String>,
    any_order: u64,
    in_order: u64,
}

impl From<Totals> for Answer {
    fn from(totals: Totals) -> Self {
        Self { totals, exact: None }
    }
}

impl Answer {
    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.totals.rows
    }

    /// Fails, saying how, if this is not the `expected` answer to `query`.
    pub fn check(&self, expected: &Answer, query: &Query) -> Result<()> {
        let (ours, theirs) = (&self.totals, &expected.totals);
        ensure!(ours.rows == theirs.rows, "wrong answer: {} rows, not {}", ours.rows, theirs.rows);
        ensure!(ours.sums.len() == theirs.sums.len(), "wrong answer: another number of columns");
        for (column, (ours, theirs)) in (1..).zip(ours.sums.iter().zip(&theirs.sums)) {
            let near = (ours - theirs).abs() <= 1e-9 * theirs.abs().max(1.0);
            ensure!(near, "wrong answer: column {column} sums to {ours}, not {theirs}");
        }
        if let (Some(ours), Some(theirs)) = (&self.exact, &expected.exact) {
            ensure!(ours.columns == theirs.columns, "wrong columns: {:?}, not {:?}", ours.columns, theirs.columns);
            ensure!(ours.any_order == theirs.any_order, "wrong answer: the rows' checksum differs");
            ensure!(ours.in_order == theirs.in_order || !query.ordered(), "wrong answer: the rows are out of order");
        }
        Ok(())
    }
}

/// The sink that makes an [`Answer`].
#[derive(Default)]
pub(crate) struct Digest {
    totals: Totals,
    exact: Exact,
    row: DefaultHasher,
}

impl Digest {
    pub fn new(columns: &[(String, Type)]) -> Self {
        let mut digest = Self::default();
        digest.totals.sums = vec![0.0; columns.len()];
        digest.exact.columns = columns.iter().map(|(name, ty)| format!("{name} {ty}")).collect();
        digest
    }

    pub fn finish(self) -> Answer {
        Answer { totals: self.totals, exact: Some(self.exact) }
    }
}

impl Sink for Digest {
    fn value(&mut self, column: usize, ty: &Type, bytes: Option<&[u8]>) -> Result<()> {
        bytes.hash(&mut self.row);
        if let Some(bytes) = bytes {
            self.totals.sums[column] += number(ty, bytes).with_context(|| format!("wrong answer: a malformed {ty}"))?;
        }
        Ok(())
    }

    fn end_row(&mut self) {
        let (row, exact) = (std::mem::take(&mut self.row).finish(), &mut self.exact);
        self.totals.rows += 1;
        exact.any_order = exact.any_order.wrapping_add(row);
        exact.in_order = exact.in_order.wrapping_mul(0x100_0000_01b3).wrapping_add(row);
    }
}

fn number(ty: &Type, bytes: &[u8]) -> Option<f64> {
    Some(match *ty {
        Type::INT4 => i32::from_be_bytes(bytes.try_into().ok()?).into(),
        Type::INT8 => i64::from_be_bytes(bytes.try_into().ok()?) as f64,
        Type::DATE => f64::from(i32::from_be_bytes(bytes.try_into().ok()?)) + 10957.0,
        Type::NUMERIC => {
            let [_, weight, sign, _, digits @ ..] = bytes.as_chunks::<2>().0 else { return None };
            let powers = (i32::MIN..=i16::from_be_bytes(*weight).into()).rev().map(|power| 1e4f64.powi(power));
            let size: f64 =
                digits.iter().zip(powers).map(|(digit, power)| f64::from(u16::from_be_bytes(*digit)) * power).sum();
            if *sign == [0, 0] { size } else { -size }
        }
        _ => bytes.len() as f64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(name: &str, rows: &[[i32; 2]]) -> Answer {
        let mut digest = Digest::new(&[(name.into(), Type::INT4), ("b".into(), Type::INT4)]);
        for row in rows {
            for (column, value) in row.iter().enumerate() {
                digest.value(column, &Type::INT4, Some(&value.to_be_bytes())).unwrap();
            }
            digest.end_row();
        }
        digest.finish()
    }

    #[test]
    fn each_kind_of_difference_is_found() {
        let expected = answer("a", &[[1, 2], [3, 4]]);
        let fault = |got: Answer, sql| got.check(&expected, &Query::new("", sql, &[])).unwrap_err().to_string();
        assert!(fault(answer("a", &[[1, 2]]), "").contains("1 rows, not 2"));
        assert!(fault(answer("a", &[[1, 2], [3, 5]]).totals.into(), "").contains("column 2"));
        assert!(fault(answer("a", &[[1, 4], [3, 2]]), "").contains("checksum"));
        assert!(fault(answer("z", &[[1, 2], [3, 4]]), "").contains("wrong columns"));
        let reversed = answer("a", &[[3, 4], [1, 2]]);
        assert!(fault(reversed.clone(), "… ORDER BY abs(a)").contains("out of order"));
        reversed.check(&expected, &Query::new("", "… OVER (ORDER BY a)", &[])).unwrap();
    }
}
