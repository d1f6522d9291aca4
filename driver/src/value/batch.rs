//! Rows held by column, as undecoded wire bytes.

use std::ops::Range;

use bytes::Bytes;

/// A row number that stands for a row of NULLs.
pub const NO_ROW: u32 = u32::MAX;

/// Some rows. A batch may have rows and no columns.
#[derive(Debug, Clone, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub rows: usize,
}

/// One column's values in PostgreSQL's binary format. Cloning and picking rows share the bytes.
#[derive(Debug, Clone, Default)]
pub struct Column {
    data: Bytes,
    cells: std::sync::Arc<Vec<Cell>>,
}

/// Where a value starts, in the high 40 bits (a terabyte), and its length in the rest.
#[derive(Debug, Clone, Copy)]
struct Cell(u64);

const LENGTH_BITS: u32 = 24;
/// In place of a length that does not fit. The length is then in the four bytes before the value, as on the wire.
const LONG: usize = (1 << LENGTH_BITS) - 2;
const NULL: Cell = Cell(LONG as u64 + 1);

impl Cell {
    #[inline]
    fn new(start: usize, length: usize) -> Self {
        Self((start as u64) << LENGTH_BITS | length.min(LONG) as u64)
    }

    /// The value whose length is at `at` in `wire`. Moves `at` past it, perhaps past the end.
    #[inline]
    fn read(wire: &[u8], at: &mut usize) -> Option<Self> {
        let length = i32::from_be_bytes(*wire.get(*at..)?.first_chunk()?);
        let start = *at + 4;
        *at = start + length.max(0) as usize;
        Some(usize::try_from(length).map_or(NULL, |length| Cell::new(start, length)))
    }

    #[inline]
    fn value(self, data: &[u8]) -> Option<&[u8]> {
        let start = (self.0 >> LENGTH_BITS) as usize;
        match (self.0 & NULL.0) as usize {
            length @ ..LONG => Some(&data[start..start + length]),
            LONG => Some(&data[start..][..u32::from_be_bytes(*data[..start].last_chunk()?) as usize]),
            _ => None,
        }
    }
}

#[derive(Debug, Default)]
pub struct ColumnBuilder {
    data: Vec<u8>,
    cells: Vec<Cell>,
}

/// Batches on their way to being one. Each is copied as it comes, so that its buffer is freed, unless it stays alone.
#[derive(Debug)]
pub struct BatchBuilder {
    only: Option<Batch>,
    columns: Vec<ColumnBuilder>,
    width: usize,
    rows: usize,
}

/// A buffer of this size is not worth copying values out of.
const SMALL: usize = 4 << 10;

impl Batch {
    /// The values in `rows` DataRow messages, which all the columns then share. `None` if they are malformed.
    pub fn from_data_rows(messages: Bytes, rows: usize, width: usize) -> Option<Batch> {
        let mut columns: Vec<Vec<Cell>> = (0..width).map(|_| Vec::with_capacity(rows)).collect();
        let (bytes, mut at) = (&messages[..], 0);
        for _ in 0..rows {
            let &[_tag, length @ .., high, low] = bytes.get(at..)?.first_chunk::<7>()?;
            let end = at + 1 + u32::from_be_bytes(length) as usize;
            at += 7;
            for cells in &mut columns {
                cells.push(Cell::read(bytes, &mut at)?);
            }
            if at != end || usize::from(u16::from_be_bytes([high, low])) != width {
                return None;
            }
        }
        let column = |cells: Vec<Cell>| Column { data: messages.clone(), cells: cells.into() };
        (at == bytes.len()).then(|| Batch { columns: columns.into_iter().map(column).collect(), rows })
    }

    pub fn take(&self, rows: &[u32]) -> Batch {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        Batch { columns, rows: rows.len() }
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        let columns = self.columns.iter().map(|column| column.slice(rows.clone())).collect();
        Batch { columns, rows: rows.len() }
    }

    /// All the rows of `batches`, which are each `width` columns wide.
    pub fn concat(batches: &[Batch], width: usize) -> Batch {
        if let [only] = batches {
            return only.clone();
        }
        let column = |at: usize| batches.iter().flat_map(|batch| batch.columns[at].iter()).collect();
        Batch { columns: (0..width).map(column).collect(), rows: batches.iter().map(|batch| batch.rows).sum() }
    }

    /// The same rows, copied if they keep alive far more shared bytes than their own.
    pub fn compact(mut self) -> Batch {
        if self.is_sparse() {
            self.columns.iter_mut().for_each(|column| *column = column.iter().collect());
        }
        self
    }

    fn is_sparse(&self) -> bool {
        let footprint = self.footprint();
        footprint > SMALL && footprint / 2 > self.size()
    }

    /// The bytes that it keeps alive. A buffer that its columns share counts once.
    pub fn footprint(&self) -> usize {
        let own = |(at, column): (usize, &Column)| {
            let shared = self.columns[..at].iter().rev().any(|other| std::ptr::eq(&*other.data, &*column.data));
            size_of_val(&column.cells[..]) + if shared { 0 } else { column.data.len() }
        };
        self.columns.iter().enumerate().map(own).sum()
    }

