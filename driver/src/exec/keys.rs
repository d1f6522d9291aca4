//! Rows as byte strings that are equal, and sort, as the rows do.

use super::{Env, Frame};
use crate::error::Result;
use crate::plan::Key;
use crate::sql::ast::Direction;
use crate::value::{Class, Column, ColumnBuilder, KeyTable, NO_ROW, int_key};

/// What to compare rows by.
pub type By<'a> = Vec<(&'a Key, Nulls)>;

pub struct Keys {
    parts: Vec<Part>,
    rows: usize,
}

struct Part {
    column: Column,
    /// Without one, values are equal if their bytes are.
    class: Option<Class>,
    nulls: Nulls,
}

#[derive(Clone, Copy)]
pub enum Nulls {
    /// A row with a NULL here has no key.
    Unequal,
    Sorted(Direction),
    /// The only part, whose other keys are never empty. An integer's key then fits a word.
    Alone,
}

/// The rows that have each number.
pub struct Groups {
    /// Both are empty if each row's number is its own place.
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Nulls {
    pub fn equal(equal: bool) -> Nulls {
        if equal { Nulls::Sorted(Direction::default()) } else { Nulls::Unequal }
    }
}

impl Keys {
    pub async fn new<'a>(keys: &[(&'a Key, Nulls)], frame: &Frame, env: &Env<'a>) -> Result<Keys> {
        let mut parts = Vec::with_capacity(keys.len());
        for (key, nulls) in keys {
            parts.push(Part { column: env.eval(&key.eval, frame).await?, class: Some(key.class), nulls: *nulls });
        }
        Ok(Keys { parts, rows: frame.rows() })
    }

    pub async fn of_groups<'a>(keys: &'a [Key], frame: &Frame, env: &Env<'a>) -> Result<Keys> {
        Keys::new(&by_group(keys), frame, env).await
    }

    /// Keys that are equal for rows with the very same bytes.
    pub fn of_bytes(frame: &Frame, nulls: Nulls) -> Keys {
        let parts = frame.batch.columns.iter().map(|column| Part { column: column.clone(), class: None, nulls });
        Keys { parts: parts.collect(), rows: frame.rows() }
    }

    /// Appends the key of the row's first `parts` parts. Returns false if it has none.
    #[inline]
    pub fn write(&self, row: usize, parts: usize, out: &mut Vec<u8>) -> Result<bool> {
        for (at, Part { column, class, nulls }) in self.parts.iter().enumerate().take(parts) {
            let value = column.get(row);
            match nulls {
                Nulls::Unequal if value.is_none() => return Ok(false),
                Nulls::Sorted(direction) => out.push(u8::from(value.is_some() == direction.nulls_first)),
                _ => {}
            }
            let (Some(value), start) = (value, out.len()) else { continue };
            match class {
                Some(class) => class.write_key(value, out)?,
                None => {
                    if at + 1 < self.parts.len() {
                        out.extend_from_slice(&(value.len() as u32).to_be_bytes());
                    }
                    out.extend_from_slice(value);
                }
            }
            if matches!(nulls, Nulls::Sorted(Direction { descending: true, .. })) {
                out[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        Ok(true)
    }

    /// Each row's key of its first `parts` parts.
    pub fn column(&self, parts: usize) -> Result<Column> {
        let mut keys = ColumnBuilder::with_capacity(self.rows);
        (0..self.rows).try_for_each(|row| keys.push_with(|out| self.write(row, parts, out)).map(drop))?;
        Ok(keys.finish())
    }

    /// Each row's number in the table or [`NO_ROW`], and the rows whose keys were new to it.
    pub fn intern(&self, table: &mut KeyTable) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut firsts = Vec::new();
        let numbers = self.numbers(|row, key| {
            let (number, new) = table.intern(key);
            firsts.extend(new.then_some(row as u32));
            number
        })?;
        Ok((numbers, firsts))
    }

    /// Each row's number in the table, or [`NO_ROW`].
    pub fn find(&self, table: &KeyTable) -> Result<Vec<u32>> {
        if let [Part { column, class: Some(Class::Int), nulls: Nulls::Unequal }] = &self.parts[..]
            && let Some(numbers) = table.find_integers(column)?
        {
            return Ok(numbers);
        }
        self.numbers(|_, key| table.find(key).unwrap_or(NO_ROW))
    }

    #[inline]
    fn numbers(&self, mut number: impl FnMut(usize, &[u8]) -> u32) -> Result<Vec<u32>> {
        let (mut numbers, mut key) = (Vec::with_capacity(self.rows), Vec::with_capacity(32));
        // The commonest key needs no buffer.
        if let [Part { column, class: Some(Class::Int), nulls: nulls @ (Nulls::Unequal | Nulls::Alone) }] =
            &self.parts[..]
        {
            for (row, value) in column.iter().enumerate() {
                numbers.push(match (value, nulls) {
                    (Some(value), _) => number(row, &int_key(value)?),
                    (None, Nulls::Unequal) => NO_ROW,
                    (None, _) => number(row, &[]),
                });
            }
            return Ok(numbers);
        }
        for row in 0..self.rows {
            key.clear();
            numbers.push(if self.write(row, usize::MAX, &mut key)? { number(row, &key) } else { NO_ROW });
        }
        Ok(numbers)
    }
}

pub fn by_group(keys: &[Key]) -> By<'_> {
    let nulls = if keys.len() == 1 { Nulls::Alone } else { Nulls::equal(true) };
    keys.iter().map(|key| (key, nulls)).collect()
}

