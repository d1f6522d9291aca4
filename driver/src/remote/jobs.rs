//! The messages of each kind of job.

use std::pin::pin;
use std::sync::Arc;

use futures::{FutureExt, TryStreamExt};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{SimpleQueryMessage, Statement};

use super::connection::{Connection, StatementKey, send};
use super::errors::{from_planned, from_server};
use super::link::{Link, Opening};
use super::pipeline::{Outcome, Step};
use super::rows::{Rows, Shape};
use super::{Description, Request, tap, types};
use crate::error::{Error, ErrorKind, Result};

const MAY_EXPORT: &str = "SELECT WHERE pg_catalog.has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE')";

/// COMMIT in an aborted transaction quietly rolls back, so a statement that fails there comes first. The rest
/// undoes what the write may have done to the session, in the same message so that a pooler sends it to the same
/// backend.
const COMMIT: &str = "SELECT; COMMIT; RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; CLOSE ALL; UNLISTEN *; \
    DISCARD TEMP; DISCARD SEQUENCES; SELECT pg_catalog.pg_advisory_unlock_all()";

pub async fn run(link: Arc<Link>, request: Request) -> Result<Step> {
    let connection = link.connection().await?;
    let mut opening = link.open(connection, request.plain)?;
    if !request.plain {
        link.mark_impure();
    }
    let types = request.params.iter().map(|param| types::declared(&param.ty)).collect::<Vec<_>>();
    let shape = Shape { columns: request.columns, packed: request.packed };
    let client = connection.client.clone();
    let reply = if request.cache && !connection.behind_pooler {
        let key = StatementKey { sql: request.sql, types, scope: link.settings.scope.clone() };
        let cached = connection.statements().get(&key, link.pool.schema_version());
        let statement = match cached {
            Some(statement) => statement,
            None => {
                let prepared = prepare(connection, std::mem::take(&mut opening), &key.sql, &key.types, from_planned);
                let statement = Box::pin(prepared).await.inspect_err(|_| link.close(connection))?;
                connection.statements().insert(key, statement.clone());
                statement
            }
        };
        shape.check(statement.columns()).inspect_err(|_| link.close(connection))?;
        send(async move { client.query_raw(&statement, request.params).await })
    } else {
        send(async move { client.query_typed_raw(&request.sql, request.params.into_iter().zip(types)).await })
    };
    link.close(connection);
    let rows = async move {
        opening.check().await?;
        Rows::new(reply.await.map_err(from_planned)?, shape).next().await
    };
    Ok(Step::Sent(rows.boxed()))
}

pub async fn describe(link: Arc<Link>, sql: String, types: Vec<Type>) -> Result<Step> {
    let connection = link.connection().await?;
    // The statement is closed by a later message, which only a transaction keeps on the same pooled backend.
    let opening = link.open(connection, !connection.behind_pooler)?;
    let described = prepare(connection, opening, &sql, &types, from_server).await.map(|statement| Description {
        // No later job has sent anything yet, so the last parameters seen are this statement's.
        params: connection.seen.parameter_oids(),
        columns: statement.columns().iter().map(|column| (column.name().to_owned(), tap::type_oid(column))).collect(),
    });
    link.close(connection);
    Ok(Step::Done(None, Outcome { affected: 0, types: described? }))
}

/// Makes all later statements see one snapshot, and lets other connections import it if `export` and if they can.
pub async fn hold_snapshot(link: Arc<Link>, export: bool) -> Result<Step> {
    let connection = link.connection().await?;
    link.hold_snapshot()?;
    // A pooler may have no second backend until this transaction ends.
    if export && !connection.behind_pooler && !link.is_shareable() {
        link.open(connection, false)?.check().await?;
        // Asked first, because a failure would end the transaction.
        if connection.client.execute_typed(MAY_EXPORT, &[]).await.map_err(from_server)? > 0 {
            let stream =
                connection.client.query_typed_raw("SELECT pg_catalog.pg_export_snapshot()", [] as [(i32, _); 0]);
            let shape = Shape { columns: [Type::TEXT].into(), packed: None };
            if let Step::Rows(batch, _) | Step::Done(Some(batch), _) =
                Rows::new(stream.await.map_err(from_server)?, shape).next().await?
            {
                link.share(batch.columns[0].get(0).unwrap_or_default());
            }
        }
    }
    Ok(Step::Done(None, Outcome::default()))
}

pub async fn commit(link: Arc<Link>) -> Result<Step> {
    let connection = link.connection().await?;
    if link.is_in_transaction() {
        let mut completed = 0;
        let replies = async {
            let mut replies = pin!(connection.client.simple_query_raw(COMMIT).await?);
            while let Some(reply) = replies.try_next().await? {
                completed += usize::from(matches!(reply, SimpleQueryMessage::CommandComplete(_)));
            }
            Ok(())
        };
        let result = replies.await.map_err(from_server);
        if result.is_err() || !connection.survives_reset {
            link.spoil();
        }
        match result {
            Err(error) if completed < 2 && error.kind() == ErrorKind::Database => return Err(error),
            Err(error) if completed < 2 => {
                link.pool.learn_from(&error);
                let message = "the connection was lost during COMMIT, so it is unknown whether the write took effect";
                let code = Some(SqlState::T_R_STATEMENT_COMPLETION_UNKNOWN);
                return Err(Error::new(ErrorKind::Database, code, message).caused_by(error));
            }
            _ => link.mark_committed(),
        }
    }
    Ok(Step::Done(None, Outcome::default()))
}

async fn prepare(
    connection: &Connection,
    opening: Opening,
    sql: &str,
    types: &[Type],
    classify: fn(tokio_postgres::Error) -> Error,
) -> Result<Statement> {
    let (opened, statement) = futures::join!(opening.check(), connection.client.prepare_typed(sql, types));
    opened.and(statement.map_err(classify))
}
