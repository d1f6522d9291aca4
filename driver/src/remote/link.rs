//! A session's hold on one server: its permit, its connection and the transaction there.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::error::SqlState;

use super::connection::{Connection, Reply};
use super::errors::from_server;
use super::pool::{Borrowed, Pool};
use super::{Context, Need};
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Budget, Store};

/// A spare connection that waits for a lock may be waiting for its own session, which the server cannot detect.
const SPARE_LOCK_TIMEOUT: &str = "100ms";

/// The role has its own method, and the driver relies on the rest.
const FIXED_SETTINGS: [&str; 5] =
    ["client_encoding", "standard_conforming_strings", "transaction_read_only", "role", "session_authorization"];

/// A checked [`Context`].
pub struct Settings {
    /// The role comes first, so that the rest are set with its rights.
    pairs: Vec<(String, String)>,
    label: Option<String>,
    time_zone: Option<Arc<str>>,
    /// All that can change how a statement's text is read, or whether it may be. A statement prepared in one scope
    /// is not used in another. Settings with a dot in their names, such as a tenant's id, are read as it runs.
    pub scope: Arc<str>,
    budget: Option<Budget>,
}

impl Settings {
    pub fn new(context: &Context) -> Result<Self> {
        let refuse = |message| Err(Error::new(ErrorKind::Parameter, Some(SqlState::INVALID_PARAMETER_VALUE), message));
        if context.role.as_deref() == Some("none") {
            return refuse("\"none\" is not a role: PostgreSQL would run the query as the user who logged in".into());
        }
        for fixed in FIXED_SETTINGS {
            if context.settings.iter().any(|(name, _)| name.eq_ignore_ascii_case(fixed)) {
                return refuse(format!("the driver relies on the setting {fixed}, so it cannot be changed"));
            }
        }
        let role = context.role.iter().map(|role| ("role".to_owned(), role.clone()));
        let pairs: Vec<_> = role.chain(context.settings.iter().cloned()).collect();
        let built_in: Vec<_> = pairs.iter().filter(|(name, _)| !name.contains('.')).collect();
        let scope = match &context.time_zone {
            zone if built_in.is_empty() => zone.clone().unwrap_or_default(),
            zone => format!("{zone:?}{built_in:?}").into(),
        };
        let Context { label, time_zone, budget, .. } = context;
        Ok(Self { pairs, label: label.clone(), time_zone: time_zone.clone(), scope, budget: budget.clone() })
    }

    /// A place for rows that come before their reader asks.
    pub fn store(&self) -> Store {
        Store::new(&self.budget.clone().unwrap_or_else(|| Budget::new(usize::MAX, None)))
    }
}

pub struct Link {
    pub pool: Arc<Pool>,
    pub need: Need,
    pub settings: Arc<Settings>,
    pub waited: Duration,
    permit: Option<OwnedSemaphorePermit>,
    connection: OnceLock<Borrowed>,
    /// The error that every later statement gets, because the connection or the held transaction is gone.
    failure: OnceLock<Error>,
    /// All statements from now on see one snapshot.
    snapshot: AtomicBool,
    /// The name under which other connections can import the snapshot.
    exported: OnceLock<String>,
    /// The name of another connection's snapshot, which this one is to use.
    imported: Option<String>,
    /// BEGIN is sent and its end is not.
    in_transaction: AtomicBool,
    /// The transaction has run a statement that may do more than read.
    impure: AtomicBool,
    running: AtomicBool,
    spoiled: AtomicBool,
}

/// The replies to what was sent ahead of a statement.
#[derive(Default)]
pub struct Opening(Vec<Reply<()>>);

impl Opening {
    pub async fn check(self) -> Result<()> {
        for reply in self.0 {
            reply.await.map_err(from_server)?;
        }
        Ok(())
    }
}

