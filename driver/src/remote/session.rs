//! One query's use of the servers.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio_postgres::types::Type;
use tracing::field::Empty;

use super::link::Link;
use super::pipeline::{Event, Pipeline, Reader};
use super::{Description, Request, Server, jobs, lock, parts, types};
use crate::error::{Error, Result};
use crate::value::Batch;

/// A place in the pool of each server that a query needs.
///
/// A server's connection goes back to its pool when the last clone and the last of that server's streams are
/// dropped. Whatever is still running there is then cancelled.
#[derive(Clone, Default)]
pub struct Session(Arc<Mutex<Vec<Arc<Pipeline>>>>);

impl Session {
    /// `links` are in server order.
    pub(super) fn new(links: Vec<Link>) -> Self {
        Self(Arc::new(Mutex::new(links.into_iter().map(Pipeline::new).collect())))
    }

    /// The statement's rows, in batches that are never empty. A server gets statements in the order of their first
    /// polls. Streams may then be polled in any order: the rows of an earlier one are set aside for a later one.
    pub fn read(&self, server: Server, request: Request) -> BoxStream<'static, Result<Batch>> {
        let pipeline = self.pipeline(server);
        let start = async move {
            let mut pipeline = pipeline?;
            // A spare connection is read-only, and has neither a write's now() nor its currval.
            if !request.tables
                && !pipeline.link.need.write
                && pipeline.is_busy()
                && let Some(spare) = Box::pin(pipeline.link.spare()).await
            {
                pipeline = Pipeline::new(spare);
            }
            Ok(Read::start(pipeline, request))
        };
        stream::once(start).try_flatten().boxed()
    }

    /// The rows of all `parts`, in any order, read over at most `connections` connections. They all see one snapshot,
    /// which the session's later statements on that server see too. A session that writes must have asked for one.
    pub fn read_parts(
        &self,
        server: Server,
        parts: Vec<Request>,
        connections: usize,
    ) -> BoxStream<'static, Result<Batch>> {
        let pipeline = self.pipeline(server);
        stream::once(async move { parts::read(pipeline?, parts, connections).await }).try_flatten().boxed()
    }

    /// The statement's rows, and the number that it affected.
    pub async fn execute(&self, server: Server, request: Request) -> Result<(Vec<Batch>, u64)> {
        let mut read = Read::start(self.pipeline(server)?, request);
        let batches = (&mut read).try_collect().await?;
        Ok((batches, read.affected))
    }

    /// The types of a statement's parameters and columns. `params` may be shorter than the statement's list.
    pub async fn describe(&self, server: Server, sql: &str, params: &[Option<Type>]) -> Result<Description> {
        let types = params.iter().map(types::declared).collect();
        Ok(self.pipeline(server)?.submit(|link| jobs::describe(link, sql.to_owned(), types)).finish().await?.types)
    }

    /// Like [`describe`](Self::describe), with the full types that `ToSql` and `FromSql` need.
    pub async fn prepare_types(&self, server: Server, sql: &str) -> Result<(Vec<Type>, Vec<(String, Type)>)> {
        let Description { params, columns } = self.describe(server, sql, &[]).await?;
        let (names, column_oids): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut types = types::look_up(self, server, &[&params[..], &column_oids].concat()).await?;
        let columns = names.into_iter().zip(types.split_off(params.len())).collect();
        Ok((types, columns))
    }

    /// The servers needed for a write that have run a statement which may do more than read.
    pub fn may_have_written(&self) -> Vec<Server> {
        let pipelines = lock(&self.0);
        let links = pipelines.iter().map(|pipeline| &pipeline.link);
        links.filter(|link| link.need.write && link.is_impure()).map(|link| link.need.server).collect()
    }

    /// Commits on a server that was needed for a write. If the reply is lost, the error has SQLSTATE 40003 and is
    /// not transient.
    pub async fn commit(&self, server: Server) -> Result<()> {
        self.pipeline(server)?.submit(jobs::commit).finish().await.map(drop)
    }

    fn pipeline(&self, server: Server) -> Result<Arc<Pipeline>> {
        let pipelines = lock(&self.0);
        match pipelines.binary_search_by_key(&server, |pipeline| pipeline.link.need.server) {
            Ok(at) => Ok(pipelines[at].clone()),
            Err(_) => Err(Error::internal(format!("the session does not hold {server:?}"))),
        }
    }
}

/// A statement's reader, with the span that reports on it.
pub struct Read {
    /// Let go of at the end, so that a finished stream holds no connection.
    reader: Option<Reader>,
    span: tracing::Span,
    rows: usize,
    bytes: usize,
    affected: u64,
}

impl Read {
    pub fn start(pipeline: Arc<Pipeline>, request: Request) -> Self {
        let link = &pipeline.link;
        let span = tracing::info_span!(
            "fedjoin.read",
            space = link.pool.space,
            shard = link.pool.shard,
            pool_wait_us = link.waited.as_micros() as u64,
            rows = Empty,
            bytes = Empty,
        );
        let reader = pipeline.submit(|link| jobs::run(link, request));
        Self { reader: Some(reader), span, rows: 0, bytes: 0, affected: 0 }
    }
}

impl Stream for Read {
    type Item = Result<Batch>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Batch>>> {
        let Some(reader) = &self.reader else { return None.into() };
        let event = self.span.in_scope(|| reader.poll(cx));
        event.map(|event| match event {
            Event::Rows(batch) => {
                if !self.span.is_disabled() {
                    self.rows += batch.rows;
                    self.bytes += batch.size();
                }
                Some(Ok(batch))
            }
            Event::End(end) => {
                self.reader = None;
                end.map(|outcome| self.affected = outcome.affected).err().map(Err)
            }
        })
    }
}

impl Drop for Read {
    fn drop(&mut self) {
        self.span.record("rows", self.rows).record("bytes", self.bytes);
    }
}
