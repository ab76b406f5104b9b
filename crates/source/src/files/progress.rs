//! Counting bytes.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// A live view of how much has been read. Clones are the same view.
#[derive(Debug, Clone, Default)]
pub struct ByteProgress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    read: AtomicU64,
    left: AtomicU64,
}

impl ByteProgress {
    /// The bytes that have been read.
    pub fn read(&self) -> u64 {
        self.0.read.load(Relaxed)
    }

    /// About how many are still to come. 0 if none are, or if that is not known yet.
    pub fn left(&self) -> u64 {
        self.0.left.load(Relaxed)
    }

    /// For the source to say what [`left`](Self::left) gives.
    pub fn set_left(&self, bytes: u64) {
        self.0.left.store(bytes, Relaxed);
    }

    pub(super) fn add_read(&self, bytes: u64) {
        self.0.read.fetch_add(bytes, Relaxed);
    }
}