impl Link {
    pub fn new(
        pool: Arc<Pool>,
        permit: OwnedSemaphorePermit,
        need: Need,
        settings: Arc<Settings>,
        waited: Duration,
    ) -> Self {
        Self {
            pool,
            need,
            settings,
            waited,
            permit: Some(permit),
            connection: OnceLock::new(),
            failure: OnceLock::new(),
            snapshot: AtomicBool::new(need.snapshot),
            exported: OnceLock::new(),
            imported: None,
            in_transaction: AtomicBool::new(false),
            impure: AtomicBool::new(false),
            running: AtomicBool::new(false),
            spoiled: AtomicBool::new(false),
        }
    }

    /// A second connection with the same settings, if the pool has room now and the server takes it.
    pub async fn spare(&self) -> Option<Link> {
        self.another(self.pool.try_reserve()?, false).await
    }

    /// A second connection in the snapshot that `owner` has exported.
    pub async fn in_snapshot_of(owner: &Link, permit: OwnedSemaphorePermit) -> Option<Link> {
        let mut link = owner.another(permit, true).await?;
        link.imported = Some(owner.exported.get()?.clone());
        // A URL may lead to several servers, and a snapshot's name means something on one only.
        (link.connection.get()?.server_started == owner.connection.get()?.server_started).then_some(link)
    }

    async fn another(&self, permit: OwnedSemaphorePermit, snapshot: bool) -> Option<Link> {
        let need = Need { snapshot, write: false, ..self.need };
        let link = Link::new(self.pool.clone(), permit, need, self.settings.clone(), Duration::ZERO);
        // A pooler would make it wait for a backend, perhaps for this session's own.
        (!link.connection().await.ok()?.behind_pooler).then_some(link)
    }

    /// Takes effect with the next statement sent.
    pub fn hold_snapshot(&self) -> Result<()> {
        if self.need.write && !self.need.snapshot {
            return Err(Error::internal("a write that has no snapshot cannot read in parts"));
        }
        self.snapshot.store(true, SeqCst);
        Ok(())
    }

    /// Begins the transaction now. A failure is kept for the first statement, since there may be none.
    pub async fn take_backend(&self) {
        self.snapshot.fetch_or(!self.need.write, SeqCst);
        let begin = async { self.open(self.connection().await?, false)?.check().await };
        // If this is dropped, the pooler may hold BEGIN in its queue for a long time.
        self.running.store(true, SeqCst);
        let begun = begin.await;
        self.running.store(false, SeqCst);
        if let Err(error) = begun {
            self.fail(error);
        }
    }

