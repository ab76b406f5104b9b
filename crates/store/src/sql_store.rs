//! The store, in either database.

use std::{
    collections::BTreeSet,
    fmt,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use carbon_core::{
    call::CallId,
    checkpoint::Checkpoint,
    error::{CarbonResult, Error},
    store::{Cursor, Progress, Store},
};
use carbon_idl::Decoder;
use tokio_util::sync::CancellationToken;

use crate::{
    CursorStatus, Index, RecordWriter, Status, StoreError, Tally, Writer,
    db::{self, Access, Db, Patience, Target},
    error::Cause,
    format, read_status, redecode,
    retries::Retries,
    session::{Batch, Session},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A [`Store`] in a SQLite file or a PostgreSQL database, which others may read while it is written.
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

    /// Reads what `database` holds, changing nothing. Counts every row.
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
            Some(_) => read_status::cursors(db),
            None => Ok(Vec::new()),
        });
        match cursors {
            Err(Cause::Absent) => Ok(Vec::new()),
            cursors => cursors.map_err(|cause| self.target.failure(cause)),
        }
    }

    /// Repairs rows of `decoder`'s programs from the bytes stored with them.
    ///
    /// An undecoded row is replaced by any reading, and a short or long one by an exact one.
    /// Returns how many rows were read again, and the tally of those repaired.
    ///
    /// # Errors
    ///
    /// As [`status`](Self::status). What was repaired until then stays so.
    pub fn redecode(
        database: impl AsRef<Path>,
        decoder: &Decoder,
    ) -> Result<(u64, Tally), StoreError> {
        let Self { target, timeout, writer, .. } = Self::new(database.as_ref());
        let rows = RecordWriter::new(decoder, writer.clone());
        let repaired = target
            .connect(Access::Write, Patience::new(timeout))
            .and_then(|db| Session::open(db, Access::Write, None, &writer))
            .and_then(|(mut session, _)| redecode::run(&mut session, decoder, &rows, &writer));
        Ok((repaired.map_err(|cause| target.failure(cause))?, writer.tally()))
    }

    /// Ends a backfill: the cursor `into` takes over the programs of `from`, which is removed. Blocks
    /// above the root of `into` are undone, to be read again. The store must be open.
    ///
    /// # Errors
    ///
    /// Fails unless `from` covers every slot that `into` has finalized.
    pub async fn merge_cursors(&self, from: &str, into: &str) -> CarbonResult<()> {
        let (from, into) = (from.to_owned(), into.to_owned());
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

    /// Runs `work`, and again on a new connection for as long as the old one is lost.
    pub(crate) async fn in_session<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Session, &Writer) -> Result<T, Cause> + Send + 'static,
    ) -> CarbonResult<T> {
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
    ) -> CarbonResult<T> {
        let abandoned = CancellationToken::new();
        let _stops_the_work_if_dropped = abandoned.clone().drop_guard();
        loop {
            let store = self.clone();
            let patience = Patience { statement: retries.timeout, abandoned: abandoned.clone() };
            let task = tokio::task::spawn_blocking(move || (work(&store, patience), work));
            let outcome;
            (outcome, work) = task.await.map_err(|panic| Error::Custom(panic.to_string()))?;
            let cause = match outcome {
                Ok(value) => return Ok(value),
                Err(cause) => cause,
            };
            let Some(wait) = retries.after(&cause) else {
                return Err(self.target.failure(cause).into());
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

#[async_trait]
impl Store for SqlStore {
    async fn open(&mut self, cursor: Option<&Cursor>) -> CarbonResult<Checkpoint> {
        let cursor = cursor.cloned();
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

    fn staged(&self) -> usize {
        let staging = self.writer.staging();
        staging.rows.len() + staging.changes.len()
    }

    fn discard(&mut self, slot: u64) {
        self.writer.staging().discard(|staged_in, _| staged_in == slot);
    }

    fn discard_call(&mut self, call: CallId) -> CarbonResult<()> {
        self.writer.staging().discard(|_, staged_by| staged_by == Some(call));
        Ok(())
    }

    fn discard_uncommitted(&mut self, _: &BTreeSet<u64>) {
        self.writer.staging().discard(|_, _| true);
    }

    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()> {
        let batch = {
            let mut staging = self.writer.staging();
            let (rows, changes) =
                (std::mem::take(&mut staging.rows), std::mem::take(&mut staging.changes));
            Arc::new(Mutex::new(Batch {
                rows,
                changes,
                progress: progress.clone(),
                ..Batch::default()
            }))
        };
        let shared = Arc::clone(&batch);
        let outcome = self
            .in_session(move |session, writer| {
                session.commit(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), writer)
            })
            .await;
        let Batch { rows, changes, tally, .. } =
            std::mem::take(&mut *batch.lock().unwrap_or_else(PoisonError::into_inner));
        let mut staging = self.writer.staging();
        if outcome.is_ok() {
            staging.tally.absorb(tally);
        } else {
            staging.rows.splice(..0, rows);
            staging.changes.splice(..0, changes);
        }
        outcome
    }

    async fn rollback(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()> {
        let checkpoint = checkpoint.clone();
        self.in_session(move |session, writer| session.rollback(&checkpoint, writer)).await
    }

    async fn remove_fed(&mut self, slots: RangeInclusive<u64>) -> CarbonResult<()> {
        self.in_session(move |session, writer| session.remove_fed(&slots, writer)).await
    }

    fn stopped_early(&mut self) {
        self.writer.staging().stopped_early = true;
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
