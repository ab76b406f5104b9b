//! The store, in either database.

mod as_sink;
mod as_store;
mod clear;
mod export;
mod feed;
mod redecode;
mod shards;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use carbon_core::{checkpoint::Checkpoint, error::CarbonResult, store::Cursor};
use carbon_table::status::{CursorStatus, Status};
use tokio_util::sync::CancellationToken;

use crate::{
    commit::{
        accounts::freshness,
        session::{Commit, Session},
        writer::Writer,
    },
    db::{self, Access, Db, Patience, Target, retries::Retries},
    error::{Cause, StoreError},
    held::coverage,
    query::{read_ranges, read_status},
    rollups::{define, definition::Rollup},
    schema::{
        catalog::{self, TableInfo},
        format,
        indexes::Index,
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A SQLite file or a PostgreSQL database, which others may read while it is written. It is a
/// pipeline's [`Store`](carbon_core::store::Store) or an indexer's [`Sink`](carbon_table::Sink).
/// Clones share one connection and one writer.
///
/// Dropping one of its futures stops the statement that it is running.
#[derive(Clone)]
pub struct SqlStore {
    target: Target,
    timeout: Duration,
    writer: Writer,
    session: Arc<Mutex<Option<Session>>>,
}

/// A [`SqlStore`] that is given a path.
pub type SqliteStore = SqlStore;

impl SqlStore {
    /// The store at a path or a `postgres://` URL. Its file and tables are made when it is opened.
    pub fn new(database: impl Into<PathBuf>) -> Self {
        Self {
            target: Target(database.into()),
            timeout: DEFAULT_TIMEOUT,
            writer: Writer::new(),
            session: Arc::default(),
        }
    }

    /// Gives a server this long for each statement; 30 s by default. The transaction is then tried on
    /// a new connection with twice the time, up to five times. Building an index gets 120 times as long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The handle through which processors stage rows.
    pub fn writer(&self) -> Writer {
        self.writer.clone()
    }

    /// Reads what `database` holds, changing nothing.
    ///
    /// # Errors
    ///
    /// Fails if there is no Carbon database there, or one of a newer format.
    pub fn status(database: impl AsRef<Path>) -> Result<Status, StoreError> {
        let store = Self::new(database.as_ref());
        let status = store.read(|db| {
            db.batch(db.dialect().find_schema)?;
            db.allow_long_statements()?;
            read_status::read(db)
        });
        status.map_err(|cause| store.target.failure(cause))
    }

    /// The ranges that this store holds, without counting any rows. None, if it does not exist yet.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or is of a newer format.
    pub fn cursors(&self) -> Result<Vec<CursorStatus>, StoreError> {
        let cursors = self.read(|db| match format::version(db)? {
            Some(format) => {
                let coverage = coverage::read(db, format)?;
                read_ranges::cursors(db, format, &coverage)
            }
            None => Ok(Vec::new()),
        });
        match cursors {
            Err(Cause::Absent) => Ok(Vec::new()),
            cursors => cursors.map_err(|cause| self.target.failure(cause)),
        }
    }

    /// What indexers have committed so far. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn coverage(&self) -> CarbonResult<carbon_table::Coverage> {
        let read = |db: &mut dyn Db| coverage::read(db, format::FORMAT_VERSION);
        self.in_session(move |session, _| db::read(&mut *session.db, read)).await
    }

    /// By program, the slot of the last snapshot of its accounts. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn snapshot_slots(&self) -> CarbonResult<BTreeMap<String, u64>> {
        self.in_session(|session, _| db::read(&mut *session.db, freshness::snapshots)).await
    }

    /// A random name that tells this database from every other. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn database_id(&self) -> CarbonResult<String> {
        let select = |db: &mut dyn Db| db::texts(db, "SELECT id FROM carbon_database", &[]);
        self.in_session(move |session, _| Ok(db::read(&mut *session.db, select)?.concat())).await
    }

    /// Ends a backfill: the cursor `into` takes over the programs of `from`, which is removed. Blocks
    /// above the root of `into` are undone, to be read again. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails unless `from` covers every slot that `into` has finalized.
    pub async fn merge_cursors(&self, from: &str, into: &str) -> CarbonResult<()> {
        let from = from.to_owned();
        let into = into.to_owned();
        self.in_session(move |session, writer| session.merge(&from, &into, writer)).await
    }

    /// Checks that `index` names a table and its columns. The store must be open.
    ///
    /// # Errors
    ///
    /// Names what is not there.
    pub async fn check_index(&self, index: &Index) -> CarbonResult<()> {
        let index = index.clone();
        self.in_session(move |session, _| db::read(&mut *session.db, |db| index.check(db))).await
    }

    /// Builds `index` if it is not there. Commits wait meanwhile. The store must be open.
    ///
    /// # Errors
    ///
    /// As [`check_index`](Self::check_index).
    pub async fn build_index(&self, index: &Index) -> CarbonResult<()> {
        let index = index.clone();
        self.in_session(move |session, _| db::write(&mut *session.db, |db| index.build(db))).await
    }

    /// Builds the indexes with which the API finds a signature or an address at once, for the tables
    /// that there are now. They slow writing, so call it after a backfill. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn build_lookups(&self) -> CarbonResult<()> {
        let tables =
            self.in_session(|session, _| db::read(&mut *session.db, catalog::tables)).await?;
        for index in tables.iter().flat_map(TableInfo::lookups) {
            self.build_index(&index).await?;
        }
        Ok(())
    }

    /// Makes the table of `rollup` from the rows that are held. From then on every writer of this
    /// database keeps it, until its table is dropped. One of that name that is defined otherwise is
    /// replaced. Commits wait meanwhile. The store must be open, and have the table that it reads.
    ///
    /// # Errors
    ///
    /// Names the rollup and its mistake. A changed definition is refused once rows have been pruned.
    pub async fn define_rollup(&self, rollup: &Rollup) -> Result<(), StoreError> {
        let rollup = rollup.clone();
        self.write(move |db| define::define(db, &rollup)).await
    }

    /// Connects, and makes the tables that have been declared.
    async fn open_session(&self, cursor: Option<Cursor>) -> Result<Checkpoint, StoreError> {
        self.writer.staging().stopped_early = false;
        self.retrying(Retries::of_opening(self.timeout), move |store, patience| {
            let db = store.target.connect(Access::Create, patience)?;
            let (session, checkpoint) =
                Session::open(db, Access::Create, cursor.as_ref(), &store.writer)?;
            *store.session.lock().unwrap_or_else(PoisonError::into_inner) = Some(session);
            Ok(checkpoint)
        })
        .await
    }

    /// Commits `commit` with what has been staged up to `last_slot`. If it fails, that stays staged.
    async fn commit_up_to(&self, last_slot: u64, mut commit: Commit) -> Result<(), StoreError> {
        {
            let mut staging = self.writer.staging();
            commit.rows = staging.rows.extract_if(.., |it| it.row.slot <= last_slot).collect();
            commit.changes = staging.changes.extract_if(.., |it| it.slot <= last_slot).collect();
        }
        let commit = Arc::new(Mutex::new(commit));
        let shared = Arc::clone(&commit);
        let outcome = self
            .try_in_session(move |session, writer| {
                session.commit(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), writer)
            })
            .await;
        let Commit { rows, changes, tally, .. } =
            std::mem::take(&mut *commit.lock().unwrap_or_else(PoisonError::into_inner));
        let mut staging = self.writer.staging();
        if outcome.is_ok() {
            staging.tally.absorb(tally);
        } else {
            staging.rows.splice(..0, rows);
            staging.changes.splice(..0, changes);
        }
        outcome
    }

    /// As [`try_in_session`](Self::try_in_session), with a pipeline's kind of error.
    async fn in_session<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Session, &Writer) -> Result<T, Cause> + Send + 'static,
    ) -> CarbonResult<T> {
        Ok(self.try_in_session(work).await?)
    }

    /// Runs `work`, and again on a new connection for as long as the old one is lost.
    async fn try_in_session<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Session, &Writer) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, StoreError> {
        let mut is_a_retry = false;
        self.retrying(Retries::of_an_open_store(self.timeout), move |store, patience| {
            let mut session = store.session.lock().unwrap_or_else(PoisonError::into_inner);
            let session = session.as_mut().ok_or(Cause::Closed)?;
            if std::mem::replace(&mut is_a_retry, true) || session.db.is_spent() {
                session.db = store.target.connect(Access::Write, patience)?;
            } else {
                session.db.set_patience(patience);
            }
            work(session, &store.writer)
        })
        .await
    }

    /// Runs `work` off the async runtime.
    async fn retrying<T: Send + 'static>(
        &self,
        mut retries: Retries,
        mut work: impl FnMut(&Self, Patience) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, StoreError> {
        let abandoned = CancellationToken::new();
        let _stops_the_work_if_dropped = abandoned.clone().drop_guard();
        loop {
            let store = self.clone();
            let patience = Patience { statement: retries.timeout, abandoned: abandoned.clone() };
            let task = tokio::task::spawn_blocking(move || (work(&store, patience), work));
            let outcome;
            (outcome, work) = task
                .await
                .map_err(|panic| self.target.failure(Cause::Refused(panic.to_string())))?;
            let cause = match outcome {
                Ok(value) => return Ok(value),
                Err(cause) => cause,
            };
            let Some(wait) = retries.after(&cause) else {
                return Err(self.target.failure(cause));
            };
            if retries.warns_of(&cause) {
                log::warn!("{}: {cause}; trying again", self.target);
            }
            tokio::time::sleep(wait).await;
        }
    }

    /// Runs `work` on a connection of its own.
    fn read<T>(&self, work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>) -> Result<T, Cause> {
        db::read(&mut *self.target.connect(Access::Read, Patience::new(self.timeout))?, work)
    }
}

/// The path, or the URL without its user, password and options.
impl fmt::Display for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.target, f)
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqlStore").field(&self.target).finish()
    }
}
