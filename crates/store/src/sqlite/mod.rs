//! The store in a SQLite file.

mod cursors;
mod redecode;
mod rows;
mod schema;
mod status;

use std::{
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
use rusqlite::{Connection, OpenFlags, TransactionBehavior::Immediate};

use self::{cursors::Lease, schema::Bound};
use crate::{
    CursorStatus, RecordWriter, Status, StoreError, Tally, Writer, error::Cause, table::Row,
};

/// How long to wait for another process's commit.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// A statement or two for each table of many programs.
const CACHED_STATEMENTS: usize = 4_096;

/// A [`Store`] in a SQLite file, which others may read while it is written.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
    writer: Writer,
    session: Arc<Mutex<Option<Session>>>,
}

#[derive(Debug)]
struct Session {
    connection: Connection,
    /// The writer's tables that exist so far.
    tables: Vec<Bound>,
    lease: Option<Lease>,
}

impl SqliteStore {
    /// The store at `path`. The file is created when a pipeline opens it.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), writer: Writer::new(), session: Arc::default() }
    }

    /// The handle through which processors stage rows.
    pub fn writer(&self) -> Writer {
        self.writer.clone()
    }

    /// Reads what the database at `path` holds, changing nothing. Counts every row.
    ///
    /// # Errors
    ///
    /// Fails if there is no Carbon database there, or one of a newer format.
    pub fn status(path: impl AsRef<Path>) -> Result<Status, StoreError> {
        let path = path.as_ref();
        let read = || status::read(&*connect_existing(path)?.transaction()?);
        read().map_err(|cause| failure(path, cause))
    }

    /// The ranges that this store holds, without counting any rows. None, if it does not exist yet.
    ///
    /// # Errors
    ///
    /// Fails if the file is no database, or one of a newer format.
    pub fn cursors(&self) -> Result<Vec<CursorStatus>, StoreError> {
        let read = || match connect_existing(&self.path) {
            Ok(db) if schema::format_version(&db)?.is_some() => status::cursors(&db),
            Ok(_) | Err(Cause::Absent) => Ok(Vec::new()),
            Err(cause) => Err(cause),
        };
        read().map_err(|cause| failure(&self.path, cause))
    }

    /// Repairs rows of `decoder`'s programs from the bytes stored with them.
    ///
    /// An undecoded row is replaced by any reading, and a short or long one by an exact one.
    /// Returns how many rows were read again, and the tally of those repaired.
    ///
    /// # Errors
    ///
    /// As [`status`](Self::status). What was repaired until then stays so.
    pub fn redecode(path: impl AsRef<Path>, decoder: &Decoder) -> Result<(u64, Tally), StoreError> {
        let (path, writer) = (path.as_ref(), Writer::new());
        let repair = || {
            schema::format_version(&connect_existing(path)?)?.ok_or(Cause::Foreign)?;
            let rows = RecordWriter::new(decoder, writer.clone());
            let (mut session, _) = Session::open(path, None, &writer)?;
            redecode::run(&mut session, decoder, &rows, &writer)
        };
        Ok((repair().map_err(|cause| failure(path, cause))?, writer.tally()))
    }

    /// Runs `work` off the async runtime.
    async fn with_session<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Option<Session>, &Writer) -> Result<T, Cause> + Send + 'static,
    ) -> CarbonResult<T> {
        let (session, writer) = (Arc::clone(&self.session), self.writer());
        let task = tokio::task::spawn_blocking(move || {
            work(&mut session.lock().unwrap_or_else(PoisonError::into_inner), &writer)
        });
        let outcome = task.await.map_err(|panic| Error::Custom(panic.to_string()))?;
        Ok(outcome.map_err(|cause| failure(&self.path, cause))?)
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn open(&mut self, cursor: Option<&Cursor>) -> CarbonResult<Checkpoint> {
        let (path, cursor) = (self.path.clone(), cursor.cloned());
        self.with_session(move |session, writer| {
            let (opened, checkpoint) = Session::open(&path, cursor.as_ref(), writer)?;
            *session = Some(opened);
            Ok(checkpoint)
        })
        .await
    }

    fn staged(&self) -> usize {
        self.writer.staging().rows.len()
    }

    fn discard(&mut self, slot: u64) {
        self.writer.staging().rows.retain(|row| row.slot != slot);
    }

    fn discard_call(&mut self, call: CallId) -> CarbonResult<()> {
        self.writer.staging().rows.retain(|row| row.call != Some(call));
        Ok(())
    }

    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()> {
        let progress = progress.clone();
        let rows = std::mem::take(&mut self.writer.staging().rows);
        self.with_session(move |session, writer| {
            let session = session.as_mut().ok_or(Cause::Closed);
            let outcome = session.and_then(|session| session.commit(&rows, &progress, writer));
            if outcome.is_err() {
                writer.staging().rows.splice(..0, rows);
            }
            outcome
        })
        .await
    }

    async fn rollback(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()> {
        let checkpoint = checkpoint.clone();
        self.with_session(move |session, writer| {
            session.as_mut().ok_or(Cause::Closed)?.rollback(&checkpoint, writer)
        })
        .await
    }
}

impl Session {
    fn open(
        path: &Path,
        cursor: Option<&Cursor>,
        writer: &Writer,
    ) -> Result<(Self, Checkpoint), Cause> {
        let mut connection = connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        schema::format_version(&connection)?;
        // A power cut may then cost the last commits, but whole: rows and checkpoint stay in step.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);

        let transaction = connection.transaction_with_behavior(Immediate)?;
        schema::create_own_tables(&transaction)?;
        let (lease, checkpoint) = cursor.map(|c| Lease::take(&transaction, c)).transpose()?.unzip();
        writer.staging().cursor = cursor.map_or("", Cursor::name).to_owned();
        let declared = writer.staging().tables.clone();
        let tables = schema::bind(&transaction, &declared)?;
        transaction.commit()?;
        Ok((Self { connection, tables, lease }, checkpoint.unwrap_or_default()))
    }

    fn commit(&mut self, rows: &[Row], progress: &Progress, writer: &Writer) -> Result<(), Cause> {
        let declared_since = writer.staging().tables[self.tables.len()..].to_vec();
        if !declared_since.is_empty() {
            let transaction = self.connection.transaction_with_behavior(Immediate)?;
            let tables = schema::bind(&transaction, &declared_since)?;
            transaction.commit()?;
            self.tables.extend(tables);
        }

        let transaction = self.connection.transaction_with_behavior(Immediate)?;
        match (&self.lease, &progress.checkpoint) {
            (Some(lease), Some(checkpoint)) => lease.save(&transaction, checkpoint)?,
            (Some(lease), None) => drop(lease.load(&transaction)?),
            (None, Some(_)) => return Err(Cause::NoCursor),
            (None, None) => {}
        }
        let tally = rows::write(&transaction, &self.tables, rows)?;
        rows::note_loose_slots(&transaction, &progress.loose_slots)?;
        transaction.commit()?;
        writer.staging().tally.absorb(tally);
        Ok(())
    }

    fn rollback(&mut self, checkpoint: &Checkpoint, writer: &Writer) -> Result<(), Cause> {
        let lease = self.lease.as_ref().ok_or(Cause::NoCursor)?;
        let transaction = self.connection.transaction_with_behavior(Immediate)?;
        let first_undone = checkpoint.tip().map(|tip| tip.slot + 1).or(checkpoint.first_slot());
        if let Some((first, old_tip)) = first_undone.zip(lease.load(&transaction)?.tip()) {
            let (programs, cursor) = {
                let staging = writer.staging();
                (staging.programs.clone(), staging.cursor.clone())
            };
            rows::undo(&transaction, &self.tables, (&programs, &cursor), first..=old_tip.slot)?;
        }
        lease.save(&transaction, checkpoint)?;
        Ok(transaction.commit()?)
    }
}

fn connect_existing(path: &Path) -> Result<Connection, Cause> {
    if path.exists() { connect(path, OpenFlags::empty()) } else { Err(Cause::Absent) }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Cause> {
    // Through `.`, so that SQLite takes `:memory:` and `file:…` for the file names they are.
    let path = Path::new(".").join(path);
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn failure(path: &Path, cause: Cause) -> StoreError {
    StoreError { database: path.display().to_string(), cause }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
