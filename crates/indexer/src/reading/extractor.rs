//! Turning blocks into rows, as many at once as there are cores.

use std::{
    num::NonZero,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use async_trait::async_trait;
use carbon_core::{
    checkpoint::Checkpoint,
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    pipeline::{BlockHandler, SharedBlock},
};
use carbon_datasets::CallCounts;
use carbon_table::{DatasetError, PreparedBlock, PreparedTransaction, Row, Rows};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::{committer::Task, pending::Extracted};
use crate::{error::IndexError, wanted::WantedDataset};

/// Enough to keep a core busy while a commit runs. Each block's rows take megabytes.
const QUEUED_BLOCKS_FOR_A_CORE: usize = 4;

/// Starts the work on each block, and queues it for the committer.
pub(crate) struct Extractor {
    readers: Arc<[Reader]>,
    call_counts: Option<CallCounts>,
    checkpoint: Checkpoint,
    cores: Arc<Semaphore>,
    tasks: mpsc::Sender<Task>,
}

/// A dataset, with what is asked of it for every block worked out once.
struct Reader {
    wanted: WantedDataset,
    interest: Interest,
    /// For each of its tables, whether that is kept.
    is_kept: Vec<bool>,
}

impl Extractor {
    pub(crate) fn new(
        datasets: &[WantedDataset],
        checkpoint: Checkpoint,
        tasks: mpsc::Sender<Task>,
    ) -> Self {
        let readers = datasets.iter().map(Reader::new).collect();
        Self {
            readers,
            call_counts: None,
            checkpoint,
            cores: Semaphore::new(cores()).into(),
            tasks,
        }
    }

    /// How many blocks may be in work, or wait for the committer.
    pub(crate) fn queued_blocks() -> usize {
        QUEUED_BLOCKS_FOR_A_CORE * cores()
    }

    pub(crate) fn counting(self, call_counts: Option<CallCounts>) -> Self {
        Self { call_counts, ..self }
    }

    async fn queue(&self, task: Task) -> CarbonResult<()> {
        self.tasks.send(task).await.map_err(Error::receiver_closed)
    }
}

#[async_trait]
impl BlockHandler for Extractor {
    fn interest(&self) -> Interest {
        let nothing =
            Interest::all().with_programs([]).with_failed(Wanted::No).with_votes(Wanted::No);
        let of_datasets = self.readers.iter().map(|it| it.interest.clone());
        let of_counts = self.call_counts.as_ref().map(|_| CallCounts::interest());
        let united = of_datasets.chain(of_counts).reduce(|a, b| a.unite(&b));
        // Coverage is of whole ranges, so no source may leave out a slot.
        united.unwrap_or(nothing).with_slots(0..=u64::MAX)
    }

    fn checkpoint(&self) -> Checkpoint {
        self.checkpoint.clone()
    }

    async fn apply(&mut self, block: SharedBlock) -> CarbonResult<()> {
        let core = Arc::clone(&self.cores).acquire_owned().await.expect("nothing closes it");
        let readers = Arc::clone(&self.readers);
        let call_counts = self.call_counts.clone();
        let work = tokio::task::spawn_blocking(move || {
            let _core = core;
            let rows = block.read(|| extract(&readers, call_counts.as_ref(), &block))?;
            Ok(Extracted::new(block, rows))
        });
        self.queue(Task::Add(work)).await
    }

    async fn undo(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()> {
        self.queue(Task::Undo(checkpoint.clone())).await?;
        self.flush().await
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        let (done, is_done) = oneshot::channel();
        self.queue(Task::Flush(done)).await?;
        is_done.await.map_err(|_| Error::Custom("the committer has stopped".into()))
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// For each reader, its rows, each after the position of its table.
fn extract(
    readers: &[Reader],
    call_counts: Option<&CallCounts>,
    block: &SharedBlock,
) -> Result<Vec<Vec<(usize, Row)>>, IndexError> {
    let transactions = Vec::from_iter(block.transactions.iter().map(PreparedTransaction::new));
    if let Some(counts) = call_counts {
        let others = transactions.iter().filter(|it| !it.is_vote());
        others.for_each(|it| counts.add(it.metadata, &it.calls));
    }
    let slot = block.slot;
    let read = |reader: &Reader| {
        let Reader { wanted, interest, .. } = reader;
        let block = PreparedBlock::new(block, &transactions, interest, &wanted.selections);
        reader.rows(&block).map_err(|cause| IndexError::Dataset {
            dataset: reader.wanted.id.shown().to_owned(),
            slot,
            cause,
        })
    };
    readers.iter().map(read).collect()
}

impl Reader {
    fn new(wanted: &WantedDataset) -> Self {
        let is_kept = wanted.tables.iter().map(|it| wanted.scope.tables.contains(&it.identity));
        Self { wanted: wanted.clone(), interest: wanted.interest(), is_kept: is_kept.collect() }
    }

    fn rows(&self, block: &PreparedBlock) -> Result<Vec<(usize, Row)>, DatasetError> {
        let dataset = &self.wanted.dataset;
        let mut rows = Rows::new(block.slot, dataset.tables());
        // The panic hook has logged its message.
        catch_unwind(AssertUnwindSafe(|| dataset.extract(block, &mut rows)))
            .map_err(|_| "it panicked")??;
        let mut rows = rows.into_rows();
        rows.retain(|&(table, _)| self.is_kept.get(table) == Some(&true));
        Ok(rows)
    }
}
