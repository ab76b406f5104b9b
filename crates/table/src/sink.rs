//! The contract between an indexer and the place where rows are kept.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use carbon_core::checkpoint::Checkpoint;

use crate::{
    Batch, Coverage, DatasetId, Slots, TableSchema,
    coverage::{Changes, Fate},
};

/// Why a sink failed. It ends the run, so retry first what can be retried.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Keeps rows, and the [`Coverage`] that says which slots they are complete for.
///
/// Each method changes both together, or neither. `Coverage` works out what to remove, so a sink
/// needs no logic of forks or ranges. `examples/src/bin/own-sink.rs` has one, and
/// `carbon_test_utils::SinkContract` tests yours.
#[async_trait]
pub trait Sink: Send {
    /// How it wants its batches.
    fn policy(&self) -> SinkPolicy {
        SinkPolicy::default()
    }

    /// Makes the claim's tables, and returns what is held. It is called before any commit, and again
    /// once the work is known. A sink that processes can share must from then on refuse the commits
    /// of any earlier writer whose claim overlaps this one.
    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError>;

    /// Calls [`Coverage::add`], removes the rows that it names, and then stores the batch's rows. A
    /// row replaces any of the same key, and a table that the claim left out is made. Safe to repeat.
    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError>;

    /// Calls [`Claim::undo`], and removes the rows that it names: those of blocks that lost a fork.
    async fn undo(&mut self, above: &Checkpoint) -> Result<(), SinkError>;
}

/// A sink that processes can write side by side, as the workers of a sharded backfill do.
#[async_trait]
pub trait SharedSink: Sink + Sync + Sized {
    /// Another writer to the same place, not yet open.
    #[must_use]
    fn another(&self) -> Self;

    /// A name that tells this place from every other. It must be open.
    async fn id(&self) -> Result<String, SinkError>;

    /// What all writers have committed so far. It must be open.
    async fn held(&self) -> Result<Coverage, SinkError>;

    /// Whether `error` says that another writer has taken over the claim.
    fn is_fenced(error: &SinkError) -> bool;
}

/// When a sink is given a batch, and of which blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct SinkPolicy {
    /// A batch is committed once it has this many rows. It always holds whole blocks.
    pub batch_rows: usize,
    /// A batch is committed once its first block has waited this long.
    pub longest_delay: Duration,
    /// Whether a batch is also committed when the source has nothing more for now.
    pub commits_when_idle: bool,
    /// If not, it is given only blocks that are final.
    pub can_undo: bool,
}

impl Default for SinkPolicy {
    fn default() -> Self {
        Self {
            batch_rows: 10_000,
            longest_delay: Duration::from_secs(1),
            commits_when_idle: true,
            can_undo: true,
        }
    }
}

/// What one run of an indexer is going to write.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// Each of its datasets.
    pub datasets: Vec<ClaimedDataset>,
}

/// One dataset of a [`Claim`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClaimedDataset {
    /// The dataset.
    pub id: DatasetId,
    /// The tables to make at once. A batch may bring more of a program's own.
    pub tables: Vec<Arc<TableSchema>>,
    /// The slots that no one else may write meanwhile. Files claim none.
    pub slots: Vec<Slots>,
}

impl Claim {
    /// Adds a dataset.
    #[must_use]
    pub fn with(mut self, id: DatasetId, tables: Vec<Arc<TableSchema>>, slots: Vec<Slots>) -> Self {
        self.datasets.push(ClaimedDataset { id, tables, slots });
        self
    }

    /// Takes out of `coverage` the claim's blocks above the tip of `above`, which lost a fork.
    pub fn undo(&self, coverage: &mut Coverage, above: &Checkpoint) -> Changes {
        let first_lost = above.tip().map(|tip| tip.slot.saturating_add(1)).or(above.first_slot());
        let mut changes = Changes::default();
        for dataset in &self.datasets {
            coverage.settle(&dataset.id.name, &mut changes, |span| {
                let is_claimed = dataset.slots.iter().any(|slots| slots.contains(span.slots.last));
                (is_claimed && Some(span.slots.last) >= first_lost).then_some(Fate::Lost)
            });
        }
        changes
    }
}
