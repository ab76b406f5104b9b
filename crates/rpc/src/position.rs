//! How far a source has come, for a progress display.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use carbon_core::monitor::SourceMonitor;

/// A live view of a source's place on the chain. Each slot is `None` until it is known.
#[derive(Debug, Clone, Default)]
pub struct Position(Arc<[AtomicU64; 2]>);

impl Position {
    /// The slot up to which everything has been sent.
    pub fn reached(&self) -> Option<u64> {
        self.0[0].load(Relaxed).checked_sub(1)
    }

    /// The node's newest slot, when last asked.
    pub fn tip(&self) -> Option<u64> {
        self.0[1].load(Relaxed).checked_sub(1)
    }

    pub(crate) fn set_reached(&self, slot: u64) {
        self.0[0].store(slot.saturating_add(1), Relaxed);
    }

    pub(crate) fn set_tip(&self, slot: u64) {
        SourceMonitor::current().saw_tip(slot);
        self.0[1].store(slot.saturating_add(1), Relaxed);
    }
}
