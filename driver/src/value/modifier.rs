//! What a column's length or precision does to the values that it stores.

use super::{Column, read_int};
use crate::error::Result;
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Modifier {
    /// The most characters of a `varchar`.
    Length(usize),
    /// The microseconds to which a `timestamp` is rounded.
    Step(i64),
}

impl Modifier {
    /// `declared` is the type as `psql` shows it. `None` if the client cannot apply its modifier.
    pub fn of(ty: &Type, declared: &str) -> Option<Modifier> {
        let number: u32 = declared.split(['(', ')']).nth(1)?.parse().ok()?;
        match *ty {
            Type::VARCHAR => Some(Modifier::Length(number as usize)),
            Type::TIMESTAMP | Type::TIMESTAMPTZ => Some(Modifier::Step(10_i64.pow(6_u32.saturating_sub(number)))),
            _ => None,
        }
    }

    /// Text must be UTF-8. It is cut whatever the excess, though a server drops only spaces and rejects the rest.
    pub fn apply(self, values: &Column) -> Result<Column> {
        match self {
            Modifier::Length(most) => Ok(values.iter().map(|text| text.map(|text| cut(text, most))).collect()),
            Modifier::Step(step) => {
                let round = |value: &[u8]| Ok(rounded(read_int(value)?, step).to_be_bytes());
                values.iter().map(|value| value.map(round).transpose()).collect()
            }
        }
    }
}

fn cut(text: &[u8], most: usize) -> &[u8] {
    let mut starts = (0..text.len()).filter(|at| text[*at] & 0xC0 != 0x80);
    starts.nth(most).map_or(text, |end| &text[..end])
}

/// Halves go away from zero. The infinities stay.
fn rounded(time: i64, step: i64) -> i64 {
    match time {
        i64::MIN | i64::MAX => time,
        _ => time.saturating_add(time.signum() * (step / 2)) / step * step,
    }
}
