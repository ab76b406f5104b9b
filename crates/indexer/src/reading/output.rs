//! The sink that a run's stretches share, and the pruning of what it holds.

use std::time::{Duration, SystemTime};

use carbon_core::checkpoint::Checkpoint;
use carbon_table::{
    Batch, Coverage, Sink, Slots,
    coverage::{Extent, Part, Proof},
};

use crate::error::IndexError;

pub(crate) struct Output<S> {
    sink: S,
    pruner: Option<Pruner>,
    /// The newest slot that this run has committed.
    pub(crate) last_slot: Option<u64>,
}

/// Decides which slots are too old to keep.
pub(crate) struct Pruner {
    keep: Duration,
    parts: Vec<Part>,
    /// Only its slots' times are kept up to date.
    times: Coverage,
    /// No row is left up to this slot.
    pruned_up_to: Option<u64>,
}

impl<S: Sink> Output<S> {
    pub(crate) fn new(sink: S, pruner: Option<Pruner>) -> Self {
        Self { sink, pruner, last_slot: None }
    }

    pub(crate) async fn commit(&mut self, batch: &Batch) -> Result<(), IndexError> {
        self.sink.commit(batch).await.map_err(IndexError::Sink)?;
        if !batch.extent.parts.is_empty() {
            self.last_slot = self.last_slot.max(Some(batch.extent.slots.last));
        }
        if let Some(pruner) = &mut self.pruner {
            pruner.note(&batch.extent);
        }
        self.prune().await
    }

    pub(crate) async fn undo(&mut self, above: &Checkpoint) -> Result<(), IndexError> {
        self.sink.undo(above).await.map_err(IndexError::Sink)
    }

    /// Removes the rows that have become too old, if there are any.
    pub(crate) async fn prune(&mut self) -> Result<(), IndexError> {
        match self.pruner.as_mut().and_then(Pruner::take_due) {
            Some(batch) => self.sink.commit(&batch).await.map_err(IndexError::Sink),
            None => Ok(()),
        }
    }
}

impl Pruner {
    pub(crate) fn new(keep: Duration, parts: Vec<Part>, held: &Coverage) -> Self {
        Self { keep, parts, times: held.clone(), pruned_up_to: None }
    }

    /// The newest slot that is known to be too old.
    pub(crate) fn last_old_slot(&self) -> Option<u64> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.times.last_slot_by(now.checked_sub(self.keep)?.as_secs())
    }

    fn note(&mut self, extent: &Extent) {
        extent.times.iter().for_each(|&time| self.times.note_time(time));
        self.pruned_up_to = self.pruned_up_to.min(extent.slots.first.checked_sub(1));
    }

    fn take_due(&mut self) -> Option<Batch> {
        let last = self.last_old_slot().filter(|&slot| Some(slot) > self.pruned_up_to)?;
        let first = self.pruned_up_to.replace(last).map_or(0, |slot| slot + 1);
        let extent = Extent::new(Slots::new(first, last)?, Proof::Pruned, self.parts.clone());
        Some(Batch::new(extent, Vec::new()))
    }
}
