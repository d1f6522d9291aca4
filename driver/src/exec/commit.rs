//! Commits a write on one server, unless functions have written on another.

use futures::future::try_join_all;

use super::Run;
use crate::error::{Error, Result};
use crate::remote::{Request, Server};

/// A row if the transaction has written. A sequence may give it an id too, but is not rolled back.
const HAS_WRITTEN: &str = "SELECT WHERE pg_catalog.txid_current_if_assigned() IS NOT NULL AND (\
    SELECT pg_catalog.bool_and(c.relkind = 'S') FROM pg_catalog.pg_locks l \
    LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation WHERE l.pid = pg_catalog.pg_backend_pid() \
    AND l.locktype = 'relation' AND l.mode <> 'AccessShareLock') IS NOT TRUE";

/// `written` is the server that ran the write, if it had any rows.
pub async fn commit(run: &Run, written: Option<Server>) -> Result<()> {
    let mut servers = run.session.may_have_written();
    servers.retain(|server| Some(*server) != written);
    if written.is_some() || servers.len() > 1 {
        let ask = async |server: Server| {
            let (_, rows) = run.session.execute(server, Request::once(HAS_WRITTEN, [], true)).await?;
            Ok::<_, Error>((rows > 0).then_some(server))
        };
        let answers = try_join_all(servers.into_iter().map(ask).collect::<Vec<_>>()).await?;
        servers = answers.into_iter().flatten().chain(written).collect();
    }
    match servers[..] {
        [] => Ok(()),
        [server] => run.session.commit(server).await,
        [Server { space, shard }, ..] => {
            let message = "a function in the statement wrote to a second shard, and a write can change only one";
            Err(Error::unsupported(message).in_space(run.plan.tree.spaces.name(space), Some(shard)))
        }
    }
}
