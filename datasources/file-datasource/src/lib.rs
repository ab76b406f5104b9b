//! A datasource over saved `getBlock` and `getTransaction` results.
//!
//! A file holds one result or JSON Lines of them, with or without the JSON-RPC envelope, in
//! `base64`, `base58` or `json` encoding, plain, `.gz` or `.zst`. Every file is scanned first, so
//! that results are delivered in slot order however they are named or arranged.

mod catalog;
mod error;
mod listing;
mod progress;
mod splitter;

use std::{num::NonZero, ops::RangeInclusive, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    ingestion::send_updates,
    interest::{Interest, Wanted},
};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::sync::{Semaphore, mpsc::Sender};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use self::{catalog::Scanner, error::FileError};
pub use self::{progress::FileProgress, splitter::MAX_RESULT_BYTES};

/// Enough to keep the cores busy while the pipeline commits.
const RESULTS_AHEAD: usize = 16;

/// Reads files, and the files at the top level of folders, as unlinked blocks.
///
/// A block's slot is its `slot` key, else the leading digits of its file's name. Failed
/// transactions reach only the pipes whose [`Interest`] asks for them.
#[derive(Debug, Clone)]
pub struct FileDatasource {
    paths: Vec<PathBuf>,
    slots: RangeInclusive<u64>,
    default_transaction_slot: Option<u64>,
    progress: FileProgress,
}

impl FileDatasource {
    /// Reads every one of `paths`.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            slots: 0..=u64::MAX,
            default_transaction_slot: None,
            progress: FileProgress::default(),
        }
    }

    /// Reads only the results in `slots`.
    #[must_use]
    pub fn slots(self, slots: RangeInclusive<u64>) -> Self {
        Self { slots, ..self }
    }

    /// Gives `slot` to a lone transaction that has none, instead of refusing it.
    #[must_use]
    pub fn default_transaction_slot(self, slot: u64) -> Self {
        Self { default_transaction_slot: Some(slot), ..self }
    }

    /// A live view of how far the reading has come.
    pub fn progress(&self) -> FileProgress {
        self.progress.clone()
    }

    /// Scans the files, then converts their results.
    async fn blocks(
        &self,
        request: BlockRequest,
    ) -> CarbonResult<impl Stream<Item = CarbonResult<Block>>> {
        let paths = self.paths.clone();
        let files = off_runtime(move || listing::list(&paths)).await?;
        self.progress.start(files.len());

        // Ends a long scan when this future is dropped.
        let stop = CancellationToken::new();
        let _stop_scans = stop.drop_guard_ref();
        let first_slot = request.from_slot.unwrap_or(0).max(*self.slots.start());
        let scanner = Arc::new(Scanner::new(
            first_slot..=*self.slots.end(),
            self.default_transaction_slot,
            stop.clone(),
        ));
        let scans = on_all_cores(files, {
            let scanner = Arc::clone(&scanner);
            move |file| scanner.scan(file)
        });
        let scans = scans.inspect_ok(|found| self.progress.scanned(found.len()));
        let mut found = scans.try_concat().await?;
        found.sort_by_key(catalog::Found::order);

        let reads = on_all_cores(found, move |found| scanner.read(&found, &request.interest));
        Ok(reads.inspect_ok(|_| self.progress.read_one()))
    }
}

/// The results of `work`, in order. They are tasks, which go on while the stream is not read.
fn on_all_cores<I: Send + 'static, T: Send + 'static>(
    items: Vec<I>,
    work: impl Fn(I) -> Result<T, FileError> + Send + Sync + 'static,
) -> impl Stream<Item = CarbonResult<T>> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let (work, turns) = (Arc::new(work), Arc::new(Semaphore::new(cores)));
    let tasks = stream::iter(items).map(move |item| {
        let (work, turns) = (Arc::clone(&work), Arc::clone(&turns));
        AbortOnDropHandle::new(tokio::spawn(async move {
            let _turn = turns.acquire().await;
            off_runtime(move || work(item)).await
        }))
    });
    tasks.buffered(RESULTS_AHEAD.max(cores)).map(|joined| joined.map_err(failure)?)
}

fn failure(cause: impl ToString) -> Error {
    Error::FailedToConsumeDatasource(cause.to_string())
}

async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, FileError> + Send + 'static,
) -> CarbonResult<T> {
    tokio::task::spawn_blocking(work).await.map_err(failure)?.map_err(failure)
}

#[async_trait]
impl BlockSource for FileDatasource {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut blocks = std::pin::pin!(self.blocks(request).await?);
        while let Some(block) = blocks.try_next().await? {
            sender.send(block).await.map_err(Error::receiver_closed)?;
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        Chain::Unlinked
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

#[async_trait]
impl Datasource for FileDatasource {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        cancellation_token: CancellationToken,
    ) -> CarbonResult<()> {
        send_updates(self, id, sender, cancellation_token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction, UpdateType::BlockDetails]
    }

    fn block_source(&self) -> Option<Arc<dyn BlockSource>> {
        Some(Arc::new(self.clone()))
    }
}