    /// Bytes of the values, with what is needed to find them.
    pub fn size(&self) -> usize {
        self.columns.iter().map(Column::size).sum()
    }
}

impl Column {
    pub fn repeat(value: Option<&[u8]>, rows: usize) -> Column {
        let one: Column = [value].into_iter().collect();
        Column { cells: vec![one.cells[0]; rows].into(), data: one.data }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        self.cells[row].value(&self.data)
    }

    /// Like [`get`](Self::get), as a share of the column's bytes.
    pub fn bytes(&self, row: usize) -> Option<Bytes> {
        self.get(row).map(|value| self.data.slice_ref(value))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        let data = &self.data[..];
        self.cells.iter().map(move |cell| cell.value(data))
    }

    /// The given rows, with NULL for [`NO_ROW`].
    pub fn take(&self, rows: &[u32]) -> Column {
        let cells = &self.cells[..];
        let cell = |&row: &u32| cells.get(row as usize).copied().unwrap_or(NULL);
        Column { data: self.data.clone(), cells: rows.iter().map(cell).collect::<Vec<_>>().into() }
    }

    pub fn slice(&self, rows: Range<usize>) -> Column {
        Column { data: self.data.clone(), cells: self.cells[rows].to_vec().into() }
    }

    pub fn size(&self) -> usize {
        self.iter().map(|value| size_of::<Cell>() + value.map_or(0, <[u8]>::len)).sum()
    }

    /// The values at those places in `data`, of which there should be `expected`.
    #[inline]
    pub fn within(data: &Bytes, places: impl Iterator<Item = Option<Range<usize>>>, expected: usize) -> Column {
        // A long value needs its length before it.
        if data.len() >= LONG {
            return places.map(|place| place.map(|place| &data[place])).collect();
        }
        let mut cells = Vec::with_capacity(expected);
        places.for_each(|place| cells.push(place.map_or(NULL, |place| Cell::new(place.start, place.len()))));
        Column { data: data.clone(), cells: cells.into() }
    }

    /// Takes `rows` values off the front of `wire`, where each follows its length, and copies none.
    pub fn split_from(wire: &mut Bytes, rows: usize) -> Option<Column> {
        let mut cells = Vec::with_capacity(rows.min(wire.len() / 4));
        let (bytes, mut at) = (&wire[..], 0);
        for _ in 0..rows {
            cells.push(Cell::read(bytes, &mut at)?);
        }
        (at <= wire.len()).then(|| Column { data: wire.split_to(at), cells: cells.into() })
    }
}

impl ColumnBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        Self { data: Vec::with_capacity(rows * 8), cells: Vec::with_capacity(rows) }
    }

    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        match value {
            Some(value) => self.push_with(|out| out.extend_from_slice(value)),
            None => self.cells.push(NULL),
        }
    }

    /// Adds the value that `write` appends.
    #[inline]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.data.len();
        let result = write(&mut self.data);
        let length = self.data.len() - start;
        if length >= LONG {
            self.data.splice(start..start, (length as u32).to_be_bytes());
        }
        self.cells.push(Cell::new(self.data.len() - length, length));
        result
    }

    pub fn finish(self) -> Column {
        Column { data: self.data.into(), cells: self.cells.into() }
    }
}

impl BatchBuilder {
    pub fn new(width: usize) -> Self {
        Self { only: None, columns: Vec::new(), width, rows: 0 }
    }

    pub fn push(&mut self, batch: Batch) {
        if batch.rows == 0 {
            return;
        }
        self.rows += batch.rows;
        if self.rows == batch.rows && !batch.is_sparse() {
            self.only = Some(batch);
        } else {
            self.columns.resize_with(self.width, ColumnBuilder::default);
            for batch in self.only.take().into_iter().chain([batch]) {
                for (own, column) in self.columns.iter_mut().zip(&batch.columns) {
                    own.cells.reserve(batch.rows);
                    column.iter().for_each(|value| own.push(value));
                }
            }
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        let copied = self.columns.iter().map(|column| column.data.len() + size_of_val(&column.cells[..]));
        copied.chain(self.only.as_ref().map(Batch::footprint)).sum()
    }

    pub fn finish(mut self) -> Batch {
        self.only.take().unwrap_or_else(|| {
            self.columns.resize_with(self.width, ColumnBuilder::default);
            let fitted = |mut column: ColumnBuilder| {
                column.data.shrink_to_fit();
                column.cells.shrink_to_fit();
                column.finish()
            };
            Batch { columns: self.columns.into_iter().map(fitted).collect(), rows: self.rows }
        })
    }
}

impl<V: AsRef<[u8]>> FromIterator<Option<V>> for Column {
    fn from_iter<I: IntoIterator<Item = Option<V>>>(values: I) -> Self {
        let values = values.into_iter();
        let mut builder = ColumnBuilder::with_capacity(values.size_hint().0);
        values.for_each(|value| builder.push(value.as_ref().map(AsRef::as_ref)));
        builder.finish()
    }
}