    /// Notes the name of the exported snapshot. It will become SQL text, so it must look like one.
    pub fn share(&self, name: &[u8]) {
        if name.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-') {
            self.exported.get_or_init(|| String::from_utf8_lossy(name).into_owned());
        }
    }

    pub fn is_shareable(&self) -> bool {
        self.exported.get().is_some()
    }

    /// The connection, taken from the pool at the first call. Jobs send one at a time, so calls never overlap.
    pub async fn connection(&self) -> Result<&Connection> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone());
        }
        if let Some(connection) = self.connection.get() {
            return Ok(connection);
        }
        if self.need.write && !self.pool.writable {
            return Err(Error::query(SqlState::READ_ONLY_SQL_TRANSACTION, "a write needs `writable = true`"));
        }
        let permit = self.permit.as_ref().ok_or_else(super::errors::closed)?;
        let connection = self.pool.take(permit).await?;
        Ok(self.connection.get_or_init(|| connection))
    }

    pub fn is_connected(&self) -> bool {
        self.connection.get().is_some()
    }

    /// Whether one transaction spans all the statements.
    pub fn is_held(&self) -> bool {
        self.snapshot.load(SeqCst) || self.need.write
    }

    /// Sends what must come before a statement: nothing, if it may go `bare` and no setting is due. When any of this
    /// fails on the server, the transaction is aborted and the statement behind it does not run.
    pub fn open(&self, connection: &Connection, bare: bool) -> Result<Opening> {
        if self.in_transaction.load(SeqCst) {
            return Ok(Opening::default());
        }
        let Settings { pairs, label, time_zone, .. } = &*self.settings;
        let label = label.as_ref().map(|label| format!("{}: {label}", connection.application_name));
        let time_zone = time_zone.as_deref().filter(|zone| !zone.eq_ignore_ascii_case(&connection.time_zone));
        let mut settings: Vec<(&str, &str)> = Vec::new();
        settings.extend(connection.local_settings.iter().map(|(name, value)| (*name, &**value)));
        settings.extend(label.as_deref().map(|label| ("application_name", label)));
        settings.extend(time_zone.map(|zone| ("TimeZone", zone)));
        settings.extend(pairs.iter().map(|(name, value)| (&**name, &**value)));
        settings.extend(self.imported.as_ref().map(|_| ("lock_timeout", SPARE_LOCK_TIMEOUT)));
        if bare && settings.is_empty() && !self.is_held() {
            return Ok(Opening::default());
        }
        // A standby refuses READ WRITE. Were that part of BEGIN, there would be no transaction left to abort.
        let begin = match (self.snapshot.load(SeqCst), self.need.write) {
            (false, false) => "BEGIN READ ONLY",
            (true, false) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            (false, true) => "BEGIN; SET TRANSACTION READ WRITE",
            (true, true) => "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION READ WRITE",
        };
        self.in_transaction.store(true, SeqCst);
        let mut replies = vec![connection.command(begin)];
        if let Some(name) = &self.imported {
            replies.push(connection.command(format!("SET TRANSACTION SNAPSHOT '{name}'")));
        }
        if !settings.is_empty() {
            replies.push(connection.set(&settings, true).inspect_err(|_| self.close(connection))?);
        }
        Ok(Opening(replies))
    }

    /// Sends what must come after a statement, and waits for no reply.
    pub fn close(&self, connection: &Connection) {
        if !self.is_held() {
            self.roll_back(connection);
        }
    }

    pub fn mark_impure(&self) {
        self.impure.store(true, SeqCst);
    }

    pub fn is_impure(&self) -> bool {
        self.impure.load(SeqCst)
    }

    /// ROLLBACK also undoes the session-wide settings that the statement made, but not its advisory locks.
    fn roll_back(&self, connection: &Connection) {
        if self.in_transaction.swap(false, SeqCst) {
            let unlock = "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()";
            drop(connection.command(if self.impure.swap(false, SeqCst) { unlock } else { "ROLLBACK" }));
        }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.in_transaction.load(SeqCst)
    }

    pub fn mark_committed(&self) {
        self.in_transaction.store(false, SeqCst);
    }

    /// Notes that the server may be working on a statement whose replies no one reads.
    pub fn mark_running(&self) {
        self.running.store(true, SeqCst);
    }

    /// Keeps the connection from going back to the pool.
    pub fn spoil(&self) {
        self.spoiled.store(true, SeqCst);
    }

    /// Takes note of a job's error, and returns the one to report.
    pub fn fail(&self, error: Error) -> Error {
        if let Some(first) = self.failure.get() {
            return first.clone();
        }
        let error = self.pool.locate(error);
        self.pool.learn_from(&error);
        let lost = error.kind() == ErrorKind::Connection;
        if lost {
            self.spoil();
        } else if error.as_db_error().is_none() {
            self.mark_running();
        }
        if lost || self.is_held() || !self.is_connected() {
            self.failure.get_or_init(|| error.clone());
        }
        error
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        let spoiled = self.spoiled.load(SeqCst);
        // A pooler drops a server connection whose client leaves mid-transaction, and with it anything left there.
        if !spoiled {
            self.roll_back(&connection);
        }
        if self.running.load(SeqCst) {
            let permit = self.permit.take();
            let runtime = connection.runtime.clone();
            let mut connection = Discard(Some(connection));
            runtime.spawn(async move {
                if connection.settle().await && !spoiled {
                    drop(connection.0.take());
                }
                drop(connection);
                drop(permit);
            });
        } else if spoiled {
            drop(Borrowed::take(connection));
        }
    }
}

/// A connection that leaves the pool for good unless it is taken back out of here.
struct Discard(Option<Borrowed>);

impl Discard {
    async fn settle(&self) -> bool {
        let Some(connection) = &self.0 else { return false };
        connection.settle().await
    }
}

impl Drop for Discard {
    fn drop(&mut self) {
        drop(self.0.take().map(Borrowed::take));
    }
}
