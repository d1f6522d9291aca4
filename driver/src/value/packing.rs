//! Many values of a column as one `bytea`, which costs a server far less than their rows or an array.
//!
//! The values are in their binary format. Where there may be NULLs, a zero byte stands between each two, and a NULL is
//! the type's shortest value in zeros and then the byte 0xFF.

use std::ops::Range;

use bytes::Bytes;
use tokio_postgres::types::{Kind, Type};

use super::Column;

const BETWEEN: u8 = 0;
const NULL_MARK: u8 = 0xFF;
/// The count of digits, and three more words.
const NUMERIC_HEAD: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct Packing {
    length: Length,
    /// Without the bytes between, a server packs a seventh faster, and leaves NULLs out.
    separated: bool,
}

/// How to find the end of a value.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Length {
    Fixed(usize),
    Numeric,
    /// UTF-8 from a server has neither of the two bytes.
    Text,
    /// In four bytes before it.
    Counted,
}

impl Packing {
    pub fn of(ty: &Type, not_null: bool) -> Option<Packing> {
        let length = match *ty {
            Type::BOOL => Length::Fixed(1),
            Type::INT2 => Length::Fixed(2),
            Type::INT4 | Type::FLOAT4 | Type::DATE => Length::Fixed(4),
            Type::INT8 | Type::FLOAT8 | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ => Length::Fixed(8),
            Type::INTERVAL | Type::UUID => Length::Fixed(16),
            Type::NUMERIC => Length::Numeric,
            Type::TEXT | Type::VARCHAR | Type::BPCHAR => Length::Text,
            Type::BYTEA => Length::Counted,
            _ if matches!(ty.kind(), Kind::Enum(_)) => Length::Text,
            _ => return None,
        };
        Some(Packing { length, separated: !not_null || length == Length::Text })
    }

    /// Whether its values may be as long as text.
    pub fn is_unbounded(self) -> bool {
        matches!(self.length, Length::Text | Length::Counted)
    }

    /// The aggregate that packs `value`, whose type has the function `send`. It gives NULL if it packs nothing.
    pub fn sql(self, value: &str, send: &str) -> String {
        let counted = || format!("pg_catalog.byteacat(pg_catalog.int4send(pg_catalog.octet_length({value})), {value})");
        let (sent, shortest) = match self.length {
            Length::Fixed(width) => (format!("{send}({value})"), width),
            Length::Numeric => (format!("{send}({value})"), NUMERIC_HEAD),
            Length::Text => (format!("{send}({value})"), 0),
            Length::Counted => (counted(), 4),
        };
        if !self.separated {
            return format!("pg_catalog.string_agg({sent}, NULL)");
        }
        let zeros = "00".repeat(shortest);
        format!("pg_catalog.string_agg(COALESCE({sent}, '\\x{zeros}{NULL_MARK:02x}'), '\\x{BETWEEN:02x}')")
    }

    /// The values, with no copy. `None` if they are malformed. There should be `rows`.
    pub fn unpack(self, packed: &Bytes, rows: usize) -> Option<Column> {
        match self.length {
            Length::Fixed(width) if !self.separated => {
                let places = (0..packed.len() / width).map(|row| Some(row * width..(row + 1) * width));
                packed.len().is_multiple_of(width).then(|| Column::within(packed, places, rows))
            }
            Length::Fixed(width) => self.split(packed, rows, |_| Some(0..width)),
            Length::Numeric => self.split(packed, rows, |rest| {
                Some(0..NUMERIC_HEAD + 2 * usize::from(u16::from_be_bytes(*rest.first_chunk()?)))
            }),
            Length::Text => self
                .split(packed, rows, |rest| Some(0..memchr::memchr2(BETWEEN, NULL_MARK, rest).unwrap_or(rest.len()))),
            Length::Counted => {
                self.split(packed, rows, |rest| Some(4..4 + u32::from_be_bytes(*rest.first_chunk()?) as usize))
            }
        }
    }

    /// `first` says where the value lies that some bytes start with.
    fn split(self, packed: &Bytes, rows: usize, first: impl Fn(&[u8]) -> Option<Range<usize>>) -> Option<Column> {
        let (bytes, mut next, mut whole) = (&packed[..], Some(0), false);
        let places = std::iter::from_fn(|| {
            let at = next.take()?;
            let place = first(&bytes[at..])?;
            let null = self.separated && bytes.get(at + place.end) == Some(&NULL_MARK);
            let end = at + place.end + usize::from(null);
            match bytes.get(end..)?.first() {
                None => whole = true,
                Some(_) if !self.separated => next = Some(end),
                Some(&BETWEEN) => next = Some(end + 1),
                Some(_) => return None,
            }
            Some((!null).then_some(at + place.start..at + place.end))
        });
        let column = Column::within(packed, places, rows);
        whole.then_some(column)
    }
}
