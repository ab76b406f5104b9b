//! What says that the account tables have missed writes.

use std::sync::Arc;

use carbon_core::{
    datasource::BlockDetails,
    error::CarbonResult,
    processor::Processor,
    store::{Progress, Store},
};
use carbon_store::{AccountWriter, SqlStore};
use tokio::sync::watch;

/// Sources and forks report to it, and the snapshots listen.
#[derive(Clone)]
pub(crate) struct Staleness {
    pub(crate) accounts: AccountWriter,
    pub(crate) store: SqlStore,
    missed: Arc<watch::Sender<Missed>>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Missed {
    up_to: Option<u64>,
    /// Nobody knows which writes, so only a snapshot of the present will do.
    is_unknown: bool,
    /// Whether the run's stream has taken over. Until then, each block of history misses more.
    is_live: bool,
}

impl Staleness {
    pub(crate) fn new(accounts: AccountWriter, store: SqlStore) -> Self {
        Self { accounts, store, missed: Arc::default() }
    }

    pub(crate) fn missed_up_to(&self, slot: u64) {
        self.accounts.writes_missed(slot);
        self.missed.send_modify(|missed| missed.up_to = missed.up_to.max(Some(slot)));
    }

    pub(crate) fn went_live(&self) {
        self.missed.send_modify(|missed| missed.is_live = true);
    }

    pub(crate) fn missed_some(&self) {
        self.missed.send_modify(|missed| missed.is_unknown = true);
    }

    /// Notes that a snapshot of `present` or later is on its way.
    pub(crate) fn will_be_mended_at(&self, present: u64) {
        if self.missed.borrow().is_unknown {
            self.missed.send_modify(|missed| missed.is_unknown = false);
            self.missed_up_to(present);
        }
    }

    /// The newest slot whose writes were missed, once the run's stream has taken over.
    pub(crate) fn newest_missed(&self) -> Option<u64> {
        let missed = self.missed.borrow();
        missed.up_to.filter(|_| missed.is_live)
    }

    pub(crate) fn is_stale(&self, snapshot_slot: u64) -> bool {
        self.missed.borrow().outdates(snapshot_slot)
    }

    pub(crate) async fn until_stale(&self, snapshot_slot: u64) {
        // The sender is ours, so this cannot fail.
        let _ = self.missed.subscribe().wait_for(|missed| missed.outdates(snapshot_slot)).await;
    }
}

impl Missed {
    fn outdates(&self, snapshot_slot: u64) -> bool {
        self.is_unknown || self.up_to > Some(snapshot_slot)
    }
}

/// It is a pipe for the sake of the two hooks.
impl Processor<BlockDetails> for Staleness {
    async fn process(&mut self, _: &BlockDetails) -> CarbonResult<()> {
        Ok(())
    }

    /// Commits what no batch has taken, since its slot lies beyond the blocks that have been read.
    async fn flush(&mut self) -> CarbonResult<()> {
        if self.store.staged() == 0 {
            return Ok(());
        }
        self.store.commit(&Progress::default()).await
    }

    /// Undoing a fork can bring back a state that is older than the last snapshot.
    async fn rollback(&mut self, _: u64) -> CarbonResult<()> {
        self.missed_some();
        Ok(())
    }
}
