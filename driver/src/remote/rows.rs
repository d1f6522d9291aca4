//! A statement's rows, gathered into batches.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use futures::{FutureExt, StreamExt};
use tokio_postgres::types::Type;
use tokio_postgres::{Column, RowStream};

use super::errors::{from_server, schema_changed};
use super::pipeline::{Outcome, Step, Work};
use super::tap;
use super::types::Raw;
use crate::error::{Error, Result};
use crate::value::{self, Batch, Packing, read_int};

/// A batch ends with the bundle of rows that passes either.
const BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

/// The result that the plan expects.
pub struct Shape {
    pub columns: Arc<[Type]>,
    pub packed: Option<Arc<[Packing]>>,
}

impl Shape {
    fn width(&self) -> usize {
        self.columns.len() + self.packed.as_ref().map_or(0, |packings| 1 + packings.len())
    }

    pub fn check(&self, found: &[Column]) -> Result<()> {
        if found.len() != self.width() {
            return Err(schema_changed(format!("it returns {} columns, not {}", found.len(), self.width())));
        }
        match found.iter().zip(&*self.columns).find(|(column, planned)| tap::type_oid(column) != planned.oid()) {
            Some((column, planned)) => Err(schema_changed(format!("\"{}\" is not of type {planned}", column.name()))),
            None => Ok(()),
        }
    }

    /// `messages` are `rows` DataRow messages.
    fn decode(&self, messages: Vec<u8>, rows: usize) -> Result<Batch> {
        let batch = Batch::from_data_rows(messages.into(), rows, self.width()).ok_or_else(malformed)?;
        let Some(packings) = &self.packed else { return Ok(batch) };
        let each = (0..rows).map(|row| unpack(&batch.columns[packings.len()..], row, packings));
        Ok(Batch::concat(&each.collect::<Result<Vec<_>>>()?, packings.len()))
    }
}

/// `columns` are the count and the packed values.
fn unpack(columns: &[value::Column], row: usize, packings: &[Packing]) -> Result<Batch> {
    let rows = usize::try_from(read_int(columns[0].get(row).ok_or_else(malformed)?)?).map_err(|_| malformed())?;
    let column = |(packed, packing): (&value::Column, &Packing)| {
        let unpack = |packed: Bytes| packing.unpack(&packed, rows.min(packed.len() + 1)).ok_or_else(malformed);
        let column = packed.bytes(row).map(unpack).transpose()?.unwrap_or_default();
        if column.len() == rows { Ok(column) } else { Err(schema_changed("a column is no longer NOT NULL".into())) }
    };
    Ok(Batch { columns: columns[1..].iter().zip(packings).map(column).collect::<Result<_>>()?, rows })
}

fn malformed() -> Error {
    Error::internal("the server sent a malformed row")
}

pub struct Rows {
    stream: Pin<Box<RowStream>>,
    shape: Shape,
    checked: bool,
}

impl Rows {
    pub fn new(stream: RowStream, shape: Shape) -> Self {
        Self { stream: Box::pin(stream), shape, checked: false }
    }

    fn rest(self) -> Work {
        self.next().boxed()
    }

    pub async fn next(mut self) -> Result<Step> {
        loop {
            let (messages, rows, ended) = self.gather().await?;
            let batch = (rows > 0).then(|| self.shape.decode(messages, rows)).transpose()?;
            let batch = batch.filter(|batch| batch.rows > 0);
            if ended {
                let affected = self.stream.rows_affected().unwrap_or(0);
                return Ok(Step::Done(batch, Outcome { affected, ..Outcome::default() }));
            }
            if let Some(batch) = batch {
                return Ok(Step::Rows(batch, self.rest()));
            }
        }
    }

    /// Waits for one row, then takes those that have arrived. Returns their messages, their number, and whether they
    /// are the last.
    async fn gather(&mut self) -> Result<(Vec<u8>, usize, bool)> {
        let (mut messages, mut rows) = (Vec::new(), 0);
        let mut ended = false;
        // A packed row is a batch already, and to join several would copy them.
        while rows < if self.shape.packed.is_some() { 1 } else { BATCH_ROWS } && messages.len() < BATCH_BYTES {
            let next = match futures::poll!(self.stream.next()) {
                Poll::Ready(next) => next,
                Poll::Pending if rows == 0 => self.stream.next().await,
                Poll::Pending => {
                    // The connection's task hands over a few kilobytes at a time: give it a turn.
                    tokio::task::yield_now().await;
                    let Poll::Ready(next) = futures::poll!(self.stream.next()) else { break };
                    next
                }
            };
            let Some(row) = next.transpose().map_err(from_server)? else {
                ended = true;
                break;
            };
            if !std::mem::replace(&mut self.checked, true) {
                self.shape.check(row.columns())?;
            }
            let bundle = match row.len().checked_sub(1) {
                Some(last) => row.try_get::<_, Raw>(last).map_err(from_server)?.0.unwrap_or_default(),
                None => tap::EMPTY_ROW,
            };
            rows += tap::messages(bundle).count();
            messages.extend_from_slice(bundle);
        }
        messages.shrink_to_fit();
        Ok((messages, rows, ended))
    }
}
