//! The binary formats of arrays and records.

use bytes::{Buf, BufMut, Bytes};
use tokio_postgres::types::Type;

use super::int::malformed;
use super::{Column, ColumnBuilder};
use crate::error::Result;

const MAX_DIMENSIONS: i32 = 6;

/// The length and lower bound of each dimension.
pub type Dimensions = Vec<(i32, i32)>;

/// A column of arrays in a form that `unnest` can carry: an entry for each element, and a last one for each row.
/// An array's text is its marks, each followed by its quoted element where one is present.
#[derive(Debug)]
pub struct FlatArrays {
    /// `int4`: the array's row, counted from 1 as `WITH ORDINALITY` counts.
    pub rows: Column,
    /// `text`: the punctuation before the element, or the closing braces. NULL for a NULL array.
    pub marks: Column,
    /// `bool`: false in a row's last entry.
    pub present: Column,
    pub elements: Column,
}

/// An array of one dimension.
pub fn write_array<'a>(element_oid: u32, values: impl Iterator<Item = Option<&'a [u8]>>) -> Bytes {
    let mut out = Vec::with_capacity(20 + values.size_hint().0 * 12);
    out.resize(20, 0);
    let (mut count, mut nulls) = (0, false);
    for value in values {
        write_value(value, &mut out);
        count += 1;
        nulls |= value.is_none();
    }
    let header = [u32::from(count > 0), nulls.into(), element_oid, count, 1];
    out[..20].copy_from_slice(header.map(u32::to_be_bytes).as_flattened());
    if count == 0 {
        out.truncate(12);
    }
    out.into()
}

/// An array's dimensions and elements. An empty array has no dimensions.
pub fn read_array(array: &[u8]) -> Result<(Dimensions, Vec<Option<&[u8]>>)> {
    let (mut dimensions, mut elements) = Default::default();
    read_into(array, &mut dimensions, &mut elements)?;
    Ok((dimensions, elements))
}

pub fn flatten_arrays(arrays: &Column) -> Result<FlatArrays> {
    let [mut rows, mut marks, mut present, mut values] = [(); 4].map(|()| ColumnBuilder::with_capacity(arrays.len()));
    let (mut dimensions, mut elements, mut mark) = (Vec::new(), Vec::new(), Vec::new());
    for (row, array) in (1i32..).zip(arrays.iter()) {
        let mut entry = |mark: Option<&[u8]>, element: Option<Option<&[u8]>>| {
            rows.push(Some(&row.to_be_bytes()));
            marks.push(mark);
            present.push(Some(&[element.is_some().into()]));
            values.push(element.flatten());
        };
        let Some(array) = array else {
            entry(None, None);
            continue;
        };
        let element_oid = read_into(array, &mut dimensions, &mut elements)?;
        let delimiter = if element_oid == Type::BOX.oid() { b';' } else { b',' };
        for (at, element) in elements.iter().enumerate() {
            mark.clear();
            write_mark(&dimensions, at, delimiter, &mut mark);
            entry(Some(&mark), Some(*element));
        }
        entry(Some(if elements.is_empty() { b"{}" } else { &b"}}}}}}"[..dimensions.len()] }), None);
    }
    Ok(FlatArrays { rows: rows.finish(), marks: marks.finish(), present: present.finish(), elements: values.finish() })
}

/// The values of `ROW(...)` over these fields.
pub fn records(field_oids: &[u32], fields: &[Column], rows: usize) -> Column {
    let mut records = ColumnBuilder::with_capacity(rows);
    for row in 0..rows {
        records.push_with(|out| {
            out.put_u32(fields.len() as u32);
            for (oid, field) in field_oids.iter().zip(fields) {
                out.put_u32(*oid);
                write_value(field.get(row), out);
            }
        });
    }
    records.finish()
}

/// The punctuation before element `at`.
fn write_mark(dimensions: &[(i32, i32)], at: usize, delimiter: u8, out: &mut Vec<u8>) {
    let mut stride = 1;
    let starts_here = |(length, _): &&(i32, i32)| {
        stride *= *length as usize;
        at.is_multiple_of(stride)
    };
    let opened = dimensions.iter().rev().take_while(starts_here).count();
    if at > 0 {
        out.put_bytes(b'}', opened);
        out.push(delimiter);
    } else if dimensions.iter().any(|&(_, lower)| lower != 1) {
        for &(length, lower) in dimensions {
            out.put_slice(format!("[{lower}:{}]", i64::from(lower) + i64::from(length) - 1).as_bytes());
        }
        out.push(b'=');
    }
    out.put_bytes(b'{', opened);
}

#[inline]
fn write_value(value: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend_from_slice(&value.map_or(-1, |value| value.len() as i32).to_be_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}

/// Replaces the contents of both vectors, and returns the elements' type.
fn read_into<'a>(mut rest: &'a [u8], dimensions: &mut Dimensions, elements: &mut Vec<Option<&'a [u8]>>) -> Result<u32> {
    let word = |rest: &mut &[u8]| rest.try_get_i32().map_err(|_| malformed());
    dimensions.clear();
    elements.clear();
    let (depth, _has_nulls, element_oid) = (word(&mut rest)?, word(&mut rest)?, word(&mut rest)?);
    if !(0..=MAX_DIMENSIONS).contains(&depth) {
        return Err(malformed());
    }
    let mut count = usize::from(depth > 0);
    for _ in 0..depth {
        let (length, lower) = (word(&mut rest)?, word(&mut rest)?);
        count = usize::try_from(length).ok().and_then(|length| count.checked_mul(length)).ok_or_else(malformed)?;
        dimensions.push((length, lower));
    }
    if count == 0 {
        dimensions.clear();
    }
    for _ in 0..count {
        elements.push(match word(&mut rest)? {
            -1 => None,
            length => Some(rest.split_off(..length as usize).ok_or_else(malformed)?),
        });
    }
    if rest.is_empty() { Ok(element_oid as u32) } else { Err(malformed()) }
}
