//! The servers: pools, TLS, transactions and cancellation. The only code that holds a tokio-postgres client.
//!
//! A [`Session`] has one `Pipeline` for each server that it reserved. The pipeline orders the session's jobs
//! (`jobs.rs`) on one `Link`, which borrows a `Connection` from the server's `Pool` and hands it back clean.

mod cluster;
mod connect;
mod connection;
mod errors;
mod jobs;
mod link;
mod parts;
mod password;
mod pipeline;
mod pool;
mod rows;
mod session;
mod socket;
mod tap;
#[cfg(test)]
mod tests;
mod tls;
mod types;

use std::sync::Arc;

use bytes::Bytes;
use tokio_postgres::types::Type;

use crate::lock;
use crate::memory::Budget;
use crate::value::Packing;

pub use cluster::Cluster;
pub use errors::closed;
pub use pool::PoolStats;
pub use session::Session;

/// One database. The order is the one in which every session reserves its servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Server {
    pub space: usize,
    pub shard: usize,
}

/// How a session will use a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Need {
    pub server: Server,
    /// All statements see one snapshot, and the first to fail ends it.
    pub snapshot: bool,
    /// All statements are one transaction that may write, undone unless the session commits.
    pub write: bool,
}

/// What applies to each of a session's statements, and to no one else's.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub role: Option<String>,
    pub label: Option<String>,
    pub settings: Vec<(String, String)>,
    pub time_zone: Option<Arc<str>>,
    /// Counts the rows that are set aside for a reader. Without it they all stay in memory.
    pub budget: Option<Budget>,
}

/// A statement to run.
#[derive(Debug, Clone)]
pub struct Request {
    pub sql: Arc<str>,
    pub params: Vec<Param>,
    /// The types that the result must have. A user-defined one is matched by its OID on that server.
    pub columns: Arc<[Type]>,
    /// Keep it prepared on the connection. Otherwise it is planned anew for these values.
    pub cache: bool,
    /// It can change nothing, not even a setting, so it needs no transaction around it.
    pub plain: bool,
    /// It reads a table or a cursor. Otherwise it may run on a spare connection, out of turn.
    pub tables: bool,
    /// Each row stands for many. It has a NULL of each of `columns`, which shows the type; the count of rows; and each
    /// column's values, packed like this.
    pub packed: Option<Arc<[Packing]>>,
}

impl Request {
    /// A read of tables that takes no parameters and is not worth keeping prepared.
    pub fn once(sql: impl Into<Arc<str>>, columns: impl Into<Arc<[Type]>>, plain: bool) -> Self {
        Self {
            sql: sql.into(),
            params: Vec::new(),
            columns: columns.into(),
            cache: false,
            plain,
            tables: true,
            packed: None,
        }
    }
}

/// A parameter's value in binary format.
#[derive(Clone)]
pub struct Param {
    /// `None` lets the server infer it.
    pub ty: Option<Type>,
    pub value: Option<Bytes>,
}

/// A statement's types, as OIDs on the server that described it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Description {
    pub params: Vec<u32>,
    pub columns: Vec<(String, u32)>,
}
