//! The store, in either database.

use std::{
    fmt,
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

use crate::{
    CursorStatus, Index, RecordWriter, Status, StoreError, Tally, Writer,
    db::{self, Access, Target},
    error::Cause,
    format, read_status, redecode,
    session::{Batch, Session},
};

/// The waits double from 50 ms to 5 s: about five minutes in all.
const MAX_RECONNECTS: u32 = 64;
/// For a database that has not been reached yet.
const FIRST_RECONNECTS: u32 = 5;

/// A [`Store`] in a SQLite file or a PostgreSQL database, which others may read while it is written.
/// Clones share one connection and one writer.
#[derive(Clone)]
pub struct SqlStore {
    target: Target,
    writer: Writer,
    session: Arc<Mutex<Option<Session>>>,
}

/// A [`SqlStore`] that is given a path.
pub type SqliteStore = SqlStore;

impl SqlStore {
    /// The store at a path or a `postgres://` URL. Its file and tables are made when it is opened.
    pub fn new(database: impl Into<PathBuf>) -> Self {
        Self { target: Target(database.into()), writer: Writer::new(), session: Arc::default() }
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
        let target = Target(database.as_ref().into());
        let read = |mut connection: Box<dyn db::Db>| {
            let begin = connection.dialect().begin_read;
            db::transaction(&mut *connection, begin, read_status::read)
        };
        target.connect(Access::Read).and_then(read).map_err(|cause| target.failure(cause))
    }

    /// The ranges that this store holds, without counting any rows. None, if it does not exist yet.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or is of a newer format.
    pub fn cursors(&self) -> Result<Vec<CursorStatus>, StoreError> {
        let read = || match self.target.connect(Access::Read) {
            Ok(mut db) => format::version(&mut *db)?
                .map_or(Ok(Vec::new()), |_| read_status::cursors(&mut *db)),
            Err(Cause::Absent) => Ok(Vec::new()),
            Err(cause) => Err(cause),
        };
        read().map_err(|cause| self.target.failure(cause))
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
        let Self { target, writer, .. } = Self::new(database.as_ref());
        let rows = RecordWriter::new(decoder, writer.clone());
        let repaired = Session::open(&target, Access::Write, None, &writer)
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
        self.in_session(move |session, _| index.check(&mut *session.db)).await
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
        let mut is_lost = false;
        self.retrying(MAX_RECONNECTS, move |store| {
            let mut session = store.session.lock().unwrap_or_else(PoisonError::into_inner);
            let session = session.as_mut().ok_or(Cause::Closed)?;
            if std::mem::replace(&mut is_lost, true) {
                session.db = store.target.connect(Access::Write)?;
            }
            work(session, &store.writer)
        })
        .await
    }

    /// Runs `work` off the async runtime.
    async fn retrying<T: Send + 'static>(
        &self,
        limit: u32,
        mut work: impl FnMut(&Self) -> Result<T, Cause> + Send + 'static,
    ) -> CarbonResult<T> {
        let mut tries = 0;
        loop {
            let store = self.clone();
            let task = tokio::task::spawn_blocking(move || (work(&store), work));
            let outcome;
            (outcome, work) = task.await.map_err(|panic| Error::Custom(panic.to_string()))?;
            match outcome {
                Err(Cause::Passing(cause)) if tries < limit && limit == MAX_RECONNECTS => {
                    log::warn!("{}: {cause}; trying again", self.target)
                }
                Err(Cause::Passing(_)) if tries < limit => {}
                outcome => return Ok(outcome.map_err(|cause| self.target.failure(cause))?),
            }
            tokio::time::sleep(
                (Duration::from_millis(50) * (1 << tries.min(7))).min(Duration::from_secs(5)),
            )
            .await;
            tries += 1;
        }
    }
}

#[async_trait]
impl Store for SqlStore {
    async fn open(&mut self, cursor: Option<&Cursor>) -> CarbonResult<Checkpoint> {
        let cursor = cursor.cloned();
        self.retrying(FIRST_RECONNECTS, move |store| {
            let (session, checkpoint) =
                Session::open(&store.target, Access::Create, cursor.as_ref(), &store.writer)?;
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

    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()> {
        let batch = {
            let mut staging = self.writer.staging();
            let (rows, changes) =
                (std::mem::take(&mut staging.rows), std::mem::take(&mut staging.changes));
            Arc::new(Mutex::new(Batch {
                rows,
                changes,
                progress: progress.clone(),
                tally: Tally::default(),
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
