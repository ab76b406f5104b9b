//! Counts for a progress display.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

/// How far a [`FileDatasource`](crate::FileDatasource) has come. It scans first, then reads.
#[derive(Debug, Clone, Default)]
pub struct FileProgress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    files: AtomicUsize,
    files_scanned: AtomicUsize,
    results: AtomicUsize,
    results_read: AtomicUsize,
}

impl FileProgress {
    /// How many files there are.
    pub fn files(&self) -> usize {
        self.0.files.load(Relaxed)
    }

    /// How many of them have been scanned.
    pub fn files_scanned(&self) -> usize {
        self.0.files_scanned.load(Relaxed)
    }

    /// How many blocks and lone transactions the scan has found in range.
    pub fn results(&self) -> usize {
        self.0.results.load(Relaxed)
    }

    /// How many of them have been read.
    pub fn results_read(&self) -> usize {
        self.0.results_read.load(Relaxed)
    }

    pub(crate) fn start(&self, files: usize) {
        for count in [&self.0.files_scanned, &self.0.results, &self.0.results_read] {
            count.store(0, Relaxed);
        }
        self.0.files.store(files, Relaxed);
    }

    pub(crate) fn scanned(&self, results: usize) {
        self.0.results.fetch_add(results, Relaxed);
        self.0.files_scanned.fetch_add(1, Relaxed);
    }

    pub(crate) fn read_one(&self) {
        self.0.results_read.fetch_add(1, Relaxed);
    }
}