/// The frame's different rows, and each row's place among them.
pub fn distinct(frame: &Frame, nulls: Nulls) -> Result<(Frame, Vec<u32>)> {
    let (numbers, firsts) =
        Keys::of_bytes(frame, nulls).intern(&mut KeyTable::with_capacity(frame.rows().min(1 << 14)))?;
    Ok((frame.take(&firsts), numbers))
}

impl Groups {
    /// `numbers` has each row's, which is left out unless it is below `count`.
    pub fn new(numbers: &[u32], count: usize) -> Groups {
        if numbers.len() == count && numbers.iter().zip(0..).all(|(number, row)| *number == row) {
            return Groups { starts: Vec::new(), rows: Vec::new() };
        }
        Groups::of_rows(numbers, count, 0..)
    }

    /// As [`Self::new`], where `rows` says which row each of `numbers` belongs to.
    pub fn of_rows(numbers: &[u32], count: usize, rows: impl Iterator<Item = u32>) -> Groups {
        let each = || numbers.iter().map(|number| *number as usize);
        let mut starts = vec![0; count + 2];
        each().filter(|number| *number < count).for_each(|number| starts[number + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut grouped = vec![0; starts[count + 1] as usize];
        for (number, row) in each().zip(rows).filter(|(number, _)| *number < count) {
            grouped[starts[number + 1] as usize] = row;
            starts[number + 1] += 1;
        }
        Groups { starts, rows: grouped }
    }

    /// The same groups, less the rows that are marked.
    pub fn without(&self, marked: &[bool]) -> Groups {
        let count = if self.are_rows() { marked.len() } else { self.starts.len() - 2 };
        let (mut starts, mut rows) = (Vec::with_capacity(count + 2), Vec::new());
        for number in 0..count as u32 {
            starts.push(rows.len() as u32);
            rows.extend(self.of(&number).iter().filter(|row| !marked[**row as usize]));
        }
        starts.extend([rows.len() as u32; 2]);
        Groups { starts, rows }
    }

    /// Whether each number has one row, whose place it is.
    pub fn are_rows(&self) -> bool {
        self.starts.is_empty()
    }

    /// The rows with this number, in order. [`NO_ROW`] has none.
    #[inline]
    pub fn of<'a>(&'a self, number: &'a u32) -> &'a [u32] {
        match *number as usize {
            _ if *number == NO_ROW => &[],
            _ if self.are_rows() => std::slice::from_ref(number),
            at => &self.rows[self.starts[at] as usize..self.starts[at + 1] as usize],
        }
    }

    pub fn size(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.rows[..])
    }
}
